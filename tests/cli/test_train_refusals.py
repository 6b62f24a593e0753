import json

import pytest

from hidetect.training.config import TrainConfig
from samples import labelled_rows

ROWS = labelled_rows(80)


@pytest.mark.parametrize(
    ("rows", "overrides", "message"),
    [
        (None, [], "corpus.jsonl"),
        (ROWS, ["wokers=2"], "Unknown setting 'wokers'. Did you mean workers"),
        (ROWS, ["subdivision.lrr=2"], "Unknown setting 'subdivision.lrr'"),
        (ROWS, ["workers=many"], "Bad value for 'workers'"),
        (ROWS, ["workers"], "is not an override"),
        (ROWS, ["preset=huge"], "Unknown preset 'huge'. Choose from: built_in, coco, gpu, laptop, paper"),
        (ROWS, ["workers=64"], "subdivision.batch must be at least workers"),
        (ROWS, ["humanize.methods=sneeze"], "sneeze"),
        (ROWS, ["encoder=/no/such/encoder"], "Cannot get the model"),
        (ROWS, ["init=/no/such/detector"], "No detector at"),
        ([row | {"attack": "paraphrase"} for row in ROWS], ["preset=paper"], "Every human text is humanized"),
        (ROWS[::2], [], "Every text is labelled human"),
        (ROWS[:8], [], "The train split has"),
        ([*ROWS, {"text": "Some words.", "label": "robot"}], [], "robot"),
    ],
)
def test_a_bad_start_is_one_line_and_leaves_nothing(run_cli, tmp_path, monkeypatch, rows, overrides, message):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    if rows:
        (tmp_path / "corpus.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = run_cli("train", tmp_path / "corpus.jsonl", tmp_path / "out", *overrides)
    [line] = done.err.splitlines()
    assert (done.code, message in line, (tmp_path / "out").exists()) == (1, True, False)


def test_a_watermarks_key_stays_out_of_the_settings_that_are_shown():
    first, second = (TrainConfig(patch=f"watermark:gpt2:hashing_key={key}").recipe() for key in (90210555, 90210556))
    assert first != second
    assert "90210555" not in str(first)
