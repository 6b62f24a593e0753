"""Any Hugging Face sequence classifier as a stage. It is saved and run as an encoder is."""

from dataclasses import replace
from pathlib import Path

from hidetect.corpora.spellings import as_key, known_labels
from hidetect.errors import HidetectError
from hidetect.models.blueprint import Blueprint


def save_classifier(folder: Path, name: str, max_tokens: int, ai: str | None) -> None:
    """`ai` names or numbers the classes that mean AI, joined by +, where the model's own labels do not tell."""
    blueprint = Blueprint.of_pretrained(name, max_tokens)
    config = blueprint.config
    if not any(architecture.endswith("ForSequenceClassification") for architecture in config.architectures or ()):
        raise HidetectError(
            f"'{name}' is no sequence classifier. For a causal model, name a method too: fast-detectgpt:{name}"
        )
    config.pad_token_id = blueprint.spec.pad_id  # a decoder finds each row's last token by it
    spec = replace(blueprint.spec, ai_labels=ai_labels(name, config.id2label, ai))
    blueprint = replace(blueprint, spec=spec)
    # A model from a folder is copied, since no other machine could fetch it.
    whole = spec.revision is None
    blueprint.save(folder, blueprint.build().state_dict() if whole else {}, whole=whole)


def ai_labels(name: str, labels: dict[int, str], ai: str | None) -> list[int]:
    listing = ", ".join(f"{number} ({label})" for number, label in labels.items())
    if ai is None:
        known = known_labels({"fake": "ai", "real": "human"})
        meanings = {number: known.get(as_key(label)) for number, label in labels.items()}
        if set(meanings.values()) != {"human", "ai"}:
            raise HidetectError(
                f"The classes of '{name}' are {listing}. Say which means AI, as its model card does: {name}:ai=NUMBER"
            )
        return [number for number, meaning in meanings.items() if meaning == "ai"]
    numbers = {as_key(spelling): number for number, label in labels.items() for spelling in (label, str(number))}
    chosen = {as_key(spelling) for spelling in ai.split("+")}
    if not chosen <= numbers.keys() or 1 < len(labels) == len({numbers[key] for key in chosen}):
        raise HidetectError(f"ai={ai} must name some, and not all, of the classes of '{name}': {listing}.")
    return sorted({numbers[key] for key in chosen})
