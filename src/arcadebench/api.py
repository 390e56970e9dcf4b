"""The Python API. `arcadebench` offers these names itself."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from arcadebench.contract.game import find_game
from arcadebench.errors import BadInput
from arcadebench.leaderboard.audit import audit
from arcadebench.options import RunOptions
from arcadebench.players.python.current import current_call as current_call
from arcadebench.players.python.player import Function
from arcadebench.runner.entrants import Entrant, entrants_of
from arcadebench.runner.plan import read_plan
from arcadebench.runner.progress import PlainWatcher, Watcher
from arcadebench.runner.scheduler import play_runs
from arcadebench.store.load import load_run
from arcadebench.store.medians import Scorers
from arcadebench.store.run import Run

AnyPath = str | os.PathLike[str]
AnyPlayer = str | Function | tuple[Any, Any]


async def arun(game: str, player: AnyPlayer, *, quiet: bool = False, **options: Any) -> Run:
    """`run`, to await where an event loop is already running, as in a notebook."""
    (played,) = await _play(entrants_of(find_game(game), [cast(Function, player)], RunOptions.named(options)), quiet)
    return played


def run(game: str, player: AnyPlayer, *, quiet: bool = False, **options: Any) -> Run:
    """Play what is missing of a run, and return it. Options are those of `arcadebench run`, such as `max_cost=5`.

    `player` is written as on the command line, or is a function, or the pair of a transformers model and its
    tokenizer. Raises `ArcadeError` if games are left unplayed.
    """
    _refuse_running_loop("arun")
    return asyncio.run(arun(game, player, quiet=quiet, **options))


async def asweep(
    plan: AnyPath | Mapping[str, Any], *, quiet: bool = False, fresh: bool = False, resume: bool = False
) -> list[Run]:
    """`sweep`, to await where an event loop is already running."""
    return await _play(read_plan(plan, fresh=fresh, resume=resume), quiet)


def sweep(
    plan: AnyPath | Mapping[str, Any], *, quiet: bool = False, fresh: bool = False, resume: bool = False
) -> list[Run]:
    """Play what is missing of a plan, which is a TOML file or a dict like one, and return its runs in order.

    Raises `ArcadeError` if games are left unplayed.
    """
    _refuse_running_loop("asweep")
    return asyncio.run(asweep(plan, quiet=quiet, fresh=fresh, resume=resume))


async def _play(entrants: Sequence[Entrant], quiet: bool) -> list[Run]:
    outcome = await play_runs(entrants, Watcher() if quiet else PlainWatcher())
    if outcome.stop:
        raise outcome.stop
    return outcome.runs


def _refuse_running_loop(instead: str) -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise BadInput(f"An event loop is already running, as in a notebook. Use `await arcadebench.{instead}(...)`.")


def load(path: AnyPath, *, people: AnyPath | None = None) -> Run:
    """Replay a run's folder, or one recording, and return it. Raises `ArcadeError` if it does not hold up."""
    return load_run(Path(path), Scorers(Path(people) if people else None))


def verify(*paths: AnyPath) -> list[Run]:
    """Check what `arcadebench verify` checks, and return the runs. Raises `ArcadeError` at the first refusal."""
    report = audit([Path(path) for path in paths], Scorers())
    if report.errors:
        raise report.errors[0]
    return report.runs
