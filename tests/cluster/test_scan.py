import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hidetect import Detector
from hidetect.cluster.scan_options import ScanOptions
from hidetect.cluster.scan_sample import Sample, estimate_records
from hidetect.cluster.scan_worker import entries
from hidetect.corpora.config import CorpusConfig
from hidetect.corpora.read import read_rows
from hidetect.storage.files import list_files, locate, read_json, write_bytes
from hidetect.storage.plan import plan_shards
from hidetect.storage.records import ReadOptions, Record
from samples import machine_text, plain_text


def records(prefix, count):
    """Every third one is in the machine's style."""
    return [
        {
            "id": f"{prefix}{n}",
            "text": (plain_text if n % 3 else machine_text)(n),
            "source": "web",
            "meta": {"year": 2000 + n},
        }
        for n in range(count)
    ]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def table(folder):
    files = list_files(locate(folder))
    return [row for path in files for row in pq.read_table(pa.py_buffer(path.read_bytes())).to_pylist()]


def ids(rows):
    return sorted(row["id"] for row in rows)


@pytest.fixture
def scan(run_cli, tiny_detector):
    return lambda *args: run_cli("scan", *map(str, args), "--model", tiny_detector)


def test_a_messy_dump_is_scanned_as_detect_would(scan, ray_cluster, tiny_detector, tmp_path):
    dump, out = tmp_path / "dump", tmp_path / "dump/out"
    plain, packed, columnar = records("j", 12), records("g", 9), records("p", 6)
    short = {"id": "007", "text": "Too short.", "meta": None}
    write_bytes(locate(dump / "a.jsonl"), lines(plain) + b"{broken\n" + lines([{"id": "x"}, short]))
    write_bytes(locate(dump / "deep/b.jsonl.gz"), gzip.compress(lines(packed)) + gzip.compress(b"torn")[:12])
    pq.write_table(pa.Table.from_pylist(columnar), dump / "c.parquet")
    essay = {"id": "essay.txt", "text": plain_text(99)}
    (dump / "essay.txt").write_text(essay["text"])
    inputs = {row["id"]: row for row in (*plain, *packed, *columnar, short, essay)}

    options = (dump, out, "--keep", "meta.year,source", "--filtered", "--hard-negatives")
    run = scan(*options)
    assert run.code == 0, run.err
    assert "Read 32 records: 29 scored, 3 rejected." in run.out

    results = table(out / "results")
    assert ids(results) == sorted(inputs)
    direct = Detector.load(tiny_detector).detect([inputs[row["id"]]["text"] for row in results])
    assert [row["verdict"] for row in results] == [result.verdict for result in direct]
    assert [row["score"] for row in results] == pytest.approx([r.score for r in direct], abs=1e-3)
    third = next(row for row in results if row["id"] == "g3")
    assert (third["source"], third["position"], third["verdict"]) == ("deep/b.jsonl.gz", 4, "ai")
    assert (third["meta.year"], third["input_source"]) == ("2003", "web")

    assert sorted((row["source"], row["position"], row["reason"]) for row in table(out / "rejects")) == [
        ("a.jsonl", 13, "bad_json"),
        ("a.jsonl", 14, "no_text"),
        ("deep/b.jsonl.gz", 10, "damaged_file"),
    ]
    flagged = {row["id"] for row in results if row["verdict"] in ("ai", "mixed")}
    copied = b"".join(gzip.decompress(path.read_bytes()) for path in (out / "filtered").iterdir())
    kept = [json.loads(line) for line in copied.splitlines()]
    assert sorted(kept, key=lambda row: row["id"]) == [inputs[id_] for id_ in sorted(inputs.keys() - flagged)]
    shards = plan_shards(str(out / "hard_negatives"))
    negatives = [row for shard in shards for row in read_rows(shard, CorpusConfig())]
    assert {(row.id, row.label) for row in negatives} == {(id_, "human") for id_ in flagged}

    summary = read_json(locate(out / "summary.json"))
    assert summary["verdicts"]["ai"] + summary["verdicts"]["mixed"] == len(flagged)
    assert summary["unknown_reasons"] == {"too_short": 1}
    assert "<blockquote>" in (out / "report.html").read_text()

    # OUT lies inside the source, and is not scanned.
    written = {path: path.stat().st_mtime_ns for path in (out / "results").iterdir()}
    assert scan(*options).out == run.out
    assert {path: path.stat().st_mtime_ns for path in (out / "results").iterdir()} == written

    for other, message in (
        ((*options, "--limit", 5), "holds a full scan"),
        (options[:-1], "hard_negatives was"),
    ):
        refused = scan(*other)
        assert refused.code == 1
        assert message in refused.err
    assert ids(table(out / "results")) == sorted(inputs)


