"""The detectors that an evaluation compares: saved ones, and other people's as they were published."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from upath import UPath

from hidetect.detection.calibration import Calibration
from hidetect.detection.cascade import Cascade
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import Reading
from hidetect.detection.saved import SavedDetector, SavedStage, names_saved
from hidetect.models.borrowed import Borrowed
from hidetect.storage.files import copy_tree

BUILT_IN_NAME = "built-in"


@dataclass(frozen=True)
class Candidate:
    saved: SavedDetector
    has_threshold: bool = True

    @classmethod
    def open(cls, model: str, scratch: UPath) -> "Candidate":
        """`scratch` is a folder that workers can reach, for a detector that has none."""
        if model == BUILT_IN_NAME:
            return cls(SavedDetector.open())
        if names_saved(model):
            return cls(SavedDetector.open(model))
        borrowed = Borrowed.parse(model)
        with tempfile.TemporaryDirectory() as local:
            borrowed.save(Path(local, "coarse"))
            stages = SavedStage.of(borrowed.kind, Path(local, "coarse")), SavedStage.of("absent", Path(local, "none"))
            copy_tree(UPath(local), scratch)
        # Raw text, its opening alone, and the model's own threshold.
        reading = Reading(canonical=False, window_characters=None)
        cascade = Cascade(reading, Fusion(human_exit=0.0, ai_exit=0.0), Calibration())
        saved = SavedDetector(scratch, borrowed.title, cascade, {"coarse": stages[0], "subdivision": stages[1]}, {}, {})
        saved.write_manifest()
        return cls(saved, borrowed.has_threshold)

    def budget(self, fpr: float | None) -> float | None:
        """None for a detector without a calibration, which keeps its own threshold."""
        return self.saved.cascade.budget(fpr) if self.saved.cascade.calibration.overall.texts else None
