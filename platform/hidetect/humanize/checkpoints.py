"""Which model plays each role, and how it is prompted."""

from collections.abc import Mapping
from dataclasses import dataclass
from string import Formatter

from hidetect.errors import HidetectError

DIPPER = "kalpeshk2011/dipper-paraphraser-xxl"

_PAPER = {
    "synonyms": "google-bert/bert-base-uncased",
    "refill": "facebook/bart-large",
    "translate_out": "Helsinki-NLP/opus-mt-en-fr",
    "translate_back": "Helsinki-NLP/opus-mt-fr-en",
    "paraphrase": DIPPER,
    "emoji": "openai-community/gpt2",
}
ROLES = tuple(_PAPER)
MODEL_SETS = {
    "paper": _PAPER,
    # DIPPER has 11 billion parameters, which few machines can hold.
    "standard": _PAPER | {"paraphrase": "HuggingFaceTB/SmolLM2-360M-Instruct"},
    "small": {
        "synonyms": "distilbert/distilbert-base-uncased",
        "refill": "facebook/bart-base",
        "translate_out": "google-t5/t5-small",
        "translate_back": "google/flan-t5-base",
        "paraphrase": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "emoji": "distilbert/distilgpt2",
    },
}

_INSTRUCTIONS = {
    "translate_out": "translate English to French: {text}",
    "translate_back": "translate French to English: {text}",
    "paraphrase": 'Paraphrase this text. Keep its meaning and length, but use different words.\n\n"{text}"',
}
# Models that were trained for one task take its format, not an instruction. DIPPER's codes are
# similarities: 60 asks for the paper's diversity of 40.
_FORMATS = {
    "opus-mt": "{text}",
    "dipper": "lexical = 60, order = 60 {context} <sent> {text} </sent>",
}


@dataclass(frozen=True)
class Checkpoint:
    role: str
    name: str
    prompt: str

    @property
    def tokenizer(self) -> str | None:
        """Where to get the tokenizer of a model that was published without one."""
        return "google/t5-v1_1-xxl" if self.name == DIPPER else None


def choose(model_set: str, models: Mapping[str, str], prompts: Mapping[str, str]) -> dict[str, Checkpoint]:
    """A checkpoint for every role: the set's, unless the user names another."""
    for setting, given, known in (
        ("model_set", [model_set], MODEL_SETS),
        ("role in models", models, ROLES),
        ("role in prompts", prompts, _INSTRUCTIONS),
    ):
        for name in given:
            if name not in known:
                raise HidetectError(f"Unknown {setting} '{name}'. Choose from: {', '.join(known)}.")
    for role, prompt in prompts.items():
        _check_prompt(role, prompt)
    return {
        role: Checkpoint(role, name, prompts.get(role) or _usual_prompt(role, name))
        for role, name in {**MODEL_SETS[model_set], **models}.items()
    }


def _usual_prompt(role: str, name: str) -> str:
    formats = (prompt for family, prompt in _FORMATS.items() if family in name.lower())
    return next(formats, _INSTRUCTIONS.get(role, "{text}"))


def _check_prompt(role: str, prompt: str) -> None:
    try:
        fields = {field for _, field, _, _ in Formatter().parse(prompt)}
    except (TypeError, ValueError):
        fields = set()
    if fields - {None, "context"} != {"text"}:
        raise HidetectError(
            f"prompts.{role} must be one string that holds {{text}}, and no other field but {{context}}. "
            f"Quote it twice: \"prompts.{role}='Rewrite: {{text}}'\""
        )
