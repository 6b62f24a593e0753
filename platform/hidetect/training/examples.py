"""Prepared examples, as a trainer reads them: a small index of all, and the tokens of the chosen ones."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from upath import UPath

from hidetect.models.coco import GRAPH_TOKEN_WIDTH
from hidetect.storage.tables import read_table
from hidetect.training.preparation import GRAPH_TOKENS, VALID_FOLD

Mask = NDArray[np.bool_]

HUMAN = -1  # a human row's label at the grains of method, level and humanized


@dataclass(frozen=True)
class ExampleIndex:
    """Some tens of bytes for each example, in the order of the files."""

    files: list[UPath]
    keys: NDArray[np.uint64]  # hashes: sorting by them shuffles the same way however the files were cut
    labels: NDArray[np.int64]  # a column for each grain
    humanized: Mask  # human rows too
    folds: NDArray[np.int8]
    coarse: NDArray[np.float64]  # zero before routing
    held_out: Mask  # whether the model that gave that score never trained on the row

    @classmethod
    def read(cls, files: list[UPath]) -> "ExampleIndex":
        names = ["key", "is_ai", "method", "level", "fold", "coarse", "held_out"]
        table = pa.concat_tables(read_table(file, names) for file in files)
        is_ai, humanized = table["is_ai"].to_numpy(), table["method"].is_valid().to_numpy()
        grains = [np.where(is_ai, own, HUMAN) for own in (_codes(table["method"]), _codes(table["level"]), humanized)]
        routed = "coarse" in table.column_names
        return cls(
            files,
            table["key"].to_numpy(),
            np.column_stack([*grains, is_ai]).astype(np.int64),
            humanized,
            table["fold"].to_numpy(),
            table["coarse"].to_numpy() if routed else np.zeros(len(table)),
            table["held_out"].to_numpy() if routed else np.ones(len(table), bool),
        )

    @property
    def is_ai(self) -> Mask:
        return self.labels[:, -1] == 1

    @property
    def is_valid(self) -> Mask:
        return self.folds == VALID_FOLD

    def sample(self, chosen: Mask, most: int) -> Mask:
        """At most `most` of the chosen rows, half from each class."""
        kept = np.zeros_like(chosen)
        for rows in map(np.flatnonzero, (chosen & self.is_ai, chosen & ~self.is_ai)):
            kept[rows[np.argsort(self.keys[rows])[: max(1, most // 2)]]] = True
        return kept

    def column(self, name: str, chosen: Mask) -> Iterator[pa.Array]:
        """The chosen rows' values, a file at a time."""
        start = 0
        for file in self.files:
            values = read_table(file, [name])[name].combine_chunks()
            yield values.filter(chosen[start : start + len(values)])
            start += len(values)


class Examples:
    """Tokens lie in a memory-mapped scratch file, so a corpus need not fit in memory."""

    def __init__(
        self, labels: NDArray[np.int64], tokens: Iterable[pa.ListArray], order: NDArray[np.intp], width: int = 1
    ) -> None:
        """Each token is `width` numbers in a row."""
        lengths = [np.zeros(1, np.int64)]
        with tempfile.TemporaryFile() as scratch:
            for rows in tokens:
                scratch.write(rows.flatten().to_numpy().astype(np.int32, copy=False).data)
                lengths.append(rows.value_lengths().to_numpy())
            scratch.flush()
            self._tokens = np.memmap(scratch, np.int32, "r").reshape((-1, width) if width > 1 else -1)
        bounds = np.concatenate(lengths).cumsum() // width
        self._starts, self._ends = bounds[:-1][order], bounds[1:][order]
        self.labels = labels[order]

    @classmethod
    def select(cls, index: ExampleIndex, chosen: Mask, graphs: bool = False) -> "Examples":
        column, width = (GRAPH_TOKENS, GRAPH_TOKEN_WIDTH) if graphs else ("tokens", 1)
        return cls(index.labels[chosen], index.column(column, chosen), np.argsort(index.keys[chosen]), width)

    def __len__(self) -> int:
        return len(self.labels)

    def tokens(self, rows: Iterable[int]) -> list[NDArray[np.int32]]:
        return [self._tokens[self._starts[row] : self._ends[row]] for row in rows]


def _codes(names: pa.ChunkedArray) -> NDArray[np.integer]:
    """A number for each name, by alphabetical order. Untouched text is a class of its own."""
    filled = names.fill_null("")
    return pc.index_in(filled, filled.unique().sort()).to_numpy()
