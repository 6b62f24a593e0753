"""Detectors that need no training: a statistic of how a causal language model predicts the text.

With p the scoring model's prediction at each token x, and q that of the reference model (or p again):

    log-rank        the mean of -log(x's rank under p)                             Solaiman et al. 2019
    fast-detectgpt  (sum log p(x) - sum E_q[log p]) / sqrt(sum Var_q[log p])       Bao et al. 2024
    binoculars      -(sum log p(x)) / (sum E_q[log p])                             Hans et al. 2024
"""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from hidetect.errors import HidetectError
from hidetect.models.batching import pad, token_batches
from hidetect.models.blueprint import Blueprint, quiet_transformers
from hidetect.models.hardware import Runtime, torch_device, torch_dtype
from hidetect.models.hub import resolve
from hidetect.models.stage import Scores
from hidetect.models.tokens import TOKENIZER_FILE, WindowTokenizer

_SPEC_FILE = "zero_shot.json"
# Each token's logits are as wide as the vocabulary.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 8192}


@dataclass(frozen=True)
class ZeroShotSpec:
    method: str
    models: list[str]  # the reference model, if any, then the scoring model. A folder may lie inside the stage's
    revisions: list[str | None]
    max_tokens: int
    offset: float = 0.0  # the stage's logit is offset + slope * the statistic
    slope: float = 1.0

    @classmethod
    def read(cls, folder: Path) -> "ZeroShotSpec":
        return cls(**json.loads((folder / _SPEC_FILE).read_text()))

    def write(self, folder: Path) -> None:
        (folder / _SPEC_FILE).write_text(json.dumps(asdict(self), indent=2) + "\n")

    def fetch(self, folder: Path) -> list[Path]:
        return [
            resolve(name if revision else str(folder / name), revision).folder
            for name, revision in zip(self.models, self.revisions, strict=True)
        ]


class ZeroShotStage:
    def __init__(self, folder: Path, runtime: Runtime) -> None:
        self._spec, self._device = ZeroShotSpec.read(folder), torch_device(runtime)
        self._tokenize = WindowTokenizer.read(folder, self._spec.max_tokens)
        self._models = [_load(path, self._device) for path in self._spec.fetch(folder)]

    @torch.inference_mode()
    def score(self, windows: Sequence[str]) -> Scores:
        # A lone token has no successor to predict, so it is doubled.
        rows = [row if len(row) > 1 else row * 2 for row in self._tokenize(windows)]
        statistics = np.empty(len(rows))
        for batch in token_batches([len(row) for row in rows], _BATCH_TOKENS[self._device.type]):
            ids, mask = (torch.from_numpy(part).to(self._device) for part in pad([rows[i] for i in batch], 0))
            logits = [model(input_ids=ids, attention_mask=mask, use_cache=False).logits for model in self._models]
            for place, index in enumerate(batch):
                end = len(rows[index])
                predictions = [own[place, : end - 1].float() for own in logits]
                statistics[index] = statistic(self._spec.method, predictions[0], predictions[-1], ids[place, 1:end])
        return self._spec.offset + self._spec.slope * statistics


def _load(folder: Path, device: torch.device) -> Any:
    """The logits are always in fp32: GPT-2's lie near -100, where bf16 counts in halves."""
    quiet_transformers()
    dtype = torch_dtype(device) if device.type == "cuda" else torch.float32
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, trust_remote_code=False).to(device).eval()
    head = model.get_output_embeddings()
    for name, weight in list(head.named_parameters()):
        setattr(head, name, torch.nn.Parameter(weight.float()))  # anew, since it may be the input's embedding too
    head.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
    return model


def statistic(method: str, reference_logits: Tensor, logits: Tensor, tokens: Tensor) -> float:
    """Higher for AI. Row i of the logits predicts tokens[i]."""
    log_p = logits.log_softmax(-1)
    chosen = log_p.gather(-1, tokens[:, None])
    if method == "log-rank":
        return -float(((log_p > chosen).sum(-1) + 1).log().mean())
    q = reference_logits.softmax(-1)
    expected = (q * log_p).sum(-1, keepdim=True)
    if method == "binoculars":
        return -float(chosen.sum() / expected.sum().clamp(max=-1e-9))
    variance = (q * (log_p - expected) ** 2).sum()
    return float((chosen - expected).sum() / variance.sqrt().clamp(min=1e-9))


def save_zero_shot(folder: Path, method: str, names: list[str], max_tokens: int) -> None:
    blueprints = [Blueprint.of_pretrained(name, max_tokens) for name in names]
    for name, blueprint in zip(names, blueprints, strict=True):
        if not any(kind.endswith(("ForCausalLM", "LMHeadModel")) for kind in blueprint.config.architectures or ()):
            raise HidetectError(f"{method} needs a causal language model, and '{name}' is none.")
    vocabularies = [(one.config.vocab_size, json.loads(one.tokenizer)["model"]["vocab"]) for one in blueprints]
    if vocabularies[0] != vocabularies[-1]:
        raise HidetectError(f"'{names[0]}' and '{names[-1]}' have different vocabularies. Name two of one family.")
    (folder / TOKENIZER_FILE).write_text(blueprints[-1].tokenizer, "utf-8")
    specs = [blueprint.spec for blueprint in blueprints]
    limit = min(spec.max_tokens for spec in specs)
    ZeroShotSpec(method, names, [spec.revision for spec in specs], limit).write(folder)


def save_whole(folder: Path, copy: Path) -> None:
    """Copy a stage with its models inside it."""
    spec = ZeroShotSpec.read(folder)
    names = [f"model{number}" for number in range(len(spec.models))]
    for name, source in zip(names, spec.fetch(folder), strict=True):
        shutil.copytree(source, copy / name)
    shutil.copy(folder / TOKENIZER_FILE, copy)
    replace(spec, models=names, revisions=[None] * len(names)).write(copy)
