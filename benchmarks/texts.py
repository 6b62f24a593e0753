"""The texts that the benchmarks share."""

import json
from collections.abc import Iterable
from pathlib import Path
from random import Random

from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.corpora.row import Row


def test_rows(corpus: str) -> list[Row]:
    """The corpus's test split, or all of it where it has none."""
    config = CorpusConfig(labels={"edited": "skip"})
    rows = [row for shard in plan_corpus(corpus, config) for row in read_rows(shard, config)]
    return [row for row in rows if row.split == "test"] or rows


def mostly_human(corpus: str, count: int) -> list[str]:
    """90% human and 10% AI, shuffled. Texts repeat only where the corpus has too few."""
    rows, random = test_rows(corpus), Random(0)
    texts = []
    for label, share in (("human", 0.9), ("ai", 0.1)):
        own = [row.text for row in rows if row.label == label]
        random.shuffle(own)
        texts += (own[number % len(own)] for number in range(round(share * count)))
    random.shuffle(texts)
    return texts


def write_dump(path: Path, texts: Iterable[str], first_id: int = 0) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(json.dumps({"id": str(id_), "text": text}) + "\n" for id_, text in enumerate(texts, first_id))
