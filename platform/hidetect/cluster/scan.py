"""`hidetect scan`: a verdict for every record of a dump."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from upath import UPath

from hidetect.cluster.claims import PROGRESS, claimed, store_errors
from hidetect.cluster.launch import connected
from hidetect.cluster.ledger import planned_keys
from hidetect.cluster.pool import size_pool, wants_gpu, workers_that_fit
from hidetect.cluster.runner import Screening, run_sharded
from hidetect.cluster.scan_options import ScanOptions
from hidetect.cluster.scan_sample import SAMPLE_PREFIX, Sample, estimate_records
from hidetect.cluster.scan_worker import EXAMPLES, Entry, Finisher, entries, make_screen
from hidetect.detection.saved import PinnedModel, SavedDetector
from hidetect.errors import HidetectError
from hidetect.evaluation.scan_report import render_report
from hidetect.evaluation.scan_summary import summarize
from hidetect.storage.fields import MISSING, list_fields, lookup
from hidetect.storage.files import list_files, read_json, write_bytes, write_json
from hidetect.storage.hub import address_of
from hidetect.storage.plan import plan_shards
from hidetect.storage.read import check_fields, read_records
from hidetect.storage.records import Record, Reject
from hidetect.storage.shard import Shard
from hidetect.storage.tables import read_table

SUMMARY = "summary.json"
REPORT = "report.html"
_GROUPS = f"{PROGRESS}/groups.json"
_TITLE = "Scanning"
_EXAMPLE_FILES = 20
_RECORDS_TO_CHECK = 1000


def scan(source: str, out: UPath, options: ScanOptions) -> dict[str, Any]:
    """Scan what `out` does not hold yet, and write and return the summary of the whole source."""
    start = time.monotonic()
    saved = SavedDetector.open(options.model)
    budget = saved.cascade.budget(options.fpr)
    source = address_of(source)
    with store_errors(out):
        shards = _plan(source, out, options)
    settings = {
        "command": "scan",
        "source": source,
        "model": saved.fingerprint,
        "fpr": budget,
        "text_field": options.text_field or "text",
        "id_field": options.id_field or "id",
        "keep": options.keep,
        "filtered": options.filtered,
        "hard_negatives": options.hard_negatives,
    }
    with claimed(out, settings):
        weight_bytes = saved.fetch()
        write_json(out / _GROUPS, [[part.key for part in shard.files] for shard in shards])
        with connected():
            gpus = int(wants_gpu(saved, options.device))
            workers = options.workers or (None if gpus else workers_that_fit(weight_bytes))
            pool = size_pool(workers, gpus, most_useful=2**20, title=_TITLE)
            # These two describe a finished scan, so they must not outlive a change to its results.
            for name in (SUMMARY, REPORT):
                (out / name).unlink(missing_ok=True)
            model, placed = PinnedModel.of(saved), replace(options, device="cuda" if gpus else "cpu")
            # Two encoders take turns on one GPU. Moving a chunk between them would gain nothing.
            on_gpu = bool(gpus) and saved.is_neural("coarse")
            screen = partial(make_screen, model, "cuda" if on_gpu else "cpu")
            counts = run_sharded(
                [Sample(shards, options.limit)] if options.limit else shards,
                partial(_read, options),
                partial(Finisher, model, placed),
                out,
                settings,
                _TITLE,
                workers=workers,
                gpus_per_worker=gpus,
                screening=Screening(screen, 0 if on_gpu else options.coarse_workers),
            )
    summary = {
        "source": source,
        "files": len({part.url for shard in shards for part in shard.files}),
        "bytes": sum(shard.size for shard in shards),
        "model": saved.name,
        "fingerprint": saved.fingerprint,
        "fpr": budget,
        "sample": _forecast(shards, options, counts, pool.workers * pool.threads) if options.limit else None,
        "seconds": round(time.monotonic() - start, 1),
        **summarize(counts, budget, saved.flag_rates(options.fpr)),
    }
    write_bytes(out / REPORT, render_report(summary, _examples(out)).encode())
    write_json(out / SUMMARY, summary)
    return summary


def _plan(source: str, out: UPath, options: ScanOptions) -> list[Shard]:
    if f"{source}/".startswith(f"{str(out).rstrip('/')}/"):
        raise HidetectError(f"The source lies in {out}. Choose an output folder that does not hold it.")
    if options.limit and any(not key.startswith(SAMPLE_PREFIX) for key in planned_keys(out)):
        raise HidetectError(f"{out} holds a full scan, which a sample would replace. Choose another folder.")
    earlier = read_json(out / _GROUPS) if (out / _GROUPS).exists() else ()
    shards = plan_shards(source, exclude=out, earlier=earlier)
    check_fields(shards, options.reading)
    _check_kept(shards, options)
    return shards


def _check_kept(shards: Sequence[Shard], options: ScanOptions) -> None:
    missing = [name for name in options.keep if not options.is_text(name)]
    if not missing:
        return
    found: dict[str, Any] = {}
    tables = [Shard((part,)) for shard in shards for part in shard.files if not part.is_document]
    for record in Sample(tables, _RECORDS_TO_CHECK).records(options.reading):
        if isinstance(record, Record):
            found |= record.fields
            missing = [name for name in missing if lookup(record.fields, name) is MISSING]
            if not missing:
                return
    raise HidetectError(f"The first records have no field {missing[0]!r}. --keep can name: {list_fields(found)}.")


def _read(options: ScanOptions, shard: Shard | Sample) -> Iterator[Entry | Reject]:
    reading = options.reading
    return entries(shard.records(reading) if isinstance(shard, Sample) else read_records(shard, reading), options)


def _forecast(shards: Sequence[Shard], options: ScanOptions, counts: Counter[str], cores: int) -> dict[str, int]:
    read = counts["cold_records"] + counts["warm_records"]
    records = max(read, estimate_records(shards, options.reading)) if read == options.limit else read
    state = "warm" if counts["warm_records"] else "cold"
    core_seconds = counts[f"{state}_core_ms"] / 1000 / max(1, counts[f"{state}_records"])
    return {"estimated_records": records, "estimated_seconds": round(records * core_seconds / cores)}


def _examples(out: UPath) -> list[dict[str, Any]]:
    files = list_files(out / EXAMPLES)
    return [row for path in files[:: 1 + len(files) // _EXAMPLE_FILES] for row in read_table(path).to_pylist()]
