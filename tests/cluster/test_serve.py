"""The real graph, started once by the command. The tests run in order, and the last one stops it."""

import asyncio
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import psutil
import pytest
import ray
from ray import serve
from upath import UPath

from hidetect import Detector
from hidetect.cluster.serve import APPLICATION, share_gpu
from hidetect.cluster.serve_graph import bind_graph
from hidetect.cluster.serve_settings import ServeSettings, StageSettings
from hidetect.cluster.serve_stage import call_stage
from hidetect.detection.saved import STAGES, PinnedModel, SavedDetector
from hidetect.web.batching import Slice, StageError
from hidetect.web.gate import is_loopback
from samples import machine_text, plain_text
from served import assert_same_answers

KEY = "sesame"


@pytest.fixture(scope="module")
def service(ray_cluster, tiny_detector):
    command = [
        sys.executable,
        "-m",
        "hidetect",
        "serve",
        "-m",
        tiny_detector,
        "--port",
        "0",
        "coarse.replicas=2",
    ]
    environment = os.environ | {"HIDETECT_API_KEY": KEY}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = re.fullmatch(r"Serving at (http://127\.0\.0\.1:\d+)\n", process.stdout.readline())[1]
            with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, timeout=120) as client:
                yield SimpleNamespace(process=process, client=client, port=client.base_url.port)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def detector(tiny_detector):
    return Detector.load(tiny_detector, threads=1)


@contextmanager
def steady_load(client, texts, pause=0):
    """Yields the responses, which a client for each text gathers until the block ends."""
    responses, done = [], threading.Event()

    def ask(text):
        while not done.wait(pause):
            responses.append(client.post("/v1/detect", json={"text": text}))

    with ThreadPoolExecutor(len(texts)) as pool:
        clients = [pool.submit(ask, text) for text in texts]
        try:
            yield responses
        finally:
            done.set()
    for finished in clients:
        finished.result()


def test_requests_that_share_batches_get_the_librarys_answers(service, detector):
    requests = [[plain_text(seed), machine_text(seed), "Short."] for seed in range(16)]
    requests.append([f"{plain_text(1, 6000)} {machine_text(1, 3000)}"])
    with ThreadPoolExecutor(len(requests)) as pool:
        responses = list(pool.map(lambda texts: service.client.post("/v1/detect", json={"texts": texts}), requests))
    for texts, response in zip(requests, responses, strict=True):
        assert_same_answers(response.json()["results"], detector.detect(texts))
    stages = {result["stage"] for response in responses for result in response.json()["results"]}
    assert stages == {"coarse", "subdivision"}


