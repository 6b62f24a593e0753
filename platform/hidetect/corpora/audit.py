"""What a model could learn from a corpus instead of authorship."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hidetect.corpora.cues import CUES
from hidetect.corpora.measures import Measures, measure
from hidetect.corpora.read import CorpusConfig
from hidetect.corpora.splits import SPLITS, UNSTATED
from hidetect.corpora.survey import LABELS, all_rows
from hidetect.errors import HidetectError
from hidetect.storage.shard import Shard

Finding = dict[str, Any]

# A gap must be this many standard errors wide, so that a small corpus does not show chance as a cue.
_SIGNIFICANT = 3.5
_LOPSIDED = 0.75
_LENGTH_AUROC = 0.6


@dataclass
class AuditConfig:
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    gap: float = 0.1  # the least difference between the classes' shares that is reported
    tokens: int = 10  # for each class

    def __post_init__(self) -> None:
        if not 0 < self.gap <= 1 or self.tokens < 0:
            raise HidetectError("gap must be over 0 and at most 1, and tokens 0 or more.")


def audit_corpus(shards: Sequence[Shard], config: AuditConfig) -> dict[str, Any]:
    """The report, as JSON values. A `source` of None stands for the whole corpus."""
    corpus = measure(all_rows(shards, config.corpus))
    rows = corpus.rows
    parts = [(None, rows)] + (_by(rows, "source", corpus.sources) if len(corpus.sources) > 1 else [])
    return {
        "classes": {label: _size(side) for label, side in zip(LABELS, _sides(rows), strict=True)},
        "duplicates": _duplicates(rows),
        "repeats": list(_repeats(parts)),
        "leaks": _leaks(rows),
        "formatting": list(_formatting(parts, config.gap)),
        "length": list(_length(parts)),
        "sources": _balance(rows, "source", corpus.sources),
        "registers": _balance(rows, "register", corpus.registers),
        "tokens": list(_tokens(corpus, config)),
    }


Parts = Sequence[tuple[str | None, np.ndarray]]


def _by(rows: np.ndarray, column: str, names: list[str]) -> list[tuple[str | None, np.ndarray]]:
    ends = np.cumsum(np.bincount(rows[column]))[:-1]
    return list(zip(names, np.split(rows[np.argsort(rows[column])], ends), strict=True))


def _sides(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return rows[~rows["ai"]], rows[rows["ai"]]


def _distinct(values: np.ndarray) -> int:
    return len(np.unique(values))


def _size(rows: np.ndarray) -> Finding:
    median = int(np.median(rows["words"])) if len(rows) else 0
    return {"rows": len(rows), "groups": _distinct(rows["group"]), "median_words": median}


def _duplicates(rows: np.ndarray) -> Finding:
    human, ai = _sides(rows)
    return {
        "copies": len(rows) - _distinct(rows["text"]),
        "both_labels": len(np.intersect1d(human["text"], ai["text"])),
    }


def _repeats(parts: Parts) -> Iterator[Finding]:
    """Texts that are not copies yet open with the same words: mostly one text cut at several lengths."""
    for source, rows in parts:
        for label, side in zip(LABELS, _sides(rows), strict=True):
            texts, openings = _distinct(side["text"]), _distinct(side["opening"])
            if openings < 0.95 * texts:
                yield {"source": source, "label": label, "texts": texts, "openings": openings}


def _leaks(rows: np.ndarray) -> Finding | None:
    """How many groups, texts and openings the corpus's own splits share."""
    splits = [rows[rows["split"] == index] for index in range(len(SPLITS))]
    if np.all(rows["split"] == UNSTATED):
        return None

    def shared(column: str) -> int:
        keys = np.concatenate([np.unique(split[column]) for split in splits])
        return int(np.sum(np.unique(keys, return_counts=True)[1] > 1))

    return {f"{column}s": shared(column) for column in ("group", "text", "opening")}


