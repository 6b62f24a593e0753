"""HiDet's loss (Eq. 5 to 8): multi-grained contrast between embeddings, and cross-entropy."""

import torch
from torch import Tensor
from torch.nn import functional

from hidetect.training.config import LossConfig
from hidetect.training.gather import gather

# The columns of a batch's labels. Origin is 1 for AI. In the others, human rows share a label that no AI row has.
GRAINS = ("method", "level", "humanized", "origin")


def batch_loss(
    embeddings: Tensor, logits: Tensor, positions: Tensor, labels: Tensor, config: LossConfig
) -> tuple[Tensor, dict[str, Tensor]]:
    """This worker's share of the global batch's loss, and of its parts: summed over workers, they are whole.

    `labels` has a row for each row of the global batch, and this worker holds those at `positions`.
    """
    origins = labels[positions, -1].float()
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, origins, reduction="sum")
    parts = {"cross_entropy": cross_entropy / len(labels)}
    if not config.contrastive:
        return parts["cross_entropy"], parts
    anchors = functional.normalize(embeddings, dim=-1)
    cosines = anchors @ gather(anchors, positions, len(labels)).T
    terms = _contrast(cosines, positions, labels, config)
    # An AI anchor takes every grain. A human one takes origin alone, with the weight of all four.
    ai_weights = cosines.new_tensor([getattr(config, grain) for grain in GRAINS])
    human_weights = torch.cat([ai_weights.new_zeros(len(GRAINS) - 1), ai_weights.sum()[None]])
    weights = torch.where(origins[:, None] == 1, ai_weights, human_weights)
    by_grain = (weights * terms).sum(0) / len(labels)
    loss = config.contrastive * by_grain.sum() + (1 - config.contrastive) * parts["cross_entropy"]
    return loss, parts | dict(zip(GRAINS, by_grain, strict=True))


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
