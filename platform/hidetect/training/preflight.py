"""Everything that can be checked or settled before the long work starts."""

import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from hidetect.corpora.survey import LABELS, Survey
from hidetect.detection.saved import STAGES
from hidetect.errors import HidetectError
from hidetect.humanize.humanizer import check_models
from hidetect.models.borrowed import Borrowed
from hidetect.training.config import TrainConfig
from hidetect.training.stages import blueprint_of
from hidetect.training.thinning import Cell, keep_rates

# A corpus counts as humanized once this share of its AI rows has a method.
_HUMANIZED_SHARE = 0.25


@dataclass(frozen=True)
class Plan:
    rates: dict[Cell, float]
    humanize: set[str]  # the labels whose rows get variants
    tokenizer: tuple[str, int] | None  # its definition and limit, where an encoder is trained


def plan_run(survey: Survey, config: TrainConfig) -> Plan:
    for name in config.encoder_stages():
        if config.stage(name).batch < config.workers:
            raise HidetectError(f"{name}.batch must be at least workers, {config.workers}.")
    for name, label in product(filter(config.trains, STAGES), LABELS):
        if not config.stage(name).humanized and survey.humanized[label] == survey.total(label):
            raise HidetectError(f"Every {label} text is humanized. Add untouched ones, or set {name}.humanized=true.")
    rates, humanize = keep_rates(survey.sources, config.data), _labels_to_humanize(survey, config)
    if humanize:
        check_models(config.humanize)
    if config.patch and not config.coarse_source:
        with tempfile.TemporaryDirectory() as scratch:
            Borrowed.parse(config.patch).save(Path(scratch))
    blueprints = [blueprint_of(config, name) for name in config.encoder_stages()]
    if len({blueprint.tokenizer for blueprint in blueprints}) > 1:
        raise HidetectError(
            f"init's encoder and '{config.encoder}' have different tokenizers. Set encoder= to the one that init used."
        )
    tokenizer = (blueprints[0].tokenizer, blueprints[0].spec.max_tokens) if blueprints else None
    return Plan(rates, humanize, tokenizer)


def _labels_to_humanize(survey: Survey, config: TrainConfig) -> set[str]:
    """Each class by itself: typos in AI text alone would teach that typos mean AI."""
    if config.data.humanize != "auto":
        return {"human", "ai"} if config.data.humanize == "always" else set()
    return {label for label in LABELS if survey.humanized[label] < _HUMANIZED_SHARE * survey.total(label)}
