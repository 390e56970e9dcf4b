"""What a benchmark reports, and the two ways it times things."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

# The command runs under a parent of its own, because a process only knows the peak of all its children together.
_MEASURING_PARENT = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=True)
seconds = time.perf_counter() - started
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(json.dumps([seconds, peak, done.stdout]))
"""


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool = True


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_mb: float
    stdout: str


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of a few runs, which is the one that other programs disturbed least."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def arcadebench(*arguments: object) -> Finished:
    """Run the command line in a new process, start-up included."""
    command = [sys.executable, "-c", _MEASURING_PARENT, sys.executable, "-m", "arcadebench", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return Finished(*json.loads(done.stdout))
