"""What the readers yield, and their limits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hidetect.errors import HidetectError

MAX_TEXT_CHARACTERS = 10_000_000  # three times War and Peace
# One line, row or document with all its fields, after unpacking.
MAX_RECORD_BYTES = 64 * 2**20


class TooLargeError(HidetectError):
    """Input past a stated limit."""


@dataclass(frozen=True, slots=True)
class Record:
    id: str  # the input's own, or else its file and position
    text: str
    source: str  # the file's name below the folder or prefix that was asked for
    position: int  # a line or row from 1; a byte offset in a JSONL file large enough to be split
    fields: Mapping[str, Any] = field(default_factory=dict)  # the other fields, with `keep_fields`


@dataclass(frozen=True, slots=True)
class Reject:
    source: str
    position: int
    reason: str  # bad_json, bad_row, no_text, too_large, damaged_file or unsupported_format
    detail: str


@dataclass
class ReadOptions:
    text_field: str | None = None  # `text` unless named; `meta.body` reaches into a nested field
    id_field: str | None = None  # `id` unless named
    keep_fields: bool = False


class Item(NamedTuple):
    """A line, row or document as parsed, before any of its fields is given a meaning."""

    position: int
    fields: dict[str, Any]
    place: str  # its file and position, as a person reads them


def oversize(source: str, position: int) -> Reject:
    return Reject(source, position, "too_large", f"The record is over {MAX_RECORD_BYTES >> 20} MiB. Split it.")
