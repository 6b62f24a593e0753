"""A scan's steps on the cluster: reading records, the coarse stage, and the rest of the way to a chunk's output."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from hidetect.cluster.chunks import Screen
from hidetect.cluster.claims import PROGRESS
from hidetect.cluster.scan_options import RESULT_COLUMNS, ScanOptions
from hidetect.detection.cascade import Batch
from hidetect.detection.detector import Detector
from hidetect.detection.result import Result
from hidetect.detection.saved import PinnedModel
from hidetect.evaluation.scan_summary import count_reject, count_result
from hidetect.models.hardware import Runtime
from hidetect.models.stage import Scores
from hidetect.storage.fields import MISSING, lookup
from hidetect.storage.records import Record, Reject

EXAMPLES = f"{PROGRESS}/examples"
_EXAMPLES_PER_CHUNK = 3
_EXCERPT_CHARACTERS = 600
_REJECT_SCHEMA = pa.schema(
    {"source": pa.string(), "position": pa.int64(), "reason": pa.string(), "detail": pa.string()}
)


@dataclass(frozen=True, slots=True)
class Entry:
    """A record with only what the output needs of it."""

    id: str
    text: str
    source: str
    position: int
    kept: tuple[str | None, ...]
    line: bytes | None  # the whole record, for the filtered copy


def entries(records: Iterable[Record | Reject], options: ScanOptions) -> Iterator[Entry | Reject]:
    for record in records:
        if isinstance(record, Reject):
            yield record
            continue
        try:
            kept = tuple(
                record.text if options.is_text(name) else _cell(lookup(record.fields, name)) for name in options.keep
            )
            line = _line(record, options.text_field or "text") if options.filtered else None
        except RecursionError:
            yield Reject(record.source, record.position, "too_large", "The record is nested too deeply.")
        else:
            yield Entry(record.id, record.text, record.source, record.position, kept, line)


@dataclass(frozen=True)
class Screened:
    """A chunk that the coarse stage has seen."""

    entries: list[Entry]
    rejects: list[Reject]
    batch: Batch
    coarse: Scores
    core_seconds: float

    @property
    def records(self) -> int:
        return len(self.entries) + len(self.rejects)

    @property
    def text(self) -> str:
        return "".join(entry.text for entry in self.entries)


def make_screen(model: PinnedModel, device: str, threads: int) -> Screen:
    detector = Detector(model.open(), Runtime(device, threads))

    def screen(items: list[Entry | Reject]) -> list[Screened]:
        start = time.perf_counter()
        good = [item for item in items if isinstance(item, Entry)]
        batch = detector.saved.cascade.prepare([entry.text for entry in good])
        coarse = detector.stage("coarse").score(batch.windows)
        rejects = [item for item in items if isinstance(item, Reject)]
        return [Screened(good, rejects, batch, coarse, (time.perf_counter() - start) * threads)]

    return screen


class Finisher:
    def __init__(self, model: PinnedModel, options: ScanOptions, threads: int) -> None:
        self._detector = Detector(model.open(), Runtime(options.device, threads))
        self._options = options
        self._threads = threads
        self._state = "cold"

    def __call__(self, items: list[Screened]) -> tuple[dict[str, Any], Counter[str]]:
        start, (chunk,) = time.perf_counter(), items
        good, rejects = chunk.entries, chunk.rejects
        subdivision, ids = self._detector.subdivide(chunk.batch, chunk.coarse), [entry.id for entry in good]
        results = self._detector.saved.cascade.conclude(chunk.batch, chunk.coarse, subdivision, ids, self._options.fpr)
        scored = list(zip(good, results, strict=True))
        flagged = [(entry, result) for entry, result in scored if result.flagged]

        outputs: dict[str, Any] = {
            "results": self._results(scored),
            "rejects": pa.Table.from_pylist([asdict(reject) for reject in rejects], _REJECT_SCHEMA),
            EXAMPLES: pa.Table.from_pylist([_example(*pair) for pair in flagged[:_EXAMPLES_PER_CHUNK]]),
        }
        if self._options.filtered:
            outputs["filtered"] = [entry.line for entry, result in scored if not result.flagged]
        if self._options.hard_negatives:
            rows = [{"id": entry.id, "text": entry.text, "label": "human"} for entry, _ in flagged]
            outputs["hard_negatives"] = pa.Table.from_pylist(rows)

        counts: Counter[str] = Counter()
        for entry, result in scored:
            count_result(counts, entry.source, result)
        for reject in rejects:
            count_reject(counts, reject)
        # A worker's first chunk also pays for loading, so it is timed apart.
        counts[f"{self._state}_records"] = chunk.records
        core_seconds = chunk.core_seconds + (time.perf_counter() - start) * self._threads
        counts[f"{self._state}_core_ms"] = round(core_seconds * 1000)
        self._state = "warm"
        return outputs, counts

    def _results(self, scored: list[tuple[Entry, Result]]) -> pa.Table:
        kept = self._options.kept_columns
        rows = [
            result.to_dict()
            | {"source": entry.source, "position": entry.position}
            | dict(zip(kept, entry.kept, strict=True))
            for entry, result in scored
        ]
        schema = pa.schema(RESULT_COLUMNS | dict.fromkeys(kept, pa.string()))
        return pa.Table.from_pylist(rows, schema)


def _example(entry: Entry, result: Result) -> dict[str, Any]:
    span = max(result.spans, key=lambda span: span.score, default=None)
    start, end = (span.start, span.end) if span else (0, len(entry.text))
    excerpt = entry.text[start : min(end, start + _EXCERPT_CHARACTERS)]
    return {
        "id": entry.id[:200],
        "source": entry.source,
        "verdict": result.verdict,
        "score": result.score,
        "excerpt": excerpt + ("…" if end - start > _EXCERPT_CHARACTERS else ""),
    }


def _cell(value: Any) -> str | None:
    """Always a string: JSON has no schema, and types inferred chunk by chunk would not agree."""
    if value is MISSING or value is None:
        return None
    return _json(value) if isinstance(value, dict | list | bool) else _plain(value)


def _line(record: Record, text_field: str) -> bytes:
    fields = dict(record.fields) or {"id": record.id}
    # The readers take a top-level text out of the fields, and leave a nested one in.
    if lookup(fields, text_field) is MISSING:
        fields[text_field] = record.text
    return f"{_json(fields)}\n".encode()


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> str:
    return value.hex() if isinstance(value, bytes) else str(value)
