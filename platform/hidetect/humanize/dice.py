"""Random choices that belong to one text, so that neither its batch nor its worker can change them."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple, TypeVar

from xxhash import xxh3_64_intdigest

Item = TypeVar("Item")


class Dice:
    """Built on `Random.random` alone: the one stream that Python keeps the same between versions."""

    __slots__ = ("random",)

    def __init__(self, *key: object) -> None:
        self.random = Random(xxh3_64_intdigest(ascii(key).encode())).random

    def fork(self) -> "Dice":
        """Dice of their own for one piece of the text."""
        return Dice(self.random())

    def below(self, limit: int) -> int:
        return int(self.random() * limit)

    def choice(self, items: Sequence[Item]) -> Item:
        return items[int(self.random() * len(items))]

    def sample(self, items: Sequence[Item], count: float) -> list[Item]:
        """`count` of the items, or all when there are fewer."""
        pool, random = list(items), self.random
        size = len(pool)
        left = max(size - int(count), 0)
        for last in range(size - 1, left - 1, -1):
            drawn = int(random() * (last + 1))
            pool[last], pool[drawn] = pool[drawn], pool[last]
        return pool[left:]

    def share(self, items: Sequence[Item], share: float) -> list[Item]:
        """That share of the items, and at least one unless the share is 0."""
        return self.sample(items, max(round(share * len(items)), share > 0))


class Draft(NamedTuple):
    """A text on its way through a method, with the rate that was drawn for it."""

    text: str
    dice: Dice
    rate: float
