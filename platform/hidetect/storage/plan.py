"""Cut a source into shards, from its listing alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from upath import UPath
from xxhash import xxh3_64_intdigest

from hidetect.errors import HidetectError
from hidetect.storage.hub import is_data_set, list_data_set
from hidetect.storage.listing import list_source
from hidetect.storage.shard import COMPRESSED_SUFFIXES, FORMAT_HINT, FilePart, Shard

__all__ = ["Shard", "plan_shards"]

RANGE_BYTES = 32 * 2**20
_GROUP_BYTES = 4 * 2**20
# Opening a file costs about as much as reading this many bytes.
_OPENING_BYTES = 64 * 2**10


def plan_shards(source: str, exclude: UPath | None = None, earlier: Iterable[Sequence[str]] = ()) -> list[Shard]:
    """Shards in the order of their files' names, leaving out all that lies in `exclude`.

    `earlier` holds, for each shard of an earlier plan, the keys of its `files`. Those whose files are all
    unchanged come back as they were, so that a new file never makes a finished one be read again.
    """
    files = list_data_set(source) if is_data_set(source) else list_source(source, exclude)
    if not files:
        raise HidetectError(f"No files at {source}. Check the path.")
    if not any(file.format for file in files):
        raise HidetectError(f"Cannot tell the format of {files[0].url} from its name. {FORMAT_HINT}")
    parts = {part.key: part for file in files for part in _ranges(file)}
    kept = [
        Shard(tuple(parts.pop(key) for key in keys)) for keys in earlier if keys and all(key in parts for key in keys)
    ]
    shards = [*kept, *_groups(parts.values())]
    return sorted(shards, key=lambda shard: (shard.files[0].name, shard.files[0].start))


def _ranges(file: FilePart) -> list[FilePart]:
    # CSV stays whole: from the middle of a file, a line break in a cell looks like the end of a row.
    packed = file.name.lower().endswith(COMPRESSED_SUFFIXES)
    if packed or file.format not in ("jsonl", "json", "parquet") or file.size <= RANGE_BYTES:
        return [file]
    return [
        replace(file, start=start, size=min(RANGE_BYTES, file.size - start), whole=False)
        for start in range(0, file.size, RANGE_BYTES)
    ]


def _groups(parts: Iterable[FilePart]) -> Iterator[Shard]:
    """A file's name and size decide whether it ends a group, so a new file disturbs only its neighbours."""
    group: list[FilePart] = []
    total = 0
    for part in parts:
        weight = max(part.size, _OPENING_BYTES)
        if weight >= _GROUP_BYTES or not part.whole:
            if group:
                yield Shard(tuple(group))
            yield Shard((part,))
            group, total = [], 0
            continue
        group.append(part)
        total += weight
        if xxh3_64_intdigest(part.name.encode()) % _GROUP_BYTES < weight or total >= 4 * _GROUP_BYTES:
            yield Shard(tuple(group))
            group, total = [], 0
    if group:
        yield Shard(tuple(group))
