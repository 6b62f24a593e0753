"""JSON lines, and JSON files that hold a list of records."""

import json
import re
from collections.abc import Iterator
from typing import Any

from hidetect.storage.records import MAX_RECORD_BYTES, Item, Reject, TooLargeError, oversize
from hidetect.storage.shard import FilePart
from hidetect.storage.streams import Stream, codec, decode, finish_line, read_head, text_lines

MAX_JSON_BYTES = 256 * 2**20

# Not orjson: it refuses NaN and lone surrogates, and rounds long integer ids.
_DECODER = json.JSONDecoder(strict=False)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LIST_OR_INDENTED = re.compile(r"\s*(\[\s*\{|\[\s*\n|\{\s*\n)")
_RECORD_PER_LINE = re.compile(r'\}\s*\n[ \t]*\{[ \t]*"')
_CONTENT = re.compile(r"\S")
_WRAPPERS = ("data", "rows", "records", "items", "documents", "texts")


def read_json(stream: Stream, part: FilePart) -> Iterator[Item | Reject]:
    head = read_head(stream)
    start = decode(head)
    # Either suffix is used for either layout: C4's lines are in .json files.
    by_line = _RECORD_PER_LINE.search(start) or (part.format == "jsonl" and not _LIST_OR_INDENTED.match(start))
    if by_line and not part.whole and codec(head)[0].startswith("utf-8") and b"\n" in head:
        for offset, line in _lines_in_range(stream, part):
            yield from _parse_line(line, part, offset, f"{part.name}@{offset}")
    elif part.start > 0:
        return  # the file cannot be entered midway after all, so its first part reads all of it
    elif by_line:
        for number, line in enumerate(text_lines(stream, head), 1):
            yield from _parse_line(line, part, number, f"{part.name}:{number}")
    else:
        yield from _read_whole(stream, part)


def _read_whole(stream: Stream, part: FilePart) -> Iterator[Item | Reject]:
    try:
        for number, value in enumerate(_values(stream), 1):
            yield _item(value, part, number, f"{part.name}:{number}")
    except json.JSONDecodeError as error:
        detail = f"The file is not JSON from this line on ({error.msg}: column {error.colno})."
        yield Reject(part.name, error.lineno, "bad_json", detail)


def _lines_in_range(stream: Stream, part: FilePart) -> Iterator[tuple[int, str | None]]:
    if part.start:
        # The line that holds the byte before the range belongs to an earlier part.
        stream.seek(part.start - 1)
        while (skipped := stream.readline(2**20)) and not skipped.endswith(b"\n"):
            if not part.holds(stream.tell()):
                return
    while part.holds(offset := stream.tell()) and (line := stream.readline(MAX_RECORD_BYTES)):
        yield offset, line.decode("utf-8", "windows-1252") if finish_line(stream, line) else None


def _parse_line(line: str | None, part: FilePart, position: int, place: str) -> Iterator[Item | Reject]:
    if line is None:
        yield oversize(part.name, position)
    # Files joined with `cat` have byte-order marks in the middle.
    elif line := line.lstrip("\ufeff").strip():
        try:
            value = _repaired(_DECODER.decode(line), line)
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg}: column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
            yield Reject(part.name, position, "bad_json", f"The line is not JSON ({str(cause)[:100]}).")
        else:
            yield _item(value, part, position, place)


def _values(stream: Stream) -> Iterator[Any]:
    data = stream.read(MAX_JSON_BYTES + 1)
    if len(data) > MAX_JSON_BYTES:
        raise TooLargeError(
            f"One JSON value of over {MAX_JSON_BYTES >> 20} MiB. Save it as .jsonl, with one record a line."
        )
    text, end = decode(data), 0
    while content := _CONTENT.search(text, end):
        value, end = _DECODER.raw_decode(text, content.start())
        value = _repaired(value, text[content.start() : end])
        if isinstance(value, dict) and "text" not in value:
            value = next((value[key] for key in _WRAPPERS if isinstance(value.get(key), list)), value)
        for entry in value if isinstance(value, list) else [value]:
            yield {"text": entry} if isinstance(entry, str) else entry


def _repaired(value: Any, source: str) -> Any:
    """With U+FFFD for each lone surrogate, which JSON allows and Arrow and tokenizers do not."""
    if not _SURROGATE.search(source):
        return value
    units = json.dumps(value, ensure_ascii=False).encode("utf-16", "surrogatepass")
    return _DECODER.decode(units.decode("utf-16", "replace"))


def _item(value: Any, part: FilePart, position: int, place: str) -> Item | Reject:
    if isinstance(value, dict):
        return Item(position, value, place)
    return Reject(part.name, position, "bad_json", 'A record must be an object, such as {"text": "..."}.')
