"""CoCo's loss: cross-entropy, and contrast with a queue of keys from a momentum encoder (MoCo, He et al. 2020)."""

from copy import deepcopy

import torch
from torch import Tensor
from torch.nn import functional

from hidetect.models.network import TokenNetwork
from hidetect.training.config import CocoConfig
from hidetect.training.gather import gather
from hidetect.training.losses import cross_entropy
from hidetect.training.packing import pack_rows
from hidetect.training.step import Engine, Objective, Piece, run_piece

_WEIGHT_RANGE = (0.1, 10.0)
# The key encoder catches up within about this share of a run, however short.
_LONGEST_LAG = 0.1


class MomentumContrast(Objective):
    """Every worker adds the whole global batch's keys to its queue, so all hold the same one."""

    separable = True  # keys carry no gradient

    def __init__(self, network: TokenNetwork, config: CocoConfig, rows: int, steps: int) -> None:
        """`network` is the one to be trained, before an engine shards it."""
        self._config = config
        self._trained = [name for name, weight in network.named_parameters() if weight.requires_grad]
        self._key_network = deepcopy(network).requires_grad_(False).eval()
        self._placed = False
        self._momentum = min(config.momentum, max(0.0, 1 - 1 / (_LONGEST_LAG * steps)))
        # A longer queue would hold stale copies of the rows that it is compared with.
        self._size = min(config.queue, rows // 2)
        self._keys, self._origins = torch.empty(0), torch.empty(0, dtype=torch.long)

    @torch.no_grad()
    def begin(self, engine: Engine, pieces: list[Piece], labels: Tensor) -> None:
        device = engine.device
        if not self._placed:
            self._key_network.to(device)
            if engine.packs:
                pack_rows(self._key_network.encoder)
            self._placed = True
        for name, weight in engine.trained():
            self._key_network.get_parameter(name).lerp_(weight, 1 - self._momentum)
        with torch.autocast(device.type, torch.bfloat16, enabled=engine.bf16):
            own = torch.cat([run_piece(self._key_network, piece)[0] for piece in pieces])
        keys = gather(functional.normalize(own, dim=-1), torch.cat([piece.positions for piece in pieces]), len(labels))
        newest = slice(-max(self._size, len(labels)), None)
        self._keys = torch.cat([self._keys.to(device), keys])[newest]
        self._origins = torch.cat([self._origins.to(device), labels[:, -1]])[newest]

    def __call__(
        self, embeddings: Tensor, logits: Tensor, positions: Tensor, labels: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        cosines = functional.normalize(embeddings, dim=-1) @ self._keys.T
        terms = contrast(cosines, labels[positions, -1, None] == self._origins, self._config)
        parts = {"cross_entropy": cross_entropy(logits, positions, labels), "contrast": terms.sum() / len(labels)}
        return torch.lerp(parts["cross_entropy"], parts["contrast"], self._config.weight), parts

    def state(self) -> dict[str, Tensor]:
        weights = {name: self._key_network.get_parameter(name) for name in self._trained}
        tensors = {"keys": self._keys, "origins": self._origins, **weights}
        return {name: tensor.to("cpu", copy=True) for name, tensor in tensors.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._keys, self._origins = state["keys"], state["origins"]
        for name in self._trained:
            self._key_network.get_parameter(name).copy_(state[name])


def contrast(cosines: Tensor, positive: Tensor, config: CocoConfig) -> Tensor:
    """For each anchor, the mean over its positives p of -log(S_p / (sum of S_p + sum of w_n S_n)), S = e^(cos/tau).

    In the supervised loss every w is 1. In the improved one it is beta times the negative's similarity over the
    negatives' mean. Cosines may be negative and their mean near zero, so similarity is (1 + cos) / 2, and w bounded.
    """
    scaled = cosines / config.temperature
    weights = torch.ones_like(cosines)
    if config.contrast == "icl":
        similarity = (1 + cosines.detach()) / 2
        mean = (similarity * ~positive).sum(1, keepdim=True) / (~positive).sum(1, keepdim=True).clamp(min=1)
        weights = torch.where(positive, 1, config.beta * (similarity / mean.clamp(min=1e-6)).clamp(*_WEIGHT_RANGE))
    # An anchor's own key is in the queue, so it always has a positive.
    return (scaled + weights.log()).logsumexp(1) - (scaled * positive).sum(1) / positive.sum(1)
