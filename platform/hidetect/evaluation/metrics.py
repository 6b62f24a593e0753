"""The paper's six metrics, and recall where few people are flagged. AI is the positive class."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Numbers = NDArray[np.float64]
Figures = dict[str, float | None]

TITLES = {
    "human_texts": "Human texts",
    "ai_texts": "AI texts",
    "accuracy": "Accuracy",
    "recall": "Recall (macro)",
    "f1": "F1 (macro)",
    "auroc": "AUROC",
    "fpr_at_95_tpr": "FPR at 95% TPR",
    "aupr": "AUPR",
    "tpr_at_5_fpr": "TPR at 5% FPR",
    "tpr_at_1_fpr": "TPR at 1% FPR",
    "tpr_at_0.1_fpr": "TPR at 0.1% FPR",
    "human_flagged": "Human texts flagged",
    "ai_flagged": "AI texts flagged",
}
_RESAMPLES = 400
_ROUNDING = 1e-12


class Ranking:
    """Texts sorted once by score, so that each weighting of them costs one pass."""

    def __init__(self, is_ai: Mask, scores: Numbers, flagged: Mask | None) -> None:
        """`flagged` is None for a detector that has no threshold."""
        self._order = np.argsort(-scores, kind="stable")
        self._is_ai = is_ai[self._order]
        self._flagged = None if flagged is None else flagged[self._order]
        # No threshold can part equal scores.
        self._cuts = np.flatnonzero(np.diff(scores[self._order], append=-np.inf))

    def roc(self, weights: Numbers | None = None) -> tuple[Numbers, Numbers]:
        """The human and the AI texts that each threshold flags, from none to all."""
        own = self._sorted(weights)
        human, ai = (np.append(0.0, np.cumsum(own * rows)[self._cuts]) for rows in (~self._is_ai, self._is_ai))
        return human, ai

    def figures(self, weights: Numbers | None = None) -> Figures:
        """A figure that a missing class leaves undefined is None."""
        false, true = self.roc(weights)
        human, ai = false[-1], true[-1]
        found: dict[str, float] = {}
        if self._flagged is not None and human + ai:
            flags = self._sorted(weights) * self._flagged
            found |= verdict_figures(human, ai, flags[~self._is_ai].sum(), flags[self._is_ai].sum())
        if human and ai:
            fpr, tpr = false / human, true / ai
            found["auroc"] = np.trapezoid(tpr, fpr)
            found["aupr"] = np.diff(tpr) @ (true / np.maximum(true + false, _ROUNDING))[1:]
            found["fpr_at_95_tpr"] = fpr[tpr >= 0.95 - _ROUNDING].min()
            found |= {f"tpr_at_{n}_fpr": tpr[fpr <= n / 100 + _ROUNDING].max() for n in (5, 1, 0.1)}
        figures: Figures = {name: float(found[name]) if name in found else None for name in TITLES}
        return figures | {"human_texts": round(human), "ai_texts": round(ai)}

    def intervals(self, groups: NDArray[np.integer]) -> dict[str, list[float]]:
        """95% bootstrap intervals. Texts of one group resemble each other, so whole groups are drawn."""
        random, count = np.random.default_rng(0), int(groups.max()) + 1
        draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES))
        samples = [self.figures(draw[groups].astype(np.float64)) for draw in draws]
        values = {name: [value for one in samples if (value := one[name]) is not None] for name in TITLES}
        return {
            name: np.quantile(own, [0.025, 0.975]).tolist()
            for name, own in values.items()
            if own and not name.endswith("_texts")
        }

    def _sorted(self, weights: Numbers | None) -> Numbers:
        return np.ones(len(self._order)) if weights is None else weights[self._order]


def verdict_figures(human: float, ai: float, human_flagged: float, ai_flagged: float) -> dict[str, float]:
    """Recall and F1 are averaged over the classes that are present."""
    errors = human_flagged + ai - ai_flagged
    classes = [(size, right) for size, right in ((human, human - human_flagged), (ai, ai_flagged)) if size]
    shares = (("human_flagged", human_flagged, human), ("ai_flagged", ai_flagged, ai))
    return {
        "accuracy": 1 - errors / (human + ai),
        "recall": sum(right / size for size, right in classes) / len(classes),
        "f1": sum(2 * right / (2 * right + errors) for _, right in classes) / len(classes),
        **{name: flagged / size for name, flagged, size in shares if size},
    }


def metrics(is_ai: Mask, scores: Numbers, flagged: Mask | None) -> Figures:
    return Ranking(is_ai, scores, flagged).figures()


def as_text(figure: float | None) -> str:
    return "-" if figure is None else f"{figure:,}" if isinstance(figure, int) else f"{figure:.4f}"
