"""Share out a corpus so that a text, its copies and its group all land in one split."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from hidetect.corpora.row import Row
from hidetect.errors import HidetectError

# In the order of precedence: copies that a corpus puts in two splits all go to the later one.
SPLITS = ("train", "valid", "calibration", "test")
TRAIN, VALID, CALIBRATION, TEST = range(4)
UNSTATED = -1
# A cluster with more than this share of the rows would swamp a held-out split.
_BULKY_SHARE = 0.05


@dataclass
class SplitConfig:
    valid: float = 0.1
    calibration: float = 0.15
    test: float = 0.1
    holdout: Any = field(default_factory=list)  # a source, or a list of them, that never reaches train
    seed: int = 0

    def __post_init__(self) -> None:
        shares = (self.valid, self.calibration, self.test)
        if not (min(shares) >= 0 and sum(shares) < 1):
            raise HidetectError("splits.valid, .calibration and .test must be 0 or more, and add up to under 1.")
        sources = [self.holdout] if isinstance(self.holdout, str | int) else self.holdout or []
        self.holdout = [str(source) for source in sources]


def hash_of(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


@dataclass(frozen=True, eq=False)
class Splitter:
    """Nine bytes a group."""

    groups: np.ndarray  # sorted hashes
    splits: np.ndarray

    def split_of(self, row: Row) -> str:
        key = np.uint64(hash_of(row.group))
        index = self.groups.searchsorted(key)
        if index == len(self.groups) or self.groups[index] != key:
            raise HidetectError(f"The corpus changed while it was read: row {row.id!r} is new. Run again.")
        return SPLITS[self.splits[index]]


def assign_splits(
    groups: np.ndarray,
    texts: np.ndarray,
    is_ai: np.ndarray,
    stated: np.ndarray,
    held_out: np.ndarray,
    config: SplitConfig,
) -> np.ndarray:
    """Each row's index into SPLITS, from its hashes, its class and the split that the corpus states."""
    cluster = _clusters(groups, texts)

    def highest(values: np.ndarray) -> np.ndarray:
        result = np.full(cluster.max() + 1, values.min(), values.dtype)
        np.maximum.at(result, cluster, values)
        return result

    own = highest(stated)
    classes = highest(is_ai) + 2 * highest(~is_ai)
    bulky = np.bincount(cluster) > max(_BULKY_SHARE * len(cluster), 20)
    # Drawn from the texts, so that neither file names nor the order of the rows matter.
    draws = [hash_of(f"{config.seed}:{text}") for text in highest(texts).tolist()]
    order = np.lexsort((np.array(draws, np.uint64), bulky))
    result = np.maximum(own, TRAIN)

    def deal(chosen: np.ndarray, shares: Mapping[int, float]) -> None:
        # Class by class, so that a small corpus has both in every split.
        for kind in np.unique(classes):
            waiting = order[(chosen & (classes == kind))[order]]
            total = len(waiting)
            for split, share in shares.items():
                count = min(max(1, round(share * total)), len(waiting) - 1) if share and total else 0
                result[waiting[:count]] = split
                waiting = waiting[count:]

    shares = {CALIBRATION: config.calibration, VALID: config.valid, TEST: config.test}
    present = set(np.unique(own).tolist())
    if VALID in present and CALIBRATION not in present:
        deal(own == VALID, {CALIBRATION: 0.5})
        present.add(CALIBRATION)
    deal(own == UNSTATED, shares)
    deal(own == TRAIN, {split: share for split, share in shares.items() if split not in present})
    barred = highest(held_out) & (result == TRAIN)
    result[barred] = VALID
    deal(barred, {CALIBRATION: 0.5})
    return result[cluster]


def _clusters(groups: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """One number for all the rows that a chain of shared groups and texts links."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    group_nodes = np.unique(groups, return_inverse=True)[1]
    text_nodes = np.unique(texts, return_inverse=True)[1] + group_nodes.max() + 1
    size = text_nodes.max() + 1
    links = coo_array((np.ones(len(groups), bool), (group_nodes, text_nodes)), shape=(size, size))
    return connected_components(links, directed=False)[1][group_nodes]
