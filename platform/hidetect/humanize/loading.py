"""Checks that a model can play its role, and loads each one once."""

from collections.abc import Mapping
from typing import Any

import torch
import transformers
from transformers.models.auto.modeling_auto import (
    MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    MODEL_FOR_MASKED_LM_MAPPING_NAMES,
)

from hidetect.errors import HidetectError
from hidetect.humanize.checkpoints import Checkpoint
from hidetect.humanize.masked import MaskedModel
from hidetect.humanize.writer import Writer
from hidetect.models.hardware import Runtime, torch_device, torch_dtype
from hidetect.models.hub import load_trained, resolve, weight_bytes


def inspect(checkpoint: Checkpoint) -> tuple[Any, str, Any]:
    """Fetch a model without loading its weights: its class, its folder and its tokenizer."""
    try:
        folder = str(resolve(checkpoint.name).folder)
        if not weight_bytes(folder):
            raise HidetectError("it has no weights")
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.tokenizer or folder, trust_remote_code=False)
    except Exception as error:  # the tokenizers library raises plain Exception
        raise _refusal(checkpoint, error) from None
    masked = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.is_encoder_decoder
    causal = config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not (masked or config.is_encoder_decoder)
    fits, wanted = {
        "synonyms": (masked, "a masked language model, such as BERT"),
        "refill": (
            config.is_encoder_decoder and tokenizer.mask_token,
            "a model that fills masks, such as BART",
        ),
        "emoji": (causal, "a causal language model, such as GPT-2"),
    }.get(checkpoint.role, (causal or config.is_encoder_decoder, "a model that generates text, such as T5"))
    if not fits:
        raise _refusal(checkpoint, f"it is a {config.model_type} model, and this takes {wanted}")
    if masked:
        return transformers.AutoModelForMaskedLM, folder, tokenizer
    return (
        transformers.AutoModelForCausalLM if causal else transformers.AutoModelForSeq2SeqLM,
        folder,
        tokenizer,
    )


def load_models(checkpoints: Mapping[str, Checkpoint], runtime: Runtime, half_precision: bool) -> dict[str, Any]:
    """A model for each role. Roles that name the same one share its weights."""
    device = torch_device(runtime)
    dtype = torch_dtype(device) if half_precision else torch.float32
    transformers.logging.disable_progress_bar()
    networks: dict[str, Any] = {}
    models: dict[str, Any] = {}
    for role, checkpoint in checkpoints.items():
        loader, folder, tokenizer = inspect(checkpoint)
        if folder not in networks:
            networks[folder] = _load_weights(checkpoint, loader, folder, dtype).to(device).eval()
        if role == "synonyms":
            models[role] = MaskedModel(networks[folder], tokenizer)
        else:
            models[role] = Writer(networks[folder], tokenizer, checkpoint.prompt)
    return models


def _load_weights(checkpoint: Checkpoint, loader: Any, folder: str, dtype: torch.dtype) -> Any:
    try:
        return load_trained(loader, folder, dtype)
    except Exception as error:  # safetensors, torch and transformers share no base class
        raise _refusal(checkpoint, error) from None


def _refusal(checkpoint: Checkpoint, cause: object) -> HidetectError:
    reason = str(cause).strip().partition("\n")[0].rstrip(".")
    return HidetectError(
        f"Cannot use models.{checkpoint.role}={checkpoint.name}: {reason}. "
        "Name another model or a folder, or leave the method out."
    )
