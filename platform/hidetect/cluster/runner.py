"""The sharded Ray Data job that humanize, scan and training share: every item exactly once, resumably."""

import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
from upath import UPath

from hidetect.cluster.chunks import (
    FIRST_CHUNK_CHARACTERS,
    Process,
    Report,
    Screen,
    Screener,
    Worker,
    read_chunks,
    unpack,
)
from hidetect.cluster.claims import claimed
from hidetect.cluster.launch import connected, user_errors
from hidetect.cluster.ledger import Ledger
from hidetect.cluster.pool import READER_CPUS, Pool, size_pool, size_two_pools
from hidetect.errors import HidetectError
from hidetect.progress import progress
from hidetect.storage.shard import COMPRESSED_SUFFIXES

__all__ = ["Process", "Screening", "run_sharded"]

CHUNK_CHARACTERS = 1_000_000
# An encoder on a CPU takes seconds over this much text.
ENCODER_CHUNK_CHARACTERS = 100_000
# Input that kills every process it meets must end the job, not loop for ever.
_RETRIES = 5
_QUEUED_BYTES_PER_WORKER = 16 * 2**20
_CHARACTERS_PER_COMPRESSED_BYTE = 3


@dataclass(frozen=True)
class Screening:
    """The first part of a job's work, which needs no GPU. Without a pool of its own, each worker does it."""

    make_screen: Callable[[int], Screen]
    workers: int | None = None  # 0 for no such pool; None for one where it is faster


def run_sharded(
    shards: Sequence[Any],
    read: Callable[[Any], Iterable[Any]],
    make_worker: Callable[[int], Process],
    out: UPath,
    settings: dict[str, Any],
    title: str,
    workers: int | None = None,
    gpus_per_worker: float = 0,
    chunk_characters: int = CHUNK_CHARACTERS,
    screening: Screening | None = None,
) -> Counter[str]:
    """Process what `out` does not hold yet, and return the counts of all the shards, earlier runs' too.

    A shard has a `key` that changes with its content and a `size` in bytes. `read(shard)` must give
    the same items in the same order each time. `make_worker(threads)` runs once in each worker and
    returns the function that turns a chunk's items into tables and counts; a table is committed as
    out/<its name>/<shard key>-<chunk>.parquet. Ray is started only if there is work to do.
    """
    with claimed(out, settings):
        ledger = Ledger(out, (shard.key for shard in shards), chunk_characters)
        pending = [shard for shard in shards if shard.key not in ledger.finished]
        if not pending:
            return ledger.counts
        with connected(), _plain_errors(), progress(title, sum(shard.size for shard in pending)) as update:
            most = _most_chunks(pending, ledger.chunk_characters)
            steps = _plan_steps(make_worker, screening, workers, gpus_per_worker, most, out, title)
            meter = _Meter(pending)
            with closing(_execute(pending, read, steps, ledger)) as reports:
                for report in reports:
                    if ledger.add(report.receipt):
                        update(*meter.advance(report, report.receipt.key in ledger.finished))
    if unfinished := [shard.key for shard in pending if shard.key not in ledger.finished]:
        raise HidetectError(f"Shard {unfinished[0]} changed while it was read. Run the same command again.")
    return ledger.counts


@dataclass(frozen=True)
class _Step:
    actor: type
    arguments: tuple[Any, ...]
    pool: Pool
    gpus: float


def _plan_steps(
    make_worker: Callable[[int], Process],
    screening: Screening | None,
    workers: int | None,
    gpus: float,
    most_useful: int,
    out: UPath,
    title: str,
) -> list[_Step]:
    if screening is None or screening.workers == 0:
        front, pool = None, size_pool(workers, gpus, most_useful, title)
    else:
        front, pool = size_two_pools(screening.workers, workers, gpus, most_useful, title)
    if screening is None or front is None:
        make = partial(_joined, screening.make_screen, make_worker) if screening else make_worker
        return [_Step(Worker, (make, pool.threads, out), pool, gpus)]
    return [
        _Step(Screener, (screening.make_screen, front.threads), front, 0),
        _Step(Worker, (make_worker, pool.threads, out), pool, gpus),
    ]


def _joined(make_screen: Callable[[int], Screen], make_worker: Callable[[int], Process], threads: int) -> Process:
    screen, process = make_screen(threads), make_worker(threads)
    return lambda items: process(screen(items))


