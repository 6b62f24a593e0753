import os
import subprocess
import sys
import time
from collections import Counter
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clusters import kill_tree, two_node_cluster
from hidetect.cluster.launch import capacity
from hidetect.cluster.pool import READER_CPUS, cores_for_each, size_pool
from hidetect.cluster.runner import run_sharded
from hidetect.errors import HidetectError
from hidetect.storage.files import locate


def shard(key, items):
    return SimpleNamespace(key=key, items=items, size=items * 1000)


def job(out, shards, on_item=lambda name: None, on_read=lambda name: None, **options):
    """Copies names, ten to a chunk. The functions are local, so that they travel to the workers whole."""

    def read(shard):
        for number in range(shard.items):
            on_read(f"{shard.key}{number}")
            yield SimpleNamespace(name=f"{shard.key}{number}", text="x" * 1000)

    def make_worker(threads):
        def process(items):
            for item in items:
                on_item(item.name)
            table = pa.table({"name": [item.name for item in items], "pid": [os.getpid()] * len(items)})
            return {"rows": table, "empty": table.slice(0, 0)}, Counter(rows=len(items))

        return process

    return run_sharded(shards, read, make_worker, locate(out), {}, "Copying", chunk_characters=10_000, **options)


def names(out):
    return sorted(pq.read_table(out / "rows")["name"].to_pylist())


def expected(*shards):
    return sorted(f"{each.key}{number}" for each in shards for number in range(each.items))


def test_one_shard_streams_to_every_worker_and_survives_a_dead_one(ray_cluster, tmp_path):
    out, arrived, died = tmp_path / "out", tmp_path / "arrived", tmp_path / "died"
    arrived.mkdir()

    def wait_for(workers):
        deadline = time.monotonic() + 90
        while len(list(arrived.iterdir())) < workers:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def on_item(name):
        (arrived / str(os.getpid())).touch()
        wait_for(2)
        if name == "a155" and not died.exists():
            died.touch()
            os._exit(1)

    # The shard cannot be read to its end before both workers have chunks of it.
    shards = [shard("a", 300), shard("nothing", 0)]
    counts = job(out, shards, on_item, lambda name: name == "a299" and wait_for(2), workers=2)
    assert died.exists()
    assert counts == {"rows": 300}
    assert names(out) == expected(*shards)
    assert sorted(path.name for path in out.iterdir()) == ["_progress", "rows"]


def test_a_failed_job_resumes_at_another_worker_count(ray_cluster, tmp_path):
    shards = [shard("a", 95), shard("b", 40)]

    def fail(name):
        if name == "a75":
            raise HidetectError("Row 75 is bad.")

    with pytest.raises(HidetectError) as caught:
        job(tmp_path, shards, fail, workers=1)
    assert str(caught.value) == "Row 75 is bad."
    first_file = tmp_path / "rows/a-000000.parquet"
    first_pids = pq.read_table(first_file)["pid"]

    assert job(tmp_path, shards, workers=2) == {"rows": 135}
    assert names(tmp_path) == expected(*shards)
    assert pq.read_table(first_file)["pid"] == first_pids

    assert job(tmp_path, shards[:1], fail, fail) == {"rows": 95}
    assert names(tmp_path) == expected(shards[0])


def test_a_read_error_before_any_work_leaves_no_output(ray_cluster, tmp_path):
    def fail(name):
        raise HidetectError("Unknown label 'robot'.")

    with pytest.raises(HidetectError, match=r"^Unknown label 'robot'\.$"):
        job(tmp_path / "out", [shard("a", 1)], on_read=fail)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("workers", [None, 1, 3, 50])
def test_workers_leave_room_for_the_reads(ray_cluster, workers):
    pool = size_pool(workers, 0, 1000, "Copying")
    assert 0 < pool.workers * pool.cpus <= capacity().cpus - READER_CPUS


def test_workers_fit_on_uneven_nodes():
    assert cores_for_each(3, 0, [{"CPU": 16}, {"CPU": 16}]) == 8
    assert cores_for_each(2, 0, [{"CPU": 2}, {"CPU": 16}]) == 8
    assert cores_for_each(4, 1, [{"CPU": 8, "GPU": 4}, {"CPU": 64}]) == 2


def test_missing_gpus_are_refused(ray_cluster):
    with pytest.raises(HidetectError, match="Copying needs 1000 GPUs"):
        size_pool(1000, 1, 1000, "Copying")


DRIVER = """
import runpy, sys, time
test = runpy.run_path(sys.argv[1])
counts = test["job"](sys.argv[2], [test["shard"]("a", 600)], lambda name: time.sleep(0.01))
print(counts["rows"])
"""


def test_a_job_survives_a_killed_node_and_resumes_after_a_killed_driver(tmp_path):
    def wait_until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.05)

    def chunks():
        return list(tmp_path.glob("rows/*.parquet"))

    command = [sys.executable, "-c", DRIVER, __file__, str(tmp_path)]
    with two_node_cluster() as cluster:
        env = cluster.env | {"PYTHONPATH": os.pathsep.join(sys.path)}
        process = subprocess.Popen(command, env=env)
        try:
            wait_until(lambda: len(chunks()) >= 2)
        finally:
            kill_tree(process)
        done = len(chunks())
        assert done < 50

        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
        try:
            wait_until(lambda: len(chunks()) >= done + 8)
            cluster.kill_node()
            assert process.communicate(timeout=180)[0] == "600\n"
        finally:
            kill_tree(process)
    assert names(tmp_path) == expected(shard("a", 600))
