"""The record of a labelled corpus."""

from dataclasses import dataclass
from typing import Literal

Label = Literal["human", "ai"]


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    text: str
    label: Label
    group: str  # rows that share a prompt or a document; the id where the corpus names none
    split: str | None = None  # train, valid, calibration or test, where the corpus says
    method: str | None = None  # how the text was humanized; None for untouched text
    level: str | None = None  # character, word, sentence or paragraph; set whenever `method` is
    attack: str | None = None  # the corpus's own name for what its authors did to the text
    domain: str | None = None
    generator: str | None = None
    source: str | None = None  # the corpus's `source` column, or else the name of the file
