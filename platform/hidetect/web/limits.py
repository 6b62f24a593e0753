"""How much one ingress takes on, and the count that holds it there."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from hidetect.errors import HidetectError

RETRY_SECONDS = 2
# A few pages. A request up to this size is never turned away to make room for long ones.
SHORT_CHARACTERS = 20_000


class OverloadedError(HidetectError):
    """The same request may succeed a little later."""


@dataclass
class Limits:
    body_bytes: int = 10_000_000
    texts: int = 1_000
    open_requests: int = 128
    open_characters: int = 20_000_000

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if value < 1:
                raise HidetectError(f"limits.{name} must be at least 1. Got {value}.")


class Admission:
    """Bounds the work in hand, and so the memory and the wait. It is used from one event loop."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.requests = 0
        self.characters = 0
        self._closed = False

    async def drain(self) -> None:
        """Take nothing more, and return when the work in hand is done."""
        self._closed = True
        while self.requests:
            await asyncio.sleep(0.05)

    @contextmanager
    def hold(self, characters: int) -> Iterator[None]:
        if self._closed:
            raise OverloadedError("The server is stopping. Try again shortly.")
        crowded = characters > SHORT_CHARACTERS and self.characters + characters > self._limits.open_characters
        # An idle server takes any request, so that a retry can always succeed.
        if self.requests >= self._limits.open_requests or (crowded and self.requests):
            raise OverloadedError(f"The server is full. Try again in {RETRY_SECONDS} seconds.")
        self.requests += 1
        self.characters += characters
        try:
            yield
        finally:
            self.requests -= 1
            self.characters -= characters
