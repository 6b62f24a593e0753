"""CoCo's coherence graph: which named entities each sentence mentions."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hidetect.text.sentences import sentence_ends

MOST_NODES, MOST_SENTENCES = 150, 45
# What `Graph.marks` says of a token. Each is counted from 1, and 0 means none.
MARKS = ("sentence", "node", "entity")

Mention = tuple[int, int]  # its start and end in the text


@dataclass(frozen=True)
class Node:
    """One entity in one sentence."""

    sentence: int
    entity: int
    mentions: list[Mention]


@dataclass(frozen=True)
class Graph:
    text: str
    sentence_ends: list[int]
    nodes: list[Node]  # in reading order; none in a text of one sentence, which has nothing to cohere with

    @classmethod
    def of(cls, text: str, mentions: Iterable[Mention]) -> "Graph":
        """Mentions that are spelled alike, whatever their case, are one entity."""
        ends = sentence_ends(text)[:MOST_SENTENCES]
        entities: dict[str, int] = {}
        nodes: dict[tuple[int, int], Node] = {}
        for start, end in sorted(mentions) if len(ends) > 1 else ():
            sentence = bisect_right(ends, start) + 1
            entity = entities.setdefault(" ".join(text[start:end].casefold().split()), len(entities) + 1)
            if sentence > len(ends) or (len(nodes) == MOST_NODES and (sentence, entity) not in nodes):
                break
            nodes.setdefault((sentence, entity), Node(sentence, entity, [])).mentions.append((start, end))
        return cls(text, ends, list(nodes.values()))

    def edges(self) -> dict[str, list[tuple[int, int]]]:
        """Each relation's pairs of indices into `nodes`."""
        sentences, entities = np.array([(node.sentence, node.entity) for node in self.nodes]).reshape(-1, 2).T
        inner, inter = relations(np.arange(len(self.nodes)), sentences, entities)
        return {
            name: [(first, second) for first, second in np.argwhere(np.triu(joined)).tolist()]
            for name, joined in (("inner", inner), ("inter", inter))
        }

    def marks(self, offsets: NDArray[np.integer]) -> NDArray[np.int32]:
        """A row of `MARKS` for each token, from its start and end in the text."""
        by_character = np.zeros((len(self.text) + 1, len(MARKS)), np.int32)
        if len(self.sentence_ends) > 1:
            lengths = np.diff(self.sentence_ends, prepend=0)
            by_character[: lengths.sum(), 0] = np.repeat(np.arange(1, len(lengths) + 1), lengths)
        for number, node in enumerate(self.nodes, 1):
            for start, end in node.mentions:
                by_character[start:end] = node.sentence, number, node.entity
        # A token may begin with the space before its word, so its last character speaks for it.
        starts, ends = offsets.T
        return by_character[np.where((starts < ends) & (ends <= len(self.text)), ends - 1, -1)]


def relations(places: Any, sentences: Any, entities: Any) -> tuple[Any, Any]:
    """The inner and the inter adjacency of nodes, for arrays and tensors alike. A node of sentence 0 is padding.

    Inner edges chain a sentence's entities in reading order. Inter edges join an entity's nodes across sentences.
    """

    def same(values: Any) -> Any:
        return values[..., :, None] == values[..., None, :]

    neighbours = abs(places[:, None] - places) == 1
    present = (sentences[..., :, None] > 0) & (sentences[..., None, :] > 0)
    return present & same(sentences) & neighbours, present & ~same(sentences) & same(entities)