def _execute(
    shards: Sequence[Any], read: Callable[[Any], Iterable[Any]], steps: list[_Step], ledger: Ledger
) -> Generator[Report, None, None]:
    # Ray Data loads pandas, which a run with nothing to do need not wait for.
    from ray.data import ActorPoolStrategy, Datasource, ReadTask, TaskPoolStrategy, read_datasource
    from ray.data.block import BlockMetadata

    unknown = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
    tasks = [
        ReadTask(partial(read_chunks, shard, read, ledger.committed(shard.key), ledger.chunk_characters), unknown)
        for shard in shards
    ]

    class Shards(Datasource):
        def estimate_inmemory_data_size(self) -> None:
            return None

        def get_read_tasks(self, *_: Any, **__: Any) -> list[Any]:
            return tasks

    dataset = read_datasource(
        Shards(),
        override_num_blocks=len(tasks),
        compute=TaskPoolStrategy(size=steps[0].pool.readers),
        num_cpus=READER_CPUS,
        ray_remote_args={"max_retries": _RETRIES},
    )
    _configure(dataset.context, sum(step.pool.max_workers for step in steps))
    job = f"hidetect-{uuid.uuid4().hex}"
    for step in steps:
        dataset = dataset.map_batches(
            step.actor,
            fn_constructor_args=step.arguments,
            batch_size=None,
            batch_format="pyarrow",
            compute=ActorPoolStrategy(min_size=step.pool.workers, max_size=step.pool.max_workers),
            num_cpus=step.pool.cpus,
            num_gpus=step.gpus,
            max_task_retries=_RETRIES,
            ray_remote_args_fn=lambda: {"name": f"{job}-{uuid.uuid4().hex}"},
        )
    try:
        for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            yield from unpack(block)
    finally:
        _end_workers(job)


def _end_workers(job: str) -> None:
    """Ray Data leaves them to the garbage collector, and the next job would wait for their CPUs."""
    for name in ray.util.list_named_actors():
        if name.startswith(job):
            with suppress(ValueError):  # it has ended meanwhile
                ray.kill(ray.get_actor(name))


def _configure(context: Any, workers: int) -> None:
    # Each chunk leaves its read task at once, as a block of its own, and few of them wait.
    context.target_max_block_size = 1
    options = context.execution_options
    options.resource_limits = options.resource_limits.copy(object_store_memory=_QUEUED_BYTES_PER_WORKER * (workers + 1))
    # A large model on a CPU may take any time over one chunk.
    context.execution_no_progress_timeout_s = -1
    context.raise_original_map_exception = True
    context.enable_progress_bars = False
    context.print_on_execution_start = False


def _most_chunks(shards: Sequence[Any], chunk_characters: int) -> int:
    first = min(chunk_characters, FIRST_CHUNK_CHARACTERS)
    return sum(max(1, math.ceil(shard.size * _CHARACTERS_PER_COMPRESSED_BYTE / first)) for shard in shards)


@contextmanager
def _plain_errors() -> Iterator[None]:
    errors = ray.exceptions
    try:
        with user_errors():
            yield
    except (errors.RayActorError, errors.WorkerCrashedError, errors.OutOfMemoryError) as error:
        raise HidetectError(
            f"Workers kept dying ({type(error).__name__}), most often for lack of memory. "
            "Run the same command with fewer workers to resume."
        ) from None


class _Meter:
    """Bytes done. Inside a shard they are estimated from characters, at the finished shards' ratio."""

    def __init__(self, shards: Sequence[Any]) -> None:
        self._sizes = {shard.key: shard.size for shard in shards}
        self._open: Counter[str] = Counter()
        self._bytes = self._characters = self._items = 0
        names = (file.name for shard in shards for file in getattr(shard, "files", ()))
        packed = any(name.endswith((".parquet", *COMPRESSED_SUFFIXES)) for name in names)
        self._first_guess = 1 / _CHARACTERS_PER_COMPRESSED_BYTE if packed else 1
        self._start = time.monotonic()

    def advance(self, report: Report, shard_finished: bool) -> tuple[float, str]:
        key = report.receipt.key
        self._items += report.items
        self._open[key] += report.characters
        if shard_finished:
            self._bytes += self._sizes[key]
            self._characters += self._open.pop(key)
        ratio = self._bytes / self._characters if self._characters else self._first_guess
        partly = sum(min(count * ratio, 0.95 * self._sizes[key]) for key, count in self._open.items())
        rate = self._items / (time.monotonic() - self._start)
        return self._bytes + partly, f"{self._items:,} records, {rate:,.0f}/s"
