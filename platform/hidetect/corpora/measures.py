"""What the audit keeps of a corpus: some 40 bytes a row, and counts of tokens."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hidetect.corpora.cues import cue_bits
from hidetect.corpora.row import Row
from hidetect.corpora.splits import SPLITS, UNSTATED, hash_of
from hidetect.text.normalize import canonical

# Longer than the prompts that corpora give a model to continue.
OPENING_WORDS = 40
_MAX_TOKENS = 400_000
_TOKEN = re.compile(r"\w+(?:'\w+)?|[^\w\s]")

ROW_TYPE = np.dtype(
    [(name, np.uint64) for name in ("group", "text", "opening")]
    + [(name, np.int32) for name in ("source", "register", "words", "cues")]
    + [("split", np.int8), ("ai", np.bool_)]
)


@dataclass(frozen=True)
class Measures:
    rows: np.ndarray  # of ROW_TYPE
    sources: list[str]
    registers: list[str]  # the values of `domain`
    tokens: tuple[Counter[str], Counter[str]]  # how many human texts, and how many AI texts, hold each


def measure(rows: Iterable[Row]) -> Measures:
    packed = array("B")
    sources: dict[str, int] = {}
    registers: dict[str, int] = {}
    tokens: tuple[Counter[str], Counter[str]] = (Counter(), Counter())
    for row in rows:
        text, is_ai = canonical(row.text), row.label == "ai"
        values = (
            hash_of(row.group),
            hash_of(text),
            hash_of(" ".join(text.split(" ", OPENING_WORDS)[:OPENING_WORDS])),
            sources.setdefault(row.source or "", len(sources)),
            registers.setdefault(row.domain or "", len(registers)),
            text.count(" ") + 1,
            cue_bits(row.text),
            SPLITS.index(row.split) if row.split else UNSTATED,
            is_ai,
        )
        packed.frombytes(np.array(values, ROW_TYPE).tobytes())
        _count(tokens[is_ai], text)
    return Measures(np.frombuffer(packed, ROW_TYPE), list(sources), list(registers), tokens)


def _count(counts: Counter[str], text: str) -> None:
    counts.update(set(_TOKEN.findall(text.lower())))
    if len(counts) > _MAX_TOKENS:
        # A cue is a common token, so the rare ones can go.
        for token, _ in counts.most_common()[_MAX_TOKENS // 2 :]:
            del counts[token]
