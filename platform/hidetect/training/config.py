"""The settings of `hidetect train`. configs/preset/ gives them values for each kind of machine.

A new setting's default here is what earlier releases did, so that their runs resume. Presets may choose better.
"""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from hidetect.corpora.config import CorpusConfig
from hidetect.corpora.splits import SplitConfig, hash_of
from hidetect.detection.calibration import DEFAULT_BUDGET, LOOSEST_BUDGET
from hidetect.detection.reading import Reading
from hidetect.detection.result import StageName
from hidetect.detection.saved import STAGES, names_saved
from hidetect.errors import HidetectError
from hidetect.humanize.humanizer import HumanizeConfig
from hidetect.models.borrowed import Borrowed
from hidetect.models.entities import DEFAULT_ENTITY_MODEL
from hidetect.models.hardware import check_device
from hidetect.models.hub import absolute_if_folder
from hidetect.storage.files import locate


def _check(holds: object, setting: str, wanted: str) -> None:
    if not holds:
        raise HidetectError(f"{setting} must be {wanted}.")


@dataclass
class StageConfig:
    kind: str = "encoder"  # or coco; or ngram, for the coarse stage
    humanized: bool = True  # whether it trains on humanized rows too
    epochs: float = 2
    max_steps: int | None = None
    batch: int = 16  # over all workers
    lr: float = 2e-5
    warmup: int = 2000  # steps, and at most a tenth of the run
    weight_decay: float = 1e-4
    validations: int = 4  # spread evenly over the run
    patience: int | None = None  # stop after this many validations without a new best

    @property
    def has_encoder(self) -> bool:
        return self.kind != "ngram"

    def check(self, name: str) -> None:
        kinds = ("encoder", "coco", "ngram") if name == "coarse" else ("encoder", "coco")
        _check(self.kind in kinds, f"{name}.kind", " or ".join(kinds))
        _check(self.batch >= 4, f"{name}.batch", "4 or more, to hold a pair of each class")
        for setting in ("epochs", "max_steps", "lr", "validations", "patience"):
            value = getattr(self, setting)
            _check(value is None or value > 0, f"{name}.{setting}", "above 0")
        _check(min(self.warmup, self.weight_decay) >= 0, f"{name}.warmup and weight_decay", "0 or more")


@dataclass
class LossConfig:
    contrastive: float = 0.75  # the paper's lambda; cross-entropy has the rest
    temperature: float = 0.07
    negatives: str = "mean"  # or each
    method: float = 1.0  # the weights of the four grains
    level: float = 1.0
    humanized: float = 1.0
    origin: float = 1.0

    def __post_init__(self) -> None:
        _check(0 <= self.contrastive < 1, "loss.contrastive", "0 or more and under 1, or the head learns nothing")
        _check(self.temperature > 0, "loss.temperature", "above 0")
        _check(self.negatives in ("mean", "each"), "loss.negatives", "mean or each")
        _check(min(self.method, self.level, self.humanized, self.origin) >= 0, "A grain's weight", "0 or more")


@dataclass
class CocoConfig:
    """For a stage of the kind coco, which has this loss instead."""

    entities: str = DEFAULT_ENTITY_MODEL  # a NER model: a hub name or a folder
    nodes: str = "entities"  # or sentences
    lstm: bool = True  # false averages the sentences
    contrast: str = "icl"  # the improved contrastive loss; scl, the supervised one; or none
    weight: float = 0.6  # of the contrast; cross-entropy has the rest
    temperature: float = 0.2
    beta: float = 1.0
    momentum: float = 0.999  # at most: a short run lowers it
    queue: int = 4096  # keys, and at most half of the examples

    def __post_init__(self) -> None:
        _check(self.nodes in ("entities", "sentences"), "coco.nodes", "entities or sentences")
        _check(self.contrast in ("icl", "scl", "none"), "coco.contrast", "icl, scl or none")
        for setting in ("weight", "momentum"):
            _check(0 <= getattr(self, setting) < 1, f"coco.{setting}", "0 or more and under 1")
        for setting in ("temperature", "beta", "queue"):
            _check(getattr(self, setting) > 0, f"coco.{setting}", "above 0")
        self.entities = absolute_if_folder(self.entities)


