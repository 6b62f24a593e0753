"""The one interface of a cascade's stages, and the kinds that exist."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime

Scores = NDArray[np.float64]

# Each class is built as `Class(folder, runtime)`.
KINDS = {
    "ngram": ("hidetect.models.ngram", "NgramStage"),
    "encoder": ("hidetect.models.encoder", "EncoderStage"),
    "classifier": ("hidetect.models.encoder", "EncoderStage"),
    "coco": ("hidetect.models.coco", "CocoStage"),
    "zero_shot": ("hidetect.models.zero_shot", "ZeroShotStage"),
    "watermark": ("hidetect.models.watermark", "WatermarkStage"),
    "absent": ("hidetect.models.stage", "AbsentStage"),
}
# These are slow on a CPU, and gain from a GPU.
NEURAL_KINDS = ("encoder", "classifier", "coco", "zero_shot", "watermark")


class Stage(Protocol):
    def score(self, windows: Sequence[str]) -> Scores:
        """A logit for each window, higher for AI, that does not depend on the other windows."""


class AbsentStage:
    """In a detector of one stage, the other: it has no opinion."""

    def __init__(self, folder: Path, runtime: Runtime) -> None:
        pass

    def score(self, windows: Sequence[str]) -> Scores:
        return np.zeros(len(windows))


def load_stage(kind: str, folder: Path, runtime: Runtime) -> Stage:
    if kind not in KINDS:
        raise HidetectError(f"This release has no stage of the kind '{kind}'. Upgrade hidetect.")
    module, name = KINDS[kind]
    return getattr(import_module(module), name)(folder, runtime)
