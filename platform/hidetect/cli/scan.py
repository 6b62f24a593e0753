"""`hidetect scan`."""

from typing import Annotated, Any

import typer

from hidetect.cli.options import Fpr, IdField, Model, TextField
from hidetect.errors import HidetectError, require_extra


def scan(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A file, folder, glob or s3:// URL.")],
    out: Annotated[str, typer.Argument(metavar="OUT", help="A folder or s3:// URL for the results.")],
    model: Model = None,
    text_field: TextField = None,
    id_field: IdField = None,
    fpr: Fpr = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="FIELD,...", help="Input fields to carry into the results.")
    ] = None,
    filtered: Annotated[
        bool, typer.Option("--filtered", help="Copy the records that are not flagged to OUT/filtered.")
    ] = False,
    hard_negatives: Annotated[
        bool,
        typer.Option(
            "--hard-negatives",
            help="For a source known to be human: save its flagged records as a corpus to train on.",
        ),
    ] = False,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Try a sample of N records and estimate the whole run.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Default: as many as the cores or GPUs suit.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    coarse_workers: Annotated[
        int | None,
        typer.Option(help="A pool on CPUs for the coarse stage alone. Default: the cores that GPU workers leave."),
    ] = None,
) -> None:
    """Judge every record of a dump, locally or on S3.

    Running the same command again resumes it, and takes in new, changed and deleted files.
    """
    require_extra("cluster", "ray", "jinja2")
    from hidetect.cluster import scan as job
    from hidetect.cluster.scan_options import ScanOptions
    from hidetect.storage.files import locate

    kept = tuple(dict.fromkeys(name.strip() for names in keep or () for name in names.split(",") if name.strip()))
    options = ScanOptions(
        model, fpr, text_field, id_field, kept, filtered, hard_negatives, limit, workers, device, coarse_workers
    )
    folder = locate(out)
    summary = job.scan(source, folder, options)
    print(*_describe(summary), f"Results: {folder / 'results'}", f"Report: {folder / job.REPORT}", sep="\n")
    if not summary["read"]:
        raise HidetectError(f"{source} holds no records. Check the path.")
    if summary["rejected"] > summary["scored"]:
        reasons = summary["reject_reasons"]
        raise HidetectError(
            f"Most of the input was rejected, above all as {max(reasons, key=reasons.get)}. "
            f"{folder / 'rejects'} gives the file, position and cause of each."
        )


def _describe(summary: dict[str, Any]) -> list[str]:
    from hidetect.evaluation.pages import duration

    lines = [
        "Read {read:,} records: {scored:,} scored, {rejected:,} rejected.".format(**summary),
        "Verdicts: " + ", ".join(f"{count:,} {verdict}" for verdict, count in summary["verdicts"].items()) + ".",
    ]
    if share := summary["ai_share"]:
        lines.append(
            "AI share, corrected for the detector's errors: {estimate:.1%} ({low:.1%} to {high:.1%}).".format(**share)
        )
    if sample := summary["sample"]:
        lines.append(
            f"This was a sample. The source holds about {sample['estimated_records']:,} records, "
            f"and a scan without --limit would take about {duration(sample['estimated_seconds'])}."
        )
    return lines
