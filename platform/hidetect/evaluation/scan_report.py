"""A scan's report: one HTML file with no scripts, that loads nothing."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, StrictUndefined

_MOST_EXAMPLES = 10
_MOST_SOURCES = 50


def render_report(summary: dict[str, Any], examples: list[dict[str, Any]]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "duration": duration}
    template = environment.from_string(files(__package__).joinpath("scan_report.html").read_text("utf-8"))
    # From the surest to the most doubtful, so that a reader sees both.
    ranked = sorted(examples, key=lambda example: -example["score"])
    shown = min(len(ranked), _MOST_EXAMPLES)
    return template.render(
        scan=summary,
        sources=list(summary["sources"].items())[:_MOST_SOURCES],
        examples=[ranked[index * (len(ranked) - 1) // max(1, shown - 1)] for index in range(shown)],
    )


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"
