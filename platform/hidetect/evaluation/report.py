"""An evaluation's report."""

from collections.abc import Sequence
from typing import Any

from hidetect.evaluation import charts
from hidetect.evaluation.findings import Findings
from hidetect.evaluation.metrics import TITLES
from hidetect.evaluation.pages import render_page


def render_evaluation(summary: dict[str, Any], found: Sequence[Findings]) -> str:
    models = [
        {
            **figures,
            "distribution_chart": charts.distribution(one),
            "sweep_chart": charts.sweep(figures["sweep"]),
            "map_chart": charts.embedding_map(one),
            "accused": one.worst("human"),
            "missed": one.worst("ai"),
        }
        for one, figures in zip(found, summary["models"], strict=True)
    ]
    return render_page("evaluation.html", summary=summary, models=models, titles=TITLES, roc=charts.roc(found))
