"""Methods that change, add or remove single words."""

import re
from collections.abc import Callable, Mapping, Sequence
from math import ceil
from string import ascii_lowercase
from typing import TYPE_CHECKING

from hidetect.humanize import lexicon
from hidetect.humanize.dice import Dice, Draft
from hidetect.humanize.pieces import Piece, every, rewrite_pieces

if TYPE_CHECKING:
    from hidetect.humanize.masked import MaskedModel, Span

# Splitting on these leaves the words at the odd indices. The halves of "doesn't" and "café" are no words.
_WORD = re.compile(r"(?<![\w'’])([A-Za-z]+)(?![\w'’])")
_LONG_WORD = re.compile(r"([A-Za-z]{4,})")
_ARTICLE = re.compile(r"(?<!\S)((?:[Tt]he|[Aa]n|a) +)(?=\w)")
_NUMBER = re.compile(r"([0-9]+)")

_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_FINITE_VERBS = {"VB", "VBD", "VBP", "VBZ"}
_AUXILIARIES = {"am", "are", "be", "did", "do", "does", "had", "has", "have", "is", "was", "were"}
# After one of these, a word such as "run" is a noun, or has an adverb already.
_NOT_BEFORE_A_VERB = {"DT", "IN", "JJ", "PRP$", "RB"}
_CONTENT_WORDS = {"JJ", "JJR", "JJS", "NN", "NNS", "RB", "VB", "VBD", "VBG", "VBN", "VBP", "VBZ"}
_NEVER_REPLACED = _AUXILIARIES | {"been", "being", "never", "not"}
_SENTENCES_OF_CONTEXT = 6


def _neighbouring_keys() -> dict[str, str]:
    # Each row of the keyboard lies half a key to the right of the one above.
    places = {key: (y, x + y / 2) for y, row in enumerate(_KEY_ROWS) for x, key in enumerate(row)}
    near = {
        key: "".join(k for k, (v, u) in places.items() if k != key and abs(v - y) <= 1 and abs(u - x) <= 1)
        for key, (y, x) in places.items()
    }
    return near | {key.upper(): keys.upper() for key, keys in near.items()}


_NEIGHBOURS = _neighbouring_keys()


def keyboard_typos(text: str, dice: Dice, share: float) -> str:
    random = dice.random

    def mistype(word: str) -> str:
        place = 1 + int(random() * (len(word) - 2))
        keys = _NEIGHBOURS[word[place]]
        return f"{word[:place]}{keys[int(random() * len(keys))]}{word[place + 1 :]}"

    return _edit(_LONG_WORD, text, dice, share, mistype)


def swap_characters(text: str, dice: Dice, share: float) -> str:
    random = dice.random

    def swap(word: str) -> str:
        place = 1 + int(random() * (len(word) - 3))
        return f"{word[:place]}{word[place + 1]}{word[place]}{word[place + 2 :]}"

    return _edit(_LONG_WORD, text, dice, share, swap)


def insert_characters(text: str, dice: Dice, share: float) -> str:
    random = dice.random

    def insert(word: str) -> str:
        place = 1 + int(random() * (len(word) - 1))
        return f"{word[:place]}{ascii_lowercase[int(random() * 26)]}{word[place:]}"

    return _edit(_LONG_WORD, text, dice, share, insert)


def delete_characters(text: str, dice: Dice, share: float) -> str:
    random = dice.random

    def delete(word: str) -> str:
        place = 1 + int(random() * (len(word) - 2))
        return word[:place] + word[place + 1 :]

    return _edit(_LONG_WORD, text, dice, share, delete)


def change_numbers(text: str, dice: Dice, share: float) -> str:
    """One digit of a number changes, never to a leading zero."""

    def change(number: str) -> str:
        place = dice.below(len(number))
        digit = dice.choice(("0123456789" if place else "123456789").replace(number[place], ""))
        return number[:place] + digit + number[place + 1 :]

    return _edit(_NUMBER, text, dice, share, change)


def delete_articles(text: str, dice: Dice, share: float) -> str:
    return _edit(_ARTICLE, text, dice, share, lambda _: "")


def misspellings(text: str, dice: Dice, share: float) -> str:
    return _respell(text, dice, share, lexicon.misspellings())


def british_spelling(text: str, dice: Dice, share: float) -> str:
    return _respell(text, dice, share, lexicon.british_spellings())


def insert_adverbs(text: str, dice: Dice, share: float) -> str:
    tags, parts = lexicon.parts_of_speech(), _WORD.split(text)
    verbs = [
        index
        for index in range(3, len(parts), 2)
        if tags.get(parts[index]) in _FINITE_VERBS
        and parts[index] not in _AUXILIARIES
        and parts[index - 1] == " "
        and tags.get(parts[index - 2].lower()) not in _NOT_BEFORE_A_VERB
    ]
    for index in dice.share(verbs, share):
        parts[index] = f"{dice.choice(lexicon.adverbs())} {parts[index]}"
    return "".join(parts)


def synonyms(drafts: Sequence[Draft], model: "MaskedModel") -> list[str]:
    """Masked words give way to the model's closest other guess that has their part of speech."""

    def replace(pieces: list[Piece]) -> list[str]:
        spans = [_words_to_mask(piece) for piece in pieces]
        guesses = model.guess([piece.text for piece in pieces], spans)
        return [_with_synonyms(*one) for one in zip(pieces, spans, guesses, strict=True)]

    return rewrite_pieces(drafts, _SENTENCES_OF_CONTEXT, every, replace)


def _words_to_mask(piece: Piece) -> list["Span"]:
    tags, words = lexicon.parts_of_speech(), list(_WORD.finditer(piece.text))
    content = [w.span() for w in words if tags.get(w[0]) in _CONTENT_WORDS and w[0] not in _NEVER_REPLACED]
    return sorted(piece.dice.sample(content, ceil(piece.rate * len(words))))


def _with_synonyms(piece: Piece, spans: Sequence["Span"], guesses: Sequence[Sequence[str]]) -> str:
    tags, text = lexicon.parts_of_speech(), piece.text
    for (start, end), guessed in reversed(list(zip(spans, guesses, strict=True))):
        old = text[start:end]
        fitting = (new for new in guessed if tags.get(new) == tags[old] and new not in {old, *_NEVER_REPLACED})
        text = text[:start] + next(fitting, old) + text[end:]
    return text


def _edit(pattern: re.Pattern[str], text: str, dice: Dice, share: float, edit: Callable[[str], str]) -> str:
    parts = pattern.split(text)
    for index in dice.share(range(1, len(parts), 2), share):
        parts[index] = edit(parts[index])
    return "".join(parts)


def _respell(text: str, dice: Dice, share: float, spellings: Mapping[str, Sequence[str]]) -> str:
    parts = _WORD.split(text)
    known = [index for index in range(1, len(parts), 2) if parts[index].lower() in spellings]
    for index in dice.share(known, share):
        word = parts[index]
        parts[index] = _in_case_of(word, dice.choice(spellings[word.lower()]))
    return "".join(parts)


def _in_case_of(model: str, word: str) -> str:
    if model.islower():
        return word
    return word.upper() if model.isupper() else word.capitalize()
