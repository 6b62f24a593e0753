"""Methods that add or rewrite some of a text's sentences."""

from collections.abc import Callable

from hidetect.humanize.asides import aside
from hidetect.humanize.dice import Dice
from hidetect.text.sentences import split_sentences


def irrelevant_sentences(text: str, dice: Dice, count: float) -> str:
    return _add_after(text, dice, count, lambda _: aside(dice))


def repeat_sentences(text: str, dice: Dice, count: float) -> str:
    return _add_after(text, dice, count, str.strip)


def _add_after(text: str, dice: Dice, count: float, addition: Callable[[str], str]) -> str:
    if not text.strip():
        return text
    sentences = split_sentences(text)
    for index in dice.sample(range(len(sentences)), count):
        sentence = sentences[index].rstrip()
        sentences[index] = f"{sentence} {addition(sentence)}{sentences[index][len(sentence) :]}"
    return "".join(sentences)
