"""What a scan may be asked for, and the columns of its results."""

from dataclasses import dataclass

import pyarrow as pa

from hidetect.errors import HidetectError
from hidetect.models.hardware import check_device
from hidetect.storage.fields import fold
from hidetect.storage.records import ReadOptions

RESULT_COLUMNS = {
    "id": pa.string(),
    "verdict": pa.string(),
    "reason": pa.string(),
    "score": pa.float64(),
    "stage": pa.string(),
    "ai_fraction": pa.float64(),
    "spans": pa.list_(pa.struct({"start": pa.int64(), "end": pa.int64(), "score": pa.float64()})),
    "source": pa.string(),
    "position": pa.int64(),
}


@dataclass(frozen=True)
class ScanOptions:
    model: str | None = None
    fpr: float | None = None
    text_field: str | None = None
    id_field: str | None = None
    keep: tuple[str, ...] = ()  # input fields to carry into the results
    filtered: bool = False
    hard_negatives: bool = False
    limit: int | None = None
    workers: int | None = None
    device: str = "auto"
    coarse_workers: int | None = None

    def __post_init__(self) -> None:
        check_device(self.device)
        for flag, number in (("--limit", self.limit), ("--workers", self.workers)):
            if number is not None and number < 1:
                raise HidetectError(f"{flag} must be 1 or more, not {number}.")
        if (self.coarse_workers or 0) < 0:
            raise HidetectError(f"--coarse-workers must be 0 or more, not {self.coarse_workers}.")

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(self.text_field, self.id_field, keep_fields=bool(self.keep) or self.filtered)

    @property
    def kept_columns(self) -> list[str]:
        """Dumps often have a `source` or `score` of their own, which must not replace the result's."""
        return [f"input_{name}" if fold(name) in RESULT_COLUMNS else name for name in self.keep]

    def is_text(self, name: str) -> bool:
        return fold(name) == fold(self.text_field or "text")
