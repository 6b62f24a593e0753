"""The job that writes a corpus with its humanized variants."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from hidetect.cluster.claims import claimed
from hidetect.cluster.launch import ceiling, connected
from hidetect.cluster.pool import workers_that_fit
from hidetect.cluster.runner import CHUNK_CHARACTERS, Process, run_sharded
from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.corpora.row import Row
from hidetect.corpora.table import rows_to_table
from hidetect.errors import HidetectError
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer, check_models
from hidetect.models.hardware import Runtime
from hidetect.storage.files import locate
from hidetect.storage.hub import address_of
from hidetect.storage.plan import Shard

_ROWS_CHECKED_FIRST = 1000
# A model is thousands of times slower than a rule, and a chunk is what an interruption loses.
_MODEL_CHUNK_CHARACTERS = 50_000


@dataclass
class HumanizeSettings(HumanizeConfig):
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    workers: int | None = None  # None: one for each core or GPU, as far as memory allows
    gpus_per_worker: float | None = None  # None: one where a method has a model and the cluster a GPU

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.workers is not None and self.workers < 1:
            raise HidetectError(f"workers must be 1 or more, not {self.workers}.")
        if (gpus := self.gpus_per_worker) is not None and not 0 <= gpus <= 1:
            raise HidetectError(f"gpus_per_worker must be from 0 to 1, not {gpus}.")


def humanize_corpus(source: str, destination: str, settings: HumanizeSettings) -> Counter[str]:
    """Write what `destination` lacks. The counts are `originals` and those of `Humanizer.variants`."""
    out, identity = locate(destination), _identity(source, settings)
    read = partial(_read, settings)
    with claimed(out, identity):
        shards = plan_corpus(source, settings.corpus, out)
        if not list(islice((row for shard in shards for row in read(shard)), _ROWS_CHECKED_FIRST)):
            raise HidetectError(f"{source} holds no labelled text. Check the path and corpus.labels.")
        weight_bytes = check_models(settings)
        with connected() if weight_bytes else nullcontext():
            workers, gpus = _placement(settings, weight_bytes)
            return run_sharded(
                shards,
                read,
                partial(_make_worker, settings, "cuda" if gpus else "cpu"),
                out,
                identity,
                "Humanizing",
                workers,
                gpus,
                _MODEL_CHUNK_CHARACTERS if weight_bytes else CHUNK_CHARACTERS,
            )


def _identity(source: str, settings: HumanizeSettings) -> dict[str, Any]:
    """All that decides the rows, and so must not change when a run is resumed."""
    place = address_of(source)
    deciding = asdict(settings) | {"command": "humanize", "source": place, "methods": settings.names()}
    return {name: value for name, value in deciding.items() if name not in ("workers", "gpus_per_worker")}


def _placement(settings: HumanizeSettings, weight_bytes: int) -> tuple[int | None, float]:
    if not weight_bytes:
        return settings.workers, 0
    gpus = min(ceiling("GPU"), 1) if settings.gpus_per_worker is None else settings.gpus_per_worker
    if gpus or settings.workers:
        return settings.workers, gpus
    return workers_that_fit(weight_bytes), 0


def _read(settings: HumanizeSettings, shard: Shard) -> Iterator[Row]:
    names = set(settings.names())
    for row in read_rows(shard, settings.corpus):
        if row.method in names and row.id.endswith(f"#{row.method}"):
            raise HidetectError(
                f"Row {row.id!r} is a variant that this run would make again. "
                f"Humanize the original corpus, or leave {row.method} out of methods."
            )
        yield row


def _make_worker(config: HumanizeConfig, device: str, threads: int) -> Process:
    humanizer = Humanizer(config, Runtime(device, threads))

    def process(rows: list[Row]) -> tuple[dict[str, pa.Table], Counter[str]]:
        variants, counts = humanizer.variants(rows)
        counts["originals"] = len(rows)
        # Each variant follows its parent, where training looks for it.
        places = {row.id: place for place, row in enumerate(rows)}
        written = sorted(rows + variants, key=lambda row: places.get(row.id, places.get(row.id.rpartition("#")[0], 0)))
        # A table without a name lands in the output folder itself.
        return {"": rows_to_table(written)}, counts

    return process
