"""Turns a folder into a `Run`, by replaying every recording and holding it against the manifest."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import msgspec

from arcadebench.contract.game import AnyGame, installed_games
from arcadebench.contract.records import Slot, Spend, Versions
from arcadebench.errors import BadInput, Refused
from arcadebench.store.journal import read_journals
from arcadebench.store.manifest import MANIFEST, Manifest, Submission, new_manifest, now, read_manifest
from arcadebench.store.medians import Scorers
from arcadebench.store.recordings import (
    STANDINGS,
    Played,
    Reader,
    Verified,
    game_of,
    recording_paths,
    sha256,
    verify_recording,
)
from arcadebench.store.run import Run, Standing

# Sees each recording while it is in memory. Its run may still be refused afterwards.
Visitor = Callable[[Verified], None]

_PLAYED_AGAIN = "a finished game was removed and played again"
_JOURNAL_LOST = "the journal of an open game was removed"


def leaderboard_of(path: Path) -> Path | None:
    """The leaderboard folder that this path is, or lies in as official/, self-reported/ or a submission."""
    whole = path if path.name not in ("", "..") and path.parent.name else path.absolute()
    roots = [path, *(place.parent for place in (whole, whole.parent) if place.name in STANDINGS)]
    return next(filter(_holds_submissions, roots), None)


def _holds_submissions(root: Path) -> bool:
    """A user may call a run of their own `official`, or a folder of them in runs/."""
    is_own = root.absolute().name != "leaderboard" and "runs" in root.absolute().parts[-2:]
    return not is_own and any((root / name).is_dir() and not is_run(root / name) for name in STANDINGS)


def standing_of(folder: Path) -> Standing:
    """A run's standing comes from where it lies, never from its own files."""
    parents = folder.absolute().parents
    if any(parent.name == "self-reported" for parent in parents):
        return "self-reported"
    return "official" if folder.absolute().parent.name == "official" and _holds_submissions(parents[1]) else "local"


def foreign_game(folder: Path) -> AnyGame | None:
    games = installed_games().values()
    return next((game for game in games if game.foreign_manifest and (folder / game.foreign_manifest).exists()), None)


def is_run(folder: Path) -> bool:
    return (folder / MANIFEST).exists() or foreign_game(folder) is not None


def load_run(
    path: Path, scorers: Scorers | None = None, visit: Visitor | None = None, read: Reader = verify_recording
) -> Run:
    """`path` is a run's folder or a single recording."""
    scorers = scorers or Scorers()
    if path.name == MANIFEST:
        path = path.parent
    if not path.exists():
        raise BadInput(f"{path}: there is no such file or folder.")
    if not path.is_dir():
        return _load_recording(path, scorers, visit, read)
    if (path / MANIFEST).exists():
        return _load_folder(path, scorers, visit, read)
    if game := foreign_game(path):
        return _load_foreign_folder(path, game, scorers, visit, read)
    raise BadInput(f"{path}: is not a run, since it has no {MANIFEST}.")


def verified_games(
    folder: Path,
    manifest: Manifest,
    visit: Visitor | None = None,
    known: Iterable[Played] = (),
    read: Reader = verify_recording,
) -> list[Played]:
    """The recordings that are there but not yet known, in order. The replay comes first, since it can name the step."""
    known_paths = {played.path for played in known}
    games = _replay_all((path for path in recording_paths(folder) if path not in known_paths), visit, read)
    listed = manifest.finished
    for played in games:
        origin = played.origin
        if (origin.run_id, origin.identity, origin.versions) != (manifest.run_id, manifest.identity, manifest.versions):
            raise Refused(f"{played.path}: its run, player or settings are not those in {MANIFEST}.")
        attempt = listed.get(played.origin.slot)
        if manifest.is_open and (
            attempt is None or attempt.ended < manifest.sittings[-1].started <= played.origin.started
        ):
            continue  # played in the open sitting, and not listed yet
        if attempt is None:
            raise Refused(f"{played.path}: is not listed in {MANIFEST}.")
        if attempt.sha256 != played.sha256:
            raise Refused(f"{played.path}: was changed after it was played: its hash is not the one in {MANIFEST}.")
    return sorted(games, key=lambda played: played.origin.slot)


