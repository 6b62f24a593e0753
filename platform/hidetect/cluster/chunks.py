"""What runs on the cluster in a sharded job: read tasks cut chunks, and workers process and commit them."""

import gzip
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from hidetect.cluster.claims import check_shared
from hidetect.cluster.ledger import Receipt, chunk_file
from hidetect.storage.files import atomic_writer

# An output is a table, or JSON lines where the records share no schema.
Process = Callable[[list[Any]], tuple[Mapping[str, pa.Table | list[bytes]], Counter[str]]]
# The part of the work that a pool of its own does first. Its items are the next pool's.
Screen = Callable[[list[Any]], list[Any]]

# A shard's first chunks are small, so that a small job is shared out too and shows progress soon.
FIRST_CHUNK_CHARACTERS = 50_000
# An item counts for at least this much, which bounds how many a chunk holds.
_LEAST_ITEM_CHARACTERS = 200


@dataclass(frozen=True)
class Chunk:
    key: str  # the shard's
    index: int
    last: bool
    items: list[Any]


@dataclass(frozen=True)
class Report:
    """What the driver hears of a committed chunk."""

    receipt: Receipt
    items: int
    characters: int


def cut(key: str, items: Iterable[Any], chunk_characters: int) -> Iterator[Chunk]:
    """Cuts depend on the items alone. There is always a last chunk, even of an empty shard."""
    index, size, limit = 0, 0, min(chunk_characters, FIRST_CHUNK_CHARACTERS)
    held: list[Any] = []
    for item in items:
        if size >= limit:
            yield Chunk(key, index, False, held)
            index, size, held = index + 1, 0, []
            if index % 2 == 0:
                limit = min(chunk_characters, limit * 2)
        held.append(item)
        size += max(_characters(item), _LEAST_ITEM_CHARACTERS)
    yield Chunk(key, index, True, held)


def read_chunks(
    shard: Any, read: Callable[[Any], Iterable[Any]], committed: frozenset[int], chunk_characters: int
) -> Iterator[pa.Table]:
    for chunk in cut(shard.key, read(shard), chunk_characters):
        if chunk.index not in committed:
            yield _pack(chunk)


class Screener:
    def __init__(self, make_screen: Callable[[int], Screen], threads: int) -> None:
        self._load = cache(partial(make_screen, threads))

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for chunk in unpack(block):
            yield _pack(replace(chunk, items=self._load()(chunk.items)) if chunk.items else chunk)


class Worker:
    def __init__(self, make_worker: Callable[[int], Process], threads: int, out: UPath) -> None:
        self._make_worker = make_worker
        self._threads = threads
        self._out = out
        self._process: Process | None = None

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for chunk in unpack(block):
            yield _pack(self._commit(chunk))

    def _commit(self, chunk: Chunk) -> Report:
        # Not in __init__, where Ray would turn the error of a model that cannot load into a dead actor.
        if self._process is None:
            check_shared(self._out)
            self._process = self._make_worker(self._threads)
        tables, counts = self._process(chunk.items) if chunk.items else ({}, Counter())
        files = [self._write(name, chunk, rows) for name, rows in tables.items() if len(rows)]
        plain_counts = {name: int(count) for name, count in counts.items()}
        receipt = Receipt(chunk.key, chunk.index, chunk.last, files, plain_counts)
        receipt.commit(self._out)
        # An item that bundles records says how many.
        records = sum(getattr(item, "records", 1) for item in chunk.items)
        return Report(receipt, records, sum(map(_characters, chunk.items)))

    def _write(self, table: str, chunk: Chunk, rows: pa.Table | list[bytes]) -> str:
        name = chunk_file(table, chunk.key, chunk.index, "jsonl.gz" if isinstance(rows, list) else "parquet")
        with atomic_writer(self._out / name) as file:
            if isinstance(rows, list):
                file.write(gzip.compress(b"".join(rows), compresslevel=3, mtime=0))
            else:
                pq.write_table(rows, file, compression="zstd")
        return name


def unpack(block: pa.Table) -> Iterator[Any]:
    if block.num_rows:
        yield from (pickle.loads(value.as_buffer()) for value in block["value"])


def _pack(value: Any) -> pa.Table:
    # One opaque row, which Ray Data can neither split nor give a schema of its own. It is never stored.
    return pa.table({"value": pa.array([pickle.dumps(value)], pa.large_binary())})


def _characters(item: Any) -> int:
    return len(getattr(item, "text", ""))
