from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.detection.result import Result
from hidetect.evaluation.scan_report import render_report
from hidetect.evaluation.scan_summary import ai_share, count_reject, count_result, summarize
from hidetect.storage.records import Reject

HOSTILE = '<script>alert(1)</script><img src="x"> {{ 7 * 7 }}'


def result(verdict, score, reason=None):
    return Result("1", verdict, reason, score, "coarse", 0.0, [])


def whole(counts, source="dump", rates=(0.01, 0.9)):
    facts = {"source": source, "files": 1, "model": source, "fpr": 0.01, "sample": None}
    return facts | summarize(counts, 0.01, rates)


def test_counts_add_up_by_source():
    counts = Counter()
    count_result(counts, "a:b.jsonl", result("ai", 1.0))
    count_result(counts, "essays/one.pdf", result("human", 0.0))
    count_result(counts, "essays/two.txt", result("unknown", 0.5, "too_short"))
    count_reject(counts, Reject("a:b.jsonl", 2, "bad_json", ""))
    summary = whole(counts)
    assert (summary["read"], summary["scored"], summary["rejected"]) == (4, 3, 1)
    assert summary["sources"] == {
        "a:b.jsonl": {"human": 0, "ai": 1, "mixed": 0, "unknown": 0, "rejected": 1},
        "essays/": {"human": 1, "ai": 0, "mixed": 0, "unknown": 1, "rejected": 0},
    }
    assert summary["score_histogram"] == [1, *[0] * 18, 1]
    assert (summary["unknown_reasons"], summary["reject_reasons"]) == ({"too_short": 1}, {"bad_json": 1})


@pytest.mark.parametrize("truth", [0, 0.03, 0.5, 1])
def test_the_corrected_share_recovers_the_truth(truth):
    flagged = np.random.default_rng(0).binomial(2000, truth * 0.7 + (1 - truth) * 0.008, size=400)
    shares = [ai_share(int(count), 2000, 0.01, (0.008, 0.7)) for count in flagged]
    assert np.mean([share["estimate"] for share in shares]) == pytest.approx(truth, abs=0.01)
    assert np.mean([share["low"] <= truth <= share["high"] for share in shares]) >= 0.93


@given(st.integers(0, 500), st.integers(1, 500), st.floats(0, 0.2), st.floats(0.3, 1))
def test_the_interval_holds_its_estimate(flagged, others, fpr, tpr):
    share = ai_share(flagged, flagged + others, 0.01, (fpr, tpr))
    assert 0 <= share["low"] <= share["estimate"] + 1e-12
    assert share["estimate"] - 1e-12 <= share["high"] <= 1


@pytest.mark.parametrize(("judged", "rates"), [(0, (0.01, 0.9)), (10, None), (10, (0.3, 0.3))])
def test_no_share_is_claimed_without_grounds(judged, rates):
    assert ai_share(0, judged, 0.01, rates) is None


def test_users_text_stays_text():
    class Page(HTMLParser):
        tags, text = (), ""

        def handle_starttag(self, tag, attrs):
            self.tags += (tag,)

        def handle_data(self, data):
            self.text += data

    counts = Counter()
    count_result(counts, HOSTILE, result("ai", 0.9))
    example = {"id": HOSTILE, "source": HOSTILE, "verdict": "ai", "score": 0.9, "excerpt": HOSTILE}
    page = Page()
    page.feed(render_report(whole(counts, HOSTILE), [example]))
    assert not {"script", "img"} & set(page.tags)
    assert page.text.count(HOSTILE) == 7


def test_an_empty_scan_has_a_report():
    assert "No text could be judged" in render_report(whole(Counter(), rates=None), [])
