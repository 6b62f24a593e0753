"""HiDet's loss (Eq. 5 to 8): multi-grained contrast between embeddings, and cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional

from hidetect.training.config import LossConfig
from hidetect.training.gather import gather
from hidetect.training.step import Objective

# The columns of a batch's labels. Origin is 1 for AI. In the others, human rows share a label that no AI row has.
GRAINS = ("method", "level", "humanized", "origin")


class MultiGrained(Objective):
    def __init__(self, config: LossConfig) -> None:
        self._config, self.separable = config, not config.contrastive

    def __call__(
        self, embeddings: Tensor, logits: Tensor, positions: Tensor, labels: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        config, parts = self._config, {"cross_entropy": cross_entropy(logits, positions, labels)}
        if not config.contrastive:
            return parts["cross_entropy"], parts
        anchors = functional.normalize(embeddings, dim=-1)
        cosines = anchors @ gather(anchors, positions, len(labels)).T
        terms = _contrast(cosines, positions, labels, config)
        # An AI anchor takes every grain. A human one takes origin alone, with the weight of all four.
        ai_weights = cosines.new_tensor([getattr(config, grain) for grain in GRAINS])
        human_weights = torch.cat([ai_weights.new_zeros(len(GRAINS) - 1), ai_weights.sum()[None]])
        weights = torch.where(labels[positions, -1, None] == 1, ai_weights, human_weights)
        by_grain = (weights * terms).sum(0) / len(labels)
        loss = config.contrastive * by_grain.sum() + (1 - config.contrastive) * parts["cross_entropy"]
        return loss, parts | dict(zip(GRAINS, by_grain, strict=True))


def cross_entropy(logits: Tensor, positions: Tensor, labels: Tensor) -> Tensor:
    origins = labels[positions, -1].float()
    return functional.binary_cross_entropy_with_logits(logits, origins, reduction="sum") / len(labels)


def _contrast(cosines: Tensor, positions: Tensor, labels: Tensor, config: LossConfig) -> Tensor:
    """The term of each anchor at each grain: -log(e^z+ / (e^z+ + e^z-)) = softplus(z- - z+), in units of tau."""
    scaled = (cosines / config.temperature)[:, :, None]  # anchor, row, grain
    same = labels[positions, None] == labels[None]
    others = positions[:, None, None] != torch.arange(len(labels), device=labels.device)[None, :, None]
    positives, negatives = same & others, ~same

    def mean(chosen: Tensor) -> Tensor:
        return (scaled * chosen).sum(1) / chosen.sum(1).clamp(min=1)

    if config.negatives == "mean":
        negative = mean(negatives)
    else:
        # A finite floor, where -inf would give NaN gradients to an anchor without negatives.
        negative = torch.where(negatives, scaled, torch.finfo(scaled.dtype).min / 2).logsumexp(1)
    return functional.softplus(negative - mean(positives)) * (positives.any(1) & negatives.any(1))
