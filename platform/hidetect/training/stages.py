"""Training one stage from prepared examples into the workspace, on whatever process is asked to."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hidetect.detection.fusion import Fusion
from hidetect.detection.saved import SavedDetector
from hidetect.detection.seen import read_seen, write_seen
from hidetect.models.borrowed import Borrowed
from hidetect.models.coco import Coco, GraphTokenizer
from hidetect.models.hardware import Runtime
from hidetect.models.ngram import NgramStage
from hidetect.models.stage import load_stage
from hidetect.models.tokens import WindowTokenizer
from hidetect.storage.tables import read_table
from hidetect.training.config import TrainConfig
from hidetect.training.examples import ExampleIndex, Examples
from hidetect.training.logistic import fit_scale
from hidetect.training.routing import coarse_rows, subdivision_rows
from hidetect.training.workspace import FOLDS, Workspace, without_fold

if TYPE_CHECKING:
    from hidetect.models.blueprint import Blueprint
    from hidetect.models.network import TokenNetwork
    from hidetect.training.step import Engine, Objective

_SCALING_ROWS = 256


def starting_point(config: TrainConfig, name: str) -> Path | None:
    """The folder of init's stage, where this run goes on from it."""
    if config.init is None:
        return None
    saved = SavedDetector.open(config.init)
    stage = saved.stages["coarse" if name == "coarse" else "subdivision"]
    return stage.fetch(saved.folder / name) if stage.kind == config.stage(name).kind else None


def blueprint_of(config: TrainConfig, name: str) -> "Blueprint":
    from hidetect.models.blueprint import Blueprint

    if start := starting_point(config, name):
        return Blueprint.of_stage(start)
    blueprint = Blueprint.of_pretrained(config.encoder, config.max_tokens, config.layers)
    if config.stage(name).kind == "coco":
        blueprint = replace(blueprint, coco=Coco.of(config.coco.entities, config.coco.nodes, config.coco.lstm))
    return replace(blueprint, spec=replace(blueprint.spec, head=config.head))


def graph_tokenizer(config: TrainConfig, runtime: Runtime) -> GraphTokenizer:
    blueprint = blueprint_of(config, config.coco_stages()[0])
    assert blueprint.coco is not None
    tokenizer = WindowTokenizer(blueprint.tokenizer, blueprint.spec.max_tokens)
    return GraphTokenizer(tokenizer, blueprint.coco.finder(runtime))


def train_ngram(workspace: Workspace, config: TrainConfig) -> None:
    from hidetect.training.linear import featurize, fit_ngram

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


def train_encoder(
    workspace: Workspace,
    config: TrainConfig,
    name: str,
    exits: Fusion,
    make_engine: Callable[["TokenNetwork"], "Engine"],
) -> None:
    """What each worker of the process group runs."""
    import torch

    from hidetect.models.blueprint import load_network
    from hidetect.training.gather import rank, shared_faults
    from hidetect.training.loop import Loop
    from hidetect.training.trainable import make_trainable, save_trained

    routed = name == "subdivision" and workspace.tables("routed", "examples")
    index = ExampleIndex.read(routed or workspace.tables("prepared", "examples"))
    chosen = coarse_rows(index, config) if name == "coarse" else subdivision_rows(index, exits, config)
    kind = config.stage(name).kind
    train = Examples.select(index, chosen & ~index.is_valid, kind == "coco")
    valid = Examples.select(index, index.sample(chosen & index.is_valid, config.data.validation_rows), kind == "coco")

    def untrained() -> "TokenNetwork":
        torch.manual_seed(config.seed)
        return load_network(start) if start else blueprint.build()

    with shared_faults():
        blueprint, start = blueprint_of(config, name), starting_point(config, name)
        network = untrained()
    make_trainable(network, config.lora, config.dropout)
    objective = _objective(config, name, network, len(train))
    loop = Loop(
        make_engine(network),
        config.stage(name),
        objective,
        config.seed,
        blueprint.spec.pad_id,
        config.memory_tokens,
        config.checkpoint_seconds,
    )
    best = loop.fit(train, valid, workspace.checkpoint(name), workspace.logs(name), workspace.status(name))
    if rank() == 0:
        # Adapters alone will do only over a base that any machine can fetch from the hub.
        adapters_only = config.lora and start is None and blueprint.spec.revision
        with tempfile.TemporaryDirectory() as scratch:
            save_trained(blueprint, None if adapters_only else untrained(), best, Path(scratch))
            workspace.finish(name, kind, Path(scratch))


def _objective(config: TrainConfig, name: str, network: "TokenNetwork", rows: int) -> "Objective":
    from hidetect.training.loop import count_steps
    from hidetect.training.losses import MultiGrained
    from hidetect.training.momentum import MomentumContrast

    stage = config.stage(name)
    if stage.kind == "coco" and config.coco.contrast != "none":
        return MomentumContrast(network, config.coco, rows, count_steps(stage, rows))
    contrastive = name == "subdivision" and stage.kind == "encoder"
    return MultiGrained(config.loss if contrastive else replace(config.loss, contrastive=0.0))
