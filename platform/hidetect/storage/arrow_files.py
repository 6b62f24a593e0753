"""Parquet by row group, and the Arrow files that `datasets` saves."""

from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hidetect.errors import first_line
from hidetect.storage.fields import fold
from hidetect.storage.records import Item, Reject
from hidetect.storage.shard import FilePart
from hidetect.storage.streams import Stream

_BATCH_BYTES = 4 * 2**20
_BATCH_ROWS = 256


def read_parquet(stream: Stream, part: FilePart, only: Collection[str] | None) -> Iterator[Item | Reject]:
    """The row groups that begin in the part. With `only`, other columns are not fetched."""
    try:
        # Without these two settings a whole row group is held in memory.
        file = pq.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
    except (pa.ArrowException, OSError):
        if part.start == 0:
            raise
        return
    wanted = {fold(name) for field in only or () for name in (field, field.partition(".")[0])}
    columns = [name for name in file.schema_arrow.names if fold(name) in wanted] or None
    end = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        number, end = end, end + group.num_rows
        if not (group.num_rows and part.holds(group.column(0).data_page_offset)):
            continue
        rows = min(_BATCH_ROWS, 1 + _BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1))
        try:
            for batch in file.iter_batches(rows, [index], columns, use_threads=False):
                yield from _items(batch, part, number)
                number += len(batch)
        except (pa.ArrowException, OSError) as error:
            detail = f"Rows {number + 1} to {end} cannot be read: {first_line(error)!r}"
            yield Reject(part.name, number + 1, "damaged_file", detail)


def read_arrow(stream: Stream, part: FilePart) -> Iterator[Item]:
    # The file layout is the stream layout behind eight bytes of magic.
    stream.seek(8 if stream.read(6) == b"ARROW1" else 0)
    number = 0
    for batch in pa.ipc.open_stream(stream):
        for start in range(0, len(batch), _BATCH_ROWS):
            yield from _items(batch.slice(start, _BATCH_ROWS), part, number + start)
        number += len(batch)


def _items(batch: pa.RecordBatch, part: FilePart, before: int) -> Iterator[Item]:
    names = batch.schema.names
    for number, values in enumerate(zip(*map(_values, batch.columns), strict=True), before + 1):
        yield Item(number, dict(zip(names, values, strict=True)), f"{part.name}:{number}")


def _values(column: pa.Array) -> list[Any]:
    try:
        return column.to_pylist()
    except UnicodeDecodeError:
        # Writers do not check that strings are UTF-8.
        return [value and value.decode("utf-8", "windows-1252") for value in column.cast("binary").to_pylist()]
