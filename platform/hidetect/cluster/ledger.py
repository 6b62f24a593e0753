"""The record, in OUT/_progress, of which chunks of a job are committed.

A chunk's files have fixed names and are written before its receipt. A crash between the two only
makes the next run write the same files again, so nothing is lost or doubled. When all of a shard's
chunks are in, one receipt for the shard replaces theirs.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass

from upath import UPath

from hidetect.cluster.claims import PROGRESS
from hidetect.storage.files import read_json, write_json

_PLAN = f"{PROGRESS}/plan.json"
_RECEIPTS = f"{PROGRESS}/receipts/"
# The second form is the draft of a writer that was killed.
_CHUNK_FILE = re.compile(r"(?:^|/)\.?(?P<key>[^/]+)-\d{6,}\.(?:parquet|jsonl\.gz)(?P<draft>\.\w+\.tmp)?$")
_READS_AT_ONCE = 256


@dataclass(frozen=True)
class Receipt:
    key: str  # the shard's
    index: int | None  # the chunk's; None in a whole shard's receipt
    last: bool
    files: list[str]  # relative to OUT
    counts: dict[str, int]

    @property
    def name(self) -> str:
        return f"{_RECEIPTS}{self.key}-{'all' if self.index is None else self.index}.json"

    def commit(self, out: UPath) -> None:
        write_json(out / self.name, asdict(self))


def chunk_file(table: str, key: str, index: int, suffix: str = "parquet") -> str:
    return f"{table}/{key}-{index:06d}.{suffix}".lstrip("/")


def planned_keys(out: UPath) -> list[str]:
    """The shards of the latest run, finished or not."""
    return read_json(out / _PLAN)["shards"] if (out / _PLAN).exists() else []


class Ledger:
    """The driver's view. Opening it removes the work of shards that are no longer in the input."""

    def __init__(self, out: UPath, keys: Iterable[str], chunk_characters: int) -> None:
        self.out = out
        self.counts: Counter[str] = Counter()
        self.finished: set[str] = set()
        self._chunks: defaultdict[str, dict[int, Receipt]] = defaultdict(dict)
        self._lengths: dict[str, int] = {}

        wanted, names = set(keys), _names(out)
        earlier = read_json(out / _PLAN) if _PLAN in names else {}
        # A chunk is known by its number, so a resumed job must cut where the first one did.
        self.chunk_characters: int = earlier.get("chunk_characters", chunk_characters)
        receipts = self._valid_receipts(names, wanted)
        known = set(earlier.get("shards", ()))
        self._remove(
            name
            for name in names
            if (file := _CHUNK_FILE.search(name))
            and file["key"] in known
            and (file["draft"] or file["key"] not in wanted)
        )
        write_json(out / _PLAN, {"chunk_characters": self.chunk_characters, "shards": sorted(wanted)})
        for receipt in receipts:
            self.add(receipt)

    def committed(self, key: str) -> frozenset[int]:
        return frozenset(self._chunks.get(key, ()))

    def add(self, receipt: Receipt) -> bool:
        """Count a chunk, unless Ray ran it twice. Says whether it was new."""
        assert receipt.index is not None
        key = receipt.key
        if key in self.finished or receipt.index in self._chunks[key]:
            return False
        self._chunks[key][receipt.index] = receipt
        self.counts.update(receipt.counts)
        if receipt.last:
            self._lengths[key] = receipt.index + 1
        if len(self._chunks[key]) == self._lengths.get(key):
            self._finish(key)
        return True

    def _finish(self, key: str) -> None:
        chunks = self._chunks.pop(key).values()
        counts: Counter[str] = Counter()
        for chunk in chunks:
            counts.update(chunk.counts)
        files = sorted(name for chunk in chunks for name in chunk.files)
        Receipt(key, None, True, files, dict(counts)).commit(self.out)
        self._remove(chunk.name for chunk in chunks)
        self.finished.add(key)

    def _valid_receipts(self, names: set[str], wanted: set[str]) -> list[Receipt]:
        """Count the finished shards, return the other shards' chunks, and drop all other receipts."""
        chunks, void = [], []
        for receipt in self._read(sorted(n for n in names if n.startswith(_RECEIPTS) and n.endswith(".json"))):
            if receipt.key not in wanted or not names.issuperset(receipt.files):
                void.append(receipt)
            elif receipt.index is None:
                self.finished.add(receipt.key)
                self.counts.update(receipt.counts)
            else:
                chunks.append(receipt)
        self._remove(receipt.name for receipt in void + [c for c in chunks if c.key in self.finished])
        return chunks

    def _read(self, names: list[str]) -> Iterator[Receipt]:
        for start in range(0, len(names), _READS_AT_ONCE):
            paths = [(self.out / name).path for name in names[start : start + _READS_AT_ONCE]]
            # Unlike cat, this takes no path for a glob. On S3 it reads them all at once.
            for data in self.out.fs.cat_ranges(paths, None, None, on_error="raise"):
                if isinstance(data, Exception):
                    raise data
                yield Receipt(**json.loads(data))

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                self.out.fs.rm_file((self.out / name).path)


def _names(out: UPath) -> set[str]:
    # Plain strings: a large job has millions of files.
    root = out.path.rstrip("/")
    return {path.removeprefix(root).lstrip("/") for path in out.fs.find(root) if not path.endswith("/")}
