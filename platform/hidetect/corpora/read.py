"""Stream the labelled rows of a corpus: `plan_corpus`, then `read_rows` on each shard."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace

from upath import UPath

from hidetect.corpora.config import CorpusConfig
from hidetect.corpora.file_rows import FileRows
from hidetect.corpora.row import Row
from hidetect.corpora.spellings import split_named_in
from hidetect.corpora.splits import hash_of
from hidetect.errors import HidetectError
from hidetect.progress import console
from hidetect.storage.plan import plan_shards
from hidetect.storage.shard import FilePart, Shard

__all__ = ["CorpusConfig", "plan_corpus", "read_rows"]

_NOTES = re.compile(
    r"(^|/)((readme|licen[cs]e|schema|credits)(\.md|\.txt)?|(summary|state|dataset_(infos?|dict))\.json)$",
    re.I,
)


def plan_corpus(source: str, config: CorpusConfig, exclude: UPath | None = None) -> list[Shard]:
    """`plan_shards`, with the splits that file names state and the sample that `config.limit` asks for."""
    shards = plan_shards(source, exclude)
    parts = [part for shard in shards for part in shard.files if not _NOTES.search(part.name)]
    if unread := [part.name for part in parts if not _holds_rows(part)]:
        console.print(f"Files left out for having no known format or no label: {len(unread):,}, such as {unread[0]!r}.")
    # One name proves nothing: turing_test.csv is no test split unless a train split lies beside it.
    named = {_split_of(part) for part in parts} - {None}
    by_name = "train" in named and len(named) > 1
    shards = [
        Shard(tuple(replace(part, split=_split_of(part) if by_name else None) for part in shard.files))
        for shard in shards
    ]
    if config.limit is None:
        return shards
    draws = (_draw(row, config) for shard in shards for row in _rows(shard, config))
    highest = max(heapq.nsmallest(config.limit, draws), default=0)
    return [replace(shard, sample=highest) for shard in shards]


def read_rows(shard: Shard, config: CorpusConfig) -> Iterator[Row]:
    """Rows with no text and rows labelled `skip` are left out. Any other bad row raises."""
    if shard.sample is not None:
        return (row for row in _rows(shard, config) if _draw(row, config) <= shard.sample)
    if config.limit is not None:
        raise HidetectError("corpus.limit needs shards from plan_corpus, which draws the sample.")
    return _rows(shard, config)


def _rows(shard: Shard, config: CorpusConfig) -> Iterator[Row]:
    for part in filter(_holds_rows, shard.files):
        yield from FileRows(part, config)


def _holds_rows(part: FilePart) -> bool:
    # A document has only its folder to label it.
    return bool(part.format) and not _NOTES.search(part.name) and ("/" in part.name or not part.is_document)


def _split_of(part: FilePart) -> str | None:
    return split_named_in(part.split or (part.name.rpartition("/")[0] if part.is_document else part.name))


def _draw(row: Row, config: CorpusConfig) -> int:
    return hash_of(f"{config.seed}:{row.group}")
