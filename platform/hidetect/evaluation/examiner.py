"""A chunk of labelled rows in, all that an evaluation needs to know of them out."""

import time
from collections import Counter
from dataclasses import replace
from math import log

import numpy as np
import pyarrow as pa

from hidetect.corpora.row import Row
from hidetect.corpora.splits import hash_of
from hidetect.detection.cascade import Batch, Cascade
from hidetect.detection.detector import Detector
from hidetect.detection.result import Result
from hidetect.detection.saved import STAGES
from hidetect.detection.seen import text_hash
from hidetect.models.encoder import EncoderStage

_COPIED = ("id", "label", "group", "method", "level", "domain", "generator", "source")
SCORES = pa.schema(
    dict.fromkeys((*_COPIED, "verdict", "stage"), pa.string())
    | {"score": pa.float64(), "coarse_score": pa.float64(), "words": pa.int64(), "hash": pa.uint64()}
)
# The coarse stage's probability of AI from which a window ends there. At 1 none does.
SWEPT_EXITS = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99, 0.999, 1.0)
WORST_ERRORS = 8  # of each class
_EXCERPT_CHARACTERS = 700


class Examiner:
    def __init__(self, detector: Detector, fpr: float | None, probed_share: float) -> None:
        """The probed rows go through both stages whole, for the sweep of the exit and the map."""
        self._detector, self._cascade, self._fpr = detector, detector.saved.cascade, fpr
        self._probed_share = probed_share
        stages = [detector.stage(name) for name in STAGES]  # now, so that loading is not timed
        self._mapper = next((stage for stage in reversed(stages) if isinstance(stage, EncoderStage)), None)

    def __call__(self, rows: list[Row]) -> tuple[dict[str, pa.Table], Counter[str]]:
        cascade, start = self._cascade, time.perf_counter()
        batch = cascade.prepare([row.text for row in rows])
        coarse = self._detector.stage("coarse").score(batch.windows)
        middle = time.perf_counter()
        subdivision = self._detector.subdivide(batch, coarse)
        counts = Counter(
            {
                "coarse/microseconds": round(1e6 * (middle - start)),
                "subdivision/microseconds": round(1e6 * (time.perf_counter() - middle)),
                "coarse/windows": len(coarse),
                "subdivision/windows": len(subdivision),
            }
        )
        ids = [row.id for row in rows]
        results = cascade.conclude(batch, coarse, subdivision, ids, self._fpr)
        unaided = _with_exits(cascade, 0.0, 0.0).conclude(batch, coarse, np.empty(0), ids, self._fpr)
        scores = [
            {name: getattr(row, name) for name in _COPIED}
            | {"verdict": result.verdict, "stage": result.stage, "score": result.score, "coarse_score": alone.score}
            | {"words": len(row.text.split()), "hash": text_hash(row.text)}
            for row, result, alone in zip(rows, results, unaided, strict=True)
        ]
        tables = {"scores": pa.Table.from_pylist(scores, SCORES), "errors": _worst_errors(rows, results)}
        if probed := [row for row in rows if hash_of(row.id) < self._probed_share * 2**64]:
            routed = (batch.windows[index] for index in cascade.route(batch, coarse))
            known = dict(zip(routed, subdivision, strict=True))
            batch = cascade.prepare([row.text for row in probed])
            tables["map"] = self._map(probed, batch)
            counts.update(self._sweep(probed, batch, known))
        return tables, counts

    def _map(self, rows: list[Row], batch: Batch) -> pa.Table:
        if self._mapper is None:
            return pa.table({})
        vectors = self._mapper.embed([batch.windows[judged[0]] for judged in batch.judged])
        kinds = ["human" if row.label == "human" else f"AI, {row.level or 'untouched'}" for row in rows]
        return pa.table({"kind": kinds, "vector": vectors})

    def _sweep(self, rows: list[Row], batch: Batch, known: dict[str, float]) -> Counter[str]:
        """`known` has the subdivision scores of the windows that were routed anyway."""
        counts: Counter[str] = Counter()
        if "absent" in map(self._detector.saved.stage_kind, STAGES):
            return counts
        coarse = self._detector.stage("coarse").score(batch.windows)
        human_exit, budget = self._cascade.fusion.human_exit, self._cascade.budget(self._fpr)
        passed = _with_exits(self._cascade, human_exit, None).route(batch, coarse)
        new = [window for index in passed if (window := batch.windows[index]) not in known]
        known = known | dict(zip(new, self._detector.stage("subdivision").score(new), strict=True))
        subdivision = np.array([known.get(window, 0.0) for window in batch.windows])
        counts.update(f"probed/{row.label}" for row in rows)
        counts["probed/windows"] = len(coarse)
        for exit_ in SWEPT_EXITS:
            cascade = _with_exits(self._cascade, human_exit, log(exit_ / (1 - exit_)) if exit_ < 1 else None)
            routed = cascade.route(batch, coarse)
            counts[f"sweep/{exit_}/windows"] = len(routed)
            for row, (document, logit, _, _) in zip(
                rows, cascade.weigh(batch, coarse, subdivision[routed]), strict=True
            ):
                counts[f"sweep/{exit_}/{row.label}"] += logit > cascade.threshold(document, budget)
        return counts


def _with_exits(cascade: Cascade, human_exit: float | None, ai_exit: float | None) -> Cascade:
    return replace(cascade, fusion=replace(cascade.fusion, human_exit=human_exit, ai_exit=ai_exit))


def _worst_errors(rows: list[Row], results: list[Result]) -> pa.Table:
    """The people who scored highest, and the AI texts that scored lowest."""
    judged = sorted(
        ((row, result) for row, result in zip(rows, results, strict=True) if not result.reason),
        key=lambda pair: pair[1].score,
    )
    human, ai = ([pair for pair in judged if pair[0].label == label] for label in ("human", "ai"))
    errors = []
    for row, result in human[-WORST_ERRORS:] + ai[:WORST_ERRORS]:
        start = max(result.spans, key=lambda span: span.score).start if result.spans else 0
        excerpt = row.text[start : start + _EXCERPT_CHARACTERS] + "…" * (len(row.text) > start + _EXCERPT_CHARACTERS)
        about = ", ".join(filter(None, (row.id, row.generator, row.method)))
        errors.append(
            {"label": row.label, "about": about, "flagged": result.flagged, "score": result.score, "text": excerpt}
        )
    return pa.Table.from_pylist(errors)
