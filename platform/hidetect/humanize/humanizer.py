"""Rows in, their humanized variants out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hidetect.corpora.row import Row
from hidetect.errors import HidetectError
from hidetect.humanize import checkpoints, registry
from hidetect.humanize.checkpoints import Checkpoint
from hidetect.humanize.dice import Dice, Draft
from hidetect.humanize.registry import METHODS, Rate
from hidetect.models.hardware import Runtime
from hidetect.models.hub import absolute_if_folder, weight_bytes


@dataclass
class HumanizeConfig:
    methods: Any = "rules"  # rules, paper, all, or a list of those, of names and of hybrids (a+b)
    per_text: int | None = None  # sample this many of the methods for each text; None applies them all
    human_text: bool = True  # give human text those of the methods that people commit by accident
    seed: int = 0
    rates: dict[str, Any] = field(default_factory=dict)  # method -> a rate, or [low, high]
    model_set: str = "standard"  # standard, paper or small
    models: dict[str, str] = field(default_factory=dict)  # role -> a hub name or a folder
    prompts: dict[str, Any] = field(default_factory=dict)  # role -> a template that holds {text}
    half_precision: bool = False  # bf16: half the memory, but rows then depend on their batch

    def __post_init__(self) -> None:
        if not isinstance(self.methods, str | list | tuple):
            raise HidetectError(f"methods={self.methods} names no method. Use rules, paper, all or names.")
        if self.per_text is not None and self.per_text < 1:
            raise HidetectError(f"per_text={self.per_text} would make nothing. Use 1 or more, or null.")
        # Workers have another working directory.
        self.models = {role: absolute_if_folder(name) for role, name in self.models.items()}
        self.checkpoints()
        for name in self.rates:
            registry.check_known(name)
            self.rate_of(name)

    def names(self) -> list[str]:
        return registry.select(self.methods)

    def checkpoints(self) -> dict[str, Checkpoint]:
        """The models that the chosen methods need, by role."""
        chosen = checkpoints.choose(self.model_set, self.models, self.prompts)
        parts = (part for name in self.names() for part in registry.parts_of(name))
        return {role: chosen[role] for part in parts for role in METHODS[part].models}

    def rate_of(self, name: str) -> Rate | None:
        usual = METHODS[name].rate
        if name not in self.rates:
            return usual
        if usual is None:
            raise HidetectError(f"{name} has no rate. Remove rates.{name}.")
        given = self.rates[name]
        ends = list(given) if isinstance(given, list | tuple) else [given]
        kinds, most = ((int,), float("inf")) if usual.is_count else ((int, float), 1)
        if len(ends) in (1, 2) and all(type(end) in kinds for end in ends) and 0 <= ends[0] <= ends[-1] <= most:
            return replace(usual, low=ends[0], high=ends[-1])
        wanted = "a whole number" if usual.is_count else "a share from 0 to 1"
        raise HidetectError(f"rates.{name} must be {wanted}, or a range such as {usual.low},{usual.high}.")


def check_models(config: HumanizeConfig) -> int:
    """Fetch the models that the methods need, refuse any that cannot play its role, and give their bytes."""
    if not (needed := config.checkpoints()):
        return 0
    from hidetect.humanize.loading import inspect

    return sum(map(weight_bytes, {inspect(checkpoint)[1] for checkpoint in needed.values()}))


class Humanizer:
    def __init__(self, config: HumanizeConfig, runtime: Runtime | None = None) -> None:
        self._config = config
        names = config.names()
        accidental = [name for name in names if config.human_text and registry.is_accidental(name)]
        self._names_by_label = {"ai": names, "human": accidental}
        self._models: dict[str, Any] = {}
        if needed := config.checkpoints():
            from hidetect.humanize.loading import load_models

            self._models = load_models(needed, runtime or Runtime(), config.half_precision)

    def variants(self, rows: Sequence[Row]) -> tuple[list[Row], Counter[str]]:
        """The new rows in order, and counts: `made/<method>`, `unchanged/<method>`, `skipped`."""
        counts: Counter[str] = Counter()
        parents = defaultdict(list)
        for index, row in enumerate(rows):
            # A second attack would hide the first from `method` and `level`.
            if row.method is not None:
                counts["skipped"] += 1
                continue
            for name in self._names_for(row):
                parents[name].append(index)
        made: list[list[Row]] = [[] for _ in rows]
        for name, indices in sorted(parents.items()):
            level = registry.level_of(name)
            texts = self.rewrite(name, [rows[i].text for i in indices], [rows[i].id for i in indices])
            for index, text in zip(indices, texts, strict=True):
                row = rows[index]
                if text == row.text or not text.strip():
                    counts[f"unchanged/{name}"] += 1
                    continue
                counts[f"made/{name}"] += 1
                made[index].append(replace(row, id=f"{row.id}#{name}", text=text, method=name, level=level))
        return [variant for family in made for variant in family], counts

    def rewrite(self, name: str, texts: Sequence[str], ids: Sequence[str]) -> list[str]:
        """The texts under one method or hybrid. Each depends on its text, its id and the seed alone."""
        for step, part in enumerate(registry.parts_of(name)):
            method, rate = METHODS[part], self._config.rate_of(part)
            dice = (Dice(self._config.seed, text_id, name, step) for text_id in ids)
            drafts = (Draft(t, d, rate.draw(d) if rate else 0) for t, d in zip(texts, dice, strict=True))
            if method.models:
                texts = method.apply(list(drafts), *(self._models[role] for role in method.models))
            else:
                texts = [method.apply(*draft) for draft in drafts]
        return list(texts)

    def _names_for(self, row: Row) -> list[str]:
        names = self._names_by_label[row.label]
        if self._config.per_text is None:
            return names
        return Dice(self._config.seed, row.id).sample(names, self._config.per_text)
