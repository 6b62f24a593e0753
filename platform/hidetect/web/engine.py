"""The cascade's steps, as `Detector.detect` takes them, with stages that answer asynchronously."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from hidetect.detection.cascade import Cascade
from hidetect.detection.result import Result
from hidetect.storage.documents import check_length, read_document
from hidetect.web.batching import StageLink
from hidetect.web.limits import SHORT_CHARACTERS, Admission, Limits

WARM_UP_TEXT = "This sentence is read at the start, so that the first request finds everything loaded. " * 3

Value = TypeVar("Value")


class Engine:
    def __init__(self, cascade: Cascade, coarse: StageLink, subdivision: StageLink, limits: Limits) -> None:
        self._cascade = cascade
        self._coarse = coarse
        self._subdivision = subdivision
        self.limits = limits
        self.admission = Admission(limits)
        cascade.prepare([WARM_UP_TEXT])

    async def detect(self, texts: Sequence[str], ids: Sequence[str], fpr: float | None) -> list[Result]:
        check_length(max(map(len, texts), default=0))
        size = sum(map(len, texts))
        with self.admission.hold(size):
            batch = await _step(size, self._cascade.prepare, texts)
            coarse = await self._coarse.score(batch.windows)
            routed = self._cascade.route(batch, coarse)
            subdivision = await self._subdivision.score([batch.windows[index] for index in routed])
            return await _step(size, self._cascade.conclude, batch, coarse, subdivision, ids, fpr)

    async def read(self, data: bytes, name: str) -> str:
        with self.admission.hold(len(data)):
            return await asyncio.to_thread(read_document, data, name)


async def _step(size: int, function: Callable[..., Value], *arguments: Any) -> Value:
    # Long work would stall the event loop. Short work stays on it, so as not to queue for a thread.
    return function(*arguments) if size <= SHORT_CHARACTERS else await asyncio.to_thread(function, *arguments)