def test_the_rest_of_the_app_works_behind_rays_proxy(service):
    client = service.client
    for path in ("/", "/static/page.js", "/docs", "/openapi.json", "/healthz", "/v1/model"):
        assert client.get(path).status_code == 200
    upload = client.post("/v1/detect/file", files={"file": ("a.txt", machine_text(1))})
    assert upload.json()["results"][0]["verdict"] == "ai"
    assert client.get("/v1/model", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.post("/v1/detect", json={"text": "a" * 10_000_000}).status_code == 413
    assert 'route="/v1/detect",status="413"' in client.get("/metrics").text


def test_nothing_listens_beyond_loopback(service):
    sockets = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if re.match("ray::(Serve|Proxy)", " ".join(process.cmdline())):
                sockets += process.net_connections()
    listening = {found.laddr for found in sockets if found.status == psutil.CONN_LISTEN}
    assert ("127.0.0.1", service.port) in listening
    assert len(listening) > 4  # the replicas' ports are among them
    assert [address for address in listening if not is_loopback(address.ip)] == []


def test_a_stage_scores_with_the_detector_that_the_call_names(service, tiny_detector):
    saved = SavedDetector.open(tiny_detector)
    handle = serve.get_deployment_handle("coarse", APPLICATION)
    part = Slice([machine_text(1)], 100)
    assert asyncio.run(call_stage(handle, PinnedModel(tiny_detector, saved.fingerprint), part))[0] > 0
    with pytest.raises(StageError, match="changed while it was in use"):
        asyncio.run(call_stage(handle, PinnedModel(tiny_detector, "another"), part))


def test_killing_one_of_two_replicas_loses_no_request(service):
    actors = ray.util.list_named_actors(all_namespaces=True)
    victim, _ = [actor for actor in actors if f"{APPLICATION}#coarse#" in actor["name"]]
    with steady_load(service.client, [plain_text(seed, 600) for seed in range(8)]) as responses:
        service.client.post("/v1/detect", json={"text": plain_text(0, 3000)}).raise_for_status()
        ray.kill(ray.get_actor(**victim))
        service.client.post("/v1/detect", json={"text": plain_text(0, 3000)}).raise_for_status()
    assert {response.status_code for response in responses} == {200}


def test_a_swap_of_detectors_fails_and_mixes_no_request(service, detector, tmp_path, s3, monkeypatch):
    # With its stages crossed, any score from the wrong detector's replica would show.
    old = detector.saved
    for name, other in zip(STAGES, reversed(STAGES), strict=True):
        shutil.copytree(old.folder / other, tmp_path / name)
    crossed = {"coarse": old.stages["subdivision"], "subdivision": old.stages["coarse"]}
    replace(old, folder=UPath(tmp_path), name="crossed", stages=crossed).write_manifest()
    on_s3 = SavedDetector.open(tmp_path).copy_to(UPath(s3)).location
    text = plain_text(1, 600)
    expected = {
        old.name: detector.detect([text]),
        "crossed": Detector.load(tmp_path, threads=1).detect([text]),
    }
    monkeypatch.setenv("HIDETECT_API_KEY", KEY)
    with steady_load(service.client, [text], pause=0.1) as responses:
        serve.run(bind_graph(on_s3, ServeSettings()), name=APPLICATION)
    answers = [response.raise_for_status().json() for response in responses]
    assert (answers[0]["model"], answers[-1]["model"]) == (old.name, "crossed")
    for answer in answers:
        assert_same_answers(answer["results"], expected[answer["model"]])


def test_a_port_in_use_is_one_line(service, run_cli, tiny_detector):
    result = run_cli("serve", "--model", tiny_detector, "--port", str(service.port))
    assert (result.code, result.err.count("\n")) == (1, 1)
    assert f"port {service.port}: Address already in use" in result.err


def test_a_cluster_that_serves_already_is_left_alone(service, run_cli, tiny_detector):
    result = run_cli("serve", "--model", tiny_detector, "--port", "0")
    assert (result.code, "serve deploy" in result.err) == (1, True)
    assert service.client.get("/healthz").status_code == 200


def test_sigterm_finishes_open_requests_and_stops(service):
    with ThreadPoolExecutor() as pool:
        book = pool.submit(service.client.post, "/v1/detect", json={"text": plain_text(1, 50_000)})
        while not book.done() and "hidetect_open_requests 1.0" not in service.client.get("/metrics").text:
            time.sleep(0.05)
        time.sleep(0.2)  # for its body to arrive
        service.process.send_signal(signal.SIGTERM)
    assert book.result().status_code in (200, 429)  # 429 only if its body was still on the way
    assert service.process.communicate(timeout=120) == ("", "Loading tiny\n")
    assert service.process.returncode == 0
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", service.port))


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--host", "0.0.0.0"], "HIDETECT_API_KEY"),
        (["--port", "0", "--model", "/nowhere"], "No detector"),
        (["coarse.replicas=0"], "replicas"),
        (["limits.text=5"], "limits.texts"),
    ],
)
def test_bad_arguments_are_refused_before_ray_starts(run_cli, monkeypatch, arguments, named):
    monkeypatch.delenv("HIDETECT_API_KEY", raising=False)
    result = run_cli("serve", *arguments)
    assert (result.code, result.err.count("\n"), named in result.err) == (1, 1, True)


def test_only_encoders_share_a_gpu_and_settings_come_first(tiny_detector):
    saved = SavedDetector.open(tiny_detector)
    kinds = {"coarse": "ngram", "subdivision": "encoder"}
    saved = replace(saved, stages={name: replace(saved.stages[name], kind=kind) for name, kind in kinds.items()})
    settings = ServeSettings(subdivision=StageSettings(replicas=3))
    shared = share_gpu(settings, saved, gpus=1)
    assert (shared.coarse.gpus, shared.subdivision.gpus) == (None, 0.3333)
    assert share_gpu(settings, saved, gpus=0) == settings
    chosen = ServeSettings(subdivision=StageSettings(gpus=0))
    assert share_gpu(chosen, saved, gpus=1) == chosen
