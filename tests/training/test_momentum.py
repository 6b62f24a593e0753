from math import exp, log

import pytest
import torch

from hidetect.training.config import CocoConfig
from hidetect.training.momentum import contrast


def loop_by_loop(cosines, positive, config):
    """The poster's Eq. 1, negated, for one anchor."""
    positives = [cosine for cosine, same in zip(cosines, positive, strict=True) if same]
    negatives = [cosine for cosine, same in zip(cosines, positive, strict=True) if not same]
    below = sum(exp(cosine / config.temperature) for cosine in positives)
    for cosine in negatives:
        mean = sum((1 + other) / 2 for other in negatives) / len(negatives)
        hardness = min(max((1 + cosine) / 2 / max(mean, 1e-6), 0.1), 10)
        below += (config.beta * hardness if config.contrast == "icl" else 1) * exp(cosine / config.temperature)
    return -sum(log(exp(cosine / config.temperature) / below) for cosine in positives) / len(positives)


@pytest.mark.parametrize("config", [CocoConfig(), CocoConfig(beta=2.5, temperature=0.5), CocoConfig(contrast="scl")])
def test_the_loss_is_the_posters(config):
    torch.manual_seed(0)
    cosines, positive = 2 * torch.rand(6, 30) - 1, torch.rand(6, 30) < 0.5
    positive[0] = True  # no negatives
    cosines[1:3] = -1  # a mean similarity of zero, and one near it
    cosines[2, (~positive[2]).nonzero()[0]] = 1
    terms = contrast(cosines.requires_grad_(), positive, config)
    expected = [loop_by_loop(*row, config) for row in zip(cosines.tolist(), positive.tolist(), strict=True)]
    assert terms.tolist() == pytest.approx(expected, rel=1e-5)
    assert torch.autograd.grad(terms.sum(), cosines)[0].isfinite().all()
