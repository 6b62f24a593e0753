"""`hidetect evaluate`."""

from typing import Annotated

import typer

from hidetect.cli.options import Corpus, Fpr, Overrides
from hidetect.errors import require_extra


def evaluate(
    corpus: Corpus,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A folder or s3:// URL for the metrics and the report.")],
    overrides: Overrides = None,
    model: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="A detector; repeat it to compare several. Default: built-in."),
    ] = None,
    fpr: Fpr = None,
) -> None:
    """Measure detectors on labelled texts: the corpus's test split, or all of it where it has none.

    \b
    --model takes a saved detector, built-in, or someone else's:
      OWNER/NAME[:ai=1]              a Hugging Face classifier, and its class for AI
      fast-detectgpt:MODEL           zero-shot; or log-rank:MODEL, binoculars:MODEL+MODEL
      watermark:MODEL[:hashing_key=N]

    \b
    split=all  workers=8  device=cpu  corpus.columns.text=body  corpus.labels.1=ai
    """
    require_extra("cluster", "ray", "jinja2", "matplotlib")
    from hidetect.cli.overrides import load_settings
    from hidetect.cli.tables import show_figures
    from hidetect.cluster import evaluate as job
    from hidetect.evaluation.candidates import BUILT_IN_NAME
    from hidetect.progress import console
    from hidetect.storage.files import locate

    settings, folder = load_settings("evaluate", job.EvaluateSettings, overrides), locate(out)
    summary = job.evaluate(corpus, folder, model or [BUILT_IN_NAME], fpr, settings)
    title = "All rows" if summary["split"] == "all" else f"The {summary['split']} split"
    show_figures(title, {one["model"]: one for one in summary["models"]})
    print(f"\nFigures: {folder / job.METRICS}\nReport: {folder / job.REPORT}")
    for warning in summary["warnings"]:
        console.print(f"Warning: {warning}")
