"""What a stage starts from: init's stage, or a pretrained encoder."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hidetect.detection.result import StageName
from hidetect.detection.saved import SavedDetector
from hidetect.models.coco import CocoSpec, GraphTokenizer
from hidetect.models.hardware import Runtime
from hidetect.models.tokens import WindowTokenizer
from hidetect.training.config import TrainConfig

if TYPE_CHECKING:
    from hidetect.models.blueprint import Blueprint


def starting_point(config: TrainConfig, name: StageName) -> Path | None:
    """The folder of init's stage, where this run goes on from it."""
    if config.init is None:
        return None
    saved = SavedDetector.open(config.init)
    stage = saved.stages[name]
    return stage.fetch(saved.folder / name) if stage.kind == config.stage(name).kind else None


def blueprint_of(config: TrainConfig, name: StageName) -> "Blueprint":
    from hidetect.models.blueprint import Blueprint

    if start := starting_point(config, name):
        return Blueprint.of_stage(start)
    blueprint = Blueprint.of_pretrained(config.encoder, config.max_tokens, config.layers)
    if config.stage(name).kind == "coco":
        blueprint = replace(blueprint, coco=CocoSpec.of(config.coco.entities, config.coco.nodes, config.coco.lstm))
    return replace(blueprint, spec=replace(blueprint.spec, head=config.head))


def graph_tokenizer(config: TrainConfig, runtime: Runtime) -> GraphTokenizer:
    blueprint = blueprint_of(config, config.coco_stages()[0])
    assert blueprint.coco is not None
    tokenizer = WindowTokenizer(blueprint.tokenizer, blueprint.spec.max_tokens)
    return GraphTokenizer(tokenizer, blueprint.coco.finder(runtime))
