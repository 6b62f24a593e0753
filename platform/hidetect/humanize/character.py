"""Methods that change spacing, case, punctuation or the shapes of letters."""

import re

from hidetect.humanize import lexicon
from hidetect.humanize.dice import Dice
from hidetect.text.sentences import split_sentences

_PUNCTUATION = re.compile(r"([.,;:!?'\"()\[\]‘’“”…–—-])")
_SPACE_BETWEEN_WORDS = re.compile(r"( )(?<=[^\W\d_] )(?=[^\W\d_])")
_WORD = re.compile(r"([^\W\d_]+)")
_LONG_WORD = re.compile(r"([^\W\d_]{2,})")
_ZERO_WIDTH_SPACE = "\u200b"
_LINE_TABULATION = "\v"


def delete_spaces(text: str, dice: Dice, count: float) -> str:
    parts = re.split("( )", text)
    return _without(parts, dice.sample(range(1, len(parts), 2), count))


def merge_words(text: str, dice: Dice, count: float) -> str:
    parts = _SPACE_BETWEEN_WORDS.split(text)
    return _without(parts, dice.sample(range(1, len(parts), 2), count))


def delete_punctuation(text: str, dice: Dice, share: float) -> str:
    parts = _PUNCTUATION.split(text)
    return _without(parts, dice.share(range(1, len(parts), 2), share))


def add_spaces(text: str, dice: Dice, count: float) -> str:
    """A space inside a word, or between a word and its punctuation."""
    words = text.split(" ")
    for index in dice.sample([index for index, word in enumerate(words) if len(word) > 1], count):
        words[index] = _put_inside(words[index], " ", dice)
    return " ".join(words)


def capitalization(text: str, dice: Dice, share: float) -> str:
    """The first letter of a word in the other case."""
    parts = _WORD.split(text)
    for index in dice.share(range(1, len(parts), 2), share):
        word = parts[index]
        slip = word[0].swapcase()
        if slip.swapcase() == word[0]:  # ß would become SS
            parts[index] = slip + word[1:]
    return "".join(parts)


def homoglyphs(text: str, dice: Dice, share: float) -> str:
    twins, random = lexicon.look_alikes(), dice.random
    letters = list(text)
    for index in dice.share([index for index, letter in enumerate(text) if letter in twins], share):
        choices = twins[letters[index]]
        letters[index] = choices[int(random() * len(choices))]
    return "".join(letters)


def format_characters(text: str, dice: Dice, share: float) -> str:
    """Zero-width spaces inside that share of words, and line tabulations after that share of sentences."""
    sentences = split_sentences(text)
    for index in dice.share(range(len(sentences) - 1), share):
        sentence = sentences[index].rstrip()
        sentences[index] = sentence + _LINE_TABULATION + sentences[index][len(sentence) :]
    parts = _LONG_WORD.split("".join(sentences))
    for index in dice.share(range(1, len(parts), 2), share):
        parts[index] = _put_inside(parts[index], _ZERO_WIDTH_SPACE, dice)
    return "".join(parts)


def _without(parts: list[str], indices: list[int]) -> str:
    for index in indices:
        parts[index] = ""
    return "".join(parts)


def _put_inside(word: str, character: str, dice: Dice) -> str:
    place = 1 + dice.below(len(word) - 1)
    return word[:place] + character + word[place:]
