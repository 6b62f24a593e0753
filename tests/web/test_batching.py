import asyncio

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.errors import HidetectError
from hidetect.web.batching import Slice, StageError, StageLink, cut, score_together
from hidetect.web.limits import SHORT_CHARACTERS, Admission, Limits, OverloadedError


class LengthStage:
    def __init__(self):
        self.passes = 0

    def score(self, windows):
        self.passes += 1
        if "private words" in windows:
            raise ValueError(f"cannot read {windows}")
        return np.array([len(window) for window in windows], dtype=float)


@given(st.lists(st.integers(0, 3000).map("x".__mul__), max_size=30), st.integers(1, 600))
def test_slices_keep_every_window_in_order_within_the_budget(windows, budget):
    slices = list(cut(windows, budget))
    assert [window for part in slices for window in part.windows] == windows
    assert all(part.windows and part.tokens <= budget for part in slices)


def test_slices_share_one_pass():
    stage = LengthStage()
    answers = score_together(stage, [Slice(["a", "bb"], 4), Slice(["cccc"], 3)])
    assert ([answer.tolist() for answer in answers], stage.passes) == ([[1, 2], [4]], 1)


def test_a_bad_text_fails_alone_and_is_never_quoted(caplog):
    parts = [Slice(["a"], 2), Slice(["private words"], 5), Slice(["ccc"], 2)]
    first, bad, last = score_together(LengthStage(), parts)
    assert (first.tolist(), last.tolist(), type(bad)) == ([1], [3], StageError)
    assert "ValueError" in caplog.text
    assert "private" not in caplog.text + str(bad)


def test_a_short_request_does_not_wait_for_a_long_one():
    order = []

    async def race():
        one_at_a_time = asyncio.Lock()

        async def send(part):
            async with one_at_a_time:
                await asyncio.sleep(0)
                order.append(part.windows[0])
                return LengthStage().score(part.windows)

        link = StageLink(send, batch_tokens=512)
        return await asyncio.gather(link.score(["x" * 1000] * 200), link.score(["short"]))

    long, short = asyncio.run(race())
    assert (long.tolist(), short.tolist()) == ([1000] * 200, [5])
    assert order.index("short") <= 2


def together(requests, leaving=()):
    """What each of these requests gets from one link, and the windows of each call."""
    calls = []

    async def send(part):
        calls.append(part.windows)
        await asyncio.sleep(0)
        return LengthStage().score(part.windows)

    async def ask():
        link = StageLink(send, batch_tokens=512)
        asked = [asyncio.create_task(link.score(windows)) for windows in requests]
        await asyncio.sleep(0)
        for index in leaving:
            asked[index].cancel()
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(ask()), calls


def test_short_requests_that_arrive_during_a_call_share_the_next():
    assert together([["a"], ["bb", "c"], ["ddd"]])[1] == [["a"], ["bb", "c", "ddd"]]


@given(st.lists(st.lists(st.integers(0, 1500).map("x".__mul__), max_size=6), max_size=12))
def test_each_request_gets_its_own_scores_from_calls_within_the_budget(requests):
    answers, calls = together(requests)
    assert [answer.tolist() for answer in answers] == [list(map(len, windows)) for windows in requests]
    assert all(len(list(cut(windows, 256))) == 1 for windows in calls)


def test_a_failure_or_a_client_that_leaves_does_not_touch_the_others_in_its_call():
    (_, bad, left, good), _ = together([["a"], ["private words"], ["bb"], ["ccc"]], leaving=[2])
    assert (type(bad), type(left), good.tolist()) == (ValueError, asyncio.CancelledError, [3])


def test_long_requests_never_crowd_out_short_ones():
    admission = Admission(Limits(open_characters=50_000))
    with admission.hold(80_000):
        with pytest.raises(OverloadedError), admission.hold(SHORT_CHARACTERS + 1):
            pass
        with admission.hold(SHORT_CHARACTERS):
            assert admission.requests == 2
    assert (admission.requests, admission.characters) == (0, 0)


def test_a_limit_below_one_is_refused():
    with pytest.raises(HidetectError, match=r"limits\.texts"):
        Limits(texts=0)
