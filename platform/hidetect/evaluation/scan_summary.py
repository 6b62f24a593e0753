"""A scan's figures. They are kept as counts, which add up over chunks and over resumed runs."""

from collections import Counter, defaultdict
from functools import lru_cache
from math import sqrt
from typing import Any, get_args

from hidetect.detection.result import Result, StageName, Verdict
from hidetect.storage.records import Reject
from hidetect.storage.shard import FilePart

VERDICTS: tuple[str, ...] = get_args(Verdict)
SCORE_BINS = 20
_MOST_SOURCES = 1000
_Z_95 = 1.96


def count_result(counts: Counter[str], source: str, result: Result) -> None:
    counts[f"source:{result.verdict}:{_group(source)}"] += 1
    counts[f"stage:{result.stage}"] += 1
    if result.reason:
        counts[f"unknown:{result.reason}"] += 1
    else:
        counts[f"score:{min(int(result.score * SCORE_BINS), SCORE_BINS - 1)}"] += 1


def count_reject(counts: Counter[str], reject: Reject) -> None:
    counts[f"source:rejected:{_group(reject.source)}"] += 1
    counts[f"reject:{reject.reason}"] += 1


def summarize(counts: Counter[str], budget: float, rates: tuple[float, float] | None) -> dict[str, Any]:
    """`rates` are the shares of held-out human and AI text that the detector flagged."""
    outcomes: Counter[str] = Counter()
    sources: defaultdict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys((*VERDICTS, "rejected"), 0))
    for name, count in _section(counts, "source").items():
        outcome, _, source = name.partition(":")
        sources[source][outcome] = count
        outcomes[outcome] += count
    largest = sorted(sources, key=lambda source: (-sum(sources[source].values()), source))[:_MOST_SOURCES]
    flagged = outcomes["ai"] + outcomes["mixed"]
    return {
        "read": outcomes.total(),
        "scored": outcomes.total() - outcomes["rejected"],
        "rejected": outcomes["rejected"],
        "verdicts": {verdict: outcomes[verdict] for verdict in VERDICTS},
        "unknown_reasons": _section(counts, "unknown"),
        "reject_reasons": _section(counts, "reject"),
        "stages": {stage: counts[f"stage:{stage}"] for stage in get_args(StageName)},
        "ai_share": ai_share(flagged, flagged + outcomes["human"], budget, rates),
        "score_histogram": [counts[f"score:{index}"] for index in range(SCORE_BINS)],
        "source_count": len(sources),
        "sources": {source: sources[source] for source in largest},
    }


def ai_share(flagged: int, judged: int, budget: float, rates: tuple[float, float] | None) -> dict[str, float] | None:
    """The share of the judged texts that is AI, corrected for both kinds of error.

    If a share p is AI, the flagged share is q = p * tpr + (1 - p) * fpr, so p = (q - fpr) / (tpr - fpr).
    The interval takes q's 95% Wilson interval, and any false-positive rate from none up to the budget:
    the rate on new text is known only that well.
    """
    if not judged or rates is None:
        return None
    fpr, tpr = rates
    worst_fpr = max(fpr, budget)
    if tpr <= worst_fpr:
        return None

    def corrected(share: float, fpr: float) -> float:
        return min(1.0, max(0.0, (share - fpr) / (tpr - fpr)))

    share, pull = flagged / judged, _Z_95**2 / judged
    centre = (share + pull / 2) / (1 + pull)
    half = _Z_95 * sqrt((share * (1 - share) + pull / 4) / judged) / (1 + pull)
    return {
        "estimate": corrected(share, fpr),
        "low": corrected(min(share, centre - half), worst_fpr),
        "high": corrected(max(share, centre + half), 0),
        "held_out_fpr": fpr,
        "held_out_tpr": tpr,
    }


@lru_cache(maxsize=64)
def _group(source: str) -> str:
    """A file of records is a source. Documents are counted by folder, or each would be a source of one."""
    if FilePart(source, source, 0, "").is_document:
        return f"{source.rpartition('/')[0] or '.'}/"
    return source


def _section(counts: Counter[str], kind: str) -> dict[str, int]:
    prefix = f"{kind}:"
    return {name.removeprefix(prefix): counts[name] for name in sorted(counts) if name.startswith(prefix)}
