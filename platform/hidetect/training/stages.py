"""The steps of a run that need no training loop: the n-gram fit, a patched detector, and the texts seen."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from hidetect.detection.saved import SavedDetector
from hidetect.detection.seen import read_seen, write_seen
from hidetect.models.borrowed import Borrowed
from hidetect.models.hardware import Runtime
from hidetect.models.ngram import NgramStage
from hidetect.models.stage import load_stage
from hidetect.storage.tables import read_table
from hidetect.training.config import TrainConfig
from hidetect.training.examples import ExampleIndex
from hidetect.training.logistic import fit_scale
from hidetect.training.routing import coarse_rows
from hidetect.training.start import starting_point
from hidetect.training.workspace import FOLDS, Workspace, without_fold

_SCALING_ROWS = 256


def train_ngram(workspace: Workspace, config: TrainConfig) -> None:
    from hidetect.training.ngram_fit import featurize, fit_ngram

    index = ExampleIndex.read(workspace.tables("prepared", "examples"))
    chosen = index.sample(coarse_rows(index, config) & ~index.is_valid, config.ngram.max_examples)
    folder = starting_point(config, "coarse")
    start = NgramStage(folder) if folder else None
    texts = (column.to_pylist() for column in index.column("text", chosen))
    order = index.keys[chosen].argsort()
    present = featurize(texts, start.bits if start else config.ngram.bits)[order]
    with tempfile.TemporaryDirectory() as scratch:
        fit_ngram(
            present,
            index.is_ai[chosen][order],
            index.folds[chosen][order],
            config.ngram,
            Path(scratch),
            start,
        )
        for name in [*map(without_fold, range(FOLDS)), "coarse"]:
            workspace.finish(name, "ngram", Path(scratch, name))


def adopt_patch(workspace: Workspace, config: TrainConfig, runtime: Runtime) -> None:
    """Make someone else's detector the coarse stage. A zero-shot statistic is first scaled to a logit."""
    assert config.patch is not None
    borrowed = Borrowed.parse(config.patch)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        borrowed.save(folder)
        if not borrowed.has_threshold:
            from hidetect.models.zero_shot import ZeroShotSpec

            index = ExampleIndex.read(workspace.tables("prepared", "examples"))
            chosen = index.sample(~index.is_valid & ~index.humanized, _SCALING_ROWS)
            chosen |= index.sample(~index.is_valid, 2)  # both classes, should one have no untouched text
            texts = [text for column in index.column("text", chosen) for text in column.to_pylist()]
            offset, slope = fit_scale(load_stage(borrowed.kind, folder, runtime).score(texts), index.is_ai[chosen])
            replace(ZeroShotSpec.read(folder), offset=offset, slope=slope).write(folder)
        workspace.finish("coarse", borrowed.kind, folder)


def record_seen(workspace: Workspace, config: TrainConfig) -> None:
    hashes = [read_table(file)["hash"].to_numpy() for file in workspace.tables("prepared", "seen")]
    hashes += (read_seen(SavedDetector.open(model).folder) for model in config.saved_sources().values())
    write_seen(workspace.out, np.concatenate(hashes))
