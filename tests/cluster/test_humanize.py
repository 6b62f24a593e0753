import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import asdict

import psutil
import pyarrow.parquet as pq
import pytest

from clusters import kill_tree, two_node_cluster
from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer
from hidetect.humanize.registry import METHODS
from samples import labelled_rows


def write_corpus(folder, rows):
    path = folder / "corpus.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def read_corpus(source):
    config = CorpusConfig()
    return [row for shard in plan_corpus(str(source), config) for row in read_rows(shard, config)]


def by_id(rows):
    return sorted(rows, key=lambda row: row.id)


def expected(corpus, **settings):
    """What one process makes of the corpus in one batch."""
    originals = read_corpus(corpus)
    return by_id(originals + Humanizer(HumanizeConfig(**settings)).variants(originals)[0])


def has_worker(node):
    with suppress(psutil.Error):
        family = psutil.Process(node.pid).children(recursive=True)
        return any("MapWorker" in " ".join(process.cmdline()) for process in family)


def test_the_output_on_s3_is_a_corpus_of_originals_and_variants(ray_cluster, run_cli, s3, tmp_path):
    corpus, out = write_corpus(tmp_path, labelled_rows(20)), f"{s3}/out"
    overrides = ["methods=misspellings,reorder+add_spaces", "rates.add_spaces=2,3"]
    result = run_cli("humanize", corpus, out, *overrides)
    assert result.code == 0, result.err
    rows = expected(corpus, methods=["misspellings", "reorder+add_spaces"], rates={"add_spaces": [2, 3]})
    assert by_id(read_corpus(out)) == rows
    assert f"Wrote 20 original rows and {len(rows) - 20} variants" in result.out

    assert run_cli("humanize", corpus, out, *overrides, "workers=2").out == result.out
    assert "seed was 0, now 1" in run_cli("humanize", corpus, out, *overrides, "seed=1").err
    assert run_cli("audit", out).code == 0
    assert "would make again" in run_cli("humanize", out, str(tmp_path / "again"), *overrides).err


def test_a_model_runs_in_the_workers(ray_cluster, run_cli, tmp_path):
    text = "The old farmer opened the big gate. Several horses crossed the wide field near the village. "
    rows = [row | {"text": text * 4} for row in labelled_rows(4)]
    corpus, out = write_corpus(tmp_path, rows), tmp_path / "out"
    result = run_cli("humanize", corpus, str(out), "methods=synonyms", "model_set=small", "--json")
    assert json.loads(result.out) == {"originals": 4, "made/synonyms": 2}
    assert by_id(read_corpus(out)) == expected(corpus, methods="synonyms", model_set="small")


def test_a_job_killed_on_two_nodes_finishes_with_every_row_once(tmp_path):
    corpus, out = write_corpus(tmp_path, labelled_rows(2500)), tmp_path / "out"
    command = [sys.executable, "-m", "hidetect", "humanize", corpus, str(out), "--json"]
    with two_node_cluster(cpus=(1, 1)) as cluster:
        process = subprocess.Popen([*command, "workers=2"], env=cluster.env)
        try:
            deadline = time.monotonic() + 120
            while len(list(out.glob("_progress/receipts/*.json"))) < 3 or not all(map(has_worker, cluster.nodes)):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
        finally:
            kill_tree(process)
        before = {path: path.stat().st_mtime_ns for path in out.glob("*.parquet")}
        rerun = subprocess.run(
            [*command, "workers=2"], env=cluster.env, stdout=subprocess.PIPE, check=True, timeout=180
        )
    assert len(before) < len(list(out.glob("*.parquet")))
    assert sum(path.stat().st_mtime_ns == stamp for path, stamp in before.items()) >= 3
    rows = expected(corpus)
    assert pq.read_table(out).sort_by("id").to_pylist() == [asdict(row) for row in rows]
    counts = json.loads(rerun.stdout)
    assert sum(count for name, count in counts.items() if not name.startswith("unchanged")) == len(rows)


@pytest.mark.parametrize(
    ("label", "override", "message"),
    [
        ("robot", "seed=0", "Unknown label 'robot'"),
        ("robot", "corpus.labels.robot=skip", "holds no labelled text"),
        ("ai", "methods=typo", "Unknown method 'typo'"),
        ("ai", "workers=0", "workers must be 1 or more"),
        ("ai", "methods=synonyms models.synonyms=/no/such/model", "Cannot use models.synonyms"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(run_cli, tmp_path, label, override, message):
    corpus = write_corpus(tmp_path, [{"text": "Some words.", "label": label}])
    result = run_cli("humanize", corpus, str(tmp_path / "out"), *override.split())
    assert result.code == 1
    assert message in result.err and result.err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_help_lists_every_method(run_cli):
    shown = run_cli("humanize", "--help").out
    assert all(name in shown for name in METHODS)
