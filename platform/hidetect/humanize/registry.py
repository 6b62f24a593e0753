"""Every method by name. Adding one takes its function and a line in `METHODS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from hidetect.corpora.levels import LEVELS
from hidetect.errors import HidetectError
from hidetect.humanize import character, paragraph, sentence, word
from hidetect.humanize.dice import Dice


@dataclass(frozen=True)
class Rate:
    """The range from which each text's rate is drawn: a share of something, or a count."""

    low: float
    high: float
    is_count: bool = False

    def draw(self, dice: Dice) -> float:
        if self.is_count:
            return self.low + dice.below(int(self.high - self.low) + 1)
        return self.low + dice.random() * (self.high - self.low)


def _count(low: int, high: int) -> Rate:
    return Rate(low, high, is_count=True)


@dataclass(frozen=True)
class Method:
    """A rule is `(text, dice, rate) -> text`. With models it is `(drafts, *models) -> texts`."""

    level: str
    apply: Callable[..., Any]
    rate: Rate | None = None
    models: tuple[str, ...] = ()  # roles, as in `checkpoints.ROLES`
    accidental: bool = False  # people do this too, so human text gets it
    paper: bool = True  # one of the paper's 19


_ROUND_TRIP = ("translate_out", "translate_back")

METHODS = {
    "delete_spaces": Method("character", character.delete_spaces, _count(5, 10), accidental=True),
    "add_spaces": Method("character", character.add_spaces, _count(5, 10), accidental=True),
    "merge_words": Method("character", character.merge_words, _count(5, 10), accidental=True),
    "capitalization": Method("character", character.capitalization, Rate(0.1, 0.5), accidental=True),
    "delete_punctuation": Method("character", character.delete_punctuation, Rate(0.1, 0.3), accidental=True),
    "homoglyphs": Method("character", character.homoglyphs, Rate(0.05, 0.2), paper=False),
    "format_characters": Method("character", character.format_characters, Rate(0.1, 0.4), paper=False),
    "keyboard_typos": Method("word", word.keyboard_typos, Rate(0.1, 0.4), accidental=True),
    "swap_characters": Method("word", word.swap_characters, Rate(0.1, 0.4), accidental=True),
    "insert_characters": Method("word", word.insert_characters, Rate(0.1, 0.4), accidental=True),
    "delete_characters": Method("word", word.delete_characters, Rate(0.1, 0.4), accidental=True),
    "misspellings": Method("word", word.misspellings, Rate(0.1, 0.4), accidental=True),
    "insert_adverbs": Method("word", word.insert_adverbs, Rate(0.1, 0.5)),
    "synonyms": Method("word", word.synonyms, Rate(0.1, 0.1), ("synonyms",)),
    "change_numbers": Method("word", word.change_numbers, Rate(0.5, 0.5), paper=False),
    "delete_articles": Method("word", word.delete_articles, Rate(0.5, 0.5), paper=False),
    "british_spelling": Method("word", word.british_spelling, Rate(1, 1), paper=False),
    "irrelevant_sentences": Method("sentence", sentence.irrelevant_sentences, _count(1, 3)),
    "repeat_sentences": Method("sentence", sentence.repeat_sentences, _count(1, 3)),
    "backtranslate_sentences": Method("sentence", sentence.backtranslate_sentences, _count(1, 3), _ROUND_TRIP),
    "refill_sentences": Method("sentence", sentence.refill_sentences, _count(2, 5), ("refill",)),
    "paraphrase": Method("paragraph", paragraph.paraphrase, models=("paraphrase",)),
    "backtranslate": Method("paragraph", paragraph.backtranslate, models=_ROUND_TRIP),
    "reorder": Method("paragraph", paragraph.reorder),
    "emoji_cogeneration": Method("paragraph", paragraph.emoji_cogeneration, models=("emoji",), paper=False),
    "paragraph_breaks": Method("paragraph", paragraph.paragraph_breaks, Rate(0.5, 0.5), paper=False),
}

SETS = {
    "rules": [name for name, method in METHODS.items() if not method.models],
    "paper": [name for name, method in METHODS.items() if method.paper],
    "all": list(METHODS),
}


def select(methods: str | Sequence[str]) -> list[str]:
    """The methods and hybrids that a setting names, each once and in an order of their own."""
    asked = methods.split(",") if isinstance(methods, str) else methods
    names = {name for entry in asked for name in SETS.get(str(entry), [str(entry)])}
    if not names - {""}:
        raise HidetectError("No method is named. Set methods to rules, paper, all or a list of names.")
    for name in names:
        for part in parts_of(name):
            check_known(part)
    return sorted(names)


def check_known(name: str) -> None:
    if name not in METHODS:
        close = get_close_matches(name, METHODS, n=2)
        hint = f"Did you mean {' or '.join(close)}?" if close else "hidetect humanize --help lists them."
        raise HidetectError(f"Unknown method '{name}'. {hint}")


def parts_of(name: str) -> list[str]:
    """A hybrid, `a+b`, is its parts in a row."""
    return name.split("+")


def level_of(name: str) -> str:
    return max((METHODS[part].level for part in parts_of(name)), key=LEVELS.index)


def is_accidental(name: str) -> bool:
    return all(METHODS[part].accidental for part in parts_of(name))
