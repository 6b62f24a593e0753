"""A trial of a scan: a sample of the source, and a guess at how many records the whole holds."""

import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_64_hexdigest

from hidetect.storage.files import locate
from hidetect.storage.read import read_records
from hidetect.storage.records import ReadOptions, Record, Reject
from hidetect.storage.shard import COMPRESSED_SUFFIXES, FilePart, Shard

SAMPLE_PREFIX = "sample-"
_SHARDS_AT_ONCE = 8
_FILES_TO_MEASURE = 8
_BYTES_TO_MEASURE = 2**20
_USUAL_RECORD_BYTES = 2000


@dataclass(frozen=True)
class Sample:
    """The first records of shards from all over the source, taken in turn. The runner sees one shard."""

    shards: Sequence[Shard]
    limit: int

    @property
    def key(self) -> str:
        return SAMPLE_PREFIX + xxh3_64_hexdigest(ascii(([s.key for s in self.shards], self.limit)).encode())

    @property
    def size(self) -> int:
        return min(self.limit * _USUAL_RECORD_BYTES, sum(shard.size for shard in self.shards))

    def records(self, options: ReadOptions) -> Iterator[Record | Reject]:
        return islice(self._in_turn(options), self.limit)

    def _in_turn(self, options: ReadOptions) -> Iterator[Record | Reject]:
        # Keys are hashes, so their order is a shuffle that is the same each time.
        waiting = (read_records(shard, options) for shard in sorted(self.shards, key=lambda s: s.key))
        streams = deque(islice(waiting, _SHARDS_AT_ONCE))
        while streams:
            stream = streams.popleft()
            if (record := next(stream, None)) is None:
                streams.extend(islice(waiting, 1))
            else:
                yield record
                streams.append(stream)


def estimate_records(shards: Sequence[Shard], options: ReadOptions) -> int:
    """A document is one record. Other formats have the records per byte of a few of their files."""
    total = 0.0
    kinds = defaultdict(list)
    for shard in shards:
        for part in shard.files:
            kinds[part.format, part.name.lower().endswith(COMPRESSED_SUFFIXES)].append(part)
    for (format_, _), alike in kinds.items():
        if format_ is None or alike[0].is_document:
            total += len(alike)
            continue
        firsts = [part for part in alike if part.start == 0]
        measured = [_measure(part, options) for part in firsts[:: 1 + len(firsts) // _FILES_TO_MEASURE]]
        records, size = map(sum, zip(*measured, strict=True))
        total += sum(part.size for part in alike) * records / max(size, 1)
    return round(total)


def _measure(part: FilePart, options: ReadOptions) -> tuple[int, int]:
    """A number of records, and the bytes of the file that they take."""
    path = locate(part.url)
    with path.fs.open(path.path, "rb") as file:
        if part.format == "parquet":
            try:
                return pq.read_metadata(file).num_rows, path.fs.size(path.path)
            except (pa.ArrowException, OSError):
                return 0, 0
        head = file.read(_BYTES_TO_MEASURE)
    # The readers take the start of a file as they take a torn one, whatever its compression.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "head")
        copy.write_bytes(head)
        shard = Shard((replace(part, url=str(copy), size=len(head), whole=True),))
        return sum(isinstance(record, Record) for record in read_records(shard, options)), len(head)
