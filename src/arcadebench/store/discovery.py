"""Finds and verifies the runs under some paths."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from msgspec import Raw

from arcadebench.contract.game import AnyGame
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.store.load import Visitor, foreign_game, is_run, load_run
from arcadebench.store.manifest import MANIFEST, read_manifest
from arcadebench.store.medians import Scorers
from arcadebench.store.recordings import MAX_RECORDING_BYTES, Reader, is_submitted, recording_paths, verify_recording
from arcadebench.store.run import Run
from arcadebench.util.files import decode, read_bounded
from arcadebench.util.text import natural

LEADERBOARD = Path("leaderboard")
DEFAULT_PATHS = (Path("runs"), LEADERBOARD)
SET_ASIDE = re.compile(r"-old-\d+$")
_PRECEDENCE = ("local", "self-reported", "official")


@dataclass
class Found:
    """One bad run does not hide the others."""

    runs: list[Run] = field(default_factory=list)
    errors: list[ArcadeError] = field(default_factory=list)


def paths_or_default(paths: Sequence[Path] | None) -> list[Path]:
    return list(paths) if paths else [path for path in DEFAULT_PATHS if path.is_dir()]


def check_paths(paths: Sequence[Path]) -> None:
    """A slip of the finger must not empty a site or a list."""
    if missing := [path for path in paths if not path.exists()]:
        raise BadInput(f"{missing[0]}: there is no such file or folder.")


def is_set_aside(folder: Path) -> bool:
    """Whether --fresh gave a run this name. A submission is named by its model, which may end like that."""
    return bool(SET_ASIDE.search(folder.name)) and not is_submitted(folder / MANIFEST) and is_run(folder)


def run_paths(path: Path, *, set_aside: bool = False) -> Iterator[Path]:
    """Run folders and stray recordings. Links, hidden folders and runs that were set aside are not followed."""
    if not path.is_dir() or is_run(path):
        yield path
        return
    yield from recording_paths(path)
    yield from (file for file in sorted(path.glob("*.json")) if _is_plain_recording(file))
    for child in sorted(path.iterdir(), key=natural):
        is_plain = child.is_dir() and not child.is_symlink() and not child.name.startswith(".")
        if is_plain and (set_aside or not is_set_aside(child)):
            yield from run_paths(child, set_aside=set_aside)


def distinct_places(paths: Sequence[Path]) -> list[Path]:
    """Each run or stray recording once, however many of these paths lead to it."""
    return list({place.resolve(): place for path in paths for place in run_paths(path)}.values())


def _is_plain_recording(path: Path) -> bool:
    """Folders hold other JSON too, so an unpacked recording has to look like one."""
    try:
        keys = decode(path, read_bounded(path, MAX_RECORDING_BYTES), dict[str, Raw], "a recording")
    except BadInput:
        return False
    return "format" in keys and ("origin" in keys or "result" in keys)


def find_runs(
    paths: Sequence[Path],
    scorers: Scorers,
    game: AnyGame | None = None,
    visit: Visitor | None = None,
    read: Reader = verify_recording,
) -> Found:
    """With `game`, other games' runs are passed over without being replayed."""
    found = Found()
    for place in distinct_places(paths):
        try:
            if game is None or _may_be_of(place, game):
                found.runs.append(load_run(place, scorers, visit, read))
        except ArcadeError as error:
            found.errors.append(error)
    found.runs = [run for run in found.runs if game is None or run.game is game]
    return found


def _may_be_of(place: Path, game: AnyGame) -> bool:
    if (place / MANIFEST).exists():
        return read_manifest(place).identity.game == game.name
    return foreign_game(place) in (None, game)


def distinct_runs(runs: Sequence[Run]) -> list[Run]:
    """A run found twice is one row, in its best standing. Single recordings of one run are joined."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.run_id or run.identity.player, []).append(run)
    distinct = []
    for group in groups.values():
        if folders := [run for run in group if run.path.is_dir()]:
            distinct.append(max(folders, key=lambda run: (_PRECEDENCE.index(run.standing), len(run.played))))
        else:
            games = {played.origin.slot: played for run in group for played in run.played}
            distinct.append(replace(group[0], played=[games[slot] for slot in sorted(games)]))
    return distinct
