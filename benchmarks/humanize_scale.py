"""Time and peak memory of `hidetect humanize` as the corpus grows.

    python benchmarks/humanize_scale.py CORPUS [--texts 90000 900000] [--workers N] [--scratch DIR]

The texts of CORPUS are shuffled and repeated under new ids, and each gets one rule method. Memory is
that of the whole process tree, Ray's included. 900,000 texts need about 2 GB of disk.
"""

import argparse
import json
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
from measure import Measurement, measure

from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.corpora.row import Row
from hidetect.corpora.table import rows_to_table

ROWS_PER_FILE = 10_000


def load(corpus: str) -> list[Row]:
    config = CorpusConfig(labels={"edited": "skip"})
    rows = [row for shard in plan_corpus(corpus, config) for row in read_rows(shard, config) if not row.method]
    random.Random(0).shuffle(rows)  # so that every size has the same mix of lengths
    return rows


def write_corpus(rows: list[Row], size: int, folder: Path) -> None:
    folder.mkdir()
    for start in range(0, size, ROWS_PER_FILE):
        numbers = range(start, min(start + ROWS_PER_FILE, size))
        part = [replace(rows[number % len(rows)], id=str(number)) for number in numbers]
        pq.write_table(rows_to_table(part), folder / f"{start:09d}.parquet", compression="zstd")


def run(rows: list[Row], size: int, overrides: list[str], scratch: Path) -> tuple[Measurement, int]:
    """The measurement and the rows written, once the output is shown to hold each of them once."""
    corpus, out, log = scratch / "corpus", scratch / "out", scratch / "counts.json"
    write_corpus(rows, size, corpus)
    command = [sys.executable, "-m", "hidetect", "humanize", "--json", str(corpus), str(out), *overrides]
    with log.open("w") as stdout:
        result = measure(command, stdout=stdout)
    if result.code:
        sys.exit(result.code)
    counts = json.loads(log.read_text())
    made, unchanged = (sum(n for key, n in counts.items() if key.startswith(k)) for k in ("made", "unchanged"))
    ids = pq.read_table(out, columns=["id"])["id"]
    if made + unchanged != size or not len(ids) == len(pc.unique(ids)) == size + made:
        sys.exit(f"Rows are missing or doubled: {len(ids):,} were written, and the counts are {counts}")
    return result, len(ids)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--texts", type=int, nargs="+", default=[90_000, 900_000])
    parser.add_argument("--workers", default="null")
    parser.add_argument("--scratch", help="where the corpora and outputs go, until the end of each run")
    arguments = parser.parse_args()
    rows = load(arguments.corpus)
    overrides = ["methods=rules", "per_text=1", f"workers={arguments.workers}"]
    lines = [
        "| Texts | Rows written | Seconds | Texts/s | Peak MB | Driver's MB |",
        "|--:|--:|--:|--:|--:|--:|",
    ]
    results = []
    for size in arguments.texts:
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
            result, written = run(rows, size, overrides, Path(scratch))
        results.append(result)
        lines.append(
            f"| {size:,} | {written:,} | {result.seconds:.1f} | {size / result.seconds:,.0f} "
            f"| {result.peak_bytes / 1e6:,.0f} | {result.driver_peak_bytes / 1e6:,.0f} |"
        )
    first, last = results[0], results[-1]
    print(*lines, sep="\n")
    print(
        f"\n{arguments.texts[-1] / arguments.texts[0]:g}× the texts took {last.seconds / first.seconds:.2f}× "
        f"the time and {last.peak_bytes / first.peak_bytes:.2f}× the memory."
    )


if __name__ == "__main__":
    main()
