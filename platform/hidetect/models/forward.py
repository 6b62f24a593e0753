"""Rows of tokens through a network, in even batches, on the fastest runtime at hand."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hidetect.models.batching import Tokens, pad, token_batches
from hidetect.models.hardware import Runtime

if TYPE_CHECKING:
    from hidetect.models.network import TokenNetwork

# A CPU is fastest while a batch's activations stay in its cache; a GPU needs far more to be busy.
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 65_536
# A row counts as at least this long, since CoCo's graph takes the same memory for each.
_SHORTEST_ROW = 32

Padded = tuple[NDArray[np.int64], NDArray[np.int64]]
Outputs = tuple[NDArray[np.float32], ...]  # of a batch; the logits come last
Forward = Callable[[list[Padded]], list[Outputs]]
# It imports torch, so it is called only where no converted graph is cached.
Loader = Callable[[Path], "TokenNetwork"]


class BatchedNetwork:
    def __init__(self, folder: Path, load: Loader, pad_id: int, runtime: Runtime) -> None:
        self._pad_id = pad_id
        self._budget = _GPU_BATCH_TOKENS if runtime.uses_gpu() else _CPU_BATCH_TOKENS
        self._forward = _load_forward(folder, load, runtime)

    def __call__(self, rows: Sequence[Tokens]) -> Iterator[tuple[NDArray[np.intp], Outputs]]:
        """Each batch's rows, by index, and its outputs."""
        batches = token_batches([max(len(row), _SHORTEST_ROW) for row in rows], self._budget)
        padded = [pad([rows[index] for index in batch], self._pad_id) for batch in batches]
        return zip(batches, self._forward(padded), strict=True)


def _load_forward(folder: Path, load: Loader, runtime: Runtime) -> Forward:
    # Each runtime takes up to seconds to import, so only the chosen one is.
    if runtime.uses_openvino():
        from hidetect.models.openvino_runtime import load_openvino

        if forward := load_openvino(folder, load, runtime):
            return forward
    from hidetect.models.torch_runtime import load_torch

    return load_torch(load(folder), runtime)
