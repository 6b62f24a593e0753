"""Metrics in a terminal."""

from collections.abc import Mapping
from typing import Any

from hidetect.evaluation.metrics import TITLES, as_text


def show_figures(title: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    widths = [max(len(name), 9) + 3 for name in columns]
    lines = {title: list(columns)} | {
        name: [as_text(figures.get(key)) for figures in columns.values()] for key, name in TITLES.items()
    }
    print()
    for name, cells in lines.items():
        print(f"{name:<22}" + "".join(map(str.rjust, cells, widths)))
