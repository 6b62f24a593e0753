import math

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer, WatermarkingConfig
from upath import UPath

from hidetect import Detector, HidetectError
from hidetect.evaluation.candidates import Candidate
from hidetect.models.borrowed import Borrowed
from hidetect.models.classifier import ai_labels
from hidetect.models.hardware import Runtime
from hidetect.models.stage import load_stage
from samples import machine_text, plain_text
from tiny_models import save_tiny_causal, save_tiny_classifier

TEXTS = [plain_text(1, 12), machine_text(2, 40), plain_text(3, 38)]


@pytest.fixture(scope="module")
def causal(tmp_path_factory, tiny_encoder):
    return [save_tiny_causal(tmp_path_factory.mktemp("causal"), tiny_encoder, seed) for seed in (0, 1)]


def stage(name, folder, backend="auto"):
    borrowed = Borrowed.parse(name)
    borrowed.save(folder)
    return load_stage(borrowed.kind, folder, Runtime("cpu", 1, backend))


@pytest.mark.parametrize(
    ("labels", "ai", "expected"),
    [
        (["Fake", "Real"], None, [0]),
        (["Human", "ChatGPT"], None, [1]),
        (["LABEL_0", "LABEL_1"], "0", [0]),
        (["person", "llama", "gpt"], "llama+2", [1, 2]),
        (["LABEL_0"], "0", [0]),
        (["LABEL_0", "LABEL_1"], None, "Say which means AI"),
        (["human", "polished", "ai"], None, "Say which means AI"),
        (["Fake", "Real"], "2", "must name some"),
        (["Fake", "Real"], "0+real", "and not all"),
    ],
)
def test_the_class_for_ai_is_read_or_asked_for(labels, ai, expected):
    if isinstance(expected, str):
        with pytest.raises(HidetectError, match=expected):
            ai_labels("model", dict(enumerate(labels)), ai)
    else:
        assert ai_labels("model", dict(enumerate(labels)), ai) == expected


@pytest.mark.parametrize("backend", ["torch", "openvino"])
def test_a_classifier_gives_its_own_log_odds(tiny_encoder, tmp_path, backend):
    folder = save_tiny_classifier(tmp_path / "model", tiny_encoder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    logits = [model(**tokenizer(text, return_tensors="pt")).logits[0].tolist() for text in TEXTS]
    scores = stage(str(folder), tmp_path / "stage", backend).score(TEXTS)
    assert scores == pytest.approx([fake - real for fake, real in logits], abs=0.1)
    assert np.ptp(scores) > 0.3


def by_the_papers(method, reference, scorer, ids):
    def predictions(model):
        return model(torch.tensor([ids])).logits[0].double().softmax(-1).tolist()

    observed = expected = variance = log_ranks = 0
    for p, q, token in zip(predictions(scorer), predictions(reference), ids[1:], strict=False):
        mean = sum(weight * math.log(chance) for weight, chance in zip(q, p, strict=True))
        variance += sum(weight * math.log(chance) ** 2 for weight, chance in zip(q, p, strict=True)) - mean**2
        observed, expected = observed + math.log(p[token]), expected + mean
        log_ranks += math.log(sorted(p, reverse=True).index(p[token]) + 1)
    return {
        "log-rank": -log_ranks / (len(ids) - 1),
        "fast-detectgpt": (observed - expected) / math.sqrt(variance),
        "binoculars": -observed / expected,
    }[method]


@pytest.mark.parametrize(
    ("method", "models"), [("log-rank", 1), ("fast-detectgpt", 1), ("fast-detectgpt", 2), ("binoculars", 2)]
)
def test_a_zero_shot_statistic_matches_a_loop(causal, tmp_path, method, models):
    loaded = [AutoModelForCausalLM.from_pretrained(folder) for folder in causal[:models]]
    rows = AutoTokenizer.from_pretrained(causal[0])(TEXTS).input_ids
    scorer = stage(f"{method}:{'+'.join(map(str, causal[:models]))}", tmp_path)
    expected = [by_the_papers(method, loaded[0], loaded[-1], ids) for ids in rows]
    assert scorer.score(TEXTS) == pytest.approx(expected, abs=1e-3)
    assert np.isfinite(scorer.score(["", "a"])).all()


def test_a_self_contained_copy_needs_no_model_outside_it(causal, tiny_encoder, tmp_path):
    model = save_tiny_causal(tmp_path / "model", tiny_encoder, 2)
    saved = Candidate.open(f"binoculars:{causal[0]}+{model}", UPath(tmp_path / "first")).saved
    before = Detector(saved, Runtime()).detect(TEXTS)
    saved.copy_to(UPath(tmp_path / "copy"), self_contained=True)
    model.rename(tmp_path / "gone")
    assert Detector.load(tmp_path / "copy").detect(TEXTS) == before


def test_only_the_right_key_finds_a_watermark(causal, tmp_path):
    tokenizer, model = AutoTokenizer.from_pretrained(causal[0]), AutoModelForCausalLM.from_pretrained(causal[0])
    # Whole words only, so that the text gives back the tokens that it was made of.
    others = [id_ for token, id_ in tokenizer.get_vocab().items() if not (token[0] == "Ġ" and len(token) > 3)]
    torch.manual_seed(0)
    ids = model.generate(
        torch.tensor([[0]]),
        do_sample=True,
        max_new_tokens=100,
        suppress_tokens=others,
        watermarking_config=WatermarkingConfig(hashing_key=7, bias=20.0),
    )
    texts = [tokenizer.decode(ids[0, 1:]), TEXTS[1], "", "a"]
    right, wrong = (stage(f"watermark:{causal[0]}:hashing_key={key}", tmp_path / str(key)) for key in (7, 8))
    assert (right.score(texts) > 0).tolist() == [True, False, False, False]
    assert (wrong.score(texts) < 0).all()
    assert "7" not in Borrowed.parse("watermark:gpt:hashing_key=7").title


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dna-gpt:{causal}", "Choose from: classifier, fast-detectgpt"),
        ("binoculars:{causal}", "Write binoculars:MODEL[+]MODEL"),
        ("log-rank:{causal}:ai=1", "no option 'ai'"),
        ("log-rank:{causal}:max_tokens=many", "whole number"),
        ("log-rank:{encoder}", "needs a causal language model"),
        ("{causal}", "no sequence classifier"),
        ("watermark:{causal}:greenlist_ratio=3", "Bad option"),
    ],
)
def test_a_mistake_is_named(causal, tiny_encoder, tmp_path, name, message):
    with pytest.raises(HidetectError, match=message):
        stage(name.format(causal=causal[0], encoder=tiny_encoder), tmp_path)
