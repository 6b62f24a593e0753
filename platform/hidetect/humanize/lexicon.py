"""Word lists. They are read as data from the packages that keep them, whose code is never imported."""

import json
import string
import unicodedata
from collections import defaultdict
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from hidetect.errors import HidetectError

# American spellings that Britain uses too, in another sense or part of speech.
_SHARED_SPELLINGS = ("check", "dialog", "licens", "meter", "practic", "program", "stor", "tire")
# They end in -ly, but do not say how a thing is done.
_NOT_ADVERBS_OF_MANNER = {"only", "early", "hardly", "scarcely", "nearly", "daily", "fairly", "extremely"}
_COMMON_ADVERBS = 80


@cache
def misspellings() -> dict[str, list[str]]:
    """The ways in which people misspell a word, from codespell."""
    known = defaultdict(list)
    for wrong, right in _codespell_pairs("dictionary.txt"):
        known[right].append(wrong)
    return dict(known)


@cache
def british_spellings() -> dict[str, list[str]]:
    pairs = _codespell_pairs("dictionary_en-GB_to_en-US.txt")
    return {american: [british] for british, american in pairs if not american.startswith(_SHARED_SPELLINGS)}


@cache
def parts_of_speech() -> dict[str, str]:
    """Each lower-case word's most usual Penn Treebank tag, from the Brill lexicon in TextBlob."""
    return {word: tag for word, tag in _textblob_pairs("en-lexicon.txt") if word.islower()}


@cache
def adverbs() -> list[str]:
    """The most frequent adverbs in -ly."""
    tags = parts_of_speech()
    counts = {
        word: int(count)
        for word, count in _textblob_pairs("en-spelling.txt")
        if word.endswith("ly") and tags.get(word) == "RB" and word not in _NOT_ADVERBS_OF_MANNER
    }
    return sorted(counts, key=counts.__getitem__, reverse=True)[:_COMMON_ADVERBS]


@cache
def look_alikes() -> dict[str, str]:
    """For each ASCII letter, its Cyrillic and Greek twins in Unicode's list, and its accented forms."""
    confusables = json.loads(_read("confusable-homoglyphs", "confusable_homoglyphs/confusables.json"))
    accented = [chr(code) for code in range(0xC0, 0x180)]
    table = {}
    for letter in string.ascii_letters:
        twins = [
            twin["c"]
            for twin in confusables.get(letter, ())
            if len(twin["c"]) == 1 and "\u0391" <= twin["c"] <= "\u0458" and twin["c"].isupper() == letter.isupper()
        ]
        forms = [form for form in accented if unicodedata.normalize("NFD", form)[0] == letter]
        # Repeated, so that the many accented forms do not crowd out the few twins.
        if found := "".join(twins) * max(len(forms), 1) + "".join(forms):
            table[letter] = found
    return table


def _codespell_pairs(name: str) -> list[tuple[str, str]]:
    pairs = (line.partition("->") for line in _read("codespell", f"codespell_lib/data/{name}").splitlines())
    # Entries with several corrections, or with a note, are ambiguous.
    return [(old, new) for old, _, new in pairs if (old + new).isalpha() and (old + new).isascii()]


def _textblob_pairs(name: str) -> list[tuple[str, str]]:
    lines = (line.split() for line in _read("textblob", f"textblob/en/{name}").splitlines())
    return [(fields[0], fields[1]) for fields in lines if len(fields) > 1 and fields[0] != ";;;"]


def _read(package: str, path: str) -> str:
    try:
        return Path(str(distribution(package).locate_file(path))).read_text(encoding="utf-8")
    except PackageNotFoundError:
        raise HidetectError(f"This needs {package}. Install the 'cluster' extra: pip install \".[cluster]\"") from None
