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
_LONGEST_GATHERING = 0.02  # seconds; another replica may be idle

logger = logging.getLogger(__name__)


class StageError(HidetectError):
    """A stage could not score a slice. The message never holds any of the text."""


@dataclass(frozen=True)
class Slice:
    windows: list[str]
    tokens: int


class StageLink:
    """The way to one stage, wherever it runs.

    A call costs more than a short text's scoring. So while one is under way, small slices gather for the next.
    """

    def __init__(self, send: Callable[[Slice], Awaitable[Scores]], batch_tokens: int) -> None:
        self._send = send
        self._call_tokens = batch_tokens // _SLICES_PER_BATCH
        self._calls: set[asyncio.Task[None]] = set()
        self._gathered: list[tuple[Slice, asyncio.Future[Scores]]] = []
        self._room = self._call_tokens
        self._deadline: asyncio.TimerHandle | None = None

    async def score(self, windows: Sequence[str]) -> Scores:
        slices = list(cut(windows, self._call_tokens))
        parts = [np.empty(0)]
        for first in range(0, len(slices), _SLICES_PER_BATCH):
            parts += await asyncio.gather(*map(self._gather, slices[first : first + _SLICES_PER_BATCH]))
        return np.concatenate(parts)

    def _gather(self, part: Slice) -> asyncio.Future[Scores]:
        loop = asyncio.get_running_loop()
        if part.tokens > self._room:
            self._dispatch()
        answer = loop.create_future()
        self._gathered.append((part, answer))
        self._room -= part.tokens
        if not self._calls or self._room < part.tokens:
            self._dispatch()
        elif self._deadline is None:
            self._deadline = loop.call_later(_LONGEST_GATHERING, self._dispatch)
        return answer

    def _dispatch(self, ended: asyncio.Task[None] | None = None) -> None:
        self._calls.discard(ended)
        if self._deadline:
            self._deadline.cancel()
        if self._gathered:
            call = asyncio.create_task(self._call(self._gathered))
            call.add_done_callback(self._dispatch)
            self._calls.add(call)
        self._gathered, self._room, self._deadline = [], self._call_tokens, None

    async def _call(self, gathered: list[tuple[Slice, asyncio.Future[Scores]]]) -> None:
        slices = [part for part, _ in gathered]
        try:
            scores = await self._send(_joined(slices))
        except Exception as error:
            if len(gathered) > 1:  # each goes again alone, so that only the bad one fails
                await asyncio.gather(*(self._call([one]) for one in gathered))
            elif not (answer := gathered[0][1]).cancelled():
                answer.set_exception(error)
            return
        for (_, answer), own in zip(gathered, _parted(scores, slices), strict=True):
            if not answer.cancelled():  # its client has left
                answer.set_result(own)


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
        scores = stage.score(_joined(slices).windows)
    except Exception as error:
        if len(slices) > 1:
            return [score_together(stage, [part])[0] for part in slices]
        # An exception's message may quote the text, so only its kind and its frames are kept.
        kind = type(error).__name__
        logger.error("A stage raised %s\n%s", kind, "".join(traceback.format_tb(error.__traceback__)))
        return [StageError(f"The detector failed on this request ({kind}). The server's log says where.")]
    return [*_parted(scores, slices)]


def _joined(slices: Sequence[Slice]) -> Slice:
    return Slice([window for part in slices for window in part.windows], sum(part.tokens for part in slices))


def _parted(scores: Scores, slices: Sequence[Slice]) -> list[Scores]:
    return np.split(scores, np.cumsum([len(part.windows) for part in slices])[:-1])
