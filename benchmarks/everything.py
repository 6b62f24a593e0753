"""Every interface on posts, essays and books, at three sizes, beside its peer in the same run.

    python benchmarks/everything.py CORPUS [--model M] [--characters 2000000] [--only library,scan]

Start-up is the time for one post (for train, 40 essays). The large input has --characters, 90% of it human (for train,
half), and the small one a tenth of that. Rates are the large input's without start-up, and growth compares the two.
Memory is the peak PSS of all a command's processes. A slow peer gets a sample, in pieces that it can read whole.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import cycle
from pathlib import Path
from random import Random
from textwrap import wrap

import numpy as np
import psutil
from load import in_turn, server
from measure import Measurement, measure, tree_memory
from texts import test_rows

HERE = Path(__file__).parent
HIDETECT = [sys.executable, "-m", "hidetect"]
SHAPES = {"posts": 350, "essays": 2500, "books": 200_000}  # characters of a text
CLIENTS = 32
SAMPLE_CHARACTERS, PIECE_CHARACTERS = 30_000, 2000
LIBRARY = """
import json, sys
from hidetect import Detector
Detector.load(*sys.argv[2:]).detect(json.loads(line)["text"] for line in open(sys.argv[1]))
"""


@dataclass(frozen=True)
class Input:
    rows: list[dict]

    @property
    def texts(self):
        return [row["text"] for row in self.rows]

    @cached_property
    def characters(self):
        return sum(map(len, self.texts))

    def sample(self):
        pieces = [piece for text in self.texts[:100] for piece in wrap(text[:SAMPLE_CHARACTERS], PIECE_CHARACTERS)]
        return pieces[: np.searchsorted(np.cumsum(list(map(len, pieces))), SAMPLE_CHARACTERS) + 1]


def make_input(rows, length, count, ai_every):
    """Each text is cut from, or joined of, texts of one source and class."""
    random, pools, made = Random(0), defaultdict(list), []
    rows = random.sample(rows, len(rows))
    for row in rows:
        pools[row.label, row.source].append(row.text)
    streams = {key: cycle(texts) for key, texts in pools.items()}
    sources = {label: cycle([row.source for row in rows if row.label == label]) for label in ("human", "ai")}
    for number in range(count):
        label = "ai" if number % ai_every == ai_every - 1 else "human"
        stream, text = streams[label, next(sources[label])], ""
        while len(text) < length:
            text += next(stream) + "\n\n"
        made.append({"id": str(number), "label": label, "text": text[:length].rpartition(" ")[0]})
    return Input(made)


def run(given, command):
    """`command` runs in an empty folder that holds the input as in/texts.jsonl."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        Path(scratch, "in").mkdir()
        Path(scratch, "in/texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in given.rows))
        done = measure(command, cwd=scratch, stdout=subprocess.DEVNULL, stderr=log)
        log.seek(0)
        assert done.code == 0, log.read().decode()
    return done


def rate_of(work, texts):
    start = time.perf_counter()
    work(texts)
    return sum(map(len, texts)) / (time.perf_counter() - start)


@cache
def openai_detector():
    from detect_speed import load_peer

    peer = load_peer()
    peer(["A first text warms it up."])
    return peer


def roberta(given, _):
    return rate_of(openai_detector(), given.sample())


def datatrove(given, model):
    """It gets a file for each core, and its start-up is taken off too."""

    def seconds(rows):
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "in").mkdir()
            for part in range(cores := len(psutil.Process().cpu_affinity())):
                lines = (json.dumps(row) + "\n" for row in rows[part::cores])
                Path(scratch, f"in/{part}.jsonl").write_text("".join(lines))
            places = json.dumps([f"{scratch}/in", f"{scratch}/out", model])
            command = [sys.executable, HERE / "scan_speed.py", "--datatrove", places]
            return measure(command, stderr=subprocess.DEVNULL).seconds

    return given.characters / (seconds(given.rows) - seconds([{"id": "0", "text": given.texts[0][:350]}]))


def fastapi_pipeline(given, model):
    with server([sys.executable, HERE / "serve_speed.py", "--peer", model or ""]) as (_, url):
        in_turn(url, given.sample()[:2], 1)
        return rate_of(lambda texts: in_turn(url, texts, CLIENTS), given.sample())


