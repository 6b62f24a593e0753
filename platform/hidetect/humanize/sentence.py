"""Methods that add or rewrite some of a text's sentences."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from hidetect.humanize.asides import aside
from hidetect.humanize.dice import Dice, Draft
from hidetect.humanize.pieces import Piece, rewrite_pieces, so_many
from hidetect.text.sentences import split_sentences

if TYPE_CHECKING:
    from hidetect.humanize.writer import Writer

_REFILL_TOP_P = 0.8


def irrelevant_sentences(text: str, dice: Dice, count: float) -> str:
    return _add_after(text, dice, count, lambda _: aside(dice))


def repeat_sentences(text: str, dice: Dice, count: float) -> str:
    return _add_after(text, dice, count, str.strip)


def backtranslate_sentences(drafts: Sequence[Draft], out: "Writer", back: "Writer") -> list[str]:
    return rewrite_pieces(drafts, 1, so_many, partial(round_trip, out, back))


def refill_sentences(drafts: Sequence[Draft], model: "Writer") -> list[str]:
    """Sentences are masked, and written anew from those on either side."""
    return rewrite_pieces(drafts, 1, so_many, partial(model.refill, top_p=_REFILL_TOP_P))


def round_trip(out: "Writer", back: "Writer", pieces: list[Piece]) -> list[str]:
    foreign = out.rewrite(pieces, top_p=0)
    return back.rewrite([p._replace(text=text, before="") for p, text in zip(pieces, foreign, strict=True)], 0)


def _add_after(text: str, dice: Dice, count: float, addition: Callable[[str], str]) -> str:
    if not text.strip():
        return text
    sentences = split_sentences(text)
    for index in dice.sample(range(len(sentences)), count):
        sentence = sentences[index].rstrip()
        sentences[index] = f"{sentence} {addition(sentence)}{sentences[index][len(sentence) :]}"
    return "".join(sentences)
