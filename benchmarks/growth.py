"""Time and memory at ten times the usual size, for each step of play."""

import json
import tempfile
from collections.abc import Iterator

from benchmarks.figure import Figure, Finished, arcadebench
from tests.mocks import example


def run_and_verify(game: str, player: str, games: int) -> tuple[float, Finished, Finished]:
    """The amount played, in Snake steps or Micro Mouse replies, and what each command took."""
    with tempfile.TemporaryDirectory() as scratch:
        played = arcadebench("run", game, player, "--games", games, "--out", scratch, "--json")
        amount = sum(each.get("steps") or each["replies"] for each in json.loads(played.stdout)["games"])
        return amount, played, arcadebench("verify", scratch)


def growth(what: str, game: str, player: str, sizes: tuple[int, int]) -> Iterator[Figure]:
    (small, *usual), (large, *tenfold) = (run_and_verify(game, player, games) for games in sizes)
    for command, before, after in zip(("run", "verify"), usual, tenfold, strict=True):
        time, memory, work = after.seconds / before.seconds, after.peak_mb / before.peak_mb, large / small
        yield Figure(
            f"`{command}`, {sizes[1]:,} against {sizes[0]} {what} ({work:.1f} times the play)",
            f"{time:.1f} times the time, {memory:.2f} times the memory ({after.peak_mb:.0f} MB)",
            "linear or better",
            max(time, memory) < work * 1.15,
        )


def measure() -> Iterator[Figure]:
    yield from growth("flood games", "snake", "baseline/flood", (100, 1000))
    with example("micromouse_endpoint.py") as url:
        yield from growth("mazes by the example endpoint", "micromouse", url, (14, 166))
