import json

import pytest

from hidetect import Detector
from samples import machine_text, plain_text


def write_texts(path, texts, **fields):
    path.write_text("".join(json.dumps({"text": text, **fields}) + "\n" for text in texts))
    return path


def test_json_results_follow_the_input_and_equal_the_librarys(run_cli, tiny_detector, tmp_path):
    texts = [plain_text(1), machine_text(1), machine_text(2), plain_text(2)]
    for folder, text in zip("ab", texts, strict=False):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "essay.txt").write_text(text)
    files = [
        tmp_path / "a/essay.txt",
        tmp_path / "b/essay.txt",
        "-",
        write_texts(tmp_path / "t.jsonl", texts[3:]),
    ]
    done = run_cli("detect", *files, "--json", "--model", tiny_detector, input=texts[2])
    results = [json.loads(line) for line in done.out.splitlines()]
    ids = [result["id"] for result in results]
    assert ids == [*map(str, files[:3]), f"{files[3]}:1"]
    assert results == [result.to_dict() for result in Detector.load(tiny_detector).detect(texts, ids)]


def test_a_person_gets_plain_words_and_no_control_codes(run_cli, tiny_detector):
    done = run_cli("detect", "-", "-m", tiny_detector, input="\x1b[2J[red] " + machine_text(1))
    assert "likely written by AI" in done.out
    assert "[red]" in done.out
    assert "\x1b" not in done.out
    assert "evidence, not proof" in done.out


def test_a_bad_line_is_reported_and_the_rest_is_scored(run_cli, tiny_detector, tmp_path):
    path = write_texts(tmp_path / "t.jsonl", [plain_text(1)])
    path.write_text(path.read_text() + "{torn\n" + path.read_text())
    done = run_cli("detect", path, "--json", "-m", tiny_detector)
    assert (done.code, len(done.out.splitlines())) == (1, 2)
    assert "t.jsonl:2" in done.err


def test_a_missing_file_is_one_line_before_any_result(run_cli, tiny_detector, tmp_path):
    done = run_cli("detect", write_texts(tmp_path / "t.jsonl", ["x"]), tmp_path / "gone.txt", "-m", tiny_detector)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert "gone.txt" in done.err


def test_calibrating_on_a_users_people_stops_flagging_them(run_cli, tiny_detector, tmp_path):
    formal = [machine_text(seed, 60, blend=0.3) for seed in range(300)]
    done = run_cli(
        "calibrate", write_texts(tmp_path / "t.jsonl", formal[:120] * 2), tmp_path / "m", "-m", tiny_detector
    )
    assert "Calibrated on 120 independent human texts, it flags at most 1%" in done.out
    assert "0.1% needs 999" in done.out
    before, after = (Detector.load(model).detect(formal[120:]) for model in (tiny_detector, tmp_path / "m"))
    assert sum(result.flagged for result in before) > 90
    assert sum(result.flagged for result in after) <= 5


@pytest.mark.parametrize(
    ("count", "fields", "options", "message"),
    [
        (2, {}, [], "Found 2 distinct"),
        (20, {}, ["--fpr", "0.01"], "needs 99"),
        (20, {"label": "AI"}, [], "labelled AI"),
        (20, {"label": 1}, [], "labelled 1"),
    ],
)
def test_calibrate_refuses_unfit_text(run_cli, tiny_detector, tmp_path, count, fields, options, message):
    path = write_texts(tmp_path / "t.jsonl", map(plain_text, range(count)), **fields)
    done = run_cli("calibrate", path, tmp_path / "m", "-m", tiny_detector, *options)
    assert (done.code, message in done.err, (tmp_path / "m").exists()) == (1, True, False)
