"""Reports: each is one HTML file with no scripts, that loads nothing."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hidetect.evaluation.metrics import as_text


def render_page(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": "{:,}".format, "percent": _percent, "figure": as_text, "duration": duration}
    return environment.get_template(template).render(values)


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"
