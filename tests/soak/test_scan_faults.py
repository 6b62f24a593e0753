"""Scans on SeaweedFS and two nodes, while things die. `make soak` runs these: they take about 20 minutes."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from random import Random

import fsspec
import psutil
import pyarrow.parquet as pq
import pytest

from clusters import free_ports, kill_tree, two_node_cluster
from samples import machine_text, plain_text

pytestmark = [pytest.mark.soak, pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not on PATH")]

OBJECTS, RECORDS_EACH, ROUNDS = 1100, 8, 20
FAULTS = ("worker", "driver", "store", "node")


class SeaweedFS:
    def __init__(self, folder):
        self._folder, self._ports, self._process = folder, free_ports(8), None
        self.url = f"http://127.0.0.1:{self._ports[0]}"
        identity = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.files = fsspec.filesystem("s3", endpoint_url=self.url, use_listings_cache=False)

    def start(self):
        names = (f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc"))
        options = [f"-{name}={port}" for name, port in zip(names, self._ports, strict=True)]
        options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-s3", "-s3.config=s3.json", "-volume.max=100"]
        options += ["-master.volumeSizeLimitMB=100", "-master.telemetry=false", "-s3.port.iceberg=0"]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(["weed", "server", *options], cwd=self._folder, stdout=log, stderr=log)
        for _ in range(120):
            assert self._process.poll() is None, (self._folder / "log").read_text()[-2000:]
            with suppress(Exception):
                self.files.makedirs("soak", exist_ok=True)
                self.files.pipe("soak/ready", bytes(10_000))
                return
            time.sleep(0.5)
        raise AssertionError("SeaweedFS did not start")

    def stop(self):
        kill_tree(self._process)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    server = SeaweedFS(tmp_path_factory.mktemp("weed"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", server.url)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def start_scan(source, out, model, env):
    command = [sys.executable, "-m", "hidetect", "scan", source, out, "--model", model]
    return subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def finish(scan):
    errors = scan.communicate(timeout=600)[1]
    assert "Traceback" not in errors
    return scan.returncode, errors


def output(folder, files=None):
    results, rejects = (pq.read_table(f"{folder}/{name}", filesystem=files) for name in ("results", "rejects"))
    scores = results.sort_by("id")["score"].to_pylist()
    places = sorted((row["source"], row["position"]) for row in rejects.to_pylist())
    return results.sort_by("id").select(["id", "verdict", "source", "position"]).to_pylist(), places, scores


@pytest.fixture(scope="module")
def expected(store, tiny_detector, tmp_path_factory):
    """What a local scan makes of the dump, which is also put on S3."""
    folder = tmp_path_factory.mktemp("local")
    (folder / "dump").mkdir()
    for file in range(OBJECTS):
        numbers = range(file * RECORDS_EACH, (file + 1) * RECORDS_EACH)
        lines = [json.dumps({"id": str(n), "text": (plain_text if n % 5 else machine_text)(n)}) for n in numbers]
        (folder / f"dump/{file}.jsonl").write_text("\n".join(lines + ["{torn"] * (file % 100 == 0)))
    store.files.put(str(folder / "dump"), "soak/dump", recursive=True)
    assert finish(start_scan(folder / "dump", folder / "out", tiny_detector, os.environ))[0] == 0
    *exact, scores = output(folder / "out")
    assert len(scores) == OBJECTS * RECORDS_EACH
    return *exact, pytest.approx(scores, abs=1e-3)


@pytest.fixture(scope="module")
def clusters(store):
    """Gives a cluster with both nodes up, a new one where the last has lost one."""
    with ExitStack() as stack:
        current = []

        def whole():
            if not current or current[-1].nodes[1].poll() is not None:
                stack.close()
                current.append(stack.enter_context(two_node_cluster()))
            return current[-1]

        yield whole


def scan_workers(cluster):
    """Descendants of our own nodes."""
    for node in cluster.nodes:
        for process in psutil.Process(node.pid).children(recursive=True):
            with suppress(psutil.Error):
                if "MapWorker" in " ".join(process.cmdline()):
                    yield process


def test_s3_gives_what_a_local_scan_does(store, expected, tiny_detector):
    assert finish(start_scan("s3://soak/dump", "s3://soak/calm", tiny_detector, os.environ))[0] == 0
    assert output("soak/calm", store.files) == expected


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_after_a_fault_and_a_rerun_every_record_is_there_once(store, expected, clusters, tiny_detector, seed):
    random, fault, out, cluster = Random(seed), FAULTS[seed * len(FAULTS) // ROUNDS], f"soak/out{seed}", clusters()
    scan = start_scan("s3://soak/dump", f"s3://{out}", tiny_detector, cluster.env)
    chunks = random.randint(1, 60)
    while len(store.files.find(f"{out}/results")) < chunks:
        assert scan.poll() is None, "the scan ended before the fault"
        time.sleep(0.05)
    if fault == "worker":
        random.choice(list(scan_workers(cluster))).kill()
    elif fault == "driver":
        scan.kill()
    elif fault == "node":
        cluster.kill_node()
    else:
        store.stop()
        time.sleep(random.uniform(0, 10))
        store.start()
    code, errors = finish(scan)
    assert code == 0 or fault != "worker", errors

    code, errors = finish(start_scan("s3://soak/dump", f"s3://{out}", tiny_detector, cluster.env))
    assert code == 0, errors
    assert output(out, store.files) == expected
    assert json.loads(store.files.cat(f"{out}/summary.json"))["read"] == OBJECTS * RECORDS_EACH + OBJECTS // 100
