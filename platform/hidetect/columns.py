"""Tables as plain text."""

import io
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table


def aligned(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """The table's lines. Its first `left` columns are flush left, and the rest flush right."""
    columns = (Column(name, justify="left" if index < left else "right") for index, name in enumerate(header))
    table, text = Table(*columns, box=None, pad_edge=False), io.StringIO()
    for row in rows:
        table.add_row(*row)
    # Cells hold users' words, which are no markup, and no terminal's width may cut a figure.
    Console(file=text, width=10_000, color_system=None, force_jupyter=False, markup=False, emoji=False).print(table)
    return [line.rstrip() for line in text.getvalue().splitlines()]
