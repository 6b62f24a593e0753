"""`hidetect evaluate`: score a labelled corpus with each detector, then measure and report."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import pyarrow as pa
from upath import UPath

from hidetect.cluster.claims import claimed
from hidetect.cluster.launch import connected
from hidetect.cluster.pool import wants_gpu, workers_that_fit
from hidetect.cluster.runner import CHUNK_CHARACTERS, ENCODER_CHUNK_CHARACTERS, Process, run_sharded
from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.corpora.row import Row
from hidetect.corpora.splits import SPLITS, hash_of
from hidetect.corpora.survey import all_rows
from hidetect.detection.detector import Detector
from hidetect.detection.saved import PinnedModel
from hidetect.errors import HidetectError
from hidetect.evaluation.candidates import Candidate
from hidetect.evaluation.examiner import Examiner
from hidetect.evaluation.findings import Findings
from hidetect.models.hardware import Runtime, check_device
from hidetect.progress import progress
from hidetect.storage.files import atomic_writer, list_files, remove_tree, write_bytes, write_json
from hidetect.storage.hub import address_of
from hidetect.storage.shard import Shard
from hidetect.storage.tables import read_table

METRICS, REPORT, PREDICTIONS = "metrics.json", "report.html", "predictions.json"


@dataclass
class EvaluateSettings:
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    split: str = "auto"  # test where the corpus has one, or else all
    probes: int = 400  # about this many texts make the sweep and the map
    workers: int | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.split not in ("auto", "all", *SPLITS):
            raise HidetectError(f"Unknown split '{self.split}'. Choose from: auto, all, {', '.join(SPLITS)}.")
        check_device(self.device)
        if self.probes < 0:
            raise HidetectError("probes must be 0 or more.")


def evaluate(
    corpus: str, out: UPath, models: Sequence[str], fpr: float | None, settings: EvaluateSettings
) -> dict[str, Any]:
    source, split, found = examine(corpus, out, models, fpr, settings)
    from hidetect.evaluation.report import render_evaluation

    with progress("Measuring", None):
        summaries = [one.summary() for one in found]
        warnings = [
            f"{one['model']} was trained or calibrated on {one['seen_in_training']:,} of these texts, or more. "
            "Its figures are too good: evaluate it on text that it has not seen."
            for one in summaries
            if one["seen_in_training"]
        ]
        summary = {"corpus": source, "split": split, "warnings": warnings, **summaries[0], "models": summaries}
        _write_predictions(out / PREDICTIONS, found[0].rows)
        write_bytes(out / REPORT, render_evaluation(summary, found).encode())
        write_json(out / METRICS, summary)
    return summary


def examine(
    corpus: str, out: UPath, models: Sequence[str], fpr: float | None, settings: EvaluateSettings
) -> tuple[str, str, list[Findings]]:
    """The corpus's address, the split, and each detector's scores. Those that `out` holds are not made again."""
    source = address_of(corpus)
    shards = plan_corpus(corpus, settings.corpus, out)
    split, count = _choose_split(Counter(row.split for row in all_rows(shards, settings.corpus)), settings.split)
    identity = {"command": "evaluate", "source": source, "corpus": asdict(settings.corpus), "split": split}
    with claimed(out, identity):
        try:
            candidates = [Candidate.open(model, out / f"_work/{number}") for number, model in enumerate(models)]
            budgets = [candidate.budget(fpr) for candidate in candidates]
            sizes = [candidate.saved.fetch() for candidate in candidates]
            names = [candidate.saved.name for candidate in candidates]
            names = [name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names, 1)]
            with connected():
                job = partial(_examine_one, shards, split, min(1, settings.probes / count), out, settings)
                return source, split, list(map(job, names, candidates, budgets, sizes))
        finally:
            remove_tree(out / "_work")


def _choose_split(counts: Counter[str | None], wanted: str) -> tuple[str, int]:
    split = wanted if wanted != "auto" else "test" if counts["test"] else "all"
    if not (count := counts.total() if split == "all" else counts[split]):
        raise HidetectError(f"The corpus has no {split} split. Use split=all for every row.")
    return split, count


def _examine_one(
    shards: Sequence[Shard],
    split: str,
    probed_share: float,
    out: UPath,
    settings: EvaluateSettings,
    name: str,
    candidate: Candidate,
    budget: float | None,
    weight_bytes: int,
) -> Findings:
    saved, gpu = candidate.saved, wants_gpu(candidate.saved, settings.device)
    label = re.sub(r"[^\w.]+", "-", saved.name)[:60]
    folder = out / "models" / f"{label}-{hash_of(f'{saved.fingerprint} {budget} {settings.probes}'):016x}"
    # Few enough windows pass an n-gram stage that it can take the large chunks.
    slow = saved.is_neural("coarse") and not gpu
    counts = run_sharded(
        shards,
        partial(_read, settings.corpus, split),
        partial(_make_examiner, PinnedModel.of(saved), budget, probed_share, "cuda" if gpu else "cpu"),
        folder,
        {},
        f"Scoring with {name}",
        settings.workers or (None if gpu else workers_that_fit(weight_bytes)),
        int(gpu),
        ENCODER_CHUNK_CHARACTERS if slow else CHUNK_CHARACTERS,
    )
    scores, errors, vectors = ([*map(read_table, list_files(folder / part))] for part in ("scores", "errors", "map"))
    errors, vectors = ([row for table in tables for row in table.to_pylist()] for tables in (errors, vectors))
    # In a fixed order, so that the bootstrap draws the same groups each time.
    rows = pa.concat_tables(scores).sort_by([("id", "ascending"), ("hash", "ascending")])
    return Findings(name, saved, budget, candidate.has_threshold, rows, counts, errors, vectors)


def _read(config: CorpusConfig, split: str, shard: Shard) -> Iterator[Row]:
    return (row for row in read_rows(shard, config) if split in ("all", row.split))


def _make_examiner(model: PinnedModel, fpr: float | None, probed_share: float, device: str, threads: int) -> Process:
    return Examiner(Detector(model.open(), Runtime(device, threads)), fpr, probed_share)


def _write_predictions(path: UPath, rows: pa.Table) -> None:
    """As RAID's leaderboard takes them."""
    with atomic_writer(path) as file:
        file.write(b"[")
        for start in range(0, len(rows), 10_000):
            part = json.dumps(rows.slice(start, 10_000).select(["id", "score"]).to_pylist())[1:-1]
            file.write(f"{', ' * bool(start)}{part}".encode())
        file.write(b"]\n")
