"""Global batches as a function of the seed and the step, so any number of workers sees the same ones."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hidetect.training.examples import HUMAN

Indices = NDArray[np.intp]


class BatchPlan:
    """Half of a batch is human. The AI rows come in pairs of one method, so each has a positive at every grain."""

    def __init__(self, methods: NDArray[np.int64], batch: int, seed: int) -> None:
        self._pair_count = batch // 4
        self._human_count = batch - 2 * self._pair_count
        humans = np.flatnonzero(methods == HUMAN)
        by_method = [np.flatnonzero(methods == method) for method in np.unique(methods[methods != HUMAN])]
        # A method's only row has no partner. Where that goes for them all, they partner each other.
        by_method = [rows for rows in by_method if len(rows) > 1] or [np.concatenate(by_method)]
        self._humans = _Stream(lambda random: random.permutation(humans), (seed, 0))
        self._pairs = _Stream(lambda random: _pair_up(by_method, random), (seed, 1))

    def __getitem__(self, step: int) -> Indices:
        humans = self._humans.take(step, self._human_count)
        return np.concatenate([humans, self._pairs.take(step, self._pair_count).ravel()])


class _Stream:
    """Epoch after epoch, each shuffled by its own seed."""

    def __init__(self, shuffle: Callable[[np.random.Generator], Indices], seed: tuple[int, int]) -> None:
        self._epoch = lru_cache(2)(lambda number: shuffle(np.random.default_rng([*seed, number])))
        self._length = len(self._epoch(0))

    def take(self, step: int, count: int) -> Indices:
        places = (divmod(place, self._length) for place in range(step * count, (step + 1) * count))
        return np.array([self._epoch(epoch)[offset] for epoch, offset in places])


def _pair_up(by_method: list[Indices], random: np.random.Generator) -> Indices:
    # An odd row out takes its method's first row as partner.
    pairs = [np.resize(random.permutation(rows), ((len(rows) + 1) // 2, 2)) for rows in by_method]
    return random.permutation(np.concatenate(pairs))
