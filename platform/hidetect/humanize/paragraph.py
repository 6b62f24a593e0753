"""Methods that rewrite or rearrange a whole text."""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from hidetect.humanize.dice import Dice, Draft
from hidetect.humanize.pieces import Piece, every, rewrite_pieces
from hidetect.humanize.sentence import round_trip
from hidetect.text.sentences import split_sentences

if TYPE_CHECKING:
    from hidetect.humanize.writer import Writer

# DIPPER's own settings.
_PARAPHRASED_SENTENCES = 3
_PARAPHRASE_TOP_P = 0.75

_COGENERATED_SENTENCES = 6
_COGENERATION_TOP_P = 0.9


def reorder(text: str, dice: Dice, _: float) -> str:
    """The blocks on either side of one sentence change places. Of two sentences, the second comes first."""
    sentences = split_sentences(text)
    if len(sentences) < 2:
        return text
    pivot = 1 + dice.below(max(len(sentences) - 2, 1))
    blocks = ["".join(sentences[:pivot]), sentences[pivot], "".join(sentences[pivot + 1 :])]
    # The white space stays where it was, so that no two blocks run together.
    before, middle, after = (block.strip() for block in blocks)
    first_gap, second_gap = (block[len(block.rstrip()) :] or " " for block in blocks[:2])
    return f"{after}{first_gap}{middle}{second_gap}{before}" if after else f"{middle}{first_gap}{before}"


def paragraph_breaks(text: str, dice: Dice, share: float) -> str:
    sentences = split_sentences(text)
    unbroken = [index for index, sentence in enumerate(sentences[:-1]) if not sentence.endswith("\n")]
    for index in dice.share(unbroken, share):
        sentences[index] = sentences[index].rstrip() + "\n\n"
    return "".join(sentences)


def paraphrase(drafts: Sequence[Draft], model: "Writer") -> list[str]:
    def reword(pieces: list[Piece]) -> list[str]:
        answers = model.rewrite(pieces, _PARAPHRASE_TOP_P)
        # Small models sometimes wander off, and then the answer shares no word with its text.
        return [new if _stems(new) & _stems(old.text) else "" for new, old in zip(answers, pieces, strict=True)]

    return rewrite_pieces(drafts, _PARAPHRASED_SENTENCES, every, reword)


def _stems(text: str) -> set[str]:
    return set(re.findall(r"\b[a-z]{5}", text.lower()))


def backtranslate(drafts: Sequence[Draft], out: "Writer", back: "Writer") -> list[str]:
    # One sentence at a time: given more, translation models drop some.
    return rewrite_pieces(drafts, 1, every, partial(round_trip, out, back))


def emoji_cogeneration(drafts: Sequence[Draft], model: "Writer") -> list[str]:
    """Each passage keeps its first sentence. The model writes the others again, steered by emoji."""

    def cogenerate(pieces: list[Piece]) -> list[str]:
        passages = [split_sentences(piece.text) for piece in pieces]
        leads = [piece._replace(text=one[0].strip()) for piece, one in zip(pieces, passages, strict=True)]
        rests = model.continue_with_emoji(leads, [len(one) - 1 for one in passages], _COGENERATION_TOP_P)
        return [rest and f"{lead.text} {rest}" for lead, rest in zip(leads, rests, strict=True)]

    return rewrite_pieces(drafts, _COGENERATED_SENTENCES, every, cogenerate)
