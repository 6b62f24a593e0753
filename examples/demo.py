"""Humanize, train, scan and serve on a small corpus about Python: python examples/demo.py [FOLDER]

The human side is Python's own reference manual, which every install has. The AI side is model_written.txt.
"""

import json
import shlex
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from pydoc_data.topics import topics
from random import Random

import pyarrow.parquet as pq

HIDETECT = [sys.executable, "-m", "hidetect"]
HUMAN_TEXTS = 140
UNSEEN = 4  # of each class, kept back for the scan


def manual_paragraphs() -> list[str]:
    blocks = (block for topic in topics.values() for block in topic.split("\n\n"))
    prose = {" ".join(block.split()) for block in blocks if block[:1].isalpha() and "::=" not in block}
    paragraphs = sorted(text for text in prose if 45 <= len(text.split()) <= 90 and text.endswith("."))
    return Random(0).sample(paragraphs, min(HUMAN_TEXTS, len(paragraphs)))


def model_paragraphs() -> list[str]:
    _notice, *paragraphs = Path(__file__).with_name("model_written.txt").read_text("utf-8").strip().split("\n\n")
    return paragraphs


def write_rows(path: Path, texts: dict[str, list[str]], part: slice) -> None:
    rows = (
        {"id": f"{label}-{number}", "label": label, "text": text}
        for label, own in texts.items()
        for number, text in list(enumerate(own))[part]
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def announce(title: str, arguments: tuple[object, ...]) -> list[str]:
    words = list(map(str, arguments))
    print(f"\n== {title}\n$ hidetect {shlex.join(words)}", flush=True)
    return [*HIDETECT, *words]


def run(title: str, *arguments: object) -> None:
    if code := subprocess.call(announce(title, arguments)):
        sys.exit(code)


def serve_one_request(model: Path, text: str) -> None:
    command = announce("Serve it, and send one request", ("serve", "--model", model, "--port", 0))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (ready := server.stdout.readline()):
                sys.exit(server.wait())
            request = urllib.request.Request(
                f"{ready.split()[-1]}/v1/detect",
                json.dumps({"text": text}).encode(),
                {"Content-Type": "application/json"},
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=60) as response:
                print(f"POST {request.full_url}\n{response.read().decode()}")
        finally:
            server.send_signal(signal.SIGTERM)


def main(folder: Path) -> None:
    started = time.monotonic()
    corpus, dump, essay = folder / "corpus.jsonl", folder / "dump.jsonl", folder / "essay.txt"
    humanized, model, scan = folder / "humanized", folder / "detector", folder / "scan"
    folder.mkdir(parents=True, exist_ok=True)
    for earlier in (humanized, model, scan):
        shutil.rmtree(earlier, ignore_errors=True)
    texts = {"human": manual_paragraphs(), "ai": model_paragraphs()}
    write_rows(corpus, texts, slice(UNSEEN, None))
    write_rows(dump, texts, slice(UNSEEN))
    essay.write_text("\n\n".join(texts["ai"][:UNSEEN]), "utf-8")

    run("Ask the built-in detector about a model-written text", "detect", essay)
    run("Disguise a labelled corpus", "humanize", corpus, humanized, "per_text=2")
    run("Train a small detector on it", "train", humanized, model, "layers=2")
    run("Scan texts that it has not seen", "scan", dump, scan, "--model", model)
    print()
    for row in pq.read_table(scan / "results").sort_by("id").to_pylist():
        print(f"{row['id']:<10}{row['verdict']:<8}score {row['score']:.3f}, {row['stage']} stage")
    serve_one_request(model, texts["ai"][0])
    print(
        f"\nDone in {time.monotonic() - started:.0f} s. The demo's detector has only read about Python: "
        "use the built-in one for real text.\n"
        "Try next, after `. .venv/bin/activate`:\n"
        "  hidetect detect YOUR_ESSAY.docx\n"
        "  hidetect serve                      # then open http://127.0.0.1:8000\n"
        "  hidetect train YOUR_CORPUS.csv my-detector\n"
        f"The scan's report is {scan / 'report.html'}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "demo"))
