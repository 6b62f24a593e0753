"""The level at which an attack changes a text."""

import re
from functools import lru_cache

LEVELS = ("character", "word", "sentence", "paragraph")

# Tried in order on the corpus's name for the attack. They agree with the levels of our own methods.
_PATTERNS = (
    ("sentence", r"sentence"),
    ("paragraph", r"paraphras|paragraph|translat|rewrit"),
    ("character", r"homoglyph|zero_?width|space|spacing|upper|lower|case|capital|punctuat|invisible|merge"),
    ("word", r"word|typo|keyboard|spell|synonym|article|number|adverb|char|textbugger|textfooler"),
)


@lru_cache(maxsize=1024)
def level_of(attack: str) -> str:
    """A hybrid, `a+b`, has the level of its widest part. An unknown attack may have changed anything."""
    levels = (
        next((level for level, pattern in _PATTERNS if re.search(pattern, part)), "paragraph")
        for part in attack.lower().split("+")
    )
    return max(levels, key=LEVELS.index)
