"""Rows as Arrow tables, always with the same schema."""

from collections.abc import Sequence
from dataclasses import fields

import pyarrow as pa

from hidetect.corpora.row import Row

ROW_SCHEMA = pa.schema([(field.name, pa.string()) for field in fields(Row)])


def rows_to_table(rows: Sequence[Row]) -> pa.Table:
    columns = {name: [getattr(row, name) for row in rows] for name in ROW_SCHEMA.names}
    return pa.table(columns, schema=ROW_SCHEMA)
