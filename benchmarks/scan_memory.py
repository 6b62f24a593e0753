"""Peak memory of `hidetect scan`, with all its processes, as the dump grows.

    python benchmarks/scan_memory.py CORPUS --model M

A detector trained with only=coarse is cheap enough. Records are cut to 2,000 characters or padded to them with a
field, so the largest dump is one file of 2 GB.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

from measure import measure
from texts import mostly_human

RECORD_BYTES = 2000
DUMPS = ((100_000, 10), (1_000_000, 100), (1_000_000, 1))  # records and files


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model", required=True)
    parser.add_argument("--characters", type=int, default=RECORD_BYTES, help="of each record's text, at most")
    options = parser.parse_args()
    texts = (text[: options.characters] for text in mostly_human(options.corpus, 10_000))
    lines = [json.dumps({"text": text, "rest": " " * (RECORD_BYTES - len(text))}) + "\n" for text in texts]
    first = None
    for records, files in DUMPS:
        with tempfile.TemporaryDirectory() as scratch:
            dump, out = Path(scratch, "dump"), Path(scratch, "out")
            dump.mkdir()
            for number in range(files):
                with (dump / f"{number}.jsonl").open("w") as file:
                    file.writelines(lines[line % len(lines)] for line in range(records // files))
            size = sum(path.stat().st_size for path in dump.iterdir())
            command = [sys.executable, "-m", "hidetect", "scan", str(dump), str(out), "--model", options.model]
            result = measure(command, stdout=sys.stderr)
            assert (result.code, json.loads((out / "summary.json").read_text())["scored"]) == (0, records)
        first = first or result.peak_bytes
        print(
            f"{records:>9,} records, {files:>3} files, {size / 1e9:.1f} GB: {result.seconds:.0f} s, "
            f"{result.peak_bytes / 1e6:,.0f} MB, {result.peak_bytes / first:.2f}x"
        )


if __name__ == "__main__":
    main()
