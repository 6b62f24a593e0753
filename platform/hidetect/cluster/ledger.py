"""The record, in OUT/_progress, of which chunks of a job are committed.

A chunk's files have fixed names and are written before its receipt. A crash between the two only
makes the next run write the same files again, so nothing is lost or doubled. When all of a shard's
chunks are in, one receipt for the shard replaces theirs.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from upath import UPath

from hidetect.errors import HidetectError
from hidetect.storage.files import is_local, read_json, remove_tree, write_json
from hidetect.storage.listing import first_line

PROGRESS = "_progress"
_SETTINGS = f"{PROGRESS}/settings.json"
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


def claim_output(out: UPath, settings: dict[str, Any], unrecorded: dict[str, Any] | None = None) -> None:
    """Make `out` this job's folder. Refuse one that holds other settings' work, or someone else's files.

    A run that began before a setting existed counts as having its value in `unrecorded`.
    """
    with store_errors(out, OSError):
        _claim(out, _plain(settings), _plain(unrecorded or {}))


def was_claimed_with(out: UPath, settings: dict[str, Any]) -> bool:
    """Whether `out` holds a run that agrees with these settings, as far as it recorded them."""
    with store_errors(out, OSError):
        before = dict(_flatten(read_json(out / _SETTINGS))) if (out / _SETTINGS).exists() else {}
    return bool(before) and all(before.get(name, value) == value for name, value in _flatten(_plain(settings)))


def check_shared(out: UPath) -> None:
    """On a node that sees another disk under this path, a worker's output would be lost without a word."""
    if is_local(out) and not (out / _SETTINGS).exists():
        raise HidetectError(f"A node of the cluster cannot see {out}. Use S3, or a folder that every node mounts.")


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(settings, default=str))


@contextmanager
def store_errors(out: UPath, *others: type[Exception]) -> Iterator[None]:
    """One line for a store that is down or refuses us, whether the driver or a worker met it."""
    try:
        yield
    except (BotoCoreError, ClientError, *others) as error:
        raise HidetectError(
            f"Cannot write to {out}: {first_line(getattr(error, 'cause', error))}. "
            "Check its address and your access, then run the same command again."
        ) from None


def _claim(out: UPath, settings: dict[str, Any], unrecorded: dict[str, Any]) -> None:
    out.fs.invalidate_cache()
    if (out / _SETTINGS).exists():
        before, now = dict(_flatten(unrecorded)) | dict(_flatten(read_json(out / _SETTINGS))), dict(_flatten(settings))
        changes = [
            f"{name} was {before.get(name)!r}, now {now.get(name)!r}"
            for name in sorted(before.keys() | now.keys())
            if before.get(name) != now.get(name)
        ]
        if not changes:
            return
        if _holds_work(out):
            raise HidetectError(
                f"{out} holds a run with other settings ({'; '.join(changes)}). "
                "Use the same settings to resume it, or choose another output folder."
            )
    elif out.is_file() or _holds_work(out):
        raise HidetectError(f"{out} holds files that this job did not write. Choose a new or empty folder.")
    write_json(out / _SETTINGS, settings)


@contextmanager
def claimed(out: UPath, settings: dict[str, Any], unrecorded: dict[str, Any] | None = None) -> Iterator[None]:
    """Claim `out`, and leave no trace there of a job that fails before it commits anything."""
    claim_output(out, settings, unrecorded)
    try:
        with store_errors(out):
            yield
    except BaseException:
        with suppress(Exception):  # the store itself may be what failed
            if not _holds_work(out):
                remove_tree(out / PROGRESS)
                if is_local(out):
                    out.fs.rmdir(out.path)
        raise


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


def _holds_work(out: UPath) -> bool:
    # Walked, not listed whole: a mistyped OUT may be someone's home folder or a full bucket.
    plans = (out / PROGRESS).path
    return any(
        name and not name.endswith(".tmp") and folder.rstrip("/") != plans
        for folder, _, files in out.fs.walk(out.path)
        for name in files
    )


def _flatten(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
