"""Windowing, routing and verdicts. It holds no weights, so the stages may run wherever they like.

batch = cascade.prepare(texts)
coarse = coarse_stage.score(batch.windows)
subdivision = subdivision_stage.score([batch.windows[i] for i in cascade.route(batch, coarse)])
results = cascade.conclude(batch, coarse, subdivision, ids, fpr)
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from math import exp, inf

import numpy as np
from numpy.typing import NDArray

from hidetect.detection.calibration import Calibration
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import Document, Reading
from hidetect.detection.result import Result, Span, StageName, Verdict
from hidetect.errors import HidetectError
from hidetect.models.stage import Scores
from hidetect.storage.records import MAX_TEXT_CHARACTERS

_MOSTLY_AI = 0.8


@dataclass(frozen=True)
class Batch:
    documents: list[Document]
    windows: list[str]  # of all the documents, in order

    @cached_property
    def judged(self) -> list[list[int]]:
        """For each document, where the windows that its score rests on lie in the batch."""
        firsts = accumulate((len(document.bounds) - 1 for document in self.documents), initial=0)
        return [
            [first + index for index in document.judged]
            for document, first in zip(self.documents, firsts, strict=False)
        ]


@dataclass(frozen=True)
class Cascade:
    reading: Reading
    fusion: Fusion
    calibration: Calibration

    def budget(self, fpr: float | None) -> float:
        return self.calibration.budget(fpr)

    def prepare(self, texts: Sequence[str]) -> Batch:
        documents: list[Document] = []
        windows: list[str] = []
        for text in texts:
            if len(text) > MAX_TEXT_CHARACTERS:
                raise HidetectError(
                    f"A text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARACTERS:,}. Split it."
                )
            document, own = self.reading.read(text)
            documents.append(document)
            windows += own
        return Batch(documents, windows)

    def route(self, batch: Batch, coarse: Scores) -> NDArray[np.intp]:
        """The windows that the coarse stage passes on."""
        prose = [
            window
            for document, judged in zip(batch.documents, batch.judged, strict=True)
            if document.reason in (None, "too_short")
            for window in judged
        ]
        windows = np.array(prose, dtype=np.intp)
        return windows[self.fusion.needs_subdivision(coarse[windows])]

    def weigh(
        self, batch: Batch, coarse: Scores, subdivision: Scores
    ) -> Iterator[tuple[Document, float, Scores, StageName]]:
        """Each document with its logit, those of its judged windows, and the last stage that saw it."""
        routed = self.route(batch, coarse)
        scores = self.fusion.window_scores(coarse, routed, subdivision)
        was_routed = set(routed.tolist())
        for document, judged in zip(batch.documents, batch.judged, strict=True):
            own = scores[judged]
            stage: StageName = "coarse" if was_routed.isdisjoint(judged) else "subdivision"
            yield document, self.fusion.evidence(own, len(own)), own, stage

    def threshold(self, document: Document, budget: float) -> float:
        """The logit over which this document is flagged."""
        return inf if document.reason else self.calibration.threshold(budget, document.words)

    def conclude(
        self, batch: Batch, coarse: Scores, subdivision: Scores, ids: Sequence[str], fpr: float | None
    ) -> list[Result]:
        budget = self.budget(fpr)
        results = []
        for id_, (document, logit, scores, stage) in zip(ids, self.weigh(batch, coarse, subdivision), strict=True):
            threshold = self.threshold(document, budget)
            verdict: Verdict = "unknown" if document.reason else "human"
            spans, fraction = [], 0.0
            if logit > threshold:
                spans = self._spans(document, scores, threshold)
                fraction = sum(span.end - span.start for span in spans) / len(document.text.strip())
                verdict = "ai" if fraction >= _MOSTLY_AI else "mixed"
            results.append(Result(id_, verdict, document.reason, _probability(logit), stage, fraction, spans))
        return results

    def _spans(self, document: Document, scores: Scores, threshold: float) -> list[Span]:
        chosen = np.flatnonzero(self.fusion.ai_windows(scores, threshold))
        windows = np.array(document.judged)[chosen]
        bounds = self.reading.source_bounds(document)
        spans = []
        for run in np.split(np.arange(len(chosen)), np.flatnonzero(np.diff(windows) > 1) + 1):
            start, end = bounds[windows[run[0]]], bounds[windows[run[-1]] + 1]
            passage = document.text[start:end]
            start, end = end - len(passage.lstrip()), start + len(passage.rstrip())
            spans.append(Span(start, end, _probability(float(scores[chosen[run]].mean()))))
        return spans


def _probability(logit: float) -> float:
    # float64 rounds the sigmoid to 1 from a logit of 37, so the far ends are squeezed to keep their order.
    excess = max(0.0, abs(logit) - 20)
    squeezed = min(abs(logit), 20) + 10 * excess / (excess + 10)
    return 1 / (1 + exp(-squeezed if logit > 0 else squeezed))
