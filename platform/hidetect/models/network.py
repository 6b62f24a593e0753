"""The transformers that score text: ours, with mean pooling and a small head, and those trained elsewhere."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn


class TokenNetwork(nn.Module):
    """Takes padded tokens and their mask. Of its outputs, all in fp32, the logits come last."""

    encoder: Any  # the transformer, which may run in bf16

    def example(self, lengths: list[int]) -> tuple[Tensor, Tensor]:
        """A made-up batch, to trace the network with."""
        mask = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).long()
        return (5 + torch.arange(mask.numel()).reshape(mask.shape) % 50) * mask, mask


class Network(TokenNetwork):
    def __init__(self, encoder: Any, head: str = "tanh", extra_width: int = 0) -> None:
        super().__init__()
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None  # unused, and a parameter without a gradient stalls data-parallel training
        self.encoder = encoder
        self.head = _make_head(encoder.config.hidden_size + extra_width, head)

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's embedding and its logit for AI."""
        embedding = self.embed(ids, mask)
        # Under ZeRO-3 a weight is empty until it is used, but it always has its dtype.
        logits = self.head(embedding.to(next(self.head.parameters()).dtype)).float()
        return embedding, logits[:, 1] - logits[:, 0]

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        return masked_mean(self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state, mask)


class _Pretrained(TokenNetwork):
    """A model that keeps its own head."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        for part in (part for part in model.children() if part is not self.encoder):
            # The head stays in fp32 behind an encoder in bf16.
            part.register_forward_pre_hook(lambda _, inputs: tuple(tensor.float() for tensor in inputs))

    @property
    def encoder(self) -> Any:
        return self.model.base_model


class Classifier(_Pretrained):
    """A sequence classifier, with the outputs of a `Network`."""

    def __init__(self, model: Any, ai_labels: list[int]) -> None:
        super().__init__(model)
        self._ai = ai_labels
        self._human = [label for label in range(model.config.num_labels) if label not in ai_labels]

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        logit = output.logits[:, self._ai].logsumexp(1)
        if self._human:  # or else its one output is a logit already
            logit = logit - output.logits[:, self._human].logsumexp(1)
        return masked_mean(output.hidden_states[-1], mask), logit


class Tagger(_Pretrained):
    """A token classifier."""

    def forward(self, ids: Tensor, mask: Tensor) -> tuple[Tensor]:
        return (self.model(input_ids=ids, attention_mask=mask).logits * mask.unsqueeze(-1),)


def masked_mean(vectors: Tensor, mask: Tensor) -> Tensor:
    weights = mask.unsqueeze(-1).float()
    return (vectors.float() * weights).sum(1) / weights.sum(1).clamp(min=1)


def _make_head(width: int, kind: str) -> nn.Module:
    if kind == "linear":
        return nn.Linear(width, 2)
    layers = [nn.Linear(*sizes) for sizes in pairwise((width, width // 4, width // 16, 2))]
    for layer in layers:
        # torch's default shrinks the signal at each of the three layers, and short runs never recover.
        nn.init.xavier_uniform_(layer.weight)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.Tanh(), layers[1], nn.Tanh(), layers[2])
