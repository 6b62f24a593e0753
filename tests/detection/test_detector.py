import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect import Detector, HidetectError
from hidetect.detection.saved import SavedDetector
from hidetect.models.encoder import EncoderSpec
from hidetect.storage.files import locate
from samples import machine_text, plain_text

GERMAN = "Der Zug kam heute wieder zu spät, und niemand wusste genau, warum das so war. " * 4


@pytest.fixture(scope="module")
def detector(tiny_detector):
    return Detector.load(tiny_detector)


def test_results_come_in_order_with_their_ids(detector):
    results = detector.detect([plain_text(1), machine_text(1), machine_text(2, 29), GERMAN, ""], ids=range(5, 10))
    assert [(r.id, r.verdict, r.reason) for r in results] == [
        ("5", "human", None),
        ("6", "ai", None),
        ("7", "unknown", "too_short"),
        ("8", "unknown", "not_english"),
        ("9", "unknown", "too_short"),
    ]
    assert results[0].score < 0.5 < results[2].score
    assert (results[1].ai_fraction, results[2].spans) == (1.0, [])
    assert detector.detect([]) == []


def test_only_doubtful_text_reaches_the_second_stage(detector):
    texts = [plain_text(0, blend=0.4), *map(plain_text, range(20))]
    stages = [result.stage for result in detector.detect(texts)]
    assert stages[0] == "subdivision"
    assert "coarse" in stages


@pytest.mark.parametrize("before", [0, 700, 3000])
def test_an_ai_passage_is_found_in_the_text_as_given(detector, before):
    opening = "😀 **" + plain_text(1, before).replace(". ", ".**\n\n**").replace("e", "é") + "**  "
    passage = machine_text(1, 300)
    [result] = detector.detect([opening + passage + " " + plain_text(2, 3000 - before)])
    [span] = result.spans
    assert result.verdict == "mixed"
    assert abs(span.start - len(opening)) < 1000
    assert abs(span.end - len(opening + passage)) < 1000


def test_disguises_of_form_change_no_score(detector):
    text = machine_text(3, 400, blend=0.3)
    disguises = [text.replace("a", "а").replace("o", "ó"), "\u200b".join(text), text.replace(". ", ".\n\n- ")]
    original, *others = detector.detect([text, *disguises])
    assert [other.score for other in others] == pytest.approx([original.score] * 3, abs=0.01)
    assert {other.verdict for other in others} == {original.verdict}


def test_code_inside_prose_is_not_judged(detector):
    code = "robust = {leverage[0]: foster(pivotal_1), delve[1]: holistic(x)}; " * 60
    [result] = detector.detect([f"{plain_text(1, 600)} {code} {plain_text(2, 600)}"])
    assert result.verdict == "human"


@given(st.lists(st.text(st.characters(exclude_categories=())) | st.sampled_from([machine_text(0), plain_text(0)])))
def test_any_text_gets_a_sound_result(detector, pieces):
    text = " ".join(pieces)
    [result] = detector.detect([text])
    assert 0 < result.score < 1
    assert bool(result.spans) == result.flagged
    assert all(0 <= span.start < span.end <= len(text) for span in result.spans)
    assert 0 <= result.ai_fraction <= 1


def test_the_budget_moves_verdicts_and_never_scores(detector):
    texts = [machine_text(seed, blend=0.5) for seed in range(150)]
    tight, loose = (detector.detect(texts, fpr=fpr) for fpr in (0.001, 0.1))
    assert [r.score for r in tight] == [r.score for r in loose]
    assert sum(r.flagged for r in tight) < sum(r.flagged for r in loose)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("one text",), "takes a list of texts"),
        ((["a", None],), "position 1 is NoneType"),
        ((["a"], ["x", "y"]), "1 texts and 2 ids"),
        ((["a" * 10_000_001],), "the limit is 10,000,000"),
    ],
)
def test_bad_arguments_are_named(detector, arguments, message):
    with pytest.raises(HidetectError, match=message):
        detector.detect(*arguments)


def test_a_copy_on_s3_gives_the_same_answers(detector, s3):
    copy = detector.saved.copy_to(locate(f"{s3}/model"))
    texts = [plain_text(0, blend=0.4), machine_text(0)]
    assert Detector.load(f"{s3}/model").detect(texts) == detector.detect(texts)
    assert copy.fingerprint == SavedDetector.open(f"{s3}/model").fingerprint == detector.saved.fingerprint


def test_a_missing_damaged_or_later_detector_is_refused(tiny_detector, tmp_path):
    with pytest.raises(HidetectError, match="No detector at"):
        Detector.load(tmp_path)
    folder = Path(shutil.copytree(tiny_detector, tmp_path / "copy"))
    (folder / "coarse/ngram.safetensors").write_bytes(b"torn")
    with pytest.raises(HidetectError, match="damaged or incomplete"):
        Detector.load(folder)
    (folder / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(HidetectError, match="format version 99"):
        Detector.load(folder)


def test_an_encoder_with_a_later_releases_setting_is_refused(tmp_path):
    (tmp_path / "encoder.json").write_text(json.dumps({"max_tokens": 512, "pad_id": 1, "pooling": "first"}))
    with pytest.raises(HidetectError, match="'pooling', from a later release"):
        EncoderSpec.read(tmp_path)
