import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hidetect.errors import HidetectError
from hidetect.models.batching import token_batches
from hidetect.models.blueprint import Blueprint
from hidetect.models.encoder import EncoderStage
from hidetect.models.hardware import Runtime, torch_dtype
from hidetect.models.hub import resolve
from hidetect.models.ngram import NgramStage
from hidetect.models.ngram_features import buckets
from hidetect.models.tokens import WindowTokenizer
from samples import machine_text, plain_text

WINDOWS = [
    "",
    "a",
    *(write(seed, 5 + 9 * seed) for seed in range(20) for write in (plain_text, machine_text)),
]
ROUNDING = 0.05 if torch_dtype(torch.device("cpu")) == torch.bfloat16 else 1e-4


@given(st.lists(st.integers(1, 600)), st.integers(1, 3000), st.integers(1, 4))
def test_batches_hold_every_row_once_within_the_budget(lengths, budget, multiple):
    batches = token_batches(lengths, budget, multiple)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(batch) % multiple == 0 for batch in batches[:-1])
    assert all(len(b) <= multiple or len(b) * max(lengths[i] for i in b) <= budget for b in batches)


@given(st.lists(st.text(), min_size=1, max_size=6))
def test_a_windows_ngrams_do_not_depend_on_its_neighbours(windows):
    owners, found = buckets(windows, 20)
    for number, window in enumerate(windows):
        assert found[owners == number].tolist() == buckets([window], 20)[1].tolist()


def test_ngram_hashes_are_those_that_saved_weights_rest_on():
    found = buckets(["The quick brown fox, unbelievably, jumps."], 21)[1]
    assert (len(found), int(found.sum())) == (88, 99075820)


def test_an_ngram_score_is_the_same_alone_and_in_a_batch(tiny_detector):
    stage = NgramStage(Path(tiny_detector, "coarse"))
    assert stage.score(WINDOWS).tolist() == [stage.score([window])[0] for window in WINDOWS]


def test_both_runtimes_give_each_window_the_score_that_it_gets_alone(tiny_detector):
    folder = Path(tiny_detector, "subdivision")
    stages = [EncoderStage(folder, Runtime("cpu", backend=backend)) for backend in ("torch", "openvino")]
    assert "openvino" in stages[1]._network._forward.__module__
    alone = np.array([stages[0].score([window])[0] for window in WINDOWS])
    assert alone.std() > ROUNDING
    for stage in stages:
        np.testing.assert_allclose(stage.score(WINDOWS), alone, atol=ROUNDING)


def test_a_warm_detector_loads_no_torch_ray_or_telemetry(tiny_detector):
    EncoderStage(Path(tiny_detector, "subdivision"), Runtime("cpu"))
    script = (
        "import sys; from hidetect import Detector\n"
        f"result, = Detector.load({tiny_detector!r}, device='cpu').detect([{plain_text(0, blend=0.4)!r}])\n"
        "print(result.stage, [m for m in ('torch', 'ray', 'pandas', 'openvino_telemetry') if sys.modules.get(m)])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "subdivision []\n"


def test_special_tokens_in_a_text_stay_text(tiny_encoder):
    [ids] = WindowTokenizer((tiny_encoder / "tokenizer.json").read_text(), 512)(["a <pad> b </s> c"])
    assert (ids[0], ids[-1]) == (0, 2)
    assert not {0, 1, 2} & set(ids[1:-1])


def test_an_encoder_without_its_tokenizer_is_refused(tiny_encoder, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(HidetectError, match="has no tokenizer"):
        Blueprint.of_pretrained(str(tmp_path / "bare"), 512)


def test_a_model_that_cannot_be_had_is_named(tmp_path):
    with pytest.raises(HidetectError, match=r"Cannot get the model '.*/no/such/folder'"):
        resolve(f"{tmp_path}/no/such/folder")
