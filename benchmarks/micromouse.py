"""Micro Mouse's engine: replay, the bot's search and the whole set, all once compiled."""

import json
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from unittest.mock import patch

from arcadebench.games.micromouse.drivers.bot import drive_bot
from arcadebench.games.micromouse.engine import compiled, physics
from arcadebench.games.micromouse.mazes.catalog import Track, load_set, recipes
from benchmarks.figure import Figure, arcadebench, best_seconds
from tests.games.micromouse.driving import end_state
from tests.mocks import example


def measure() -> Iterator[Figure]:
    yield _verifying()
    tracks = load_set()
    fast, plain = _steps_a_second(tracks, compiled.play), _steps_a_second(tracks, physics.play)
    yield Figure(
        "Micro Mouse: the compiled physics alone, on the bot's 166 tapes and one core",
        f"{fast / 1e6:.1f}M steps/s",
        "10M or more",
        fast >= 10e6,
    )
    yield Figure(
        "Micro Mouse: the same, against uncompiled", f"{fast / plain:.0f} times", "30 or more", fast >= 30 * plain
    )

    mazes = [track.maze for track in tracks if track.maze.width == 8]
    together = [best_seconds(partial(drive_bot, maze), 2) for maze in mazes]
    with patch("os.cpu_count", return_value=1):
        alone = [best_seconds(partial(drive_bot, maze), 2) for maze in mazes]
    yield Figure(
        f"Micro Mouse: the bot's full search, slowest of {len(mazes)} mazes of 8 x 8",
        f"{max(together):.2f} s (median {median(together):.2f} s)",
        "under 0.5 s",
        max(together) < 0.5,
    )
    gain = sum(alone) / sum(together)
    yield Figure(
        f"Micro Mouse: that search on {os.cpu_count()} cores, against one", f"{gain:.1f} times", "over 1.3", gain > 1.3
    )

    seconds = best_seconds(lambda: [build() for build in recipes()], 1)
    yield Figure("Micro Mouse: building set v1", f"{seconds:.0f} s", "under 120 s", seconds < 120)


def _verifying() -> Figure:
    """`verify` reads every reply, rebuilds every prompt and drives in plain Python."""
    with example("micromouse_endpoint.py") as url, tempfile.TemporaryDirectory() as folder:
        games = json.loads(arcadebench("run", "micromouse", url, "--out", folder, "--json").stdout)["games"]
        seconds = min(arcadebench("verify", folder).seconds for _ in range(3))
    return Figure(
        f"`verify` of the example endpoint's 14 mazes, {sum(game['replies'] for game in games)} replies",
        f"{seconds:.2f} s",
    )


def _steps_a_second(tracks: tuple[Track, ...], play: Callable) -> float:
    seconds = best_seconds(lambda: [end_state(track.maze, track.bot_tape, play) for track in tracks])
    return sum(track.bot_steps for track in tracks) / seconds
