"""A model run one token at a time over a batch, from which finished rows drop out."""

from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence


class _Steps:
    _inputs: torch.Tensor  # the tokens that the model has yet to read
    _mask: torch.Tensor  # of the prompts, and for a causal model of what it has written too
    _lengths: list[int]  # of each row, in the positions of the model that writes

    def __init__(self, network: Any) -> None:
        self._network = network
        self._cache: Any = None
        self._positions = getattr(network.config, "max_position_embeddings", None) or float("inf")

    def has_room(self, row: int) -> bool:
        return self._lengths[row] < self._positions

    def advance(self, rows: list[int], tokens: list[int]) -> None:
        """Go on with these rows only, each with its next token."""
        if len(rows) < len(self._lengths):
            kept = self._tensor(rows)
            self._cache.reorder_cache(kept)
            self._keep(kept)
        self._lengths = [self._lengths[row] + 1 for row in rows]
        self._inputs = self._tensor(tokens)[:, None]

    def _keep(self, rows: torch.Tensor) -> None:
        self._mask = self._mask[rows]

    def _tensor(self, values: Any) -> torch.Tensor:
        return torch.tensor(values, device=self._network.device)

    def _pad(self, prompts: list[list[int]], side: str) -> torch.Tensor:
        """The padded prompts. Their mask is kept, so the padding's value does not matter."""
        padded = pad_sequence([self._tensor(ids) for ids in prompts], True, -1, side)
        self._mask = (padded >= 0).long()
        return padded.clamp(min=0)


class EncoderDecoderSteps(_Steps):
    def __init__(self, network: Any, prompts: list[list[int]]) -> None:
        super().__init__(network)
        ids = self._pad(prompts, "right")
        self._read = network.get_encoder()(input_ids=ids, attention_mask=self._mask).last_hidden_state
        self._inputs = self._tensor([[network.generation_config.decoder_start_token_id]] * len(prompts))
        self._lengths = [1] * len(prompts)

    def logits(self) -> torch.Tensor:
        output = self._network(
            encoder_outputs=(self._read,),
            attention_mask=self._mask,
            decoder_input_ids=self._inputs,
            cache=self._cache,
            use_cache=True,
        )
        self._cache = output.cache
        return output.logits[:, -1]

    def _keep(self, rows: torch.Tensor) -> None:
        super()._keep(rows)
        self._read = self._read[rows]


class CausalSteps(_Steps):
    def __init__(self, network: Any, prompts: list[list[int]]) -> None:
        super().__init__(network)
        self._inputs = self._pad(prompts, "left")
        self._lengths = [len(prompt) for prompt in prompts]

    def logits(self) -> torch.Tensor:
        positions = (self._mask.cumsum(-1) - 1).clamp(min=0)
        output = self._network(
            input_ids=self._inputs,
            attention_mask=self._mask,
            position_ids=positions[:, -self._inputs.shape[1] :],
            cache=self._cache,
            use_cache=True,
            logits_to_keep=1,
        )
        self._cache = output.cache
        self._mask = torch.cat([self._mask, torch.ones_like(self._mask[:, :1])], dim=1)
        return output.logits[:, -1]
