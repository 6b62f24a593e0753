"""Between the stages: coarse scores for the examples, the exits, and the rows that each stage trains on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from upath import UPath

from hidetect.detection.fusion import Fusion
from hidetect.models.hardware import Runtime
from hidetect.storage.tables import read_table
from hidetect.training.config import RoutingConfig, TrainConfig
from hidetect.training.examples import HUMAN, ExampleIndex, Mask
from hidetect.training.preparation import VALID_FOLD
from hidetect.training.workspace import FOLDS, Workspace, without_fold

# An encoder is too dear to train once for each fold, so it leaves this one out.
_SPARED_FOLD = 0
_FEWEST_OF_A_METHOD = 4
_AI_EXIT_QUANTILE = 0.999


@dataclass(frozen=True)
class TableFile:
    """A file of an earlier step, as a shard of the next."""

    path: UPath
    key: str
    size: int

    @classmethod
    def of(cls, path: UPath) -> "TableFile":
        return cls(path, path.stem, path.stat().st_size)

    def slices(self) -> Iterator["Slice"]:
        table = read_table(self.path)
        # Copied, since a pickled view would carry the whole table.
        yield from (
            Slice(table.take(np.arange(start, min(start + 16, len(table))))) for start in range(0, len(table), 16)
        )


@dataclass(frozen=True)
class Slice:
    table: pa.Table

    @property
    def records(self) -> int:
        return len(self.table)

    @property
    def text(self) -> str:
        return "".join(self.table["text"].to_pylist())


class Router:
    """Scores each example with a coarse model that has not seen it, where there is one."""

    def __init__(self, workspace: Workspace, config: TrainConfig, runtime: Runtime) -> None:
        self._final = workspace.stage("coarse").load(workspace.folder("coarse"), runtime)
        self._stages = dict.fromkeys([VALID_FOLD, *range(FOLDS)], self._final)
        self._held_out = set(self._stages)
        if not config.routing.fitted or not config.trains("coarse"):
            return
        if config.coarse.has_encoder:
            self._held_out = {VALID_FOLD, _SPARED_FOLD}
            return
        for fold in range(FOLDS):
            name = without_fold(fold)
            self._stages[fold] = workspace.stage(name).load(workspace.folder(name), runtime)

    def __call__(self, slices: list[Slice]) -> tuple[dict[str, pa.Table], Counter[str]]:
        table = pa.concat_tables(piece.table for piece in slices)
        folds, scores = table["fold"].to_numpy(), np.empty(len(table))
        for fold, stage in self._stages.items():
            scores[folds == fold] = stage.score(table["text"].filter(folds == fold).to_pylist())
        table = table.drop_columns("text").append_column("coarse", [scores])
        return {"examples": table.append_column("held_out", [np.isin(folds, list(self._held_out))])}, Counter()


def fit_exits(index: ExampleIndex, config: RoutingConfig) -> Fusion:
    if not config.fitted:
        return Fusion()
    human, ai = (index.coarse[index.is_valid & rows] for rows in (~index.is_ai, index.is_ai))
    people = index.coarse[index.held_out & ~index.is_ai]
    highest = max(np.quantile(scores, _AI_EXIT_QUANTILE) for scores in (human, people))
    human_exit = min(np.quantile(human, config.human_share), np.quantile(ai, config.recall_cost), 0)
    return replace(
        Fusion(),
        human_exit=float(human_exit) if config.human_exit else None,
        ai_exit=max(float(highest), 0) + config.ai_margin,
    )


def coarse_rows(index: ExampleIndex, config: TrainConfig) -> Mask:
    chosen = np.ones(len(index.keys), bool) if config.coarse.humanized else ~index.humanized
    if config.routing.fitted and config.coarse.has_encoder and config.trains("subdivision"):
        spared = chosen & (index.folds == _SPARED_FOLD)
        for own in (index.is_ai, ~index.is_ai):
            if (chosen & own & ~spared & ~index.is_valid).any():
                chosen &= ~(spared & own)
    return chosen


def subdivision_rows(index: ExampleIndex, exits: Fusion, config: TrainConfig) -> Mask:
    """The rows that the coarse stage passes on. A class or a method left with too few gets its hardest."""
    usable = np.ones(len(index.keys), bool) if config.subdivision.humanized else ~index.humanized
    chosen = usable & index.held_out & exits.needs_subdivision(index.coarse)
    hardest_first = np.lexsort((index.keys, np.where(index.is_ai, index.coarse, -index.coarse)))

    def top_up(rows: Mask, wanted: float) -> None:
        missing = int(np.ceil(wanted)) - int((chosen & rows).sum())
        chosen[hardest_first[(rows & ~chosen)[hardest_first]][: max(0, missing)]] = True

    for part in (usable & ~index.is_valid, usable & index.is_valid):
        for rows in (part & index.is_ai, part & ~index.is_ai):
            top_up(rows, max(config.routing.least_share * rows.sum(), config.subdivision.batch))
    methods = index.labels[:, 0]
    for method in np.unique(methods[methods != HUMAN]):
        top_up(usable & ~index.is_valid & (methods == method), _FEWEST_OF_A_METHOD)
    return chosen
