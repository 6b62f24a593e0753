import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from hidetect.evaluation.metrics import Ranking, metrics

# Few distinct scores, so that most of them tie.
ROWS = st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.booleans(), st.integers(1, 40)), min_size=1, max_size=40)


@given(ROWS)
def test_figures_are_scikit_learns(rows):
    is_ai, scores, flagged, weights = map(np.array, zip(*rows, strict=True))
    ours = Ranking(is_ai, scores / 7, flagged).figures(weights.astype(float))
    present = {"labels": np.unique(is_ai), "average": "macro", "sample_weight": weights}
    expected = {
        "accuracy": reference.accuracy_score(is_ai, flagged, sample_weight=weights),
        "recall": reference.recall_score(is_ai, flagged, **present),
        "f1": reference.f1_score(is_ai, flagged, **present),
        **dict.fromkeys(("auroc", "aupr", "fpr_at_95_tpr", "tpr_at_5_fpr", "tpr_at_1_fpr")),
    }
    if 0 < is_ai.sum() < len(is_ai):
        fpr, tpr, _ = reference.roc_curve(is_ai, scores, sample_weight=weights, drop_intermediate=False)
        expected |= {
            "auroc": reference.roc_auc_score(is_ai, scores, sample_weight=weights),
            "aupr": reference.average_precision_score(is_ai, scores, sample_weight=weights),
            "fpr_at_95_tpr": fpr[tpr >= 0.95].min(),
            "tpr_at_5_fpr": tpr[fpr <= 0.05].max(),
            "tpr_at_1_fpr": tpr[fpr <= 0.01].max(),
        }
    assert {name: ours[name] for name in expected} == pytest.approx(expected)


def test_no_rows_and_no_threshold_leave_figures_out():
    assert set(metrics(np.empty(0, bool), np.empty(0), np.empty(0, bool)).values()) == {0, None}
    figures = metrics(np.array([False, True]), np.array([0.1, 0.2]), None)
    assert (figures["auroc"], figures["f1"], figures["human_flagged"]) == (1, None, None)


def test_copies_within_a_group_do_not_narrow_an_interval():
    random = np.random.default_rng(0)
    is_ai = np.arange(200) % 2 == 1
    scores = random.normal(is_ai * 1.0)

    def interval(copies, grouped):
        rows = np.tile(np.arange(200), copies)
        groups = rows if grouped else np.arange(len(rows))
        return Ranking(is_ai[rows], scores[rows], scores[rows] > 0.5).intervals(groups)["auroc"]

    low, high = interval(1, True)
    assert low < reference.roc_auc_score(is_ai, scores) < high
    assert interval(9, True) == pytest.approx([low, high])
    assert np.ptp(interval(9, False)) == pytest.approx((high - low) / 3, rel=0.25)
