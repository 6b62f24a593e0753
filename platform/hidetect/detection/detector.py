"""The cascade with its stages in this process."""

import os
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hidetect.detection.cascade import Batch
from hidetect.detection.result import Result, StageName
from hidetect.detection.saved import SavedDetector
from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime
from hidetect.models.stage import Scores, Stage

# Enough text to sort into even batches, and little enough that working memory stays small.
_CHUNK_CHARACTERS = 2_000_000


class Detector:
    """`Detector.load().detect(["some text"])` gives a result for each text."""

    def __init__(self, saved: SavedDetector, runtime: Runtime) -> None:
        self.saved = saved
        self._runtime = runtime
        self._stages: dict[StageName, Stage] = {}

    @classmethod
    def load(
        cls, model: str | os.PathLike[str] | None = None, *, device: str = "auto", threads: int | None = None
    ) -> "Detector":
        """Open a saved detector, from a folder or a URL. Without `model`, the built-in one."""
        detector = cls(SavedDetector.open(model), Runtime(device, threads))
        detector.stage("coarse")
        return detector

    def stage(self, name: StageName) -> Stage:
        """Loaded when a text first needs it: most short jobs end at the coarse stage."""
        if name not in self._stages:
            self._stages[name] = self.saved.load_stage(name, self._runtime)
        return self._stages[name]

    def detect(
        self, texts: Iterable[str], ids: Iterable[object] | None = None, fpr: float | None = None
    ) -> list[Result]:
        """Judge each text. `ids` default to positions, and `fpr` is the share of people that may be flagged."""
        if isinstance(texts, str | bytes):
            raise HidetectError("detect takes a list of texts. For one text, write detect([text])[0].")
        texts = list(texts)
        names = [str(id_) for id_ in (range(len(texts)) if ids is None else ids)]
        if len(names) != len(texts):
            raise HidetectError(f"Got {len(texts)} texts and {len(names)} ids. Give one id for each text.")
        for position, text in enumerate(texts):
            if not isinstance(text, str):
                raise HidetectError(f"The text at position {position} is {type(text).__name__}, not str.")
        cascade = self.saved.cascade
        cascade.budget(fpr)
        results: list[Result] = []
        for chunk in _chunks(texts):
            batch = cascade.prepare(texts[chunk])
            results += cascade.conclude(batch, *self.score(batch), names[chunk], fpr)
        return results

    def score(self, batch: Batch) -> tuple[Scores, Scores]:
        """The coarse logits of all the windows, and the subdivision logits of the routed ones."""
        coarse = self.stage("coarse").score(batch.windows)
        return coarse, self.subdivide(batch, coarse)

    def subdivide(self, batch: Batch, coarse: Scores) -> Scores:
        routed = [batch.windows[index] for index in self.saved.cascade.route(batch, coarse)]
        return self.stage("subdivision").score(routed) if routed else np.empty(0)


def _chunks(texts: Sequence[str]) -> Iterator[slice]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 100
        if size >= _CHUNK_CHARACTERS or end == len(texts):
            yield slice(start, end)
            start, size = end, 0