def _replay_all(paths: Iterable[Path], visit: Visitor | None, read: Reader) -> list[Played]:
    slots: dict[Slot, Played] = {}
    boards: dict[str, Played] = {}
    places: dict[int, Played] = {}
    for path in paths:
        verified = read(path)
        played = verified.played
        board, position = played.result.board, played.origin.position
        twin = slots.setdefault(played.origin.slot, played)
        if twin is played and (first := boards.setdefault(board, played)).origin.position != position:
            twin = first
        if twin is not played:
            raise Refused(f"{path}: step 0: a repeated seed or board: {twin.path.name} is also {twin.result.board}.")
        if (first := places.setdefault(position, played)).result.board != board:
            raise Refused(f"{path}: step 0: is a repeat of {first.path.name}, but on another seed or board.")
        if visit:
            visit(verified)
    return list(slots.values())


def run_from(folder: Path, manifest: Manifest, games: list[Played], spend: Spend, scorers: Scorers) -> Run:
    run = _new_run(folder, manifest, manifest.versions, games, scorers)
    run.standing, run.spend = standing_of(folder), spend.filled_in(manifest.format)
    is_lost = any(attempt.outcome == "lost" for attempt in manifest.attempts)
    run.flaw = _PLAYED_AGAIN if manifest.replayed else _JOURNAL_LOST if is_lost else None
    return run


def _new_run(path: Path, manifest: Manifest, versions: Versions, games: list[Played], scorers: Scorers) -> Run:
    game = game_of(path, manifest.identity, versions)
    scorer = scorers.of(game, game.mode_of(manifest.identity), manifest.identity.suite)
    date = max((played.origin.started for played in games), default=manifest.created)
    return Run(path, manifest, scorer, games, date=date)


def _load_folder(folder: Path, scorers: Scorers, visit: Visitor | None, read: Reader) -> Run:
    # In this order, since a run under way writes a game's recording before it removes the journal.
    manifest, journals = read_manifest(folder), read_journals(folder)
    games = verified_games(folder, manifest, visit, read=read)
    present, finished = {played.origin.slot for played in games}, manifest.finished
    for slot, attempt in finished.items():
        if slot not in present:
            name = f"{attempt.board}{slot.suffix if slot else ''}"
            raise Refused(f"{folder}: the recording of {name} is missing, though {MANIFEST} lists it as finished.")
    spends = {journal.path.name: journal.spend + journal.damaged_spend for journal in journals}
    lost = False
    for name, noted in manifest.expected_journals.items():
        is_just_finished = manifest.is_open and noted.slot in (None, *present)
        lost |= name not in spends and not is_just_finished
        spends[name] = noted.spend + spends.get(name, Spend()).beyond(noted.spend)
    closed = manifest.closed_journals
    spend = sum((spend for name, spend in spends.items() if name not in closed), manifest.closed_spend)
    run = run_from(folder, manifest, games, spend, scorers)
    if lost:
        run.flaw = _JOURNAL_LOST
    if any(played.sha256 != finished.get(played.origin.slot, played).sha256 for played in games):
        run.flaw = _PLAYED_AGAIN
    return run


def _load_recording(path: Path, scorers: Scorers, visit: Visitor | None, read: Reader) -> Run:
    (played,) = _replay_all([path], visit, read)
    origin = played.origin
    run = _new_run(path, new_manifest(origin.run_id, origin.identity), origin.versions, [played], scorers)
    run.flaw = "recordings without their run"
    return replace(run, standing="self-reported", date=None, foreign=True) if played.foreign else run


def _load_foreign_folder(folder: Path, game: AnyGame, scorers: Scorers, visit: Visitor | None, read: Reader) -> Run:
    published = game.read_foreign_folder(folder)
    if odd := set(published.files) ^ set(recording_paths(folder)):
        raise Refused(f"{min(odd)}: is missing, or is not among the games that {game.foreign_manifest} counts.")
    games = _replay_all(published.files, visit, read)
    for position, played in enumerate(games):
        if not played.foreign or played.origin.position != position:
            raise Refused(
                f"{played.path}: step 0: {played.result.board} is not the suite's seed for game {position + 1}."
            )
    run_id = sha256("".join([published.name, *(played.sha256 for played in games)]).encode())[:32]
    identity = msgspec.structs.replace(games[0].origin.identity, adapted=published.adapted)
    submission = Submission(published.name, published.by or "", published.date or now(), published.url)
    run = _new_run(folder, new_manifest(run_id, identity, submission), games[0].origin.versions, games, scorers)
    return replace(run, standing="self-reported", date=published.date, foreign=True)
