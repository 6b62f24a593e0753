"""The ways in which corpora spell labels, splits and the absence of an attack."""

import re
from collections.abc import Mapping
from functools import lru_cache

from anyascii import anyascii

from hidetect.errors import HidetectError

# No numbers and no true or false: corpora disagree on which way they point.
_LABELS = {
    **dict.fromkeys(("human", "human_written", "human_generated", "person"), "human"),
    **dict.fromkeys(("ai", "ai_generated", "ai_written", "machine", "machine_generated"), "ai"),
    **dict.fromkeys(("generated", "llm", "gpt", "chatgpt"), "ai"),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev", "eval"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
    "calibration": "calibration",
}
_NO_ATTACK = {"", "none", "no_attack", "null", "nan", "n_a", "na", "clean", "original"}


@lru_cache(maxsize=1024)
def as_key(spelling: str) -> str:
    """A form that an override can hold as a key: `GPT-3.5` is `gpt_3_5`, and `1.0` is `1`."""
    return re.sub(r"[\W_]+", "_", anyascii(spelling[:200]).strip("+ ").lower().removesuffix(".0")).rstrip("_")


def known_labels(mapped: Mapping[str, str]) -> dict[str, str]:
    return _LABELS | {as_key(spelling): label for spelling, label in mapped.items()}


def label_of(spelling: str | None, labels: Mapping[str, str]) -> str:
    if spelling is None:
        raise HidetectError("The label is empty. Label the row human or ai, or remove it.")
    if (key := as_key(spelling)) not in labels:
        raise HidetectError(f"Unknown label {spelling[:40]!r}. Set corpus.labels.{key}=human, =ai or =skip.")
    return labels[key]


@lru_cache(maxsize=1024)
def split_named_in(name: str) -> str | None:
    """The split in a value or a path, such as `dev`, `test_ood` or `data/gpt2_500_train.jsonl`."""
    return next((_SPLITS[word] for word in re.findall(r"[a-z]+", name.lower()) if word in _SPLITS), None)


def unless_none(attack: str | None) -> str | None:
    return None if attack is None or as_key(attack) in _NO_ATTACK else attack
