"""A fine-tuned transformer as a stage.

Its folder holds encoder.json, the transformer's config.json and tokenizer.json, and weights.safetensors.
The weights are the whole network or, where `base` names a hub model, the head and low-rank updates to it.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hidetect.models.batching import pad, token_batches
from hidetect.models.hardware import Runtime
from hidetect.models.stage import Scores
from hidetect.models.tokens import WindowTokenizer

SPEC_FILE = "encoder.json"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "weights.safetensors"

# A CPU is fastest while a batch's activations stay in its cache; a GPU needs far more to be busy.
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 65_536

Padded = tuple[NDArray[np.int64], NDArray[np.int64]]
Outputs = tuple[NDArray[np.float32], NDArray[np.float32]]  # a batch's embeddings and logits
Forward = Callable[[list[Padded]], list[Outputs]]


@dataclass(frozen=True)
class EncoderSpec:
    max_tokens: int
    pad_id: int
    base: str | None = None
    revision: str | None = None
    ai_labels: list[int] | None = None  # of a classifier that was trained elsewhere, and keeps its own head

    @classmethod
    def read(cls, folder: Path) -> "EncoderSpec":
        return cls(**json.loads((folder / SPEC_FILE).read_text()))


class EncoderStage:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._spec = EncoderSpec.read(folder)
        self._tokenize = WindowTokenizer((folder / TOKENIZER_FILE).read_text("utf-8"), self._spec.max_tokens)
        self._budget = _GPU_BATCH_TOKENS if runtime.uses_gpu() else _CPU_BATCH_TOKENS
        self._forward = _load_forward(folder, runtime)

    def score(self, windows: Sequence[str]) -> Scores:
        scores = np.empty(len(windows))
        for batch, (_, logits) in self._run(windows):
            scores[batch] = logits
        return scores

    def embed(self, windows: Sequence[str]) -> list[NDArray[np.float32]]:
        found = {
            index: vector
            for batch, outputs in self._run(windows)
            for index, vector in zip(batch, outputs[0], strict=True)
        }
        return [found[index] for index in sorted(found)]

    def _run(self, windows: Sequence[str]) -> Iterator[tuple[NDArray[np.intp], Outputs]]:
        rows = self._tokenize(windows)
        batches = token_batches([len(row) for row in rows], self._budget)
        padded = [pad([rows[index] for index in batch], self._spec.pad_id) for batch in batches]
        return zip(batches, self._forward(padded), strict=True)


def _load_forward(folder: Path, runtime: Runtime) -> Forward:
    # Each runtime takes up to seconds to import, so only the chosen one is.
    if runtime.uses_openvino():
        from hidetect.models.openvino_runtime import load_openvino

        if forward := load_openvino(folder, runtime):
            return forward
    from hidetect.models.torch_runtime import load_torch

    return load_torch(folder, runtime)
