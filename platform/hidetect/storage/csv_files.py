"""CSV and TSV, as programs and spreadsheets write them."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from hidetect.storage.fields import fold
from hidetect.storage.records import MAX_RECORD_BYTES, Item, Reject, TooLargeError, oversize
from hidetect.storage.shard import FilePart
from hidetect.storage.streams import Stream, decode, read_head, text_lines

_DELIMITERS = ",\t;|"
# In a file of one column, commas are part of the text.
_NO_DELIMITER = "\x1f"
_ROWS_TO_SEARCH = 30
_NAME = re.compile(r"([^\W\d][\w .-]{0,30})?")


class _Header(NamedTuple):
    delimiter: str
    line: int  # on which it ends
    names: list[str]
    padded: bool = False  # a space follows each delimiter

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))


class _Lines:
    """Feeds the parser, and keeps the lines of the row that it is in."""

    def __init__(self, lines: Iterator[str | None]) -> None:
        self.lines = lines
        self.row: list[str] = []
        self.size = self.count = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = next(self.lines)
        self.count += 1
        self.size += len(line or "")
        if line is None or self.size > MAX_RECORD_BYTES:
            raise TooLargeError
        self.row.append(line)
        return line


def read_csv(stream: Stream, part: FilePart, text_names: Collection[str]) -> Iterator[Item | Reject]:
    """`text_names` are the names that the text column may have: they tell the header from a title."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    head = read_head(stream)
    header = _find_header(decode(head), {fold(name) for name in text_names})
    names = _distinct(header.names)
    for line, cells in _rows(_Lines(text_lines(stream, head)), header, part):
        if isinstance(cells, Reject):
            yield cells
        elif any(map(str.strip, cells[len(names) :])):
            detail = f"{len(cells)} cells under {len(names)} names. Put quotes around cells that hold a separator."
            yield Reject(part.name, line, "bad_row", detail)
        elif any(map(str.strip, cells)) and [cell.strip("\ufeff ") for cell in cells] != header.names:
            yield Item(line, dict(zip(names, cells, strict=False)), f"{part.name}:{line}")


def _rows(lines: _Lines, header: _Header, part: FilePart) -> Iterator[tuple[int, list[str] | Reject]]:
    for _ in islice(lines, header.line):
        pass
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=header.padded, strict=True)
    while True:
        first, lines.row, lines.size = lines.count + 1, [], 0
        try:
            yield first, next(rows)
        except StopIteration:
            return
        except TooLargeError:
            yield first, oversize(part.name, first)
        except csv.Error:
            plain = [line.rstrip("\n").split("\t") for line in lines.row]
            # Much TSV has no quoting at all, and a text may well open with a quotation mark.
            if header.delimiter == "\t" and all(len(cells) == len(header.names) for cells in plain):
                yield from enumerate(plain, first)
            else:
                detail = f'A stray quote between lines {first} and {lines.count}. Inside a cell, write " as "".'
                yield first, Reject(part.name, first, "bad_row", detail)


def _find_header(start: str, text_names: set[str]) -> _Header:
    """The first row that names the text column, or else the one that looks most like names."""
    named, openings = [], []
    for delimiter in _DELIMITERS:
        rows = _first_rows(start, delimiter)
        openings += rows[:1] + [row for row in rows[1:4] if all(map(_NAME.fullmatch, row.names))]
        widest = 0
        for row in rows:
            # Below a row as wide as itself, "text" is a value and no name.
            if text_names & set(map(fold, row.names)) and (row.width > widest or row.width <= 2):
                named.append(row)
            widest = max(widest, row.width)
    if not named:
        return max(openings, key=lambda row: (row.width, -row.line), default=_Header(",", 0, []))
    header = max(named, key=lambda row: (row.width > 1, -row.line, len(row.names)))
    return header if len(header.names) > 1 else header._replace(delimiter=_NO_DELIMITER)


def _first_rows(start: str, delimiter: str) -> list[_Header]:
    parser = csv.reader(io.StringIO(start), delimiter=delimiter)
    rows = []
    with suppress(csv.Error):
        for cells in islice(filter(any, parser), _ROWS_TO_SEARCH):
            padded = len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])
            rows.append(_Header(delimiter, parser.line_num, [cell.strip(' \t\xa0"') for cell in cells], padded))
    return rows


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        seen[name if name and name not in seen else f"{name or 'column'}_{number}"] = None
    return list(seen)
