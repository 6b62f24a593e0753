"""With the weights frozen: score the held-out documents, then fuse, calibrate and measure, each on its split."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from upath import UPath

from hidetect.detection.calibrating import Sample, fit_calibration
from hidetect.detection.calibration import Calibration, texts_needed
from hidetect.detection.cascade import Batch, Cascade
from hidetect.detection.detector import Detector
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import Document
from hidetect.evaluation.metrics import metrics
from hidetect.models.stage import Scores
from hidetect.storage.tables import read_table
from hidetect.training.config import TrainConfig
from hidetect.training.logistic import class_weights, fit_logit
from hidetect.training.routing import Slice

_REPORTED_BUDGETS = (0.001, 0.005, 0.01, 0.02, 0.05, 0.1)
_SPAN_QUANTILE = 0.9
_TAIL_WINDOWS = 50
_LEAST_TAIL_SCALE = 0.25


def score_documents(detector: Detector, slices: list[Slice]) -> tuple[dict[str, pa.Table], Counter[str]]:
    """Swap each document's text for both stages' scores of its windows."""
    table = pa.concat_tables(piece.table for piece in slices)
    cascade = detector.saved.cascade
    batch = cascade.prepare(table["text"].to_pylist())
    coarse, routed = detector.score(batch)
    subdivision = np.full(len(coarse), np.nan)
    subdivision[cascade.route(batch, coarse)] = routed
    offsets = pa.array(np.cumsum([0, *(len(document.bounds) - 1 for document in batch.documents)]), pa.int32())
    columns = {
        "coarse": pa.ListArray.from_arrays(offsets, coarse),
        "subdivision": pa.ListArray.from_arrays(offsets, subdivision),
        "bounds": pa.array([document.bounds for document in batch.documents]),
        "judged": pa.array([document.judged for document in batch.documents]),
        "words": pa.array([document.words for document in batch.documents]),
        "reason": pa.array([document.reason for document in batch.documents], pa.string()),
    }
    table = table.drop_columns("text")
    for name, column in columns.items():
        table = table.append_column(name, column)
    return {"documents": table}, Counter()


@dataclass(frozen=True)
class ScoredSplit:
    table: pa.Table
    batch: Batch
    coarse: Scores
    subdivision: Scores  # of the routed windows

    @classmethod
    def of(cls, scored: pa.Table, split: str) -> "ScoredSplit":
        table = scored.filter(pc.field("split") == split)
        shapes = table.select(["bounds", "judged", "words", "reason"]).to_pylist()
        coarse, subdivision = (pc.list_flatten(table[name]).to_numpy() for name in ("coarse", "subdivision"))
        batch = Batch([Document("", **shape) for shape in shapes], [])
        return cls(table, batch, coarse, subdivision[~np.isnan(subdivision)])

    def logits(self, cascade: Cascade) -> Scores:
        return np.array([logit for _, logit, _, _ in cascade.weigh(self.batch, self.coarse, self.subdivision)])


def finish(cascade: Cascade, files: list[UPath], config: TrainConfig) -> tuple[Cascade, dict[str, Any]]:
    """The complete cascade, and its figures on the test split."""
    scored = pa.concat_tables(map(read_table, files))
    if config.routing.fitted:
        cascade = replace(cascade, fusion=_fit_fusion(cascade, ScoredSplit.of(scored, "valid")))
    if config.calibration.fpr is not None:
        calibration = _calibrate(cascade, ScoredSplit.of(scored, "calibration"), config)
        cascade = replace(cascade, calibration=calibration)
    return cascade, _measure(cascade, ScoredSplit.of(scored, "test"))


def _fit_fusion(cascade: Cascade, valid: ScoredSplit) -> Fusion:
    """Both kinds of window get the log-odds of AI given what the stages saw, which puts them on one scale."""
    windows = [len(document.bounds) - 1 for document in valid.batch.documents]
    is_ai = np.repeat(valid.table["is_ai"].to_numpy(), windows)
    weights, routed = class_weights(is_ai), cascade.route(valid.batch, valid.coarse)
    exit_bias, exit_slope = fit_logit([valid.coarse], is_ai, weights, [0.0, 1.0])
    bias, coarse_weight, subdivision_weight = fit_logit(
        [valid.coarse[routed], valid.subdivision],
        is_ai[routed],
        weights[routed],
        [exit_bias, exit_slope, 0.5],
    )
    fusion = replace(
        cascade.fusion,
        bias=bias,
        coarse_weight=coarse_weight,
        subdivision_weight=subdivision_weight,
        exit_bias=exit_bias,
        exit_slope=exit_slope,
    )
    human = fusion.window_scores(valid.coarse, routed, valid.subdivision)[~is_ai]
    # An exponential tail's scale is its mean excess over a floor: here as near the thresholds as the rows allow.
    floor = np.quantile(human, np.clip(1 - _TAIL_WINDOWS / len(human), _SPAN_QUANTILE, 0.99))
    excess = float(np.mean(human[human >= floor] - floor))
    span_floor = max(float(np.quantile(human, _SPAN_QUANTILE)), 0.0)
    return replace(fusion, tail_scale=max(excess, _LEAST_TAIL_SCALE), span_floor=span_floor)


def _calibrate(cascade: Cascade, people: ScoredSplit, config: TrainConfig) -> Calibration:
    assert config.calibration.fpr is not None
    columns = (people.table[name].to_pylist() for name in ("group", "excerpt"))
    samples = map(Sample, *columns, people.batch.documents, people.logits(cascade).tolist())
    return fit_calibration(samples, config.calibration.fpr, config.calibration.margin)


def _measure(cascade: Cascade, test: ScoredSplit) -> dict[str, Any]:
    is_ai = test.table["is_ai"].to_numpy()
    if is_ai.all() or not is_ai.any():
        return {}
    logits = test.logits(cascade)

    def flagged(budget: float) -> np.ndarray:
        return logits > [cascade.threshold(document, budget) for document in test.batch.documents]

    calibration, default = cascade.calibration, cascade.budget(None)
    supported = [b for b in _REPORTED_BUDGETS if texts_needed(b, calibration.margin) <= calibration.overall.texts]
    by_budget = {budget: flagged(budget) for budget in sorted({default, *supported})}
    untouched = test.table["method"].is_null().to_numpy()
    # The paper's Task 1 and Task 2.
    tasks = {"untouched": untouched, "with_humanized": np.ones_like(untouched)}
    return {
        "tasks": {name: metrics(is_ai[rows], logits[rows], by_budget[default][rows]) for name, rows in tasks.items()},
        "routed_share": len(test.subdivision) / len(test.coarse),
        "flag_rates": [
            {"budget": budget, "human": float(flags[~is_ai].mean()), "ai": float(flags[is_ai].mean())}
            for budget, flags in by_budget.items()
        ],
    }