def nlpaug(given, _):
    from humanize_speed import SHARE, peers

    with tempfile.TemporaryDirectory() as scratch:
        augmenter = peers(Path(scratch))["keyboard_typos"][1](SHARE)
    return rate_of(lambda texts: [augmenter.augment(text) for text in texts], 10 * given.sample())


def trainer(given, _):
    """One epoch over the first 512 tokens of each text, which is about all of an essay."""
    import train_speed

    from hidetect.models.blueprint import Blueprint
    from hidetect.models.tokens import WindowTokenizer

    blueprint, rows = Blueprint.of_pretrained("distilbert/distilroberta-base", 512), given.rows[: train_speed.BATCH]
    tokens = WindowTokenizer(blueprint.tokenizer, 512)([row["text"] for row in rows])
    labels = np.array([[row["label"] == "ai"] for row in rows], np.int64)
    return train_speed.trainer(blueprint, tokens, labels) * given.characters / len(given.rows)


def served(inputs, choice):
    """One server takes all the inputs, so each is charged its start-up, as a command would be."""
    start = time.perf_counter()
    with server([*HIDETECT, "serve", "--port", 0, *choice]) as (process, url):
        start_up, found = time.perf_counter() - start, []
        for given in inputs:
            answers, rate = in_turn(url, given.texts, CLIENTS)
            assert {answer.status for answer in answers} == {200}
            memory = tree_memory(psutil.Process(process.pid))
            found.append(Measurement(0, start_up + len(answers) / rate, memory, 0))
    return found


def interfaces(model):
    """By name: its command, or None for the server, then its peer."""
    choice = ["--model", model] if model else []
    return {
        "library": ([sys.executable, "-c", LIBRARY, "in/texts.jsonl", *choice[1:]], roberta),
        "CLI": ([*HIDETECT, "detect", "in", "--json", *choice], roberta),
        "scan": ([*HIDETECT, "scan", "in", "out", *choice], datatrove),
        "HTTP": (None, fastapi_pipeline),
        "humanize": ([*HIDETECT, "humanize", "in", "out", "methods=keyboard_typos"], nlpaug),
        "evaluate": ([*HIDETECT, "evaluate", "in", "out", *choice], roberta),
        "train": ([*HIDETECT, "train", "in", "out", "preset=laptop"], trainer),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model", type=lambda name: str(Path(name).absolute()))
    parser.add_argument("--characters", type=int, default=2_000_000)
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(interfaces(None)))
    options = parser.parse_args()
    rows, choice = test_rows(options.corpus), ["--model", options.model] if options.model else []
    subprocess.run([*HIDETECT, "download", *choice], check=True, capture_output=True)

    print("| Interface | Texts | Start-up, s | Small, s | Large, s | Chars/s | Peer | Its rate | Ratio | MB | Growth |")
    print("|---|---|--:|--:|--:|--:|---|--:|--:|--:|--:|")
    for name in options.only:
        command, peer = interfaces(options.model)[name]
        # A text gives training a few crops however long it is, and humanizing is ten times as fast as the rest.
        shapes, ai_every = (["essays"], 2) if name == "train" else (list(SHAPES), 10)
        size = options.characters * (10 if name == "humanize" else 1)
        inputs = [make_input(rows, SHAPES["essays"], 40, 2) if name == "train" else make_input(rows, 350, 1, 10)]
        for length in map(SHAPES.get, shapes):
            inputs += (make_input(rows, length, max(1, part // length), ai_every) for part in (size // 10, size))
        tiny, *found = [run(given, command) for given in inputs] if command else served(inputs, choice)
        for shape, given, small, large in zip(shapes, inputs[2::2], found[::2], found[1::2], strict=True):
            rate, theirs = given.characters / (large.seconds - tiny.seconds), peer(given, options.model)
            cells = (
                f"{name} | {shape} | {tiny.seconds:.1f} | {small.seconds:.1f} | {large.seconds:.1f} | {rate:,.0f}",
                f"{peer.__name__} | {theirs:,.0f} | {rate / theirs:.1f}× | {large.peak_bytes / 1e6:,.0f}",
                f"time {large.seconds / small.seconds:.1f}×, memory {large.peak_bytes / small.peak_bytes:.2f}×",
            )
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
