"""Batches with little padding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A batch is closed early rather than pad a row by more than this share.
_MOST_PADDING = 0.2


def token_batches(lengths: Sequence[int] | NDArray[np.integer], budget: int) -> list[NDArray[np.intp]]:
    """Row indices, longest first, cut so that rows times the longest row stays within the budget."""
    sizes = np.asarray(lengths, dtype=np.int64)
    order = np.argsort(-sizes, kind="stable")
    batches = []
    start = 0
    while start < len(order):
        longest = max(1, int(sizes[order[start]]))
        batch = order[start : start + max(1, budget // longest)]
        batch = batch[: max(1, int((sizes[batch] >= (1 - _MOST_PADDING) * longest).sum()))]
        batches.append(batch)
        start += len(batch)
    return batches


def pad(
    rows: Sequence[Sequence[int] | NDArray[np.integer]], pad_id: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Token ids padded to the longest row, and their attention mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, dtype=np.int64)
    ids[mask] = np.concatenate(rows)
    return ids, mask.astype(np.int64)
