"""The collectives of the training loop. Without a process group there is one worker."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as distributed
from torch import Tensor

from hidetect.errors import HidetectError


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def world_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def summed(tensor: Tensor) -> Tensor:
    """The sum over all workers, without gradient."""
    total = tensor.detach().clone(memory_format=torch.contiguous_format)
    if world_size() > 1:
        distributed.all_reduce(total)
    return total


@contextmanager
def shared_faults() -> Iterator[None]:
    """Raise any worker's HidetectError on all of them, who would otherwise wait for it in the next collective."""
    fault = None
    try:
        yield
    except HidetectError as error:
        fault = str(error)
    faults = [fault] * world_size()
    if world_size() > 1:
        distributed.all_gather_object(faults, fault)
    if first := next(filter(None, faults), None):
        raise HidetectError(first)


class _Sum(torch.autograd.Function):
    # Every worker's loss depends on every worker's rows, so a row's gradient is a sum over workers too.
    @staticmethod
    def forward(_: Any, tensor: Tensor) -> Tensor:
        return summed(tensor)

    @staticmethod
    def backward(_: Any, *gradients: Tensor) -> Tensor:
        return summed(gradients[0])


def gather(rows: Tensor, positions: Tensor, size: int) -> Tensor:
    """The global batch of `size` rows, with gradients. This worker's `rows` lie at `positions` in it.

    Each worker adds its rows into zeros, so workers may hold different numbers of rows, or none.
    """
    return _Sum.apply(rows.new_zeros(size, *rows.shape[1:]).index_copy(0, positions, rows))
