"""The detector that ships. Its base encoder is downloaded on first use."""

import pyarrow.parquet as pq
import pytest

from hidetect import Detector
from hidetect.cli.overrides import load_settings
from hidetect.detection.saved import BUILT_IN
from hidetect.training.config import TrainConfig

EXAMPLES = BUILT_IN.parent.parent.parent / "examples"


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


def test_it_is_small_and_came_from_the_committed_recipe(detector):
    assert sum(path.stat().st_size for path in BUILT_IN.rglob("*") if path.is_file()) < 40e6
    made_with = detector.saved.training["settings"]
    recipe = load_settings("train", TrainConfig, ["preset=built_in"]).recipe()
    for name, value in made_with.items():
        assert value == ({key: recipe[name][key] for key in value} if isinstance(value, dict) else recipe[name])


def test_it_tells_a_chat_models_prose_from_pythons_manual(detector):
    from pydoc_data.topics import topics

    paragraphs = (EXAMPLES / "model_written.txt").read_text("utf-8").split("\n\n")
    written = [" ".join(paragraphs[start : start + 4]) for start in (1, 9, 17)]
    manual = [topics[name][:2500] for name in ("objects", "naming", "exceptions")]
    machine, people = detector.detect(written), detector.detect(manual)
    assert [result.verdict for result in [machine[0], *people]] == ["ai", "human", "human", "human"]
    assert min(result.score for result in machine) > max(result.score for result in people)


def test_it_leaves_people_of_a_source_that_it_never_trained_on_alone(detector, shared):
    table = pq.read_table(shared / "corpora/open/onestop_news.parquet", filters=[("split", "=", "test")])
    results = detector.detect(table["text"].to_pylist()[:60])
    assert sum(result.flagged for result in results) <= 1
