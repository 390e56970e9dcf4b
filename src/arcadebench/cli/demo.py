"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer

from arcadebench.cli.printing import print_leaderboard, print_scores
from arcadebench.cli.shared import AsJson, Details, exit_if_any
from arcadebench.contract.game import installed_games
from arcadebench.contract.records import REFERENCE_PREFIX
from arcadebench.leaderboard.ranking import build_leaderboard, leaderboard_modes
from arcadebench.options import RunOptions
from arcadebench.store.discovery import LEADERBOARD, find_runs
from arcadebench.store.medians import Scorers
from arcadebench.util.terminal import print_json, remark, say, say_wrapped
from arcadebench.util.text import count

_NEXT = """Next, score a model of your own, or race the models:
  arcadebench run micromouse openai:MODEL --estimate
  arcadebench serve"""


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the runs and the site go.")] = Path("demo"),
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Play the reference players, verify them and any leaderboard/ here, and build the site."""
    import asyncio

    from arcadebench.runner.entrants import entrants_of
    from arcadebench.runner.progress import Watcher
    from arcadebench.runner.scheduler import play_runs
    from arcadebench.site.builder import build_site

    modes = {
        "/".join(filter(None, (game.name, mode.leaderboard))): (game, mode)
        for game in installed_games().values()
        for mode in leaderboard_modes(game, [])
        if game.references
    }
    remark("Playing the reference players, and replaying every game. This can take a minute.")
    for place, (game, mode) in modes.items():
        for name in game.references if mode.family == mode.leaderboard else ():
            options = RunOptions(out=out / "runs" / place / name, game=dict(mode.settings) if mode.leaderboard else {})
            if stop := asyncio.run(play_runs(entrants_of(game, [REFERENCE_PREFIX + name], options), Watcher())).stop:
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
        own = [row for row in boards[place] if row.run.mode.leaderboard == mode.leaderboard]
        if details:
            say()
            print_leaderboard(game.heading(mode), boards[place], details=True)
        elif not mode.leaderboard or not all(row.run.identity.reference for row in own):
            print_scores(game.heading(mode), own)
            if not mode.leaderboard and own[0].run.scorer.meaning:
                say_wrapped(own[0].run.scorer.meaning)
    games = count(sum(len(run.played) for run in found.runs), "game")
    say(f"\nVerified {games} by replay. To watch them, open\n  {index.resolve().as_uri()}\n{_NEXT}")
