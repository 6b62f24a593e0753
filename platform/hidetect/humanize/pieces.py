"""A text cut into pieces that a model can take, and put together again around their rewrites."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from hidetect.humanize.dice import Dice, Draft
from hidetect.text.sentences import split_sentences

# With a piece of context and an instruction, this stays inside the 512 tokens of the smallest models.
MAX_PIECE_CHARACTERS = 600
_CUT = re.compile(rf".{{1,{MAX_PIECE_CHARACTERS}}}(?:\s+|$)|.{{1,{MAX_PIECE_CHARACTERS}}}", re.DOTALL)
_LINE = re.compile(r"[^\n]*\n\s*|[^\n]+")
_ENGLISH_WORD = re.compile(r"[A-Za-z]{2,}")


class Piece(NamedTuple):
    text: str
    dice: Dice
    rate: float
    before: str
    after: str


def cut(text: str, sentences: int = 1) -> list[str]:
    """Runs of up to so many sentences, none past a line break or too long. Joined, they give `text` back."""
    pieces: list[str] = []
    held = sentences
    for sentence in split_sentences(text):
        for part in (part for line in _LINE.findall(sentence) for part in _CUT.findall(line)):
            if held < sentences and "\n" not in pieces[-1] and len(pieces[-1] + part) <= MAX_PIECE_CHARACTERS:
                pieces[-1] += part
                held += 1
            else:
                pieces.append(part)
                held = 1
    return pieces


def _prose(pieces: Sequence[str]) -> list[int]:
    """The pieces that are mostly words in Latin letters. English models would garble the others."""
    found = (_ENGLISH_WORD.findall(piece) for piece in pieces)
    return [
        index
        for index, (piece, words) in enumerate(zip(pieces, found, strict=True))
        if len(words) >= 3 and 2 * sum(map(len, words)) > len(piece.strip())
    ]


def rewrite_pieces(
    drafts: Sequence[Draft],
    sentences: int,
    choose: Callable[[Draft, list[int]], Iterable[int]],
    rewrite: Callable[[list[Piece]], list[str]],
) -> list[str]:
    """Cut every draft, and rewrite the chosen pieces of them all in one call, which a model can batch."""
    texts = [cut(draft.text, sentences) for draft in drafts]
    chosen = [sorted(choose(draft, _prose(pieces))) for draft, pieces in zip(drafts, texts, strict=True)]
    asked = [
        Piece(_at(pieces, index), draft.dice.fork(), draft.rate, _at(pieces, index - 1), _at(pieces, index + 1))
        for draft, pieces, indices in zip(drafts, texts, chosen, strict=True)
        for index in indices
    ]
    rewrites = iter(rewrite(asked))
    for pieces, indices in zip(texts, chosen, strict=True):
        for index in indices:
            # The white space around a piece stays, as does a piece whose rewrite is empty.
            old = pieces[index].strip()
            pieces[index] = pieces[index].replace(old, next(rewrites) or old, 1)
    return ["".join(pieces) for pieces in texts]


def every(_: Draft, indices: list[int]) -> list[int]:
    return indices


def so_many(draft: Draft, indices: list[int]) -> list[int]:
    return draft.dice.sample(indices, draft.rate)


def _at(pieces: Sequence[str], index: int) -> str:
    return pieces[index].strip() if 0 <= index < len(pieces) else ""
