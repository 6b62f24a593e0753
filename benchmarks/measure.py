"""Wall time and peak memory of a command, with every process that it starts.

    python benchmarks/measure.py hidetect scan dump/ out/

Memory is PSS, which splits a shared page among its users, so a sum over processes counts it once.
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import psutil

# Reading PSS walks a process's page tables. Sampling gets at most this share of one core.
_SAMPLING_SHARE = 0.03
_LEAST_PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Measurement:
    code: int  # the exit status
    seconds: float
    peak_bytes: int  # of the whole process tree
    driver_peak_bytes: int  # of the command's own process


def measure(command: Sequence[str], **popen_options: Any) -> Measurement:
    """Run a command to its end. Send its output to a file or let it through: nothing here reads a pipe."""
    start = time.perf_counter()
    peak = driver_peak = 0
    with subprocess.Popen(command, **popen_options) as process:
        driver = psutil.Process(process.pid)
        while process.returncode is None:
            cpu_before = time.process_time()
            with suppress(psutil.Error):
                driver_peak, peak = max(driver_peak, _memory(driver)), max(peak, tree_memory(driver))
            pause = max(_LEAST_PAUSE_SECONDS, (time.process_time() - cpu_before) / _SAMPLING_SHARE)
            with suppress(subprocess.TimeoutExpired):
                process.wait(pause)
    return Measurement(process.returncode, time.perf_counter() - start, peak, driver_peak)


def tree_memory(process: psutil.Process) -> int:
    return sum(map(_memory, [process, *process.children(recursive=True)]))


def _memory(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
    except psutil.Error:
        return 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    result = measure(sys.argv[1:])
    print(json.dumps(asdict(result)), file=sys.stderr)
    sys.exit(result.code)
