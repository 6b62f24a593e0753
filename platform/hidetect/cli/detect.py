"""`hidetect detect`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hidetect.cli.options import Fpr, IdField, Model, TextField
from hidetect.errors import HidetectError

if TYPE_CHECKING:
    from upath import UPath

    from hidetect.storage.records import ReadOptions, Record, Reject

_RECORDS_AT_ONCE = 128


def detect(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Documents, tables of texts, folders or URLs; - for one text on standard input.",
        ),
    ],
    model: Model = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON result a line.")] = False,
    fpr: Fpr = None,
    text_field: TextField = None,
    id_field: IdField = None,
    graph: Annotated[
        str | None,
        typer.Option(metavar="PAGE.html", help="Also draw coherence graphs. The first use fetches a NER model."),
    ] = None,
) -> None:
    """Say whether each text was written by AI, and show the passages."""
    from hidetect.detection.detector import Detector
    from hidetect.storage.records import ReadOptions, Record

    detector = Detector.load(model)
    budget = detector.saved.cascade.budget(fpr)
    items = _read(files, ReadOptions(text_field, id_field))
    page = None
    if graph is not None:
        from hidetect.evaluation.graph_page import GraphPage

        place, page = _place_for_page(graph), GraphPage(detector)
    unread = flagged = 0
    while chunk := list(islice(items, _RECORDS_AT_ONCE)):
        records = [item for item in chunk if isinstance(item, Record)]
        for item in chunk:
            if not isinstance(item, Record):
                print(f"hidetect: {item.source}:{item.position}: {item.detail}", file=sys.stderr)
                unread += 1
        results = detector.detect([record.text for record in records], [record.id for record in records], fpr)
        for record, result in zip(records, results, strict=True):
            if page:
                page.add(result, record.text)
            if as_json:
                print(json.dumps(result.to_dict()))
            else:
                from hidetect.cli.verdicts import show_result

                show_result(result, record.text)
                flagged += result.flagged
    if flagged:
        from hidetect.cli.verdicts import show_caution

        show_caution(budget if detector.saved.cascade.calibration.overall.texts else None)
    if page:
        from hidetect.storage.files import write_bytes

        write_bytes(place, page.render().encode(errors="replace"))
        print(f"The graphs are in {graph}.", file=sys.stderr)
    if unread:
        raise typer.Exit(1)


def _place_for_page(name: str) -> "UPath":
    """`detect --graph *.html` must not overwrite the first essay."""
    from hidetect.evaluation.graph_page import is_graph_page
    from hidetect.storage.files import locate

    place = locate(name)
    if place.suffix.lower() not in (".html", ".htm") or (place.exists() and not is_graph_page(place)):
        raise HidetectError(f"--graph needs a new .html file, or an earlier page of graphs. '{name}' is neither.")
    return place


def _read(files: list[str], options: "ReadOptions") -> Iterator["Record | Reject"]:
    """Every source is checked before the first is read."""
    from hidetect.storage.plan import plan_shards
    from hidetect.storage.read import check_fields, read_document, read_records
    from hidetect.storage.records import MAX_RECORD_BYTES, Record

    plans = {name: plan_shards(name) for name in files if name != "-"}
    for shards in plans.values():
        check_fields(shards, options)
    for name in files:
        if name == "-":
            yield Record("-", read_document(sys.stdin.buffer.read(MAX_RECORD_BYTES + 1), "stdin.txt"), "-", 1)
        for shard in plans.get(name, ()):
            for item in read_records(shard, options):
                yield _named_as_given(item, name) if isinstance(item, Record) else item


def _named_as_given(record: "Record", argument: str) -> "Record":
    """A record without an id of its own is named by its file, which a/essay.txt and b/essay.txt would share."""
    folder = argument.removesuffix(record.source)
    if folder == argument:
        folder = f"{argument.rstrip('/')}/" if Path(argument).is_dir() else ""
    by_place = record.id in (record.source, f"{record.source}:{record.position}")
    return replace(record, id=folder + record.id) if by_place else record
