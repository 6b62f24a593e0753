"""From people's texts and their scores to a calibration."""

from collections import defaultdict
from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from hidetect.detection.calibration import LENGTH_EDGES, Calibration, Tail, length_bin, texts_needed
from hidetect.detection.reading import FEWEST_WORDS, Document


class Sample(NamedTuple):
    group: str
    excerpt: bool
    document: Document
    logit: float


def excerpts(text: str) -> list[str]:
    """One excerpt for each length bin below the text's own, so that short texts get thresholds of their own."""
    words = text.split()
    random = Random(xxh3_64_intdigest(text.encode(errors="replace")))
    found = []
    for shortest, limit in zip((FEWEST_WORDS, *LENGTH_EDGES), LENGTH_EDGES, strict=False):
        if len(words) >= limit:
            count = random.randrange(shortest, limit)
            start = random.randint(0, len(words) - count)
            found.append(" ".join(words[start : start + count]))
    return found


def fit_calibration(samples: Iterable[Sample], wanted: float, margin: float) -> Calibration:
    """Texts of one group resemble each other, so each group counts once overall and once in each bin."""
    # By length bin (None for all lengths) and group: each text's draw and logit.
    found: defaultdict[int | None, defaultdict[str, list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
    for group, excerpt, document, logit in samples:
        if not document.reason:
            draw = xxh3_64_intdigest(f"{group}:{document.words}:{document.bounds}".encode(errors="replace"))
            for place in [length_bin(document.words), *([] if excerpt else [None])]:
                found[place][group].append((draw, logit))
    enough = len(found[None]) >= texts_needed(wanted, margin)

    def tail(place: int | None) -> Tail:
        # A hash picks the text that stands for a group, so neither its score nor the input's order has a say.
        # Groups too few for the budget can promise little, so each then gives its highest score.
        groups = found[place].values()
        return Tail.of([min(texts)[1] if enough else max(logit for _, logit in texts) for texts in groups])

    by_length = [tail(place) for place in range(len(LENGTH_EDGES) + 1)]
    return Calibration(tail(None), by_length, LENGTH_EDGES, wanted, margin)
