"""The harness's CPU time for a Snake step, against that of format 2's release, which it takes from git."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.load import INSTANT_ENDPOINT, running

RELEASE = "849cc47"
ROOT = Path(__file__).parents[1]
_CIRCLING = """
def choose(body):
    options = body["questions"]["snake"]["criteria"]
    way = ("down", "left", "up", "right")[body["state"]["step"] // 2 % 4]
    return way if way in options else "up" if "up" in options else "down"
"""
_LOADS = [("paused", 200, 16), ("wall", 250, 250), ("wall", 1000, 1000)]  # the clock, the games, and how many at once


def measure() -> Iterator[Figure]:
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    with tempfile.TemporaryDirectory() as old, running(INSTANT_ENDPOINT) as server, ThreadPoolExecutor() as pool:
        subprocess.run(f"git archive {RELEASE} src | tar x -C {old}", shell=True, check=True, cwd=ROOT)
        (file := Path(old, "circling.py")).write_text(_CIRCLING)
        players = {
            "a function": f"python:{file}:choose",
            "an endpoint": f"http://127.0.0.1:{int(server.stdout.readline())}",
        }
        for clock, games, at_once in _LOADS:
            options = "--clock", clock, "--games", games, "--parallel", at_once
            for kind, player in players.items():
                theirs, ours = pool.map(partial(_step_ms, player, options), (Path(old), ROOT))
                measured = f"{ours / theirs:.2f} times ({ours:.2f} ms against {theirs:.2f})"
                yield Figure(
                    f"CPU for a step by {kind}, {clock} clock, {at_once} at once", measured, "0.5", ours <= theirs / 2
                )


def _step_ms(player: str, options: tuple[object, ...], root: Path) -> float:
    """A function's process counts too. Start-up, which a run of one game on the fast clock shows, does not."""
    _play(root, player, "--games", 1, "--clock", "fast")  # compiles the imports
    start_s, few = _play(root, player, "--games", 1, "--clock", "fast")
    cpu_s, steps = _play(root, player, *options)
    return (cpu_s - start_s) / (steps - few) * 1000


def _play(root: Path, *arguments: object) -> tuple[float, int]:
    """The seconds of CPU, and the steps."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "arcadebench", "run", "snake", *map(str, arguments), "--out", out, "--json"]
        environment = os.environ | {"PYTHONPATH": str(root / "src")}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            games = json.load(process.stdout)["games"]
            return sum(os.wait4(process.pid, 0)[2][:2]), sum(game["steps"] for game in games)
