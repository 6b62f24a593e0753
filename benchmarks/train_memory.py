"""The driver's peak memory in `hidetect train` as the corpus grows.

    python benchmarks/train_memory.py CORPUS [--texts 10000 100000]

The encoder is cut to one layer and two steps, since its work does not touch the driver. Every other step runs in full.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from humanize_scale import load, write_corpus
from measure import measure

BRIEF = ["layers=1", "subdivision.max_steps=2", "data.valid=100", "data.calibration=200", "data.test=100"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--texts", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    rows = load(arguments.corpus)
    for size in arguments.texts:
        with tempfile.TemporaryDirectory() as scratch:
            write_corpus(rows, size, Path(scratch, "corpus"))
            command = [
                sys.executable,
                "-m",
                "hidetect",
                "train",
                f"{scratch}/corpus",
                f"{scratch}/out",
                *BRIEF,
            ]
            result = measure(command, stdout=sys.stderr)
        if result.code:
            sys.exit(result.code)
        print(f"{size:,} rows: driver {result.driver_peak_bytes / 1e6:,.0f} MB, all {result.peak_bytes / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
