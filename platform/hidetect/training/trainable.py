"""Which of a network's weights train, and how the trained ones are saved."""

from pathlib import Path

import torch
from torch import Tensor, nn

from hidetect.models.blueprint import DOWN, UP, Blueprint, apply_weights
from hidetect.models.network import TokenNetwork

_LORA_SCALE = 2


def make_trainable(network: TokenNetwork, lora: int | None, dropout: bool) -> None:
    """Freeze the embeddings or, with LoRA, all of the encoder but new adapters. All else trains."""
    if lora:
        from peft import LoraConfig, inject_adapter_in_model
        from peft.tuners.lora import LoraLayer

        linear = [name for name, module in network.encoder.named_modules() if isinstance(module, nn.Linear)]
        config = LoraConfig(r=lora, lora_alpha=_LORA_SCALE * lora, target_modules=linear)
        inject_adapter_in_model(config, network.encoder)
        for layer in (module for module in network.modules() if isinstance(module, LoraLayer)):
            layer.cast_input_dtype_enabled = False  # it would copy each input to fp32, only for autocast to round it
    else:
        getattr(network.encoder, "embeddings", network.encoder.get_input_embeddings()).requires_grad_(False)
    if not dropout:
        for module in network.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
            elif isinstance(getattr(module, "attention_dropout", None), float):
                module.attention_dropout = 0.0  # type: ignore[assignment]


def save_trained(blueprint: Blueprint, start: nn.Module | None, trained: dict[str, Tensor], folder: Path) -> None:
    """With `start`, the network before training, save all of it. Otherwise only what differs from the base."""
    weights = {}
    for name, weight in trained.items():
        layer, is_adapter, side = name.partition(".lora_")
        if not is_adapter:
            weights[name] = weight
        elif side.startswith("A"):
            weights[f"{layer}.weight{DOWN}"] = weight.to(torch.float16)
        else:
            weights[f"{layer}.weight{UP}"] = (weight * _LORA_SCALE).to(torch.float16)
    if start is not None:
        apply_weights(start, weights)
        weights = start.state_dict()
    blueprint.save(folder, weights, whole=start is not None)
