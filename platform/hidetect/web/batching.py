"""A request's windows travel to a stage in slices, and the stage scores the slices of many requests at once.

A request has at most one batch's worth of slices under way. So a short request waits for a batch or two,
however long the documents that arrived before it.
"""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hidetect.errors import HidetectError
from hidetect.models.stage import Scores, Stage

_CHARACTERS_PER_TOKEN = 4  # of English; counting exactly would tokenise everything twice
_SLICES_PER_BATCH = 2

logger = logging.getLogger(__name__)


class StageError(HidetectError):
    """A stage could not score a slice. The message never holds any of the text."""


@dataclass(frozen=True)
class Slice:
    windows: list[str]
    tokens: int


@dataclass(frozen=True)
class StageLink:
    """The way to one stage, wherever it runs."""

    send: Callable[[Slice], Awaitable[Scores]]
    batch_tokens: int

    async def score(self, windows: Sequence[str]) -> Scores:
        slices = list(cut(windows, self.batch_tokens // _SLICES_PER_BATCH))
        parts = [np.empty(0)]
        for first in range(0, len(slices), _SLICES_PER_BATCH):
            parts += await asyncio.gather(*map(self.send, slices[first : first + _SLICES_PER_BATCH]))
        return np.concatenate(parts)


def cut(windows: Sequence[str], budget: int) -> Iterator[Slice]:
    """Consecutive slices of at most `budget` tokens. A longer window goes alone, and counts as full."""
    held: list[str] = []
    tokens = 0
    for window in windows:
        cost = min(budget, len(window) // _CHARACTERS_PER_TOKEN + 2)
        if tokens + cost > budget:
            yield Slice(held, tokens)
            held, tokens = [], 0
        held.append(window)
        tokens += cost
    if held:
        yield Slice(held, tokens)


def score_together(stage: Stage, slices: Sequence[Slice]) -> list[Scores | StageError]:
    """One pass for all the slices. If it fails, each is tried alone, so that only the bad one fails."""
    try:
        scores = stage.score([window for part in slices for window in part.windows])
    except Exception as error:
        if len(slices) > 1:
            return [score_together(stage, [part])[0] for part in slices]
        # An exception's message may quote the text, so only its kind and its frames are kept.
        kind = type(error).__name__
        logger.error("A stage raised %s\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
        return [StageError(f"The detector failed on this request ({kind}). The server's log says where.")]
    return list(np.split(scores, np.cumsum([len(part.windows) for part in slices])[:-1]))
