"""What the benchmarks share: timing a call or a process, and judging a figure against its target."""

import math
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import suppress
from pathlib import Path

import psutil

PREBIOPSY = shutil.which("prebiopsy", path=Path(sys.executable).parent) or "prebiopsy"


def best_seconds(work, runs: int = 5) -> float:
    return min(timeit.repeat(work, number=1, repeat=runs))


def process_seconds(*words, runs: int = 3) -> float:
    return best_seconds(lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True), runs)


def process_seconds_and_megabytes(*words) -> tuple[float, float]:
    """One run, with the peak resident memory of the process itself."""
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, words)), stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(output.read().decode())
    return time.perf_counter() - start, peak / 1e6


def judged(what: str, value: float, *, at_least: float = -math.inf, at_most: float = math.inf) -> bool:
    met = at_least <= value <= at_most
    target = f"at least {at_least:g}" if math.isfinite(at_least) else f"at most {at_most:g}"
    print(f"{what}: {value:.3g} ({target}){'' if met else '  MISSED'}", flush=True)
    return met
