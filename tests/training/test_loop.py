"""The loop on a plain torch engine: it needs neither Ray nor DeepSpeed."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from upath import UPath

from hidetect.errors import HidetectError
from hidetect.models.batching import pad
from hidetect.models.blueprint import Blueprint, load_network, save_whole
from hidetect.models.tokens import WindowTokenizer
from hidetect.training.config import LossConfig, StageConfig
from hidetect.training.examples import Examples
from hidetect.training.loop import Loop, learning_rate
from hidetect.training.losses import MultiGrained
from hidetect.training.trainable import make_trainable, save_trained
from samples import labelled_rows

STAGE = StageConfig(epochs=8, batch=8, lr=3e-3, validations=8)


class TorchEngine:
    device, packs = torch.device("cpu"), False

    def __init__(self, network):
        self.network, self.train = network, network.train
        self.optimizer = torch.optim.AdamW(network.parameters())

    def __call__(self, ids, mask):
        return self.network(ids, mask)

    def backward(self, loss):
        loss.backward()

    def step(self, lr):
        self.optimizer.param_groups[0]["lr"] = lr
        self.optimizer.step()
        self.optimizer.zero_grad()

    def weights(self):
        return {name: w.detach().clone() for name, w in self.network.named_parameters() if w.requires_grad}


@pytest.fixture(scope="module")
def blueprint(tiny_encoder):
    return Blueprint.of_pretrained(str(tiny_encoder), 64)


def examples(blueprint, flipped=False):
    rows = labelled_rows(40)
    labels = np.array([[0, 0, 0, 1] if (row["label"] == "ai") != flipped else [-1, -1, -1, 0] for row in rows])
    tokens = WindowTokenizer(blueprint.tokenizer, 64)([row["text"] for row in rows])
    return Examples(labels, [pa.array(tokens)], np.arange(len(rows)))


def fit(blueprint, folder, stage=STAGE, lora=None, flipped=False):
    torch.manual_seed(0)
    network = blueprint.build()
    make_trainable(network, lora, dropout=False)
    loop = Loop(TorchEngine(network), stage, MultiGrained(LossConfig()), 0, 1, 8192, checkpoint_seconds=1e9)
    folder = UPath(folder)
    best = loop.fit(examples(blueprint), examples(blueprint, flipped), folder / "state", folder, folder / "status")
    return loop, best, [json.loads(line) for line in (folder / "log.jsonl").read_text().splitlines()]


def test_it_learns_and_logs_each_grain_to_both_logs(blueprint, tmp_path):
    _, _, log = fit(blueprint, tmp_path)
    assert [record["step"] for record in log] == list(range(1, 41))
    assert log[-1]["validation_loss"] < log[4]["validation_loss"] - 0.1
    events = EventAccumulator(str(tmp_path)).Reload()
    for name in (
        "loss",
        "cross_entropy",
        "method",
        "level",
        "humanized",
        "origin",
        "lr",
        "tokens_per_second",
    ):
        assert [event.value for event in events.Scalars(name)] == pytest.approx([r[name] for r in log], rel=1e-5)


def test_it_stops_early_and_returns_the_best_weights(blueprint, tmp_path):
    loop, best, log = fit(blueprint, tmp_path, replace(STAGE, patience=2), flipped=True)
    losses = [record["validation_loss"] for record in log if "validation_loss" in record]
    assert len(losses) == np.argmin(losses) + 3 < STAGE.validations
    loop.engine.network.load_state_dict(best, strict=False)
    assert loop._validate(examples(blueprint, flipped=True)) == pytest.approx(min(losses))


def test_a_loss_that_is_not_a_number_stops_the_run(blueprint, tmp_path):
    with pytest.raises(HidetectError, match=r"The loss became (nan|inf) at step \d+"):
        fit(blueprint, tmp_path, replace(STAGE, lr=1e30))


def test_saved_adapters_score_as_they_did_in_training(blueprint, tmp_path):
    loop, best, _ = fit(blueprint, tmp_path, replace(STAGE, epochs=3, validations=1), lora=4)
    save_trained(blueprint, None, best, tmp_path / "adapters")
    save_whole(tmp_path / "adapters", tmp_path / "whole")
    assert Blueprint.of_stage(tmp_path / "whole").spec.base is None
    batch = list(map(torch.from_numpy, pad(examples(blueprint).tokens(range(8)), 1)))
    for folder in ("adapters", "whole"):
        torch.testing.assert_close(load_network(tmp_path / folder)(*batch), loop.engine(*batch), atol=5e-3, rtol=0)


def test_warm_up_takes_a_tenth_of_a_short_run_and_a_cosine_follows():
    rates = [learning_rate(StageConfig(lr=1.0, warmup=2000), step, 100) for step in range(100)]
    assert (rates[0], rates[9], rates[55]) == pytest.approx((0.1, 1.0, 0.5))
    assert rates[10:] == sorted(rates[10:], reverse=True)
