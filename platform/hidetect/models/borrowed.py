"""Other people's detectors as stages. One is named [METHOD:]MODEL[+MODEL][:OPTION=VALUE]..."""

import re
from dataclasses import dataclass
from pathlib import Path

from hidetect.errors import HidetectError
from hidetect.models.hub import absolute_if_folder


@dataclass(frozen=True)
class _Method:
    kind: str  # of stage
    model_counts: tuple[int, ...]
    options: tuple[str, ...] = ("max_tokens",)


_WATERMARK_OPTIONS = ("hashing_key", "greenlist_ratio", "seeding_scheme", "context_width", "device", "max_tokens")
METHODS = {
    "classifier": _Method("classifier", (1,), ("ai", "max_tokens")),
    "fast-detectgpt": _Method("zero_shot", (1, 2)),
    "binoculars": _Method("zero_shot", (2,)),
    "log-rank": _Method("zero_shot", (1,)),
    "watermark": _Method("watermark", (1,), _WATERMARK_OPTIONS),
}
_USUAL_TOKENS = 512


@dataclass(frozen=True)
class Borrowed:
    method: str
    models: list[str]
    options: dict[str, str]

    @classmethod
    def parse(cls, name: str) -> "Borrowed":
        head, *pairs = re.split(r":(?=\w+=)", name)
        method, colon, models = head.partition(":")
        if not colon or Path(head).is_dir():
            method, models = "classifier", head
        if method not in METHODS:
            raise HidetectError(f"Unknown kind of detector '{method}'. Choose from: {', '.join(METHODS)}.")
        names, options = models.split("+"), dict(pair.split("=", 1) for pair in pairs)
        known = METHODS[method]
        if len(names) not in known.model_counts or not all(names):
            forms = " or ".join(f"{method}:{'+'.join(['MODEL'] * count)}" for count in known.model_counts)
            raise HidetectError(f"Cannot read '{head}'. Write {forms}.")
        if unknown := options.keys() - set(known.options):
            raise HidetectError(f"{method} has no option '{min(unknown)}'. It has: {', '.join(known.options)}.")
        if not re.fullmatch(r"[1-9]\d+", options.get("max_tokens", str(_USUAL_TOKENS))):
            raise HidetectError("max_tokens must be a whole number, 10 or more.")
        return cls(method, [absolute_if_folder(model) for model in names], options)

    def __str__(self) -> str:
        return ":".join([self.method, "+".join(self.models), *map("=".join, self.options.items())])

    @property
    def title(self) -> str:
        """Without the options, which may hold a watermark's key."""
        models = "+".join(Path(model).name for model in self.models)
        return models if self.method == "classifier" else f"{self.method}:{models}"

    @property
    def kind(self) -> str:
        return METHODS[self.method].kind

    @property
    def has_threshold(self) -> bool:
        """A zero-shot statistic has no value that divides the classes for every model."""
        return self.kind != "zero_shot"

    def save(self, folder: Path) -> None:
        """Write it as a stage. This fetches its models, and refuses any that cannot serve."""
        options = dict(self.options)
        max_tokens = int(options.pop("max_tokens", _USUAL_TOKENS))
        folder.mkdir(parents=True, exist_ok=True)
        # Each of these imports torch.
        if self.kind == "classifier":
            from hidetect.models.classifier import save_classifier

            save_classifier(folder, self.models[0], max_tokens, options.get("ai"))
        elif self.kind == "zero_shot":
            from hidetect.models.zero_shot import save_zero_shot

            save_zero_shot(folder, self.method, self.models, max_tokens)
        else:
            from hidetect.models.watermark import save_watermark

            save_watermark(folder, self.models[0], max_tokens, options)