def _differ(shares: Sequence[float], sizes: Sequence[int], gap: float) -> bool:
    pooled = (shares[0] * sizes[0] + shares[1] * sizes[1]) / sum(sizes)
    error = (pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1])) ** 0.5
    return abs(shares[0] - shares[1]) >= max(gap, _SIGNIFICANT * error)


def _formatting(parts: Parts, gap: float) -> Iterator[Finding]:
    """A source that lacks a class is compared with that class in the whole corpus."""

    def profiles(rows: np.ndarray) -> list[tuple[int, np.ndarray]]:
        return [
            (len(side), np.array([np.count_nonzero(side["cues"] >> bit & 1) for bit in range(len(CUES))]))
            for side in _sides(rows)
        ]

    overall = profiles(parts[0][1])
    if not all(size for size, _ in overall):
        return
    for source, rows in parts:
        own = profiles(rows)
        sizes, counts = zip(*(side if side[0] else overall[ai] for ai, side in enumerate(own)), strict=True)
        holds = "both" if own[0][0] and own[1][0] else "human" if own[0][0] else "ai"
        for bit, cue in enumerate(CUES):
            human, ai = (float(count[bit] / size) for count, size in zip(counts, sizes, strict=True))
            # That a one-class source lacks what the other class has elsewhere is no news.
            if holds in ("both", LABELS[ai > human]) and _differ((human, ai), sizes, gap):
                yield {
                    "cue": cue.name,
                    "source": source,
                    "holds": holds,
                    "human": human,
                    "ai": ai,
                    "normalised": cue.normalised,
                }


def _length(parts: Parts) -> Iterator[Finding]:
    for source, rows in parts:
        human, ai = (np.sort(side["words"]) for side in _sides(rows))
        if not (len(human) and len(ai)):
            continue
        longer = float(np.mean(human.searchsorted(ai) + human.searchsorted(ai, "right")) / (2 * len(human)))
        auroc = max(longer, 1 - longer)
        error = ((len(rows) + 1) / (12 * len(human) * len(ai))) ** 0.5
        if auroc >= max(_LENGTH_AUROC, 0.5 + _SIGNIFICANT * error):
            yield {"source": source, "human": int(np.median(human)), "ai": int(np.median(ai)), "auroc": auroc}


def _balance(rows: np.ndarray, column: str, names: list[str]) -> Finding | None:
    """The values of a column that lean to one class, and the balanced accuracy of guessing from it."""
    human, ai = (np.bincount(side[column], minlength=len(names)) for side in _sides(rows))
    if len(names) == 1 or not (human.any() and ai.any()):
        return None
    weighted = human / human.sum(), ai / ai.sum()
    lopsided = np.maximum(*weighted) / np.add(*weighted) >= _LOPSIDED
    return {
        "count": len(names),
        "one_class": int(np.sum((human == 0) | (ai == 0))),
        "accuracy": float(np.maximum(*weighted).sum() / 2),
        "lopsided": [
            {"name": names[index], "human": int(human[index]), "ai": int(ai[index])}
            for index in np.argsort(-(human + ai), kind="stable")
            if lopsided[index]
        ],
    }


def _tokens(corpus: Measures, config: AuditConfig) -> Iterator[Finding]:
    """Ranked with the classes weighted equally, or else "the" would be a cue of the larger class."""
    sizes = [len(side) for side in _sides(corpus.rows)]
    if not all(sizes):
        return
    for own, label in enumerate(LABELS):
        cues = []
        for token in corpus.tokens[own]:
            counts = [side[token] for side in corpus.tokens]
            shares = [count / size for count, size in zip(counts, sizes, strict=True)]
            if shares[own] >= _LOPSIDED * sum(shares) and _differ(shares, sizes, config.gap / 5):
                cues.append((shares[1 - own] - shares[own], token, counts, shares))
        for _, token, counts, shares in sorted(cues)[: config.tokens]:
            yield {
                "token": token,
                "label": label,
                "coverage": sum(counts) / sum(sizes),
                "productivity": counts[own] / sum(counts),
                "human": shares[0],
                "ai": shares[1],
            }
