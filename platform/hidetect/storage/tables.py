"""The Parquet files that hidetect's own jobs write."""

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath


def read_table(file: UPath, columns: list[str] | None = None) -> pa.Table:
    """Those of the columns that the file has."""
    with file.open("rb") as stream:
        return pq.ParquetFile(stream).read(columns, use_threads=False)
