"""Servers on loopback, and clients that load them."""

import asyncio
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle

import aiohttp
import numpy as np


@dataclass(frozen=True)
class Answer:
    status: int
    seconds: float
    body: dict | None


@contextmanager
def server(command):
    """Yields the process and its URL, the last word of the first line that it prints."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.terminate()


async def _ask(session, url, text):
    start = time.perf_counter()
    async with session.post(f"{url}/v1/detect", json={"text": text}) as response:
        body = await response.json() if response.status == 200 else None
    return Answer(response.status, time.perf_counter() - start, body)


def _session():
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))


def in_turn(url, texts, clients):
    """Each client sends its next text when the last is answered. Gives the answers in order, and texts a second."""

    async def run():
        free = asyncio.Semaphore(clients)

        async def ask(session, text):
            async with free:
                return await _ask(session, url, text)

        async with _session() as session:
            return await asyncio.gather(*(ask(session, text) for text in texts))

    start = time.perf_counter()
    answers = asyncio.run(run())
    return answers, len(texts) / (time.perf_counter() - start)


def at_rate(url, texts, rate, seconds):
    """Requests leave on time, whether or not the earlier ones were answered."""

    async def run():
        async with _session() as session:
            start, asked = time.perf_counter(), []
            for number, text in zip(range(int(rate * seconds)), cycle(texts)):
                await asyncio.sleep(max(0, start + number / rate - time.perf_counter()))
                asked.append(asyncio.create_task(_ask(session, url, text)))
            return await asyncio.gather(*asked)

    return asyncio.run(run())


def percentiles(answers):
    p50, p95, p99 = np.percentile([1000 * answer.seconds for answer in answers], [50, 95, 99])
    return f"p50 {p50:,.0f} ms, p95 {p95:,.0f} ms, p99 {p99:,.0f} ms"
