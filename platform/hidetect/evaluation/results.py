"""The studies' results, as rows and as Markdown."""

import json
from collections.abc import Iterator
from typing import Any

from hidetect.detection.saved import STAGES
from hidetect.evaluation.experiments import ExperimentConfig, Study
from hidetect.evaluation.findings import Findings
from hidetect.evaluation.metrics import TITLES, as_text

_SHOWN = ("accuracy", "recall", "f1", "auroc", "fpr_at_95_tpr", "aupr", "tpr_at_1_fpr", "human_flagged")
_COSTS = {
    "coarse_seconds": "Coarse encoder, s",
    "subdivision_seconds": "Subdivision, s",
    "peak_megabytes": "Worker's peak, MB",
    "scoring_milliseconds": "Scoring, ms a text",
}


def study_rows(study: Study, config: ExperimentConfig, found: dict[str, Findings]) -> Iterator[dict[str, Any]]:
    if not study.tests:
        yield from ({"run": run, **_cost(found[run])} for run in study.runs)
    for test in filter(config.feasible, study.tests):
        for run in study.runs:
            rows = config.tests[test].rows(found[run])
            routed = float(found[run].where("stage", "subdivision")[rows].mean())
            yield {"test": test, "run": run, **found[run].figures(rows), "routed": routed}


def _cost(found: Findings) -> dict[str, int | None]:
    """Training time is that of an encoder's steps, without the start of its workers."""
    files = {name: found.saved.folder / f"logs/{name}/log.jsonl" for name in STAGES}
    logs = {name: [*map(json.loads, file.read_text().splitlines())] for name, file in files.items() if file.exists()}
    scoring = sum(found.counts[f"{name}/microseconds"] for name in STAGES) / 1000 / len(found.rows)
    return {
        **{f"{name}_seconds": round(log[-1]["time"] - log[0]["time"]) for name, log in logs.items()},
        "peak_megabytes": max((round(step["megabytes"]) for log in logs.values() for step in log), default=None),
        "scoring_milliseconds": round(scoring),
    }


def as_markdown(title: str, rows: list[dict[str, Any]]) -> str:
    if not rows:
        return f"## {title}\n\nIts tests need models, which this size leaves out.\n"
    figures = {key: TITLES[key] for key in _SHOWN} | {"routed": "Texts routed"} if "test" in rows[0] else _COSTS
    names = [key for key in ("test", "run") if key in rows[0]]
    lines = [
        [*map(str.capitalize, names), *figures.values()],
        ["---"] * len(names) + ["--:"] * len(figures),
        *([*(row[key] for key in names), *(as_text(row.get(key)) for key in figures)] for row in rows),
    ]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)
