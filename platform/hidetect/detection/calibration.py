"""Thresholds that hold a false-positive budget, by split conformal prediction.

Of n human texts and a new one like them, the new one ranks among the top k with probability k / (n + 1).
So the k-th highest of the n scores, with k = floor(budget * (n + 1)), flags at most that share of people.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any

from hidetect.errors import HidetectError

DEFAULT_BUDGET = 0.01
LOOSEST_BUDGET = 0.2
TIGHTEST_BUDGET = 1e-9
LENGTH_EDGES = (80, 160, 400, 1000, 2500)  # in words; short texts score more erratically than long ones
_ROUNDING = 1e-9
# A threshold that rests on a bin's one or two highest scores is often far too low, by chance.
_STEADY_RANK = 3


def length_bin(words: int, edges: Sequence[int] = LENGTH_EDGES) -> int:
    return bisect_right(edges, words)


def texts_needed(budget: float, margin: float = 1.0) -> int:
    return ceil(1 / (budget * margin) - 1 - _ROUNDING)


@dataclass(frozen=True)
class Tail:
    """The highest scores of `texts` human texts, highest first."""

    texts: int
    highest: list[float]

    @classmethod
    def of(cls, scores: Sequence[float]) -> "Tail":
        kept = sorted(scores, reverse=True)[: ceil(LOOSEST_BUDGET * (len(scores) + 1))]
        # Rounded up, so that the text which set a threshold is not over it.
        return cls(len(scores), [ceil(score * 1e4) / 1e4 for score in kept])

    def threshold(self, budget: float) -> float | None:
        rank = floor(budget * (self.texts + 1) + _ROUNDING)
        return self.highest[rank - 1] if rank else None


@dataclass(frozen=True)
class Calibration:
    """With no texts, it is the paper's rule: a score over one half is flagged."""

    overall: Tail = field(default_factory=lambda: Tail(0, []))  # one text for each group
    by_length: list[Tail] = field(default_factory=list)  # one text or excerpt for each group and bin
    edges: Sequence[int] = LENGTH_EDGES
    wanted: float = DEFAULT_BUDGET
    margin: float = 1.0  # the share of a budget that is spent; the rest is for text unlike the calibration's

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Calibration":
        tails: dict[str, Any] = {
            "overall": Tail(**saved["overall"]),
            "by_length": [Tail(**tail) for tail in saved["by_length"]],
        }
        return cls(**saved | tails)

    @property
    def tightest(self) -> float:
        return 1 / ((self.overall.texts + 1) * self.margin)

    def budget(self, fpr: float | None) -> float:
        """The budget in force: the one asked for, or else the default as far as the calibration supports it."""
        if fpr is None:
            return max(self.wanted, self.tightest) if self.overall.texts else self.wanted
        if not TIGHTEST_BUDGET <= fpr <= LOOSEST_BUDGET:
            raise HidetectError(f"fpr is a share above 0 and up to {LOOSEST_BUDGET}, such as 0.01. Got {fpr}.")
        if self.overall.texts < texts_needed(fpr, self.margin):
            raise HidetectError(
                f"fpr {fpr:g} needs {texts_needed(fpr, self.margin):,} independent human texts, and this detector "
                f"has {self.overall.texts:,}. Loosen it, or run `hidetect calibrate` on more text."
            )
        return fpr

    def threshold(self, budget: float, words: int) -> float:
        if not self.overall.texts:
            return 0.0
        spent = budget * self.margin
        tail = self.by_length[length_bin(words, self.edges)]
        threshold = tail.threshold(spent)
        if threshold is None or spent * (tail.texts + 1) < _STEADY_RANK:
            # Too few texts of this length: all lengths together decide, unless these ask for more.
            merged = self.overall.threshold(spent)
            own = tail.highest[:1] if threshold is None else [threshold]
            threshold = max([self.overall.highest[0] if merged is None else merged, *own])
        # A budget is a ceiling, not a quota: a text that looks more human than AI is never flagged.
        return max(threshold, 0.0)
