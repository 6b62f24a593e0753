"""What a stage's training reports: a JSONL log, TensorBoard events, and a status file for the progress bar."""

import io
import json
import time
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter
from upath import UPath

from hidetect.storage.files import write_bytes, write_json

_STATUS_SECONDS = 2
_FLUSH_SECONDS = 30
_MOST_RECORDS = 1000


class Journal:
    """An object store cannot append, so the log is kept short and written whole. One worker keeps it."""

    def __init__(self, logs: UPath, status: UPath, resumed_at: int, steps: int) -> None:
        self._logs, self._status, self._steps = logs, status, steps
        self._stride = -(-steps // _MOST_RECORDS)
        self._status_time, self._flush_time = 0.0, time.monotonic()
        self._records: list[dict[str, Any]] = []
        if resumed_at and (logs / "log.jsonl").exists():
            # Steps after the checkpoint are taken, and logged, again.
            earlier = map(json.loads, (logs / "log.jsonl").read_text().splitlines())
            self._records = [record for record in earlier if record["step"] <= resumed_at]

    def add(self, step: int, figures: dict[str, float]) -> None:
        if step % self._stride == 0 or "validation_loss" in figures:
            self._records.append({"step": step, "time": round(time.time(), 3), **figures})
        now = time.monotonic()
        if now - self._status_time >= _STATUS_SECONDS:
            self._status_time = now
            write_json(self._status, {"step": step, "steps": self._steps, **figures})
        if now - self._flush_time >= _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        self._flush_time = time.monotonic()
        lines = "".join(json.dumps(record) + "\n" for record in self._records)
        write_bytes(self._logs / "log.jsonl", lines.encode())
        write_bytes(self._logs / "events.out.tfevents.hidetect", _events(self._records))


def _events(records: list[dict[str, Any]]) -> bytes:
    buffer = io.BytesIO()
    writer = RecordWriter(buffer)
    writer.write(Event(file_version="brain.Event:2").SerializeToString())
    for record in records:
        event = Event(step=record["step"], wall_time=record["time"])
        for name in record.keys() - {"step", "time"}:
            event.summary.value.add(tag=name, simple_value=record[name])
        writer.write(event.SerializeToString())
    return buffer.getvalue()
