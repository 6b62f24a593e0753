"""The network of an encoder stage: a transformer, masked mean pooling and a small head."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from hidetect.errors import HidetectError
from hidetect.models.encoder import SPEC_FILE, TOKENIZER_FILE, WEIGHTS_FILE, EncoderSpec
from hidetect.models.hub import resolve

# A low-rank update to weight W is saved under W's name with these endings: W + up @ down.
UP, DOWN = ".up", ".down"


class Network(nn.Module):
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        width = encoder.config.hidden_size
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None  # unused, and a parameter without a gradient stalls data-parallel training
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Linear(width, width // 4),
            nn.Tanh(),
            nn.Linear(width // 4, width // 16),
            nn.Tanh(),
            nn.Linear(width // 16, 2),
        )
        for layer in (layer for layer in self.head if isinstance(layer, nn.Linear)):
            # torch's default shrinks the signal at each of the three layers, and short runs never recover.
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's embedding and its logit for AI, in fp32."""
        embedding = _mean(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state, mask)
        # Under ZeRO-3 a weight is empty until it is used, but it always has its dtype.
        logits = self.head(embedding.to(next(self.head.parameters()).dtype)).float()
        return embedding, logits[:, 1] - logits[:, 0]


class Classifier(nn.Module):
    """A sequence classifier that was trained elsewhere, with the outputs of a `Network`."""

    def __init__(self, model: Any, ai_labels: list[int]) -> None:
        super().__init__()
        self.model, self._ai = model, ai_labels
        self._human = [label for label in range(model.config.num_labels) if label not in ai_labels]
        for part in (part for part in model.children() if part is not self.encoder):
            # The head stays in fp32 behind an encoder in bf16.
            part.register_forward_pre_hook(lambda _, inputs: tuple(tensor.float() for tensor in inputs))

    @property
    def encoder(self) -> Any:
        return self.model.base_model

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        logit = output.logits[:, self._ai].logsumexp(1)
        if self._human:  # or else its one output is a logit already
            logit = logit - output.logits[:, self._human].logsumexp(1)
        return _mean(output.hidden_states[-1], mask), logit


def _mean(hidden: Tensor, mask: Tensor) -> Tensor:
    weights = mask.unsqueeze(-1).float()
    return (hidden.float() * weights).sum(1) / weights.sum(1)


def quiet_transformers() -> None:
    logging.disable_progress_bar()
    logging.set_verbosity_error()


@dataclass(frozen=True)
class Blueprint:
    """All of an encoder stage but its weights."""

    spec: EncoderSpec
    config: Any
    tokenizer: str

    @classmethod
    def of_pretrained(
        cls, name: str, max_tokens: int, layers: int | None = None, *, weights: bool = True
    ) -> "Blueprint":
        model = resolve(name, weights=weights)
        try:
            config = AutoConfig.from_pretrained(model.folder, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(model.folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise HidetectError(f"'{name}' is no usable model: {str(error).splitlines()[0]}") from None
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # what transformers makes up where it finds none
            raise HidetectError(f"'{name}' has no tokenizer. Save the model's tokenizer into the same folder.")
        if config.is_encoder_decoder:
            raise HidetectError(f"'{name}' has a decoder too. Name an encoder, such as FacebookAI/roberta-base.")
        if layers and layers < config.num_hidden_layers:
            config.num_hidden_layers = layers
            if getattr(config, "layer_types", None):
                config.layer_types = config.layer_types[:layers]
        # RoBERTa's positions start at 2, and not every tokenizer states its limit.
        limit = tokenizer.model_max_length
        if limit > (positions := getattr(config, "max_position_embeddings", limit)):
            limit = positions - 2
        base = name if model.revision else str(model.folder)
        spec = EncoderSpec(min(max_tokens, limit), tokenizer.pad_token_id or 0, base, model.revision)
        return cls(spec, config, tokenizer.backend_tokenizer.to_str())

    @classmethod
    def of_stage(cls, folder: Path) -> "Blueprint":
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        return cls(EncoderSpec.read(folder), config, (folder / TOKENIZER_FILE).read_text("utf-8"))

    def build(self) -> Network | Classifier:
        """The base's weights, or random ones where there is no base, under a new head."""
        quiet_transformers()
        options, ai_labels = {"dtype": torch.float32, "trust_remote_code": False}, self.spec.ai_labels
        loader = AutoModelForSequenceClassification if ai_labels else AutoModel
        if self.spec.base is None:
            model = loader.from_config(self.config, **options)
        else:
            folder = resolve(self.spec.base, self.spec.revision).folder
            model = loader.from_pretrained(folder, config=self.config, **options)
        return Classifier(model, ai_labels) if ai_labels else Network(model)

    def save(self, folder: Path, weights: dict[str, Tensor], *, whole: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        spec = replace(self.spec, base=None, revision=None) if whole else self.spec
        (folder / SPEC_FILE).write_text(json.dumps(asdict(spec), indent=2) + "\n")
        (folder / TOKENIZER_FILE).write_text(self.tokenizer, "utf-8")
        self.config.to_json_file(folder / "config.json")
        save_file({name: weight.contiguous() for name, weight in weights.items()}, folder / WEIGHTS_FILE)


def apply_weights(network: nn.Module, weights: dict[str, Tensor]) -> None:
    """Overwrite the named parameters, and add in any low-rank updates."""
    state = network.state_dict()
    for name, weight in weights.items():
        if name.endswith(UP):
            target = name.removesuffix(UP)
            state[target].add_(weight.float() @ weights[target + DOWN].float())
        elif not name.endswith(DOWN):
            state[name].copy_(weight)


def load_network(folder: Path) -> Network | Classifier:
    network = Blueprint.of_stage(folder).build()
    apply_weights(network, load_file(folder / WEIGHTS_FILE))
    return network.eval()


def save_whole(folder: Path, copy: Path) -> None:
    """Copy a stage so that it needs no base model."""
    Blueprint.of_stage(folder).save(copy, load_network(folder).state_dict(), whole=True)
