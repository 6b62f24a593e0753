"""A linear model over hashed n-grams as a stage: thousands of windows a second on one core.

A window is the set of its n-grams, each with its `scale`, normalised to length 1.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from hidetect.models.hardware import Runtime
from hidetect.models.ngram_features import buckets, most_windows
from hidetect.models.stage import Scores

_FILE = "ngram.safetensors"


class NgramStage:
    def __init__(self, folder: Path, runtime: Runtime | None = None) -> None:
        saved = load_file(folder / _FILE)
        self.scales, self.weights = saved["scales"].astype(np.float32), saved["weights"].astype(np.float32)
        self.bias = float(saved["bias"][0])
        self.bits = len(self.scales).bit_length() - 1
        # Side by side, so that a bucket costs one trip to memory.
        self._table = np.stack([self.scales * self.weights, self.scales**2], axis=1)

    def score(self, windows: Sequence[str]) -> Scores:
        scores = np.empty(len(windows))
        size = most_windows(self.bits)
        for start in range(0, len(windows), size):
            batch = windows[start : start + size]
            owners, found = buckets(batch, self.bits)
            firsts = np.searchsorted(owners, np.arange(len(batch), dtype=np.uint32))
            sums, squares = np.add.reduceat(self._table.take(found, axis=0), firsts, dtype=np.float64).T
            scores[start : start + size] = self.bias + sums / np.sqrt(np.maximum(squares, 1e-12))
        return scores


def save_ngram(folder: Path, scales: NDArray[np.floating], weights: NDArray[np.floating], bias: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    halves = {"scales": scales.astype(np.float16), "weights": weights.astype(np.float16)}
    save_file({**halves, "bias": np.array([bias])}, folder / _FILE)
