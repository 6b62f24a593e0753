"""Texts a second of `hidetect scan`, of `Detector.detect` and of datatrove around the same detector, in one run.

    python benchmarks/scan_speed.py CORPUS [--model M] [--texts 4000] [--files 5]

The dump is gzipped JSON lines, 90% human. Start-up is what a tool takes over a dump of a few texts, and is
taken off. datatrove gets its best case: a task for each file, a worker with one thread on each core, batches of 256.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq
from texts import mostly_human, write_dump

from hidetect import Detector

START_UP_TEXTS = 200


def datatrove(dump, out, model):
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.writers import ParquetWriter

    def judge(documents, rank, world_size):
        from datatrove.utils.batching import batched

        from hidetect import Detector

        detector = Detector.load(model, threads=1)
        for batch in batched(documents, 256):
            for document, result in zip(batch, detector.detect(document.text for document in batch), strict=True):
                document.metadata = {"verdict": result.verdict, "score": result.score}
                yield document

    def row(_, document):
        return {"id": document.id, **document.metadata}

    steps = [JsonlReader(dump), judge, ParquetWriter(f"{out}/results", adapter=row)]
    cores = len(os.sched_getaffinity(0))
    LocalPipelineExecutor(steps, tasks=len(os.listdir(dump)), workers=cores, logging_dir=f"{out}/logs").run()


def seconds(tool, texts, files, model):
    with tempfile.TemporaryDirectory() as scratch:
        dump, out = Path(scratch, "dump"), Path(scratch, "out")
        dump.mkdir()
        for number in range(files):
            write_dump(plain := Path(scratch, "part"), texts[number::files], number * len(texts))
            (dump / f"{number}.jsonl.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
        if tool == "datatrove":
            command = [sys.executable, __file__, "--datatrove", json.dumps([str(dump), str(out), model])]
        else:
            command = [sys.executable, "-m", "hidetect", "scan", dump, out, *(["--model", model] if model else [])]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        taken = time.perf_counter() - start
        assert pq.read_table(out / "results").num_rows == len(texts)
        return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model")
    parser.add_argument("--texts", type=int, default=4000)
    parser.add_argument("--files", type=int, default=5)
    options = parser.parse_args()
    texts = mostly_human(options.corpus, options.texts + START_UP_TEXTS)

    detector = Detector.load(options.model)
    detector.detect(texts[:START_UP_TEXTS])
    start = time.perf_counter()
    detector.detect(texts[START_UP_TEXTS:])
    library = options.texts / (time.perf_counter() - start)
    print(f"Detector.detect  {library:7.1f} texts/s")
    for tool in ("scan", "datatrove"):
        few, many = (seconds(tool, part, options.files, options.model) for part in (texts[:START_UP_TEXTS], texts))
        rate = options.texts / (many - few)
        print(f"{tool:<16} {rate:7.1f} texts/s, {rate / library:.0%} of that; {few:.1f} s for few, {many:.1f} s in all")


if __name__ == "__main__":
    datatrove(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--datatrove"] else main()
