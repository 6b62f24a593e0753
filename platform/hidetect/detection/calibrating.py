"""From people's texts and their scores to a calibration."""

from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from hidetect.detection.calibration import LENGTH_EDGES, Calibration, Tail, length_bin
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
    # The text that stands for a group is picked by a hash: neither its score nor the input's order has a say.
    picked: dict[tuple[int | None, str], tuple[int, float]] = {}
    for group, excerpt, document, logit in samples:
        if document.reason:
            continue
        draw = xxh3_64_intdigest(f"{group}:{document.words}:{document.bounds}".encode(errors="replace"))
        for place in [length_bin(document.words), *([] if excerpt else [None])]:
            picked[place, group] = min(picked.get((place, group), (2**64, 0.0)), (draw, logit))

    def tail(wanted_place: int | None) -> Tail:
        return Tail.of([logit for (place, _), (_, logit) in picked.items() if place == wanted_place])

    by_length = [tail(place) for place in range(len(LENGTH_EDGES) + 1)]
    return Calibration(tail(None), by_length, LENGTH_EDGES, wanted, margin)
