"""Building, saving and loading the network of a transformer stage."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from hidetect.errors import HidetectError, first_line
from hidetect.models.coco import CocoSpec
from hidetect.models.coco_network import CocoNetwork
from hidetect.models.encoder import SPEC_FILE, WEIGHTS_FILE, EncoderSpec
from hidetect.models.hub import resolve
from hidetect.models.network import Classifier, Network, TokenNetwork
from hidetect.models.tokens import TOKENIZER_FILE

# A low-rank update to weight W is saved under W's name with these endings: W + up @ down.
UP, DOWN = ".up", ".down"


def quiet_transformers() -> None:
    logging.disable_progress_bar()
    logging.set_verbosity_error()


@dataclass(frozen=True)
class Blueprint:
    """All of an encoder stage but its weights."""

    spec: EncoderSpec
    config: Any
    tokenizer: str
    coco: CocoSpec | None = None

    @classmethod
    def of_pretrained(
        cls, name: str, max_tokens: int, layers: int | None = None, *, weights: bool = True
    ) -> "Blueprint":
        model = resolve(name, weights=weights)
        try:
            config = AutoConfig.from_pretrained(model.folder, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(model.folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise HidetectError(f"'{name}' is no usable model: {first_line(error)}") from None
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
        return cls(
            EncoderSpec.read(folder), config, (folder / TOKENIZER_FILE).read_text("utf-8"), CocoSpec.read(folder)
        )

    def build(self) -> TokenNetwork:
        """The base's weights, or random ones where there is no base, under a new head."""
        quiet_transformers()
        options, ai_labels = {"dtype": torch.float32, "trust_remote_code": False}, self.spec.ai_labels
        loader = AutoModelForSequenceClassification if ai_labels else AutoModel
        if self.spec.base is None:
            model = loader.from_config(self.config, **options)
        else:
            folder = resolve(self.spec.base, self.spec.revision).folder
            model = loader.from_pretrained(folder, config=self.config, **options)
        if self.coco:
            return CocoNetwork(model, self.spec.head, self.coco.nodes, self.coco.lstm)
        return Classifier(model, ai_labels) if ai_labels else Network(model, self.spec.head)

    def save(self, folder: Path, weights: dict[str, Tensor], *, whole: bool) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        spec = replace(self.spec, base=None, revision=None) if whole else self.spec
        (folder / SPEC_FILE).write_text(json.dumps(asdict(spec), indent=2) + "\n")
        (folder / TOKENIZER_FILE).write_text(self.tokenizer, "utf-8")
        self.config.to_json_file(folder / "config.json")
        save_file({name: weight.contiguous() for name, weight in weights.items()}, folder / WEIGHTS_FILE)
        if self.coco:
            self.coco.write(folder)


def apply_weights(network: nn.Module, weights: dict[str, Tensor]) -> None:
    """Overwrite the named parameters, and add in any low-rank updates."""
    state = network.state_dict()
    for name, weight in weights.items():
        if name.endswith(UP):
            target = name.removesuffix(UP)
            state[target].add_(weight.float() @ weights[target + DOWN].float())
        elif not name.endswith(DOWN):
            state[name].copy_(weight)


def load_network(folder: Path) -> TokenNetwork:
    network = Blueprint.of_stage(folder).build()
    apply_weights(network, load_file(folder / WEIGHTS_FILE))
    return network.eval()


def save_whole(folder: Path, copy: Path) -> None:
    """Copy a stage so that it needs no model from the hub."""
    blueprint = Blueprint.of_stage(folder)
    blueprint = replace(blueprint, coco=blueprint.coco and blueprint.coco.without_hub())
    blueprint.save(copy, load_network(folder).state_dict(), whole=True)
