import math

import pytest
import torch

from hidetect.training.config import LossConfig
from hidetect.training.losses import MultiGrained

LEVEL_OF = {None: None, "typos": "word", "synonyms": "word", "reorder": "paragraph"}


def loop_by_loop(embeddings, logits, rows, config):
    """The method as it is written down, one anchor and one grain at a time. A row is (is_ai, method)."""

    def label(row, grain):
        is_ai, method = row
        if grain == "origin" or not is_ai:
            return "ai" if is_ai else "human"
        return {"method": method, "level": LEVEL_OF[method], "humanized": method is not None}[grain]

    weights = {grain: getattr(config, grain) for grain in ("method", "level", "humanized", "origin")}
    contrastive = cross_entropy = 0.0
    for i, anchor in enumerate(rows):
        probability = 1 / (1 + math.exp(-logits[i]))
        cross_entropy -= math.log(probability if anchor[0] else 1 - probability)
        for grain, weight in (weights if anchor[0] else {"origin": sum(weights.values())}).items():
            positives, negatives = [], []
            for j, other in enumerate(rows):
                if j != i:
                    cosine = float(torch.cosine_similarity(embeddings[i], embeddings[j], dim=0))
                    (positives if label(other, grain) == label(anchor, grain) else negatives).append(cosine)
            if not positives or not negatives:
                continue
            if config.negatives == "mean":
                negatives = [sum(negatives) / len(negatives)]
            near = math.exp(sum(positives) / len(positives) / config.temperature)
            far = sum(math.exp(cosine / config.temperature) for cosine in negatives)
            contrastive -= weight * math.log(near / (near + far))
    return (config.contrastive * contrastive + (1 - config.contrastive) * cross_entropy) / len(rows)


def encode(rows):
    methods, levels = list(LEVEL_OF), list(LEVEL_OF.values())
    return torch.tensor(
        [[methods.index(m), levels.index(LEVEL_OF[m]), m is not None, 1] if ai else [-1, -1, -1, 0] for ai, m in rows]
    )


@pytest.mark.parametrize("negatives", ["mean", "each"])
@pytest.mark.parametrize(
    "rows",
    [
        [(0, None), (0, "typos"), (0, None), *((1, method) for method in [*LEVEL_OF, None, "typos"])],
        [(0, None), (1, "typos")],
        [(1, "typos"), (1, "typos"), (1, "typos")],
        [(0, None)],
    ],
    ids=["every grain", "no positives", "no negatives", "one row"],
)
def test_the_loss_is_the_papers(rows, negatives):
    torch.manual_seed(0)
    embeddings, logits = torch.randn(len(rows), 8, requires_grad=True), torch.randn(len(rows))
    config = LossConfig(negatives=negatives, method=0.5, level=1.5, humanized=2.0, origin=0.7)
    loss, parts = MultiGrained(config)(embeddings, logits, torch.arange(len(rows)), encode(rows))
    assert loss.item() == pytest.approx(loop_by_loop(embeddings.detach(), logits, rows, config), rel=1e-5)
    assert set(parts) == {"cross_entropy", "method", "level", "humanized", "origin"}
    assert torch.autograd.grad(loss, embeddings)[0].isfinite().all()
