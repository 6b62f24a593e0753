"""Training an encoder or CoCo stage from prepared examples into the workspace."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch

from hidetect.detection.fusion import Fusion
from hidetect.detection.result import StageName
from hidetect.models.blueprint import load_network
from hidetect.models.network import TokenNetwork
from hidetect.training.config import TrainConfig
from hidetect.training.examples import ExampleIndex, Examples
from hidetect.training.gather import rank, shared_faults
from hidetect.training.loop import Loop, count_steps
from hidetect.training.losses import MultiGrained
from hidetect.training.momentum import MomentumContrast
from hidetect.training.routing import coarse_rows, subdivision_rows
from hidetect.training.start import blueprint_of, starting_point
from hidetect.training.step import Engine, Objective
from hidetect.training.trainable import make_trainable, save_trained
from hidetect.training.workspace import Workspace


def train_encoder(
    workspace: Workspace,
    config: TrainConfig,
    name: StageName,
    exits: Fusion,
    make_engine: Callable[[TokenNetwork], Engine],
) -> None:
    """What each worker of the process group runs."""

    routed = name == "subdivision" and workspace.tables("routed", "examples")
    index = ExampleIndex.read(routed or workspace.tables("prepared", "examples"))
    chosen = coarse_rows(index, config) if name == "coarse" else subdivision_rows(index, exits, config)
    kind = config.stage(name).kind
    train = Examples.select(index, chosen & ~index.is_valid, kind == "coco")
    valid = Examples.select(index, index.sample(chosen & index.is_valid, config.data.validation_rows), kind == "coco")

    def untrained() -> TokenNetwork:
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


def _objective(config: TrainConfig, name: StageName, network: TokenNetwork, rows: int) -> Objective:

    stage = config.stage(name)
    if stage.kind == "coco" and config.coco.contrast != "none":
        return MomentumContrast(network, config.coco, rows, count_steps(stage, rows))
    contrastive = name == "subdivision" and stage.kind == "encoder"
    return MultiGrained(config.loss if contrastive else replace(config.loss, contrastive=0.0))
