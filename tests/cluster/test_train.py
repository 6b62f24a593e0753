import json
import re
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import torch
from safetensors.torch import load
from upath import UPath

from clusters import RAY, two_node_cluster
from hidetect import Detector
from hidetect.detection.saved import STAGES, SavedDetector
from hidetect.training.checkpoint import Checkpoint
from samples import labelled_rows, machine_text, plain_text

ROOT = Path(__file__).parent.parent.parent
CORPUS = "".join(json.dumps(row) + "\n" for row in labelled_rows(160))
STEPS = 40


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.jsonl").write_text(CORPUS)
    return tmp_path / "corpus.jsonl"


def verdicts(model):
    return [r.verdict for r in Detector.load(model).detect([plain_text(900), machine_text(900)])]


def test_a_corpus_becomes_a_detector_that_can_be_tuned_further(run_cli, ray_cluster, corpus, tiny_encoder, tmp_path):
    out, command = tmp_path / "first", ("train", corpus, tmp_path / "first", f"encoder={tiny_encoder}")
    done = run_cli(*command)
    assert done.code == 0, done.err
    for title in ("Accuracy", "Recall (macro)", "F1 (macro)", "AUROC", "AUPR", "TPR at 1% FPR"):
        assert re.search(rf"{re.escape(title)} +(0\.9\d+|1\.0+) ", done.out), done.out
    assert "FPR at 95% TPR" in done.out
    assert "A budget of 1% needs 99" in done.out
    assert {path.name for path in out.iterdir()} == {"manifest.json", *STAGES, "seen.safetensors", "logs", "_progress"}
    assert verdicts(out) == ["human", "ai"]

    written = (out / "manifest.json").stat().st_mtime_ns
    assert run_cli(*command, "workers=2").out == done.out
    assert (out / "manifest.json").stat().st_mtime_ns == written
    assert "subdivision.lr was 0.0005, now 0.1" in run_cli(*command, "subdivision.lr=0.1").err
    corpus.write_text(CORPUS.replace("dog", "hound"))
    assert "corpus_fingerprint was" in run_cli(*command).err

    tuned = run_cli("train", corpus, tmp_path / "second", f"init={out}", "only=subdivision", "subdivision.lr=1e-5")
    assert tuned.code == 0, tuned.err
    first, second = (SavedDetector.open(folder).stages for folder in (out, tmp_path / "second"))
    assert first["coarse"] == second["coarse"]
    assert 0 < gap(out, tmp_path / "second", "subdivision") < 1e-3


def test_the_coarse_stage_can_be_a_detector_by_itself(run_cli, ray_cluster, corpus, tmp_path):
    assert run_cli("train", corpus, tmp_path / "out", "only=coarse", "loss.contrastive=0.75").code == 0
    # As if that had been its preset's weight when it began.
    assert run_cli("train", corpus, tmp_path / "out", "only=coarse").code == 0
    assert SavedDetector.open(tmp_path / "out").stage_kind("subdivision") == "absent"
    assert verdicts(tmp_path / "out") == ["human", "ai"]


def test_too_many_gpus_are_refused_at_once(run_cli, ray_cluster, corpus, tmp_path):
    done = run_cli("train", corpus, tmp_path / "out", "device=cuda", "workers=99", "subdivision.batch=99")
    assert (done.code, "needs 99 GPUs" in done.err, (tmp_path / "out").exists()) == (1, True, False)


def test_a_diverging_run_stops_without_retries(run_cli, ray_cluster, corpus, tiny_encoder, tmp_path):
    overrides = (f"encoder={tiny_encoder}", "only=subdivision", "subdivision.lr=1e30")
    done = run_cli("train", corpus, tmp_path / "out", *overrides)
    assert done.code == 1
    assert re.match(r"hidetect: The loss became (nan|inf) at step", done.err.splitlines()[-1])
    assert not (tmp_path / "out/manifest.json").exists()


def gap(first, second, stage):
    one, two = (load((UPath(out) / stage / "weights.safetensors").read_bytes()) for out in (first, second))
    return max(torch.dist(one[name], two[name], float("inf")).item() for name in one)


def kill_when_trained_past(out, stage, step, driver, victim):
    """Kill `victim()` in the middle of a stage. Returns the step of the checkpoint that it leaves."""
    deadline, path = time.monotonic() + 300, UPath(out / f"_work/{stage}.checkpoint.safetensors")
    while Checkpoint.read(path).step <= step:
        assert driver.poll() is None, driver.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    victim().kill()
    reached = Checkpoint.read(path).step
    assert reached < STEPS - 2, "the stage ended before the kill"
    return reached


def train_worker():
    """One of this session's own, by its id."""
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "RayTrainWorker" in " ".join(process.cmdline()):
                return process
    raise AssertionError("no training worker is running")


def test_a_run_that_is_killed_three_times_ends_where_the_documented_job_does(
    ray_cluster, corpus, tiny_encoder, s3, tmp_path
):
    small = [f"encoder={tiny_encoder}", "coarse.kind=encoder", "workers=2", "checkpoint_seconds=0"]
    for stage in STAGES:
        small += [f"{stage}.{setting}" for setting in ("batch=8", "epochs=99", f"max_steps={STEPS}", "lr=2e-3")]

    # The line from the docs, on two nodes with everything on S3. Later overrides win.
    line = re.search(r"^ray job submit.*?\n(?=```)", (ROOT / "docs/train.md").read_text(), re.M | re.S)[0]
    (UPath(s3) / "corpus/part.jsonl").write_text(CORPUS)
    with two_node_cluster(dashboard=True) as cluster:
        line = (
            line.replace("\\\n", "").replace("s3://my-bucket", s3).replace("http://127.0.0.1:8265", cluster.dashboard)
        )
        command = [RAY, *shlex.split(line)[1:], *small, "checkpoint_seconds=2"]
        job = subprocess.run(command, env=cluster.env, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert job.returncode == 0, job.stdout + job.stderr
    reference = f"{s3}/detectors/first"
    assert verdicts(reference) == ["human", "ai"]

    out, documented = tmp_path / "out", [word for word in shlex.split(line) if "=" in word]
    command = [sys.executable, "-m", "hidetect", "train", corpus, out, *documented, *small]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        try:
            kill_when_trained_past(out, "coarse", 3, driver, train_worker)
            reached = kill_when_trained_past(out, "subdivision", 3, driver, train_worker)
            kill_when_trained_past(out, "subdivision", reached + 3, driver, lambda: driver)
        finally:
            driver.kill()
    again = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert again.returncode == 0, again.stderr
    assert "Training the coarse stage" not in again.stderr
    for stage in STAGES:
        assert gap(reference, out, stage) < 1e-5
        log = (out / f"logs/{stage}/log.jsonl").read_text().splitlines()
        assert [json.loads(record)["step"] for record in log] == list(range(1, STEPS + 1))
