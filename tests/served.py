"""The HTTP app without Ray, and a comparison of its answers with the library's."""

import asyncio

import pytest

from hidetect.web.app import create_app
from hidetect.web.batching import StageError, StageLink, score_together
from hidetect.web.engine import Engine
from hidetect.web.limits import Limits


def link_to(stage, batch_tokens=1024):
    async def send(part):
        await asyncio.sleep(0)
        (answer,) = score_together(stage, [part])
        if isinstance(answer, StageError):
            raise answer
        return answer

    return StageLink(send, batch_tokens)


def local_app(saved, links, api_key=None, **limits):
    return create_app(saved, Engine(saved.cascade, *links, Limits(**limits)), api_key)


def assert_same_answers(served, results):
    def close(fields):
        return {**fields, "score": pytest.approx(fields["score"], abs=1e-4)}

    expected = [result.to_dict() for result in results]
    assert served == [{**close(one), "spans": [close(span) for span in one["spans"]]} for one in expected]
