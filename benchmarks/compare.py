"""Comparing 40 runs of 100 seeds, all 780 pairs, against verifying them."""

import os
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.figure import Figure, arcadebench
from benchmarks.site import NAME, copy_as_others
from tests.mocks import CACHE_VARIABLES, crash, greedy
from tests.simulated import Scripted, simulate

PLAYERS, COPIES = 8, 5


def erring(seed: int) -> Scripted:
    draw = random.Random(seed).random
    return Scripted(lambda body, _: (0, crash(body) if draw() < 0.01 * seed else greedy(body)))


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, dict.fromkeys(CACHE_VARIABLES, scratch)):
        runs = Path(scratch, "runs")
        for player in range(PLAYERS):
            simulate(
                "snake", erring(player), clock="paused", out=(out := Path(scratch, str(player))), name=NAME, parallel=4
            )
            copy_as_others(out, runs, range(player * COPIES, (player + 1) * COPIES))
        verifying, comparing = (arcadebench(command, runs, "--json").seconds for command in ("verify", "compare"))
    what = f"`compare` on {PLAYERS * COPIES} Snake runs, against `verify`"
    yield Figure(what, f"{comparing / verifying:.2f} x ({comparing:.1f} s)", "2 x", comparing <= 2 * verifying)
