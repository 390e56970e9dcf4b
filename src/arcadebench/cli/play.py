"""`run` and `sweep`."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arcadebench.cli.shared import ONE_VALUE_FOR_ALL, AsJson, Details, GameName, Paths
from arcadebench.contract.game import find_game
from arcadebench.contract.referee import Postponed
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.options import OPTIONS, RunOptions
from arcadebench.players.registry import KINDS
from arcadebench.util.terminal import print_json, print_table, remark
from arcadebench.util.text import dollars, flag

if TYPE_CHECKING:
    from arcadebench.runner.curve import Point
    from arcadebench.runner.entrants import Entrant
    from arcadebench.runner.scheduler import RunReport

_Estimate = Annotated[bool, typer.Option("--estimate", help="Say what it may cost, and play nothing.")]
_Watch = Annotated[bool, typer.Option("--watch", help="Show the games as they are played, on a page on this machine.")]


def run(
    game: GameName,
    players: Annotated[list[str], typer.Argument(metavar="PLAYER...", help=KINDS)],
    estimate: _Estimate = False,
    watch: _Watch = False,
    details: Details = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Benchmark one or more players. The same command resumes a run."""
    from arcadebench.runner.curve import curve_of
    from arcadebench.runner.entrants import entrants_of

    for name in ONE_VALUE_FOR_ALL:
        values = options.pop(name) or [None]
        if players[1:] and len(set(values)) > 1:
            raise BadInput(
                f"{flag(name)} is given different values, but it applies to every player. "
                "To give each its own, write a plan and use `arcadebench sweep PLAN.toml`."
            )
        options[name] = values[-1]
    named = RunOptions.named(options | {"estimating": estimate})
    if not players[1:] and (curve := curve_of(find_game(game), players[0], named)):
        _play_curve(*curve, named, watch=watch, details=details, as_json=as_json)
    else:
        entrants = entrants_of(find_game(game), players, named)
        _benchmark(entrants, estimate=estimate, watch=watch, details=details, as_json=as_json)


def sweep(
    plan: Annotated[Path, typer.Argument(metavar="PLAN.toml", help="Options, then a [[player]] table for each.")],
    fresh: Annotated[bool, typer.Option("--fresh", help=OPTIONS["fresh"]["help"])] = False,
    resume: Annotated[bool, typer.Option("--resume", help=OPTIONS["resume"]["help"])] = False,
    estimate: _Estimate = False,
    watch: _Watch = False,
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Benchmark the players of a plan, each with its own options, under one cap."""
    from arcadebench.runner.plan import read_plan

    entrants = read_plan(plan, fresh=fresh, resume=resume, estimating=estimate)
    _benchmark(entrants, estimate=estimate, watch=watch, details=details, as_json=as_json)


def list_runs(paths: Paths = None, as_json: AsJson = False) -> None:
    """List every run, without replaying any."""
    from arcadebench.store import listing
    from arcadebench.store.discovery import check_paths, paths_or_default

    check_paths(paths or [])
    runs = list(listing.list_runs(paths_or_default(paths)))
    if as_json:
        print_json({"runs": runs})
    elif runs:
        rows = [
            [
                run.name or "",
                run.game or "",
                run.mode or "",
                str(run.games),
                dollars(run.spent_usd, run.spent_approximate),
                run.state,
            ]
            for run in runs
        ]
        print_table(
            ["Name", "Game", "Mode", "Games", "Spent", "State"], rows, (0, 1, 2, 5), [str(run.run) for run in runs]
        )
    else:
        remark("There are no runs here.")


def _benchmark(entrants: Sequence["Entrant"], *, estimate: bool, watch: bool, details: bool, as_json: bool) -> None:
    if estimate:
        from arcadebench.cli.reports import report_estimates

        return report_estimates(entrants, as_json=as_json)
    with _Page() as page:
        outcome = _play(entrants, page.open if watch else None)
        _report(entrants, outcome, details=details, as_json=as_json)
        page.stay()
    raise typer.Exit(outcome.stop.exit_status if outcome.stop else 0)


def _report(entrants: Sequence["Entrant"], outcome: "RunReport", *, details: bool, as_json: bool) -> None:
    from arcadebench.cli.printing import print_runs

    if as_json:
        documents = [
            {"run": played.path, "games": played.games, "summary": played.summary, "stopped": stop and str(stop)}
            for played, stop in zip(outcome.runs, outcome.stops, strict=True)
        ]
        print_json({"runs": documents} if documents[1:] or entrants[0].is_planned else documents[0])
    else:
        print_runs(outcome.runs, outcome.games, details=details)
    if outcome.stop:
        remark(f"Stopped: {outcome.stop}")
        if any(played.played or played.spend.calls for played in outcome.runs):
            remark(_what_is_kept(entrants, passes=isinstance(outcome.stop, Postponed)))


def _play_curve(
    points: list["Point"], entrants: dict[Any, "Entrant"], options: RunOptions, *, watch: bool, **shown: bool
) -> None:
    """One checkpoint after another, so that only one is in memory. One that fails does not stop the rest."""
    from arcadebench.cli.reports import report_curve, report_estimates

    first = next(iter(entrants.values()))
    if options.estimating:
        return report_estimates(list(entrants.values()), as_json=shown["as_json"], alike=True)
    with _Page() as page, ExitStack() as stack:
        stack.push(lambda error, *_: None if error else page.stay())
        stack.callback(report_curve, points, first, options, **shown)  # also after Ctrl-C
        if watch:
            page.open([first.folder.parent])
        for point in (point for point in points if point.player in entrants):
            try:
                outcome = _play([entrants[point.player]], None)
                point.run = outcome.runs[0].path
                if outcome.stop:
                    raise outcome.stop
                point.summary = outcome.runs[0].summary
            except ArcadeError as error:
                point.stopped = str(error)
    raise typer.Exit(1 if any(point.stopped for point in points) else 0)


class _Page(ExitStack):
    """That of `--watch`, once it is opened."""

    address = ""

    def open(self, folders: Sequence[Path]) -> None:
        from arcadebench.server.watching import watch_page

        self.address = self.enter_context(watch_page(folders))
        remark(f"Watch at {self.address}")

    def stay(self) -> None:
        """A script may run at a terminal too. Only a command that was typed there leads its foreground."""
        is_typed = self.address and sys.stdin.isatty() and sys.stdout.isatty()
        with suppress(AttributeError, OSError):  # Windows has no such thing
            is_typed = is_typed and os.tcgetpgrp(sys.stdin.fileno()) == os.getpid()
        if is_typed:
            remark(f"The page and its replays stay at {self.address} until you press Enter.")
            with suppress(KeyboardInterrupt):
                sys.stdin.readline()


def _play(entrants: Sequence["Entrant"], opened: Callable[[Sequence[Path]], None] | None) -> "RunReport":
    import asyncio

    from arcadebench.cli.progress import watching
    from arcadebench.runner.scheduler import play_runs

    try:
        with watching() as watcher:
            return asyncio.run(play_runs(entrants, watcher, opened))
    except KeyboardInterrupt:
        remark(f"Interrupted. {_what_is_kept(entrants, passes=True)}")
        raise typer.Exit(130) from None


def _what_is_kept(entrants: Sequence["Entrant"], *, passes: bool) -> str:
    """A stop that will not pass by itself has already said what to change."""
    kept = "Finished games and saved answers are kept"
    fresh = any(entrant.options.fresh for entrant in entrants)
    if passes:
        return f"{kept}: run the same command{' without --fresh' * fresh} to resume."
    return f"{kept}{', unless --fresh is given again' * fresh}."
