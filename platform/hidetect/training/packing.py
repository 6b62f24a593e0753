"""Training without padding: a batch's rows pass an encoder end to end, and only attention tells them apart.

Sorted by length instead, a batch falls into many small pieces, and a CPU spends a third of its time fetching
the weights for each.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

_NAME = "hidetect_packed"
# A filler row rounds the tokens up to this. Each new size compiles kernels, and their cache fragments the heap.
_MULTIPLE = 64
# By architecture: whether positions are counted from the one after the padding token's id.
_COUNTS_FROM_PADDING = {"bert": False, "electra": False, "roberta": True, "xlm-roberta": True}


def pack_rows(encoder: Any) -> bool:
    """Have the encoder skip padding from now on. False for an architecture whose positions are not known here."""
    config = encoder.config
    if config.model_type not in _COUNTS_FROM_PADDING or config.is_decoder:
        return False
    first_position = config.pad_token_id + 1 if _COUNTS_FROM_PADDING[config.model_type] else 0
    padded_forward = encoder.forward

    def forward(input_ids: Tensor, attention_mask: Tensor) -> Any:
        real = attention_mask.bool()
        lengths = real.sum(1).tolist()
        total = sum(lengths)
        filler = _MULTIPLE - total % _MULTIPLE
        ids = functional.pad(input_ids[real], (0, filler))[None]
        positions = functional.pad(real.nonzero()[:, 1], (0, filler))[None] + first_position
        lengths.append(filler)
        output = padded_forward(ids, token_type_ids=torch.zeros_like(ids), position_ids=positions, lengths=lengths)
        hidden = output.last_hidden_state[0, :total]
        output.last_hidden_state = hidden.new_zeros(*real.shape, hidden.shape[-1]).index_put((real,), hidden)
        return output

    AttentionInterface.register(_NAME, _attend_by_row)
    encoder.set_attn_implementation(_NAME)
    encoder.forward = forward
    return True


def _attend_by_row(
    _: Any, query: Tensor, key: Tensor, value: Tensor, __: None, *, lengths: list[int], dropout: float, **options: Any
) -> tuple[Tensor, None]:
    # In fp32, since bf16 kernels are compiled anew for each length.
    with torch.autocast("cpu", enabled=False):
        rows = zip(*(part.float().split(lengths, dim=2) for part in (query, key, value)), strict=True)
        attended = [
            functional.scaled_dot_product_attention(q, k, v, dropout_p=dropout, scale=options["scaling"])
            for q, k, v in rows
        ]
    return torch.cat([row.transpose(1, 2) for row in attended], dim=1), None
