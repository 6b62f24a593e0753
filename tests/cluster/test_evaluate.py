import json

import pytest
from sklearn.metrics import f1_score, roc_auc_score

from hidetect import Detector
from hidetect.cli.overrides import load_settings
from hidetect.detection.saved import SavedDetector
from hidetect.evaluation.experiments import ExperimentConfig
from hidetect.training.config import TrainConfig
from samples import labelled_rows, machine_text, plain_text
from tiny_models import save_tiny_causal, save_tiny_classifier


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_detectors_are_compared_on_the_test_split(run_cli, ray_cluster, tiny_detector, tiny_encoder, tmp_path):
    rows = [
        row | {"split": "test", "domain": "<b>news</b>" if n % 3 else "$x^"} for n, row in enumerate(labelled_rows(60))
    ]
    rows[1]["attack"] = rows[3]["attack"] = "paraphrase"
    rows[0]["text"] = f"<script>alert(1)</script> {machine_text(5)}"
    corpus = write(tmp_path / "corpus.jsonl", [*rows, {"text": plain_text(0), "label": "ai", "split": "train"}])
    classifier, out = save_tiny_classifier(tmp_path / "theirs", tiny_encoder), tmp_path / "out"
    done = run_cli("evaluate", corpus, out, "-m", tiny_detector, "-m", classifier)
    assert done.code == 0, done.err

    found = json.loads((out / "metrics.json").read_text())
    results = Detector.load(tiny_detector).detect([row["text"] for row in rows], [row["id"] for row in rows])
    is_ai = [row["label"] == "ai" for row in rows]
    assert found["auroc"] == pytest.approx(roc_auc_score(is_ai, [result.score for result in results]))
    assert found["f1"] == pytest.approx(f1_score(is_ai, [result.flagged for result in results], average="macro"))
    assert found["intervals"]["f1"][0] <= found["f1"] <= found["intervals"]["f1"][1]
    assert [one["model"] for one in found["models"]] == ["tiny", "theirs"]
    assert found["slices"]["level"]["paragraph"]["ai_texts"] == 2
    assert sum(stage["texts_decided"] for stage in found["stages"].values()) == len(rows)
    routed = [point["routed_share"] for point in found["sweep"]]
    assert routed == sorted(routed)
    assert routed[0] < routed[-1]
    predictions = {row["id"]: row["score"] for row in json.loads((out / "predictions.json").read_text())}
    assert predictions == pytest.approx({result.id: result.score for result in results}, abs=1e-3)
    page = (out / "report.html").read_text()
    assert page.count("<img ") == 6
    assert "&lt;script&gt;alert(1)" in page
    assert not any(markup in page for markup in ("<script", "<b>", "://"))
    assert not (out / "_work").exists()

    again = run_cli("evaluate", corpus, out, "-m", tiny_detector)
    assert (again.code, "Scoring" in again.err) == (0, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["split=valid"], "no valid split"), (["-m", "/nowhere"], "No detector at"), (["--fpr", "2"], "fpr is a share")],
)
def test_a_mistake_gets_one_line_and_leaves_no_output(run_cli, tiny_detector, tmp_path, arguments, message):
    corpus = write(tmp_path / "corpus.jsonl", labelled_rows(4))
    done = run_cli("evaluate", corpus, tmp_path / "out", "-m", tiny_detector, *arguments)
    assert (done.code, done.err.count("\n"), (tmp_path / "out").exists()) == (1, 1, False)
    assert message in done.err


def test_a_zero_shot_detector_is_patched_and_its_corpus_recognised(run_cli, ray_cluster, tiny_encoder, tmp_path):
    corpus, model = write(tmp_path / "corpus.jsonl", labelled_rows(160)), tmp_path / "patched"
    weak = f"log-rank:{save_tiny_causal(tmp_path / 'causal', tiny_encoder, 0)}"
    recipe = (f"patch={weak}", f"encoder={tiny_encoder}", "lora=null", "subdivision.lr=3e-3", "subdivision.epochs=4")
    done = run_cli("train", corpus, model, *recipe)
    assert done.code == 0, done.err
    assert SavedDetector.open(model).stage_kind("coarse") == "zero_shot"

    done = run_cli("evaluate", corpus, tmp_path / "out", "-m", model, "-m", weak, "probes=0")
    patched, alone = json.loads((tmp_path / "out/metrics.json").read_text())["models"]
    assert patched["auroc"] > max(0.95, alone["auroc"])
    assert (alone["f1"], alone["seen_in_training"]) == (None, 0)
    assert f"patched was trained or calibrated on {patched['seen_in_training']} of these" in done.err
    assert 120 < patched["seen_in_training"] < 160


@pytest.mark.parametrize("size", ["small", "full"])
def test_every_run_of_every_study_is_a_valid_recipe(size):
    config = load_settings("experiment", ExperimentConfig, [f"size={size}"])
    assert {run for study in config.studies.values() for run in study.runs} == config.runs.keys()
    recipes = {name: load_settings("train", TrainConfig, config.overrides(name)) for name in config.runs}
    assert set(recipes["paper"].humanize.names()) - set(recipes["paper_masked"].humanize.names()) == set(config.masked)
    assert ("emoji_cogeneration" in config.test_methods()) == (size == "full")
    assert list(load_settings("experiment", ExperimentConfig, ["study=grains"]).studies) == ["grains"]


def test_a_study_trains_its_runs_and_gives_a_table(run_cli, ray_cluster, tmp_path):
    corpus, out = write(tmp_path / "corpus.jsonl", labelled_rows(200, words=200)), tmp_path / "out"
    done = run_cli("experiment", corpus, out, "study=documents", 'runs.ours.settings=["only=coarse"]')
    assert done.code == 0, done.err
    rows = {(row["test"], row["run"]): row for row in json.loads((out / "results/documents.json").read_text())}
    assert rows["task2", "ours"]["ai_texts"] > 10 * rows["task2", "ours"]["human_texts"]
    assert rows["buried", "ours"]["ai_flagged"] > rows["buried", "opening_only"]["ai_flagged"]
    assert "| buried | opening_only |" in done.out
