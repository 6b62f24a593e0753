"""Fitting the n-gram stage: once on all the rows, and once without each fold for honest routing scores."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from hidetect.models.ngram import NgramStage, save_ngram
from hidetect.models.ngram_features import buckets, most_windows
from hidetect.training.config import NgramConfig
from hidetect.training.logistic import class_weights, fit_logit
from hidetect.training.workspace import FOLDS, without_fold

_FEWEST_OCCURRENCES = 3
_USUAL_SLOPE = 4.0  # from a margin to a logit


def featurize(batches: Iterable[list[str]], bits: int) -> csr_array:
    counts, columns = [np.zeros(1, np.int64)], []
    size = most_windows(bits)
    for windows in batches:
        for start in range(0, len(windows), size):
            owners, found = buckets(windows[start : start + size], bits)
            counts.append(np.bincount(owners))
            columns.append(found.view(np.int32))
    indices, pointers = np.concatenate(columns), np.concatenate(counts).cumsum().astype(np.int32)
    return csr_array((np.ones(len(indices), np.bool_), indices, pointers), (len(pointers) - 1, 1 << bits))


def fit_ngram(
    present: csr_array,
    is_ai: NDArray[np.bool_],
    folds: NDArray[np.integer],
    config: NgramConfig,
    out: Path,
    start: NgramStage | None = None,
) -> None:
    """Save the stage as out/coarse, and its siblings beside it."""
    models = {"coarse": _fit(present, is_ai, config, start)}
    margins = np.zeros(len(is_ai))
    for fold in range(FOLDS):
        kept = folds != fold
        both_classes = 0 < is_ai[kept].sum() < kept.sum()
        model = _fit(present[kept], is_ai[kept], config, start) if both_classes else models["coarse"]
        scales, weights, bias = models[without_fold(fold)] = model
        if not kept.all():
            margins[~kept] = _vectors(present[~kept], scales) @ weights + bias
    offset, slope = fit_logit([margins], is_ai, class_weights(is_ai), [0.0, _USUAL_SLOPE])
    for name, (scales, weights, bias) in models.items():
        save_ngram(out / name, scales, slope * weights, slope * bias + offset)


def _fit(
    present: csr_array, is_ai: NDArray[np.bool_], config: NgramConfig, start: NgramStage | None
) -> tuple[NDArray[np.float32], NDArray[np.float64], float]:
    scales = _scales(present, is_ai)
    if start is not None:
        scales = np.where(start.scales > 0, start.scales, scales)
    machine = LinearSVC(C=config.strength, class_weight="balanced", dual=True, tol=0.05, random_state=0)
    machine.fit(_vectors(present, scales), is_ai)
    weights, bias = machine.coef_[0], float(machine.intercept_[0])
    if start is not None:
        # Fine-tuning is an even vote between what it knew and what the new rows teach.
        weights, bias = (weights + start.weights / _USUAL_SLOPE) / 2, (bias + start.bias / _USUAL_SLOPE) / 2
    return scales, weights, bias


def _scales(present: csr_array, is_ai: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Inverse document frequency, raised for n-grams that lean to one class."""
    human, ai = (np.bincount(present[rows].indices, minlength=present.shape[1]) for rows in (~is_ai, is_ai))
    idf = np.log((1 + len(is_ai)) / (1 + human + ai)) + 1
    lean = np.abs(np.log((ai + 5) / (ai + 5).sum()) - np.log((human + 5) / (human + 5).sum()))
    # Rounded as they will be saved, so that the weights are fitted to the scales that they will meet.
    return (idf * (1 + lean) * (human + ai >= _FEWEST_OCCURRENCES)).astype(np.float16).astype(np.float32)


def _vectors(present: csr_array, scales: NDArray[np.float32]) -> csr_array:
    values = scales[present.indices].astype(np.float64)
    vectors = csr_array((values, present.indices.copy(), present.indptr.copy()), present.shape)
    vectors.eliminate_zeros()
    return normalize(vectors, copy=False)
