"""Stream the records of a shard, whatever its formats."""

import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from hidetect.errors import HidetectError, first_line
from hidetect.storage.csv_files import read_csv
from hidetect.storage.documents import check_length, document_text, read_document
from hidetect.storage.fields import MISSING, as_name, as_text, find_key, list_fields, lookup
from hidetect.storage.json_files import read_json
from hidetect.storage.records import Item, ReadOptions, Record, Reject, TooLargeError
from hidetect.storage.shard import FORMAT_HINT, FilePart, Shard
from hidetect.storage.streams import Stream, UnreachableError, open_part

__all__ = ["check_fields", "read_document", "read_items", "read_records"]

_FILES_TO_CHECK = 8
_RECORDS_TO_CHECK = 100


def read_records(shard: Shard, options: ReadOptions) -> Iterator[Record | Reject]:
    """Bad input becomes a Reject. Only a failure of the store itself raises."""
    text_field, id_field = options.text_field or "text", options.id_field or "id"
    for part in shard.files:
        names = ("text", "id") if part.is_document else (text_field, id_field)
        for item in read_items(part, [text_field], None if options.keep_fields else names):
            yield item if isinstance(item, Reject) else _record(item, part, *names, options.keep_fields)


def check_fields(shards: Sequence[Shard], options: ReadOptions) -> None:
    """Raise unless the first records of a few files, spread over the source, have the fields asked for."""
    text_field = options.text_field or "text"
    missing = {text_field: "--text-field"} | ({options.id_field: "--id-field"} if options.id_field else {})
    parts = [part for shard in shards for part in shard.files]
    tables = [part for part in parts if part.format and not part.is_document and part.start == 0]
    found: dict[str, Any] = {}
    name = None
    for part in tables[:: 1 + len(tables) // _FILES_TO_CHECK]:
        for item in islice(read_items(part, [text_field]), _RECORDS_TO_CHECK):
            if isinstance(item, Item):
                name, found = name or part.name, found | item.fields
                missing = {key: flag for key, flag in missing.items() if lookup(item.fields, key) is MISSING}
                if not missing:
                    return
    # A stray metadata.json among many documents is rejected by itself.
    if name and (options.text_field or len(tables) >= sum(part.is_document for part in parts)):
        field, flag = next(iter(missing.items()))
        raise HidetectError(f"{name} has no field {field!r}. Name one of these with {flag}: {list_fields(found)}.")


def read_items(
    part: FilePart, text_names: Collection[str], only: Collection[str] | None = None
) -> Iterator[Item | Reject]:
    """Each line, row or document with its fields. Formats that can do so leave out all but `only`."""
    if part.format is None:
        yield Reject(part.name, 1, "unsupported_format", FORMAT_HINT)
        return
    position = 0
    try:
        with open_part(part) as (stream, check_store):
            for item in _parse(stream, part, text_names, only):
                if isinstance(item, Reject):
                    check_store()
                position = item.position
                yield item
    except (UnreachableError, MemoryError, ImportError):
        raise
    except HidetectError as error:
        reason = "too_large" if isinstance(error, TooLargeError) else "damaged_file"
        yield Reject(part.name, position + 1, reason, str(error))
    except Exception as error:  # decompressors and parsers raise all kinds on damaged input
        detail = f"The file is damaged from here on ({first_line(error)!r}). Copy it again."
        yield Reject(part.name, position + 1, "damaged_file", detail)


def _parse(
    stream: Stream, part: FilePart, text_names: Collection[str], only: Collection[str] | None
) -> Iterator[Item | Reject]:
    if not part.whole and not isinstance(stream, io.BufferedReader):
        # Packed in spite of its name, so its first part reads all of it.
        return iter(()) if part.start else _parse(stream, replace(part, whole=True), text_names, only)
    # pyarrow and FastWARC load only for the formats that need them.
    match part.format:
        case "jsonl" | "json":
            return read_json(stream, part)
        case "csv":
            return read_csv(stream, part, text_names)
        case "parquet" | "arrow":
            from hidetect.storage.arrow_files import read_arrow, read_parquet

            return read_arrow(stream, part) if part.format == "arrow" else read_parquet(stream, part, only)
        case "wet":
            from hidetect.storage.wet_files import read_wet

            return read_wet(stream, part)
    return iter([Item(1, {"text": document_text(stream, part.name)}, part.name)])


def _record(item: Item, part: FilePart, text_field: str, id_field: str, keep_fields: bool) -> Record | Reject:
    value = lookup(item.fields, text_field)
    if (text := as_text(value)) is None:
        state = "missing" if value is MISSING else "null" if value is None else "not a string"
        return Reject(part.name, item.position, "no_text", f"The field {text_field!r} is {state}.")
    try:
        check_length(len(text))
    except TooLargeError as error:
        return Reject(part.name, item.position, "too_large", str(error))
    text_key = find_key(item.fields, text_field)
    others = {key: value for key, value in item.fields.items() if key != text_key} if keep_fields else {}
    return Record(as_name(lookup(item.fields, id_field)) or item.place, text, part.name, item.position, others)
