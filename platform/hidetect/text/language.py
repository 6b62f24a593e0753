"""Whether a passage is English prose, the only kind of text that a detector can judge."""

import re
import string
from typing import Literal

from hidetect.text.characters import plain_latin

# Frequent in English and rare in its neighbours, which rules out "a", "in", "is", "so" and "was".
_ENGLISH_WORDS = frozenset(
    b"""the and of to that with for this are it be have has had from not they you he she his her their were
    which would what when there been but by or at we our your its can who how about if them than these i""".split()
)
_SURELY_ENGLISH = 0.17
_NOT_LETTERS = bytes(set(range(128)) - set(string.ascii_letters.encode()))
_NOT_CODE_MARKS = bytes(set(range(256)) - set(b"{}=<>[]_\\"))
# Counted only where the words are not plainly English: f(x), a.member, and the end of a statement.
_CALL_MARKS = re.compile(rb"\w\(|[a-z]\.[a-z]{2}|;")
_LEAST_LETTER_SHARE = 0.6
_MOST_CODE_MARKS_PER_WORD = 0.3
_MOST_FOREIGN_SHARE = 0.2


def obstacle(passage: str) -> Literal["not_english", "not_prose"] | None:
    """Why a passage cannot be judged, or None."""
    if not passage.isascii():
        foreign = sum(character.isalpha() and not plain_latin(character).isascii() for character in passage)
        if foreign > _MOST_FOREIGN_SHARE * len(passage):
            return "not_english"
    data = passage.encode("ascii", "ignore").lower()
    words = data.split()
    english = sum(map(_ENGLISH_WORDS.__contains__, words)) >= _SURELY_ENGLISH * len(words)
    code_marks = len(data.translate(None, _NOT_CODE_MARKS))
    if not english:
        code_marks += len(_CALL_MARKS.findall(data))
    letters = len(data.translate(None, _NOT_LETTERS))
    if letters < _LEAST_LETTER_SHARE * (len(data) - len(words)):
        return "not_prose"
    if code_marks > _MOST_CODE_MARKS_PER_WORD * len(words):
        return "not_prose"
    if english:
        return None
    # The language model is slow to load and to run, and most English never reaches it.
    from py3langid import classify

    return None if classify(data)[0] == "en" else "not_english"
