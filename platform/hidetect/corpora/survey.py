"""One pass over a corpus that checks every row, counts them and settles the splits. It keeps no text."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_128

from hidetect.corpora.read import CorpusConfig, read_rows
from hidetect.corpora.row import Row
from hidetect.corpora.splits import SPLITS, UNSTATED, SplitConfig, Splitter, assign_splits, hash_of
from hidetect.errors import HidetectError
from hidetect.progress import progress
from hidetect.storage.shard import Shard
from hidetect.text.normalize import canonical

LABELS = ("human", "ai")


@dataclass(frozen=True)
class Survey:
    counts: Counter[tuple[str, str]]  # rows by split and label
    sources: Counter[tuple[str, str, str]]  # rows by split, source and label
    humanized: Counter[str]  # rows that have a method, by label
    fingerprint: str  # of the rows and their splits, not of paths or times
    splitter: Splitter

    def total(self, label: str) -> int:
        return sum(self.counts[split, label] for split in SPLITS)


def survey(shards: Sequence[Shard], corpus_config: CorpusConfig, split_config: SplitConfig) -> Survey:
    groups, texts, sources = array("Q"), array("Q"), array("I")
    labels, stated = array("b"), array("b")
    source_numbers: dict[str, int] = {}
    content, humanized = xxh3_128(), Counter[str]()
    for row in all_rows(shards, corpus_config):
        groups.append(hash_of(row.group))
        texts.append(hash_of(canonical(row.text)))
        sources.append(source_numbers.setdefault(row.source or "", len(source_numbers)))
        labels.append(row.label == "ai")
        stated.append(SPLITS.index(row.split) if row.split else UNSTATED)
        humanized[row.label] += row.method is not None
        content.update(f"{row.label}\0{row.method}\0{row.level}\0{row.domain}\0{row.text}\0".encode())

    names = list(source_numbers)
    if unknown := [source for source in split_config.holdout if source not in source_numbers]:
        raise HidetectError(
            f"splits.holdout names {unknown[0]!r}, which is no source. Choose from: {', '.join(map(repr, names[:50]))}."
        )
    held_out = np.isin(sources, [source_numbers[source] for source in split_config.holdout])
    splits = assign_splits(
        np.asarray(groups),
        np.asarray(texts),
        np.asarray(labels, bool),
        np.asarray(stated),
        held_out,
        split_config,
    )
    content.update(splits.tobytes() + sources.tobytes())

    counts: Counter[tuple[str, str]] = Counter()
    by_source: Counter[tuple[str, str, str]] = Counter()
    for split, label, source in zip(splits.tobytes(), labels, sources, strict=True):
        counts[SPLITS[split], LABELS[label]] += 1
        by_source[SPLITS[split], names[source], LABELS[label]] += 1
    distinct, first = np.unique(groups, return_index=True)
    return Survey(counts, by_source, humanized, content.hexdigest(), Splitter(distinct, splits[first]))


def all_rows(shards: Sequence[Shard], config: CorpusConfig) -> Iterator[Row]:
    """Every row of a corpus, behind a progress bar. Raises if there is none."""
    done = count = 0
    with progress("Reading the corpus", sum(shard.size for shard in shards), transient=True) as update:
        for shard in shards:
            for row in read_rows(shard, config):
                yield row
                if (count := count + 1) % 1000 == 0:
                    update(done, f"{count:,} rows")
            done += shard.size
    if not count:
        raise HidetectError(
            "The corpus has no labelled text. Give it columns text and label, "
            "or put documents in folders human/ and ai/."
        )
