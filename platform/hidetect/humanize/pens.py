"""How one row of a batch picks its next token. All of a row's random state is in its pen."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate

from hidetect.humanize.dice import Dice

# Two letters or a bracket before the mark keep "Mr." and "3." from ending a sentence.
_SENTENCE_END = re.compile(r"(?:[a-z]{2}|[A-Z]{3}|\d{3}|[)%])[\"”']?[.!?][\"”')]?\s*$")
_TOKENS_THAT_SHOW_AN_END = 6

Choices = Sequence[tuple[int, float]]  # tokens and their probabilities, the likeliest first


class Pen:
    """Writes until the model stops. It samples from the nucleus `top_p`; 0 takes the likeliest."""

    def __init__(self, dice: Dice, top_p: float, limit: int) -> None:
        self.limit = limit
        self.written: list[int] = []
        self.done = False
        self.dictated: deque[int] = deque()  # tokens that the model must take next, and that are not kept
        self._dice, self._top_p = dice, top_p

    def write(self, choices: Choices, stops: set[int]) -> int:
        if self.dictated:
            return self.dictated.popleft()
        token = self._draw(choices)
        if token in stops:
            self.done = True
        else:
            self.written.append(token)
        return token

    def _draw(self, choices: Choices) -> int:
        sums = list(accumulate(probability for _, probability in choices))
        nucleus = next(total for total in sums if total >= self._top_p * sums[-1])
        point = self._dice.random() * nucleus
        return next(token for (token, _), total in zip(choices, sums, strict=True) if total >= point)


class LinePen(Pen):
    """Stops at the end of a line. A piece is one line, so what a chat model adds below is commentary."""

    def __init__(self, dice: Dice, top_p: float, limit: int, decode: Callable[[list[int]], str]) -> None:
        super().__init__(dice, top_p, limit)
        self._decode = decode

    def write(self, choices: Choices, stops: set[int]) -> int:
        token = super().write(choices, stops)
        if "\n" in self._decode([token]) and self._decode(self.written).strip():
            self.done = True
        return token


class SentencePen(Pen):
    """Writes exactly so many sentences, and dictates one of `inserts` after each."""

    def __init__(
        self,
        dice: Dice,
        top_p: float,
        limit: int,
        sentences: int,
        decode: Callable[[list[int]], str],
        inserts: Sequence[Sequence[int]] = ((),),
    ) -> None:
        super().__init__(dice, top_p, limit)
        self._sentences, self._decode, self._inserts = sentences, decode, inserts
        self._start = 0

    def write(self, choices: Choices, stops: set[int]) -> int:
        if self.dictated:
            return self.dictated.popleft()
        barred = stops | self._loops()
        token = super().write([choice for choice in choices if choice[0] not in barred] or choices, stops)
        tail = self.written[max(self._start, len(self.written) - _TOKENS_THAT_SHOW_AN_END) :]
        if _SENTENCE_END.search(self._decode(tail)):
            self._start = len(self.written)
            self._sentences -= 1
            self.done = self._sentences == 0
            self.dictated.extend(self._dice.choice(self._inserts))
        return token

    def _loops(self) -> set[int]:
        """The tokens that would repeat a run of three. Small models get stuck in such loops."""
        seen = self.written
        return {seen[i + 2] for i in range(len(seen) - 2) if seen[i : i + 2] == seen[-2:]}
