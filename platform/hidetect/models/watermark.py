"""The green-list watermark test (Kirchenbauer et al. 2023), by transformers' own detector."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoConfig, WatermarkDetector, WatermarkingConfig

from hidetect.errors import HidetectError, first_line
from hidetect.models.blueprint import Blueprint
from hidetect.models.hardware import Runtime, torch_device
from hidetect.models.stage import Scores
from hidetect.models.tokens import TOKENIZER_FILE, WindowTokenizer

_SPEC_FILE = "watermark.json"
_TYPES = {"hashing_key": int, "greenlist_ratio": float, "seeding_scheme": str, "context_width": int}
_FLAGGED_Z = 4  # three texts in 100,000 pass it by chance


class WatermarkStage:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        spec = json.loads((folder / _SPEC_FILE).read_text())
        # The green lists come from torch's generator, which differs by device. So the writer's device decides.
        self._device = torch_device(Runtime(spec["device"], runtime.threads))
        self._tokenize = WindowTokenizer.read(folder, spec["max_tokens"])
        self._context = spec["settings"]["context_width"]
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        # Counted each time, a phrase that a person repeats could pass for a watermark.
        self._detector = WatermarkDetector(config, self._device, spec["settings"], ignore_repeated_ngrams=True)

    def score(self, windows: Sequence[str]) -> Scores:
        return np.array([self._z_score(row) - _FLAGGED_Z for row in self._tokenize(windows)], np.float64)

    def _z_score(self, tokens: list[int]) -> float:
        if len(tokens) <= self._context + 1:
            return 0.0
        return float(self._detector(torch.tensor([tokens], device=self._device), return_dict=True).z_score[0])


def save_watermark(folder: Path, name: str, max_tokens: int, options: dict[str, str]) -> None:
    """Of the model that wrote the text, only the tokenizer and the size of the vocabulary are needed."""
    try:
        settings = WatermarkingConfig(**{key: kind(options[key]) for key, kind in _TYPES.items() if key in options})
        settings.validate()
    except ValueError as error:
        raise HidetectError(f"Bad option for the watermark: {first_line(error)}") from None
    if (device := options.get("device", "cpu")) not in ("cpu", "cuda"):
        raise HidetectError(f"The watermark's device is where the text was generated: cpu or cuda, not '{device}'.")
    blueprint = Blueprint.of_pretrained(name, max_tokens, weights=False)
    blueprint.config.to_json_file(folder / "config.json")
    (folder / TOKENIZER_FILE).write_text(blueprint.tokenizer, "utf-8")
    spec = {"settings": settings.to_dict(), "device": device, "max_tokens": max_tokens}
    (folder / _SPEC_FILE).write_text(json.dumps(spec, indent=2) + "\n")
