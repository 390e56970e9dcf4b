"""Builds the site: verify the runs, add the reference players, write the pages."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arcadebench.contract.game import installed_games
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.leaderboard.ranking import leaderboard_modes
from arcadebench.site.contents import Contents
from arcadebench.site.leaderboards import Leaderboard, leaderboards_of, published_modes_table
from arcadebench.site.output import write_site
from arcadebench.site.reading import read_runs
from arcadebench.site.references import with_references
from arcadebench.site.rendering import Link
from arcadebench.site.replays import Spool
from arcadebench.site.workers import Workers
from arcadebench.store.cache import Cache
from arcadebench.store.manifest import MANIFEST
from arcadebench.store.medians import Scorers
from arcadebench.store.run import Run


@dataclass(frozen=True)
class Site:
    index: Path  # the page to open
    leaderboards: list[Leaderboard]  # each public one, then its private suites'
    errors: list[ArcadeError]  # why runs were refused; the site was built without them
    withheld: list[Run]  # private-suite runs that were found, but not named
    files: frozenset[str]  # by path from the site's top

    @property
    def remarks(self) -> list[str]:
        advice = "its replays would reveal a private suite. Name that folder to include it."
        return [f"Left out {run.path}: {advice}" for run in self.withheld]


def check_paths(paths: Sequence[Path]) -> None:
    """A slip of the finger must not empty a site."""
    if missing := [path for path in paths if not path.exists()]:
        raise BadInput(f"{missing[0]}: there is no such file or folder.")


def build_site(
    paths: Sequence[Path],
    out: Path,
    people_file: Path | None = None,
    links: Sequence[Link] = (),
    repository: str | None = None,
    is_live: bool = False,
) -> Site:
    """With no paths, the leaderboards hold only the reference players. `links` join every page's navigation.

    A live site is one that `serve` builds again as games come in.
    """
    check_paths(paths)
    scorers = Scorers(people_file)
    for game in installed_games().values():
        scorers.of(game, game.mode({}))  # the medians are verified once, here, and not by every worker
    named = {(path.parent if path.name == MANIFEST else path).resolve() for path in paths}
    with tempfile.TemporaryFile() as file, Cache() as cache:
        spool = Spool(file)
        with Workers() as workers:
            found = read_runs(paths, scorers, spool, cache, workers)
            shown: list[Run] = []
            withheld: list[Run] = []
            for run in found.runs:
                is_secret = run.identity.suite.kind == "private" and run.path.resolve() not in named
                (withheld if is_secret else shown).append(run)
            leaderboards = []
            for game in installed_games().values():
                across_modes = published_modes_table(game, shown)
                runs: dict[str, list[Run]] = {}
                for mode in leaderboard_modes(game, shown):
                    if mode.family not in runs:
                        runs[mode.family] = with_references(game, mode, shown, scorers, spool, cache, workers)
                    leaderboards += leaderboards_of(game, mode, runs[mode.family], scorers.of(game, mode), across_modes)
        files = dict(Contents(leaderboards, spool, links, cache, repository, is_live))
        write_site(out, files)
    return Site(out / "index.html", leaderboards, found.errors, withheld, frozenset(files))