@dataclass
class NgramConfig:
    bits: int = 21  # it has 2 ** bits weights
    strength: float = 0.5  # scikit-learn's C: lower is smoother
    max_examples: int = 400_000  # the fit holds these in memory, about 40 kB each

    def __post_init__(self) -> None:
        _check(10 <= self.bits <= 24, "ngram.bits", "from 10 to 24")
        _check(self.strength > 0 and self.max_examples > 0, "ngram.strength and max_examples", "above 0")


@dataclass
class RoutingConfig:
    fitted: bool = True  # false is the paper: one exit at 0.65, in-sample routing, the last stage's score
    human_exit: bool = True
    human_share: float = 0.85  # at most this share of human windows ends at the coarse stage
    recall_cost: float = 0.02  # and at most this share of AI windows ends there as human
    ai_margin: float = 1.0  # the AI exit has no second opinion, so it lies this many logits above nearly all people
    least_share: float = 0.25  # of each class's rows, that the subdivision stage is topped up to

    def __post_init__(self) -> None:
        for setting in ("human_share", "recall_cost", "least_share"):
            _check(0 <= getattr(self, setting) <= 1, f"routing.{setting}", "a share from 0 to 1")
        _check(self.ai_margin >= 0, "routing.ai_margin", "0 or more")


@dataclass
class CalibrationConfig:
    fpr: float | None = DEFAULT_BUDGET  # null is the paper: a score over one half is flagged
    margin: float = 1.0

    def __post_init__(self) -> None:
        _check(self.fpr is None or 0 < self.fpr <= LOOSEST_BUDGET, "calibration.fpr", "above 0 and up to 0.2")
        _check(0 < self.margin <= 1, "calibration.margin", "above 0 and up to 1")


@dataclass
class DataConfig:
    humanize: str = "auto"  # always, never, or auto: unless the corpus's AI text is humanized already
    careless_share: float = 1.0  # of people's texts, that get a variant
    crops: int | None = 2  # random excerpts of each text, at most; null takes its opening
    # The most texts of each class. A larger split is thinned evenly over its sources.
    train: int | None = None
    valid: int = 1000
    calibration: int = 20_000
    test: int = 2000
    mix: dict[str, float] = field(default_factory=dict)  # source or source/label -> weight in that thinning
    skip_generators: list[str] = field(default_factory=list)  # left out of train and valid
    validation_rows: int = 512  # that an encoder is checked on while it trains

    def __post_init__(self) -> None:
        _check(self.humanize in ("auto", "always", "never"), "data.humanize", "auto, always or never")
        for setting in ("crops", "train", "valid", "calibration", "test", "validation_rows"):
            value = getattr(self, setting)
            _check(value is None or value > 0, f"data.{setting}", "above 0")
        _check(0 <= self.careless_share <= 1, "data.careless_share", "a share from 0 to 1")
        _check(min(self.mix.values(), default=0) >= 0, "A weight in data.mix", "0 or more")


@dataclass
class DeepSpeedConfig:
    zero: int = 0
    precision: str = "auto"  # bf16, fp32, or auto: bf16 where the hardware has it

    def __post_init__(self) -> None:
        _check(self.zero in range(4), "deepspeed.zero", "0, 1, 2 or 3")
        _check(self.precision in ("auto", "bf16", "fp32"), "deepspeed.precision", "auto, bf16 or fp32")


