"""How the stages' scores for windows become one score for a text."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray

from hidetect.models.stage import Scores


@dataclass(frozen=True)
class Fusion:
    """Frozen before calibration. The defaults are the paper's: each stage's own logit, and one exit."""

    human_exit: float | None = None  # a window whose coarse logit is below this ends there
    ai_exit: float | None = log(0.65 / 0.35)  # and so does one at or above this
    # A routed window scores bias + coarse_weight * coarse + subdivision_weight * subdivision.
    bias: float = 0.0
    coarse_weight: float = 0.0
    subdivision_weight: float = 1.0
    # One that exits gets the line that best predicts that sum from the coarse logit: the scale is the same.
    exit_bias: float = 0.0
    exit_slope: float = 1.0
    tail_scale: float = 1.0  # of people's window scores, whose upper tail falls as exp(-score / tail_scale)
    span_floor: float = 0.0  # a flagged passage extends over neighbouring windows above this

    def needs_subdivision(self, coarse: Scores) -> NDArray[np.bool_]:
        low = -np.inf if self.human_exit is None else self.human_exit
        high = np.inf if self.ai_exit is None else self.ai_exit
        return (coarse >= low) & (coarse < high)

    def window_scores(self, coarse: Scores, routed: NDArray[np.intp], subdivision: Scores) -> Scores:
        scores = self.exit_bias + self.exit_slope * coarse
        scores[routed] = self.bias + self.coarse_weight * coarse[routed] + self.subdivision_weight * subdivision
        return scores

    def evidence(self, scores: Scores, of: int) -> float:
        """The best mean over runs of these windows, in a text of `of` windows.

        A text has about of / length runs of each length, and each is a new chance to look like AI. With an
        exponential tail, taking tail_scale * log(chances) off a run's mean cancels that, so long texts are
        not flagged more often. The chances are doubled to leave part of the budget to the whole text's mean.
        """
        if of == 1:
            return float(scores[0])
        sums = np.concatenate(([0.0], np.cumsum(scores)))
        lengths = {len(scores), *(2**power for power in range(len(scores).bit_length()))}
        return max(
            float((sums[length:] - sums[:-length]).max()) / length
            - (self.tail_scale * log(2 * of / length) if length < of else 0.0)
            for length in lengths
        )

    def ai_windows(self, scores: Scores, threshold: float) -> NDArray[np.bool_]:
        """In a flagged text: the passage around its highest window, and any other that would flag it alone."""
        above = scores >= min(self.span_floor, threshold)
        edges = np.flatnonzero(np.diff(above, prepend=False, append=False))
        peak = int(scores.argmax())
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            if not start <= peak < end and self.evidence(scores[start:end], len(scores)) <= threshold:
                above[start:end] = False
        return above
