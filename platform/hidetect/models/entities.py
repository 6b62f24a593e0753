"""Named entities, by any Hugging Face token classifier with BIO or IO tags."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tokenizers import Encoding

from hidetect.errors import HidetectError
from hidetect.models.forward import BatchedNetwork
from hidetect.models.hardware import Runtime
from hidetect.models.hub import load_trained
from hidetect.models.tokens import WindowTokenizer
from hidetect.text.coherence import Mention

if TYPE_CHECKING:
    from hidetect.models.network import Tagger

DEFAULT_ENTITY_MODEL = "dslim/distilbert-NER"
_MOST_TOKENS = 512
_OUTSIDE = "O"


def read_tags(folder: Path, name: str) -> list[str]:
    """The model's tags by class. Any other kind of model is refused."""
    config = json.loads((folder / "config.json").read_text("utf-8"))
    tags = [tag for _, tag in sorted((int(number), tag) for number, tag in config.get("id2label", {}).items())]
    if _OUTSIDE not in tags or not any(tag.startswith(("B-", "I-")) for tag in tags):
        raise HidetectError(
            f"'{name}' does not tag entities: its classes must include O and tags such as B-PER. "
            f"Name a NER model, such as {DEFAULT_ENTITY_MODEL}."
        )
    return tags


def tokenizer_of(folder: Path) -> tuple[str, int]:
    """A tagger's tokenizer, as a tokenizer.json would hold it, and its limit."""
    from hidetect.models.blueprint import Blueprint

    blueprint = Blueprint.of_pretrained(str(folder), _MOST_TOKENS)
    return blueprint.tokenizer, blueprint.spec.max_tokens


class EntityFinder:
    def __init__(self, folder: Path, tokenizer: tuple[str, int], runtime: Runtime) -> None:
        self._tags, self._tokenizer = read_tags(folder, folder.name), WindowTokenizer(*tokenizer)
        self._network = BatchedNetwork(folder, load_tagger, 0, runtime)

    def __call__(self, texts: Sequence[str]) -> list[list[Mention]]:
        encodings = self._tokenizer.with_offsets(texts)
        found: list[list[Mention]] = [[] for _ in texts]
        for batch, (logits,) in self._network([encoding.ids or [0] for encoding in encodings]):
            for index, classes in zip(batch, logits.argmax(-1).tolist(), strict=True):
                found[index] = mentions_of(texts[index], encodings[index], [self._tags[own] for own in classes])
        return found


def mentions_of(text: str, encoding: Encoding, tags: Sequence[str]) -> list[Mention]:
    """A word takes the tag of its first token, which is the one that taggers are trained on."""
    mentions: list[Mention] = []
    open_kind = last_word = None
    for word, (start, end), tag in zip(encoding.word_ids, encoding.offsets, tags, strict=False):
        if word is None:
            continue
        if word != last_word:
            kind = None if tag == _OUTSIDE else tag[2:]
            if kind is not None and (kind != open_kind or tag.startswith("B-")):
                mentions.append((end - len(text[start:end].lstrip()), end))
            open_kind, last_word = kind, word
        if open_kind is not None:
            mentions[-1] = (mentions[-1][0], end)
    return mentions


def load_tagger(folder: Path) -> "Tagger":
    import torch
    from transformers import AutoModelForTokenClassification

    from hidetect.models.blueprint import quiet_transformers
    from hidetect.models.network import Tagger

    quiet_transformers()
    return Tagger(load_trained(AutoModelForTokenClassification, folder, torch.float32)).eval()
