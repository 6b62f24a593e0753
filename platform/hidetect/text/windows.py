"""Windows of about equal size that cover a text and end where sentences do."""

from math import ceil

from hidetect.text.sentences import sentence_ends

# How far a cut may move to reach a sentence's end, as a share of the window.
_REACH = 0.2


def window_bounds(text: str, characters: int) -> list[int]:
    """Offsets from 0 to `len(text)`: window i is `text[bounds[i] : bounds[i + 1]]`."""
    count = max(1, ceil(len(text) / characters))
    reach = int(_REACH * len(text) / count)
    cuts = [nearest_break(text, len(text) * index // count, reach) for index in range(1, count)]
    return [0, *cuts, len(text)]


def nearest_break(text: str, position: int, reach: int) -> int:
    """The start of the sentence, or else of the word, that is nearest to `position` and within reach."""
    start = max(0, position - reach)
    nearby = text[start : position + reach]
    breaks = sentence_ends(nearby)[:-1] or [at + 1 for at, mark in enumerate(nearby[:-1]) if mark == " "]
    return min((start + at for at in breaks), key=lambda at: abs(at - position), default=position)
