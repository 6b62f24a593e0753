"""A fine-tuned transformer as a stage.

Its folder holds encoder.json, the transformer's config.json and tokenizer.json, and weights.safetensors.
The weights are the whole network or, where `base` names a hub model, the head and low-rank updates to it.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hidetect.errors import HidetectError
from hidetect.models.batching import Tokens
from hidetect.models.forward import BatchedNetwork
from hidetect.models.hardware import Runtime
from hidetect.models.stage import Scores
from hidetect.models.tokens import WindowTokenizer

if TYPE_CHECKING:
    from hidetect.models.network import TokenNetwork

SPEC_FILE = "encoder.json"
WEIGHTS_FILE = "weights.safetensors"

Tokenize = Callable[[Sequence[str]], Sequence[Tokens]]


@dataclass(frozen=True)
class EncoderSpec:
    max_tokens: int
    pad_id: int
    base: str | None = None
    revision: str | None = None
    ai_labels: list[int] | None = None  # of a classifier that was trained elsewhere, and keeps its own head
    head: str = "tanh"

    @classmethod
    def read(cls, folder: Path) -> "EncoderSpec":
        saved = json.loads((folder / SPEC_FILE).read_text())
        if unknown := saved.keys() - cls.__dataclass_fields__.keys():
            raise HidetectError(f"{folder} has the setting '{min(unknown)}', from a later release. Upgrade hidetect.")
        return cls(**saved)


class EncoderStage:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        spec = EncoderSpec.read(folder)
        self.tokenize = self._tokenizer(folder, spec, runtime)
        self._network = BatchedNetwork(folder, _load, spec.pad_id, runtime)

    def score(self, windows: Sequence[str]) -> Scores:
        return self.score_tokens(self.tokenize(windows))

    def score_tokens(self, rows: Sequence[Tokens]) -> Scores:
        scores = np.empty(len(rows))
        for batch, (_, logits) in self._network(rows):
            scores[batch] = logits
        return scores

    def embed(self, windows: Sequence[str]) -> list[NDArray[np.float32]]:
        found = {
            index: vector
            for batch, (vectors, _) in self._network(self.tokenize(windows))
            for index, vector in zip(batch, vectors, strict=True)
        }
        return [found[index] for index in sorted(found)]

    def _tokenizer(self, folder: Path, spec: EncoderSpec, runtime: Runtime) -> Tokenize:
        return WindowTokenizer.read(folder, spec.max_tokens)


def _load(folder: Path) -> "TokenNetwork":
    from hidetect.models.blueprint import load_network

    return load_network(folder)
