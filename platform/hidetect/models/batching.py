"""Batches with little padding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A row: the id of each token or, for CoCo, a few numbers for each.
Tokens = Sequence[int] | NDArray[np.integer]


def token_batches(
    lengths: Sequence[int] | NDArray[np.integer], budget: int, multiple: int = 1, most_padding: float = 0.2
) -> list[NDArray[np.intp]]:
    """Row indices, longest first, cut so that rows times the longest row stays within the budget.

    A batch is closed early rather than pad a row by more than `most_padding` of its width.
    All but the last hold a multiple of `multiple` rows, and no batch is empty, whatever the budget.
    """
    sizes = np.asarray(lengths, dtype=np.int64)
    order = np.argsort(-sizes, kind="stable")
    batches = []
    start = 0
    while start < len(order):
        longest = max(1, int(sizes[order[start]]))
        candidates = order[start : start + budget // longest]
        alike = int((sizes[candidates] >= (1 - most_padding) * longest).sum())
        count = max(multiple, alike - alike % multiple)
        batches.append(order[start : start + count])
        start += count
    return batches


def pad(rows: Sequence[Tokens], pad_id: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Token ids padded to the longest row, and their attention mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    tokens = np.concatenate(rows)
    ids = np.full(mask.shape + tokens.shape[1:], pad_id, dtype=np.int64)
    ids[mask] = tokens
    return ids, mask.astype(np.int64)
