"""Everything that can be checked or settled before the long work starts."""

import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from hidetect.corpora.survey import LABELS, Survey
from hidetect.detection.saved import STAGES, SavedDetector
from hidetect.errors import HidetectError
from hidetect.humanize.humanizer import check_models
from hidetect.models.borrowed import Borrowed
from hidetect.models.hub import weight_bytes
from hidetect.training.config import TrainConfig
from hidetect.training.start import blueprint_of, starting_point
from hidetect.training.thinning import Cell, keep_rates

# A corpus counts as humanized once this share of its AI rows has a method.
_HUMANIZED_SHARE = 0.25


@dataclass(frozen=True)
class Plan:
    rates: dict[Cell, float]
    humanize: set[str]  # the labels whose rows get variants
    tokenizer: tuple[str, int] | None  # its definition and limit, where an encoder is trained
    model_bytes: int  # of the models that prepare the examples


def plan_run(survey: Survey, config: TrainConfig) -> Plan:
    for name in config.encoder_stages():
        if config.stage(name).batch < config.workers:
            raise HidetectError(f"{name}.batch must be at least workers, {config.workers}.")
    for name, label in product(filter(config.trains, STAGES), LABELS):
        if not config.stage(name).humanized and survey.humanized[label] == survey.total(label):
            raise HidetectError(f"Every {label} text is humanized. Add untouched ones, or set {name}.humanized=true.")
    rates, humanize = keep_rates(survey.sources, config.data), _labels_to_humanize(survey, config)
    model_bytes = check_models(config.humanize) if humanize else 0
    _check_init_is_used(config)
    if config.patch and not config.coarse_source:
        with tempfile.TemporaryDirectory() as scratch:
            Borrowed.parse(config.patch).save(Path(scratch))
    blueprints = [blueprint_of(config, name) for name in config.encoder_stages()]
    if len({blueprint.tokenizer for blueprint in blueprints}) > 1:
        raise HidetectError(
            f"init's encoder and '{config.encoder}' have different tokenizers. Set encoder= to the one that init used."
        )
    tokenizer = (blueprints[0].tokenizer, blueprints[0].spec.max_tokens) if blueprints else None
    taggers = {(one.coco.entities, one.coco.revision): one.coco for one in blueprints if one.coco}
    if len(taggers) > 1:
        raise HidetectError("init's CoCo stage has another entity model. Set coco.entities= to the one that it used.")
    model_bytes += sum(weight_bytes(coco.fetch()) for coco in taggers.values())
    return Plan(rates, humanize, tokenizer, model_bytes)


def _check_init_is_used(config: TrainConfig) -> None:
    if config.init is None or config.only is not None or any(starting_point(config, name) for name in STAGES):
        return
    kind = SavedDetector.open(config.init).stage_kind("coarse")
    hint = {"coco": "Add preset=coco", "encoder": "Add coarse.kind=encoder", "ngram": "Add coarse.kind=ngram"}
    raise HidetectError(
        f"No stage of this run is of the kind that init has, so none would start from it. "
        f"{hint.get(kind, 'Use patch= instead')}."
    )


def _labels_to_humanize(survey: Survey, config: TrainConfig) -> set[str]:
    """Each class by itself: typos in AI text alone would teach that typos mean AI."""
    if config.data.humanize != "auto":
        return {"human", "ai"} if config.data.humanize == "always" else set()
    return {label for label in LABELS if survey.humanized[label] < _HUMANIZED_SHARE * survey.total(label)}