def test_on_s3_a_rerun_follows_the_source(scan, ray_cluster, s3):
    dump, out = locate(f"{s3}/dump"), locate(f"{s3}/out")
    files = {f"{n:03}.jsonl": records(f"f{n}-", 1) for n in range(120)}  # more than one group
    for name, rows in files.items():
        write_bytes(dump / name, lines(rows))

    trial = scan(dump, out, "--limit", 7)
    assert "holds about 120 records" in trial.out, trial.err
    assert len(table(out / "results")) == 7

    assert scan(dump, out).code == 0
    assert ids(table(out / "results")) == ids(row for rows in files.values() for row in rows)
    before = {path.name for path in list_files(out / "results")}

    files["000.jsonl"], files["new.jsonl"] = records("changed", 2), records("new", 3)
    for name in ("000.jsonl", "new.jsonl"):
        write_bytes(dump / name, lines(files[name]))
    del files["001.jsonl"]
    (dump / "001.jsonl").unlink()
    assert scan(dump, out, "--workers", 1, "--coarse-workers", 1).code == 0
    assert ids(table(out / "results")) == ids(row for rows in files.values() for row in rows)
    assert before & {path.name for path in list_files(out / "results")}
    assert read_json(out / "summary.json")["read"] == 123


def test_rejecting_most_of_the_input_is_a_failure(scan, ray_cluster, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(lines(records("a", 1)) + b"oops\n" * 3)
    run = scan(tmp_path / "a.jsonl", tmp_path / "out")
    assert run.code == 1
    assert "rejected, above all as bad_json" in run.err
    assert len(table(tmp_path / "out/rejects")) == 3


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("missing.jsonl", [], "No files at"),
        ("out/a.jsonl", [], "The source lies in"),
        ("a.jsonl", ["--text-field", "body"], "'meta.year'"),
        ("a.jsonl", ["--keep", "url"], "no field 'url'"),
        ("a.jsonl", ["--limit", "0"], "--limit must be 1 or more"),
        ("a.jsonl", ["--fpr", "3"], "fpr"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_no_output(scan, tmp_path, source, options, message):
    (tmp_path / "a.jsonl").write_bytes(lines(records("a", 2)))
    run = scan(tmp_path / source, tmp_path / "out", *options)
    assert (run.code, run.err.count("\n")) == (1, 1)
    assert message in run.err
    assert not (tmp_path / "out").exists()


def test_a_sample_is_spread_and_the_whole_is_estimated(tmp_path):
    noise = [{"text": f"{n} {hash(float(n) / 7):x} " * 3 + f"{n * 7919**5:x}" * 4} for n in range(60_000)]
    (tmp_path / "a.jsonl").write_bytes(lines(noise))
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(lines(noise), 1))
    pq.write_table(pa.Table.from_pylist(noise[:20_000]), tmp_path / "c.parquet")
    assert (tmp_path / "b.jsonl.gz").stat().st_size > 2**20
    shards = plan_shards(str(tmp_path))
    assert estimate_records(shards, ReadOptions()) == pytest.approx(140_000, rel=0.1)
    sample = list(Sample(shards, 10).records(ReadOptions()))
    assert len(sample) == 10
    assert len({record.source for record in sample}) == len(shards) > 1


def test_a_nested_text_is_copied_in_place_and_bottomless_nesting_is_rejected():
    deep = []
    for _ in range(100_000):
        deep = [deep]
    nested = {"meta": {"body": "é"}, "ok": True}
    options = ScanOptions(text_field="meta.body", keep=("ok", "meta.body", "absent"), filtered=True)
    good, bad = entries([Record("1", "é", "a", 1, nested), Record("2", "", "a", 2, {"deep": deep})], options)
    assert (json.loads(good.line), good.kept) == (nested, ("true", "é", None))
    assert (bad.position, bad.reason) == (2, "too_large")
