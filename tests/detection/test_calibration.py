import numpy as np
import pytest

from hidetect.detection.calibrating import Sample, excerpts, fit_calibration
from hidetect.detection.calibration import Calibration, Tail, length_bin
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import Document
from hidetect.errors import HidetectError
from samples import plain_text


def sample(group, logit, words=100, excerpt=False, reason=None):
    return Sample(str(group), excerpt, Document("", [0, words], [0], words, reason), float(logit))


def test_new_people_are_flagged_within_the_budget_at_every_length():
    random = np.random.default_rng(0)
    spread = {50: 3.0, 500: 1.0}
    rates = {words: [] for words in spread}
    for _ in range(100):
        samples = [sample(f"{w}-{n}", random.normal(5, s), w) for w, s in spread.items() for n in range(199)]
        calibration = fit_calibration(samples, 0.05, margin=1.0)
        for words, scale in spread.items():
            rates[words].append((random.normal(5, scale, 2000) > calibration.threshold(0.05, words)).mean())
    assert [np.mean(own) for own in rates.values()] == pytest.approx([0.05, 0.05], abs=0.005)


def test_a_group_counts_once_and_unjudged_texts_not_at_all():
    samples = [sample("book", n, 100 + n) for n in range(50)]
    samples += [
        sample("note", 1),
        sample("note", 9, 40, excerpt=True),
        sample("code", 99, reason="not_prose"),
    ]
    calibration = fit_calibration(samples, 0.01, 1.0)
    assert calibration.overall.texts == 2
    assert [tail.texts for tail in calibration.by_length] == [1, 2, 0, 0, 0, 0]
    assert calibration == fit_calibration(samples[::-1], 0.01, 1.0)


def test_with_few_groups_no_text_that_was_seen_is_over_the_threshold():
    calibration = fit_calibration([sample(n % 2, n, 100 + n) for n in range(50)], 0.01, 1.0)
    assert calibration.threshold(calibration.budget(None), 100) == 49


def test_a_small_sample_gets_its_tightest_budget_and_refuses_a_tighter_one():
    calibration = fit_calibration([sample(n, n) for n in range(39)], 0.01, 1.0)
    assert calibration.budget(None) == 1 / 40
    assert calibration.threshold(1 / 40, 100) == calibration.threshold(1 / 40, 5000) == 38
    with pytest.raises(HidetectError, match="needs 99 independent human texts, and this detector has 39"):
        calibration.budget(0.01)
    for bad in (0, 5e-324, 1, float("nan")):
        with pytest.raises(HidetectError, match="fpr is a share"):
            calibration.budget(bad)


def test_a_margin_spends_part_of_the_budget_and_no_threshold_is_under_even_odds():
    samples = [sample(n, n - 900) for n in range(999)]
    assert fit_calibration(samples, 0.01, 1.0).threshold(0.01, 100) == 89
    assert fit_calibration(samples, 0.01, 0.5).threshold(0.01, 100) == 94
    assert fit_calibration(samples, 0.01, 1.0).threshold(0.2, 100) == 0


def test_excerpts_fill_each_shorter_bin():
    assert [length_bin(len(text.split())) for text in excerpts(plain_text(0, 500))] == [0, 1, 2]
    assert excerpts(plain_text(0, 60)) == []


def test_more_windows_give_a_person_no_more_chances_to_be_flagged():
    random, fusion = np.random.default_rng(0), Fusion(tail_scale=1.5)
    for windows in (1, 4, 40):
        logits = [fusion.evidence(random.exponential(1.5, windows), windows) for _ in range(3000)]
        assert np.mean(np.array(logits) > 1.5 * np.log(100)) < 0.015


def test_a_thin_bin_is_not_trusted_to_be_lower_than_all_lengths_together():
    overall = Tail.of([6.0] + [0.0] * 149)

    def threshold(texts):
        return Calibration(overall, [Tail.of([1.0] * texts)], edges=()).threshold(0.01, 50)

    assert (threshold(150), threshold(400)) == (6, 1)
