"""Metrics in a terminal."""

from collections.abc import Mapping
from typing import Any

from hidetect.columns import aligned
from hidetect.evaluation.metrics import TITLES, as_text


def show_figures(title: str, columns: Mapping[str, Mapping[str, Any]]) -> None:
    rows = ([name, *(as_text(figures.get(key)) for figures in columns.values())] for key, name in TITLES.items())
    print("", *aligned([title, *columns], rows), sep="\n")
