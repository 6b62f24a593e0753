"""How to read a labelled corpus: the settings under `corpus`."""

from dataclasses import dataclass, field, fields
from typing import Any

from hidetect.corpora.levels import LEVELS
from hidetect.corpora.native import LAYOUTS
from hidetect.corpora.row import Row
from hidetect.errors import HidetectError

COLUMNS = tuple(column.name for column in fields(Row))


@dataclass
class CorpusConfig:
    format: str = "auto"  # or `table` for plain columns, or a native layout such as `raid`
    columns: dict[str, Any] = field(default_factory=dict)  # our name -> the corpus's, or None to ignore it
    labels: dict[Any, str] = field(default_factory=dict)  # the corpus's spelling -> human, ai or skip
    levels: dict[Any, str] = field(default_factory=dict)  # the corpus's name for an attack -> its level
    limit: int | None = None  # a sample of about this many rows, by whole groups
    seed: int = 0  # of that sample

    def __post_init__(self) -> None:
        _choose("corpus.format", self.format, ("auto", "table", *LAYOUTS))
        self.columns = {name: None if to is None else str(to) for name, to in self.columns.items()}
        self.labels = {str(spelling): label for spelling, label in self.labels.items()}
        self.levels = {str(attack): level for attack, level in self.levels.items()}
        for name in self.columns:
            _choose("A key of corpus.columns", name, COLUMNS)
        if None in (self.columns.get("text", ""), self.columns.get("label", "")):
            raise HidetectError("corpus.columns.text and corpus.columns.label cannot be null. Name a column.")
        for spelling, label in self.labels.items():
            _choose(f"corpus.labels.{spelling}", label, ("human", "ai", "skip"))
        for attack, level in self.levels.items():
            _choose(f"corpus.levels.{attack}", level, LEVELS)
        if self.limit is not None and self.limit < 1:
            raise HidetectError(f"corpus.limit must be 1 or more, not {self.limit}.")


def _choose(setting: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise HidetectError(f"{setting} cannot be {value!r}. Choose from: {', '.join(choices)}.")
