"""Turning a few scores into one logit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from hidetect.models.stage import Scores

_LEAST_SLOPE = 0.05


def class_weights(is_ai: NDArray[np.bool_]) -> Scores:
    """Weights that give each class half of the total, so that a logit of 0 means even evidence."""
    return len(is_ai) / 2 / np.bincount(is_ai, minlength=2)[is_ai.astype(int)]


def fit_logit(
    columns: Sequence[Scores], is_ai: NDArray[np.bool_], weights: Scores, prior: Sequence[float]
) -> list[float]:
    """A bias and a slope for each column. Few rows, or rows that separate, leave them near the prior."""
    features = np.column_stack([np.ones(len(is_ai)), *columns])

    def cost(values: Scores) -> tuple[float, Scores]:
        logits, away = features @ values, values - prior
        loss = weights @ (np.logaddexp(0, logits) - is_ai * logits) + away @ away / 2
        return loss, features.T @ (weights * (expit(logits) - is_ai)) + away

    # A slope stays positive: more evidence of AI from any stage never lowers the score.
    bounds = [(None, None), *[(_LEAST_SLOPE, None)] * len(columns)]
    return minimize(cost, np.array(prior, dtype=float), jac=True, method="L-BFGS-B", bounds=bounds).x.tolist()


def fit_scale(statistics: Scores, is_ai: NDArray[np.bool_]) -> tuple[float, float]:
    """The offset and slope that make a logit of a statistic in any unit."""
    mean, spread = float(statistics.mean()), float(statistics.std()) or 1.0
    bias, slope = fit_logit([(statistics - mean) / spread], is_ai, class_weights(is_ai), [0.0, 1.0])
    return bias - slope * mean / spread, slope / spread
