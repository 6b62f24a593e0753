"""Marks of how a text was collected, which say nothing of who wrote it."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple


class Cue(NamedTuple):
    name: str
    found_in: Callable[[str], Any]
    normalised: bool  # canonical text drops it, so hidetect's own stages never see it


_MARKDOWN = re.compile(r"\n(?:#{1,6} \S|```)|\*\*[^*\n]{1,200}\*\*")
_CLOSERS = " \n\t\"'”’)]*_`"

CUES = (
    Cue("line breaks", lambda text: "\n" in text.strip(), True),
    Cue("Markdown", lambda text: _MARKDOWN.search(f"\n{text}"), True),
    Cue("list items", re.compile(r"\n *(?:[-*•]|\d\d?[.)]) ").search, True),
    Cue("space before punctuation", re.compile(r" (?:[,.;:!?](?!\S)|n't\b)").search, True),
    Cue("literal \\n", lambda text: "\\n" in text, True),
    Cue("double spaces", lambda text: "  " in text, True),
    Cue("white space at either end", lambda text: text[0].isspace() or text[-1].isspace(), True),
    Cue("curly quotes", lambda text: "’" in text or "“" in text, True),
    Cue("cut mid-sentence", lambda text: not text.rstrip(_CLOSERS).endswith((".", "!", "?", "…", "。")), False),
    Cue("no capital letters", str.islower, False),
    Cue("web addresses", lambda text: "://" in text or "URL_0" in text, False),
)


def cue_bits(text: str) -> int:
    return sum(1 << index for index, cue in enumerate(CUES) if cue.found_in(text))
