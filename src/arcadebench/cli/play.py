"""`run`, `sweep` and `demo`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arcadebench.cli.shared import ONE_VALUE_FOR_ALL, AsJson, GameName, exit_if_any
from arcadebench.contract.game import find_game, installed_games
from arcadebench.contract.referee import Postponed
from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.util.terminal import print_json, remark, say
from arcadebench.util.text import count, flag

if TYPE_CHECKING:
    from arcadebench.runner.entrants import Entrant
    from arcadebench.runner.scheduler import RunReport

_PLAYERS = (
    "baseline/NAME, an http(s):// endpoint, python:FILE.py:NAME, python:MODULE:NAME, hf:MODEL, "
    "system-one:MODEL, openai-decisions:MODEL, chat:MODEL, PROVIDER:MODEL, claude-code:MODEL or codex:MODEL."
)
_Estimate = Annotated[bool, typer.Option("--estimate", help="Say what it may cost, and play nothing.")]


def run(
    game: GameName,
    players: Annotated[list[str], typer.Argument(metavar="PLAYER...", help=_PLAYERS)],
    estimate: _Estimate = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Benchmark one or more players. The same command resumes a run."""
    from arcadebench.runner.entrants import entrants_of

    for name in ONE_VALUE_FOR_ALL:
        values = options.pop(name) or [None]
        if players[1:] and len(set(values)) > 1:
            raise BadInput(
                f"{flag(name)} is given different values, but it applies to every player. "
                "To give each its own, write a plan and use `arcadebench sweep PLAN.toml`."
            )
        options[name] = values[-1]
    _benchmark(entrants_of(find_game(game), players, RunOptions.named(options)), estimate=estimate, as_json=as_json)


def sweep(
    plan: Annotated[Path, typer.Argument(metavar="PLAN.toml", help="Options, then a [[player]] table for each.")],
    estimate: _Estimate = False,
    as_json: AsJson = False,
) -> None:
    """Benchmark the players of a plan, each with its own options, under one cap."""
    from arcadebench.runner.plan import read_plan

    _benchmark(read_plan(plan), estimate=estimate, as_json=as_json)


def _benchmark(entrants: Sequence["Entrant"], *, estimate: bool, as_json: bool) -> None:
    from arcadebench.cli.printing import print_estimates, print_runs
    from arcadebench.runner.estimate import estimate_runs, total_likely, total_range

    if estimate:
        estimates = estimate_runs(entrants)
        if as_json:
            print_json(
                {"estimates": estimates, "cost_usd": total_range(estimates), "likely_usd": total_likely(estimates)}
            )
        else:
            print_estimates(estimates)
        return

    outcome = _play(entrants)
    if as_json:
        documents = [
            {"run": played.path, "games": played.games, "summary": played.summary, "stopped": stop and str(stop)}
            for played, stop in zip(outcome.runs, outcome.stops, strict=True)
        ]
        print_json({"runs": documents} if documents[1:] or entrants[0].source else documents[0])
    else:
        print_runs(outcome.runs, outcome.games)
    if outcome.stop:
        remark(f"Stopped: {outcome.stop}")
        if any(played.played or played.spend.calls for played in outcome.runs):
            remark(_what_is_kept(entrants, passes=isinstance(outcome.stop, Postponed)))
        raise typer.Exit(outcome.stop.exit_status)


def _play(entrants: Sequence["Entrant"]) -> "RunReport":
    from arcadebench.cli.live import watching
    from arcadebench.runner.scheduler import play_runs, run_on_fine_clock

    try:
        with watching() as watcher:
            return run_on_fine_clock(play_runs(entrants, watcher))
    except KeyboardInterrupt:
        remark(f"Interrupted. {_what_is_kept(entrants, passes=True)}")
        raise typer.Exit(130) from None


def _what_is_kept(entrants: Sequence["Entrant"], *, passes: bool) -> str:
    """A stop that will not pass by itself has already said what to change."""
    kept = "Finished games and saved answers are kept"
    fresh = any(entrant.options.fresh for entrant in entrants)
    option = "`fresh` in the plan" if entrants[0].source else "--fresh"
    if passes:
        return f"{kept}: run the same command{f' without {option}' * fresh} to resume."
    return f"{kept}{f', unless {option} is given again' * fresh}."


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the runs and the site go.")] = Path("demo"),
    as_json: AsJson = False,
) -> None:
    """Play the reference players, verify them and any leaderboard/ here, and build the site."""
    from arcadebench.cli.printing import print_leaderboard
    from arcadebench.contract.records import REFERENCE_PREFIX
    from arcadebench.leaderboard.ranking import build_leaderboard, leaderboard_modes
    from arcadebench.runner.entrants import Entrant
    from arcadebench.site import build_site
    from arcadebench.store.discovery import LEADERBOARD, find_runs
    from arcadebench.store.medians import Scorers

    modes = {
        "/".join(filter(None, (game.name, mode.leaderboard))): (game, mode)
        for game in installed_games().values()
        for mode in leaderboard_modes(game, [])
        if game.references
    }
    for place, (game, mode) in modes.items():
        for name in game.references if mode.family == mode.leaderboard else ():
            remark(f"{game.heading(mode)}, {REFERENCE_PREFIX}{name}")
            options = RunOptions(out=out / "runs" / place / name, game=dict(mode.settings) if mode.leaderboard else {})
            if stop := _play([Entrant(game, REFERENCE_PREFIX + name, options)]).stop:
                raise stop
    paths = [out / "runs", *filter(Path.is_dir, [LEADERBOARD])]
    found = find_runs(paths, Scorers())
    exit_if_any(found.errors)
    boards = {place: build_leaderboard(game, found.runs, mode) for place, (game, mode) in modes.items()}
    index = build_site(paths, out / "site").index
    if as_json:
        documents = {place: {"rows": [row.document() for row in rows]} for place, rows in boards.items()}
        print_json({"boards": documents, "site": index})
        return
    for place, (game, mode) in modes.items():
        say()
        print_leaderboard(game.heading(mode), boards[place])
    games = count(sum(len(run.played) for run in found.runs), "game")
    say(f"\nVerified {games} by replay, in {' and '.join(map(str, paths))}.")
    say(f"To watch them, open {index.resolve().as_uri()}")
