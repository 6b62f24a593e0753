"""A scan's report."""

from typing import Any

from hidetect.evaluation.pages import render_page

_MOST_EXAMPLES = 10
_MOST_SOURCES = 50


def render_report(summary: dict[str, Any], examples: list[dict[str, Any]]) -> str:
    # From the surest to the most doubtful, so that a reader sees both.
    ranked = sorted(examples, key=lambda example: -example["score"])
    shown = min(len(ranked), _MOST_EXAMPLES)
    return render_page(
        "scan.html",
        scan=summary,
        sources=list(summary["sources"].items())[:_MOST_SOURCES],
        examples=[ranked[index * (len(ranked) - 1) // max(1, shown - 1)] for index in range(shown)],
    )
