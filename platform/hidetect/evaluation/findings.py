"""What one detector's scores on a labelled corpus come to."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.special import expit

from hidetect.detection.calibration import LENGTH_EDGES
from hidetect.detection.reading import FEWEST_WORDS
from hidetect.detection.saved import STAGES, SavedDetector
from hidetect.detection.seen import read_seen
from hidetect.evaluation.examiner import SWEPT_EXITS, WORST_ERRORS
from hidetect.evaluation.metrics import Figures, Mask, Numbers, Ranking, metrics, verdict_figures

_MOST_SLICES = 100  # of one column: the largest
_EDGES = (0, FEWEST_WORDS, *LENGTH_EDGES)
_LENGTHS = [*(f"{low} to {high - 1} words" for low, high in pairwise(_EDGES)), f"{_EDGES[-1]} words or more"]


@dataclass(frozen=True)
class Findings:
    name: str
    saved: SavedDetector
    budget: float | None  # None where no calibration backs one
    has_threshold: bool
    rows: pa.Table
    counts: Counter[str]
    errors: list[dict[str, Any]]
    vectors: list[dict[str, Any]]

    @cached_property
    def is_ai(self) -> Mask:
        return self.where("label", "ai")

    @cached_property
    def scores(self) -> Numbers:
        return self.rows["score"].to_numpy()

    @cached_property
    def flagged(self) -> Mask:
        # Published detectors never abstain, so one that has only its own threshold is held to it on every text.
        return self.scores > 0.5 if self.budget is None else self.where("verdict", "ai", "mixed")

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(self.is_ai, self.scores, self.flagged if self.has_threshold else None)

    def where(self, column: str, *values: str | None) -> Mask:
        return pc.is_in(self.rows[column], pa.array(values, pa.string())).to_numpy()

    def figures(self, chosen: Mask) -> Figures:
        return metrics(self.is_ai[chosen], self.scores[chosen], self.flagged[chosen] if self.has_threshold else None)

    def summary(self) -> dict[str, Any]:
        ai_exit = self.saved.cascade.fusion.ai_exit
        return {
            "model": self.name,
            "fingerprint": self.saved.fingerprint,
            "fpr_budget": self.budget,
            **self.ranking.figures(),
            "intervals": self.ranking.intervals(self._codes("group")[1]),
            "unknown": 0 if self.budget is None else int(self.where("verdict", "unknown").sum()),
            "seen_in_training": int(np.isin(self.rows["hash"].to_numpy(), read_seen(self.saved.folder)).sum()),
            "slices": self._slices(),
            "stages": {name: self._stage(name) for name in STAGES if self.saved.stage_kind(name) != "absent"},
            "coarse_alone": metrics(self.is_ai, self.rows["coarse_score"].to_numpy(), None),
            "ai_exit": 1.0 if ai_exit is None else float(expit(ai_exit)),
            "sweep": self._sweep(),
        }

    def worst(self, label: str) -> list[dict[str, Any]]:
        """Texts with the wrong verdict, the surest first. Without a threshold, the most misplaced."""
        wrong = [
            error
            for error in self.errors
            if error["label"] == label and (error["flagged"] == (label == "human") or not self.has_threshold)
        ]
        return sorted(wrong, key=lambda error: error["score"], reverse=label == "human")[:WORST_ERRORS]

    def _codes(self, column: str) -> tuple[list[str | None], NDArray[np.integer]]:
        names = self.rows[column].unique()
        return names.to_pylist(), pc.index_in(self.rows[column], names).to_numpy()

    def _slices(self) -> dict[str, dict[str, Figures]]:
        slices = {}
        for column in ("method", "level", "domain", "generator", "source"):
            names, codes = self._codes(column)
            if len(names) > 1:
                largest = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_SLICES]
                found = {names[code] or "none": self._slice(codes == code) for code in largest}
                slices[column] = dict(sorted(found.items()))
        bins = np.digitize(self.rows["words"].to_numpy(), _EDGES[1:])
        return slices | {"length": {_LENGTHS[place]: self._slice(bins == place) for place in np.unique(bins)}}

    def _slice(self, chosen: Mask) -> Figures:
        """Its own counts and verdicts. Its AI texts are ranked against all the people, as one threshold would."""
        against_all = self.figures(chosen | ~self.is_ai)
        own = self.figures(chosen)
        kept = {name: own[name] for name in ("human_texts", "ai_texts", "human_flagged", "ai_flagged")}
        return kept | {name: against_all[name] for name in ("auroc", "tpr_at_1_fpr")}

    def _stage(self, name: str) -> dict[str, Any]:
        decided = self.where("stage", name)
        flagged = decided & self.flagged
        return {
            "texts_decided": int(decided.sum()),
            "ai_caught": int((flagged & self.is_ai).sum()) if self.has_threshold else None,
            "human_flagged": int((flagged & ~self.is_ai).sum()) if self.has_threshold else None,
            "windows": self.counts[f"{name}/windows"],
            "worker_seconds": self.counts[f"{name}/microseconds"] / 1e6,
        }

    def _sweep(self) -> list[dict[str, float]]:
        counts = self.counts
        sizes = counts["probed/human"], counts["probed/ai"]
        return [
            {"ai_exit": exit_, "routed_share": counts[f"sweep/{exit_}/windows"] / counts["probed/windows"]}
            | verdict_figures(*sizes, counts[f"sweep/{exit_}/human"], counts[f"sweep/{exit_}/ai"])
            for exit_ in SWEPT_EXITS
            if any(sizes)
        ]
