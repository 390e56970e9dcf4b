"""Builds the site: verify the runs, add the reference players, write the pages."""

import os
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from arcadebench.contract.game import installed_games
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.leaderboard.ranking import leaderboard_modes
from arcadebench.site.leaderboards import Leaderboard, leaderboards_of, published_modes_table
from arcadebench.site.rendering import Files, Link, site_files
from arcadebench.site.replays import view_of, with_references
from arcadebench.site.workers import Workers, speed_up_if_busy
from arcadebench.store.cache import Cache
from arcadebench.store.discovery import Found, check_paths, distinct_places, find_runs
from arcadebench.store.manifest import MANIFEST
from arcadebench.store.medians import Scorers
from arcadebench.store.recordings import Verified
from arcadebench.store.run import Run
from arcadebench.util.files import MB, decode, pretty_json, read_bounded, write_whole

LEDGER = ".arcadebench-site"
MAX_LEDGER_BYTES = 256 * MB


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


def build_site(
    paths: Sequence[Path],
    out: Path,
    people_file: Path | None = None,
    links: Sequence[Link] = (),
    repository: str | None = None,
    hides: bool = True,
) -> Site:
    """`links` lead to a server's own pages. If it `hides`, a private suite is left out unless its run is named."""
    check_paths(paths)
    scorers = Scorers(people_file)
    for game in installed_games().values():
        scorers.of(game, game.mode({}))  # the medians are verified once, here, and not by every worker
    named = {(path.parent if path.name == MANIFEST else path).resolve() for path in paths}
    places = distinct_places(paths)
    shown, withheld, errors, leaderboards = list[Run](), list[Run](), list[ArcadeError](), list[Leaderboard]()
    with Cache() as cache:
        with closing(Workers(cache)) as workers:
            for found in workers.map(partial(_read, scorers), places):
                errors += found.errors
                for run in found.runs:
                    is_secret = hides and run.identity.suite.kind == "private" and run.path.resolve() not in named
                    (withheld if is_secret else shown).append(run)
            for game in installed_games().values():
                across_modes = published_modes_table(game, shown)
                runs: dict[str, list[Run]] = {}
                for mode in leaderboard_modes(game, shown):
                    if mode.family not in runs:
                        runs[mode.family] = with_references(game, mode, shown, scorers, workers)
                    leaderboards += leaderboards_of(game, mode, runs[mode.family], scorers.of(game, mode), across_modes)
        files = site_files(leaderboards, cache, links, repository)
        write_site(out, files)
    return Site(out / "index.html", leaderboards, errors, withheld, frozenset(files))


def _read(scorers: Scorers, cache: Cache, place: Path) -> Found:
    def prepare_view(verified: Verified) -> None:
        """Now, while a new game's replay is in memory, so that it is replayed only once."""
        speed_up_if_busy(cache, verified.game)
        view_of(cache, verified.played, verified.get_replay)

    return find_runs([place], scorers, visit=prepare_view, read=cache.read)


def write_site(out: Path, files: Files) -> None:
    """It touches no file there that an earlier build did not write."""
    earlier = _read_ledger(out)
    stale = earlier - files.keys()
    _refuse_obstacles(out, files.keys() - earlier, _folders([*files, *stale]))
    for folder in _folders(files):
        (out / folder).mkdir(parents=True, exist_ok=True)
    # Listed before they are written, so that the next build can clear up after an interrupted one.
    if files.keys() - earlier:
        write_whole(out / LEDGER, pretty_json(sorted(earlier | files.keys())))
    for name, make in files.items():
        _update(out / name, make())
    for name in stale:
        (out / name).unlink(missing_ok=True)
    for folder in reversed(_folders(stale)):
        with suppress(OSError):  # it still holds something
            (out / folder).rmdir()
    _update(out / LEDGER, pretty_json(sorted(files)))


def _update(path: Path, content: bytes) -> None:
    """A file that is right already is left alone. Another is replaced in one step, since a server may be reading it."""
    try:
        found = path.lstat()  # a link in its place is replaced, and not written through
    except FileNotFoundError:
        path.write_bytes(content)
        return
    if not (stat.S_ISREG(found.st_mode) and found.st_size == len(content) and path.read_bytes() == content):
        write_whole(path, content)


def _folders(names: Iterable[str]) -> list[Path]:
    """Parents come before their children."""
    nearest = {name.rpartition("/")[0] for name in names}
    return sorted({folder for name in nearest for folder in (Path(name), *Path(name).parents)})


def _read_ledger(out: Path) -> set[str]:
    path = out / LEDGER
    if not path.exists():
        return set()
    names = decode(path, read_bounded(path, MAX_LEDGER_BYTES), set[str], "the list of a site's files")
    if any(folder.anchor or ".." in folder.parts for folder in map(Path, names)):
        raise BadInput(f"{path}: lists a file outside {out}. Build into an empty folder.")
    return names


def _refuse_obstacles(out: Path, new_files: Collection[str], folders: Iterable[Path]) -> None:
    obstacles = [out / name for name in sorted(new_files) if os.path.lexists(out / name)]
    for folder in (out / name for name in folders):
        if (folder.exists() and not folder.is_dir()) or (folder.is_symlink() and folder != out):
            obstacles.append(folder)
    if obstacles:
        raise BadInput(
            f"{obstacles[0]}: is in the way, and no earlier build wrote it. Nothing was changed. "
            "Move it, or give --out another folder."
        )
