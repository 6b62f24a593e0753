"""`hidetect serve` beside `Detector.detect` and a FastAPI server around the transformers pipeline, in one run.

    python benchmarks/serve_speed.py CORPUS [--model M] [--texts 500] [--overload SECONDS]

The peer runs the detector's last encoder on the first 512 tokens of each text, and hidetect reads all of it.
The texts are 90% human. The clients share the cores with the servers.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
from load import at_rate, in_turn, percentiles, server
from measure import tree_memory
from texts import mostly_human, write_dump

from hidetect import Detector

CLIENTS = 32
FEW = 100
HIDETECT = [sys.executable, "-m", "hidetect"]


def run_peer(model):
    import uvicorn
    from fastapi import FastAPI
    from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerFast, pipeline

    from hidetect.detection.saved import SavedDetector
    from hidetect.models.blueprint import load_network

    saved = SavedDetector.open(model or None)
    folder = saved.stages["subdivision"].fetch(saved.folder / "subdivision")
    encoder = load_network(folder).encoder
    classifier = AutoModelForSequenceClassification.from_config(encoder.config).eval()
    classifier.base_model.load_state_dict(encoder.state_dict(), strict=False)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(folder / "tokenizer.json"), model_max_length=512)
    classify, app = pipeline("text-classification", classifier, tokenizer=tokenizer, device="cpu"), FastAPI()

    @app.post("/v1/detect")
    async def detect(body: dict) -> dict:  # one at a time, which is faster on a CPU than a pool of threads
        return classify(body["text"], truncation=True)[0]

    listening = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listening.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listening])


def scanned(texts, choice):
    with tempfile.TemporaryDirectory() as scratch:
        write_dump(Path(scratch, "dump.jsonl"), texts)
        subprocess.run([*HIDETECT, "scan", "dump.jsonl", "out", *choice], cwd=scratch, check=True, capture_output=True)
        return sorted(pq.read_table(f"{scratch}/out/results").to_pylist(), key=lambda row: int(row["id"]))


def compare(name, rows, results):
    same = sum(row["verdict"] == result.verdict for row, result in zip(rows, results, strict=True))
    gap = max(abs(row["score"] - result.score) for row, result in zip(rows, results, strict=True))
    print(f"{name} gives the library's verdict on {same} of {len(results)} texts; scores differ by {gap:.1g} at most")


def overload(process, url, texts, rate, seconds):
    memory, done = [], threading.Event()

    def watch():
        while not done.wait(seconds / 8):
            memory.append(f"{tree_memory(psutil.Process(process.pid)) / 1e6:,.0f}")

    threading.Thread(target=watch, daemon=True).start()
    answers = at_rate(url, texts, rate, seconds)
    done.set()
    print(f"{rate:.0f} requests/s for {seconds} s: {dict(Counter(answer.status for answer in answers))}")
    print(f"  answered in {percentiles([answer for answer in answers if answer.status == 200])}")
    print(f"  MB over time: {' '.join(memory)}")
    after, rate = in_turn(url, texts, CLIENTS)
    print(f"  right after: {dict(Counter(answer.status for answer in after))}, {rate:.1f} texts/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model", type=lambda name: str(Path(name).absolute()))
    parser.add_argument("--texts", type=int, default=500)
    parser.add_argument("--overload", type=int, metavar="SECONDS", help="also send five times what it can take")
    options = parser.parse_args()
    texts, choice = mostly_human(options.corpus, options.texts), ["--model", options.model] if options.model else []

    detector = Detector.load(options.model)
    detector.detect(texts[:FEW])
    start = time.perf_counter()
    results = detector.detect(texts)
    library, alone = len(texts) / (time.perf_counter() - start), []
    for text in texts[:FEW]:
        start = time.perf_counter()
        detector.detect([text])
        alone.append(time.perf_counter() - start)
    with server([sys.executable, __file__, "--peer", options.model or ""]) as (_, url):
        in_turn(url, texts[:4], 1)
        answers, peer = in_turn(url, texts[:FEW], CLIENTS)
        assert {answer.status for answer in answers} == {200}
    print(f"Detector.detect: {library:.1f} texts/s\nFastAPI and the pipeline: {peer:.1f} texts/s")

    with server([*HIDETECT, "serve", "--port", 0, *choice]) as (process, url):
        in_turn(url, texts[:FEW], CLIENTS)
        answers, rate = in_turn(url, texts, CLIENTS)
        print(f"hidetect serve, {CLIENTS} clients: {rate:.1f} texts/s, {percentiles(answers)}")
        print(f"  {rate / peer:.1f}x the peer, {rate / library:.0%} of Detector.detect")
        single = in_turn(url, texts[:FEW], 1)[0]
        added = 1000 * np.median([answer.seconds - own for answer, own in zip(single, alone, strict=True)])
        print(f"hidetect serve, one client: {percentiles(single)}; the graph adds {added:.1f} ms at the median")
        if options.overload:
            overload(process, url, texts, 5 * rate, options.overload)
    compare("The endpoint", [answer.body["results"][0] for answer in answers], results)
    compare("scan", scanned(texts, choice), results)


if __name__ == "__main__":
    run_peer(sys.argv[2]) if sys.argv[1:2] == ["--peer"] else main()
