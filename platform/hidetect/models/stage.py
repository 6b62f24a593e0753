"""The one interface of a cascade's stages, and the kinds that exist."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime

Scores = NDArray[np.float64]


class Kind(NamedTuple):
    module: str  # in this package; imported on first use
    name: str  # of a class that is built as `Class(folder, runtime)`
    neural: bool  # slow on a CPU, and faster on a GPU


KINDS = {
    "ngram": Kind("ngram", "NgramStage", neural=False),
    "encoder": Kind("encoder", "EncoderStage", neural=True),
    "classifier": Kind("encoder", "EncoderStage", neural=True),
    "coco": Kind("coco", "CocoStage", neural=True),
    "zero_shot": Kind("zero_shot", "ZeroShotStage", neural=True),
    "watermark": Kind("watermark", "WatermarkStage", neural=True),
    "absent": Kind("stage", "AbsentStage", neural=False),
}
NEURAL_KINDS = tuple(name for name, kind in KINDS.items() if kind.neural)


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
    module, name, _ = KINDS[kind]
    return getattr(import_module(f"{__package__}.{module}"), name)(folder, runtime)