@dataclass
class TrainConfig:
    encoder: str = "distilbert/distilroberta-base"  # a hub name or a folder
    layers: int | None = None  # keep only the encoder's first layers
    max_tokens: int = 512
    head: str = "tanh"  # the paper's three layers, or linear, whose logits do not level off
    lora: int | None = None  # the adapters' rank; null fine-tunes all but the embeddings
    dropout: bool = True
    seed: int = 0
    init: str | None = None  # a saved detector to start from
    patch: str | None = None  # another detector, or a saved one's coarse stage, kept as the coarse stage
    only: str | None = None  # train this stage alone, or with `calibration` none; any other is init's, or absent
    coarse: StageConfig = field(default_factory=StageConfig)
    subdivision: StageConfig = field(default_factory=StageConfig)
    ngram: NgramConfig = field(default_factory=NgramConfig)
    loss: LossConfig = field(default_factory=LossConfig)
    coco: CocoConfig = field(default_factory=CocoConfig)
    routing: RoutingConfig = field(default_factory=RoutingConfig)
    calibration: CalibrationConfig = field(default_factory=CalibrationConfig)
    reading: Reading = field(default_factory=Reading)
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    splits: SplitConfig = field(default_factory=SplitConfig)
    data: DataConfig = field(default_factory=DataConfig)
    humanize: HumanizeConfig = field(default_factory=lambda: HumanizeConfig(per_text=1))

    # The rest say how a run is carried out, not what it computes, so they may change when it resumes.
    name: str | None = None  # OUT's name unless given
    workers: int = 1
    device: str = "auto"  # cpu, cuda, or auto: a GPU for each worker where the cluster has any
    deepspeed: DeepSpeedConfig = field(default_factory=DeepSpeedConfig)
    memory_tokens: int = 8192  # that a worker holds activations for; a larger batch caches gradients
    checkpoint_seconds: float = 300
    max_failures: int = 3

    def __post_init__(self) -> None:
        self.coarse.check("coarse")
        self.subdivision.check("subdivision")
        for setting in ("layers", "lora", "workers", "memory_tokens"):
            value = getattr(self, setting)
            _check(value is None or value > 0, setting, "above 0")
        _check(self.head in ("tanh", "linear"), "head", "tanh or linear")
        _check(self.max_tokens >= 16, "max_tokens", "16 or more")
        _check(min(self.seed, self.max_failures) >= 0, "seed and max_failures", "0 or more")
        _check(
            self.only in (None, "coarse", "subdivision", "calibration"), "only", "coarse, subdivision or calibration"
        )
        _check(self.only != "calibration" or self.init or self.patch, "With only=calibration, init or patch", "set")
        check_device(self.device)
        if self.only == "coarse" and self.subdivision.kind == "coco":
            raise HidetectError("With only=coarse no subdivision stage is trained. Add only=null.")
        if self.coco != CocoConfig() and "coco" not in (self.coarse.kind, self.subdivision.kind):
            raise HidetectError("The coco.* settings need a CoCo stage. Add preset=coco, or subdivision.kind=coco.")
        self.encoder = absolute_if_folder(self.encoder)
        self.init = None if self.init is None else str(locate(self.init))
        if self.patch is not None:
            self.patch = str(locate(self.patch) if names_saved(self.patch) else Borrowed.parse(self.patch))

    def stage(self, name: str) -> StageConfig:
        return self.coarse if name == "coarse" else self.subdivision

    def trains(self, name: str) -> bool:
        return self.only in (None, name) and not (name == "coarse" and self.patch)

    @property
    def coarse_source(self) -> str | None:
        """The saved detector whose coarse stage is kept unchanged, if any."""
        if self.patch:
            return self.patch if names_saved(self.patch) else None
        return None if self.trains("coarse") else self.init

    def saved_sources(self) -> dict[str, str]:
        """The saved detectors that this run builds on, by the setting that names each."""
        named = {"init": self.init, "patch": self.patch}
        return {setting: model for setting, model in named.items() if model and names_saved(model)}

    def encoder_stages(self) -> list[StageName]:
        return [name for name in STAGES if self.trains(name) and self.stage(name).has_encoder]

    def coco_stages(self) -> list[StageName]:
        return [name for name in self.encoder_stages() if self.stage(name).kind == "coco"]

    def recipe(self) -> dict[str, Any]:
        """The settings that decide the result."""
        free = (
            "name",
            "workers",
            "device",
            "deepspeed",
            "memory_tokens",
            "checkpoint_seconds",
            "max_failures",
        )
        settings = {name: value for name, value in asdict(self).items() if name not in free}
        if self.patch:
            # Settings are shown in messages and logs, where a watermark's key must not be.
            settings["patch"] = re.sub(r"(?<=hashing_key=)[^:]*", lambda key: f"#{hash_of(key[0]):x}", self.patch)
        return settings
