"""What `arcadebench list` says of each run. It reads only manifests, so it is quick, and gives no score."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arcadebench.contract.records import MAX_GAMES
from arcadebench.errors import ArcadeError
from arcadebench.store.discovery import is_set_aside, run_paths
from arcadebench.store.load import foreign_game, standing_of
from arcadebench.store.manifest import MANIFEST, Manifest, read_manifest
from arcadebench.store.recordings import game_of, recording_paths
from arcadebench.store.writer import is_being_played


@dataclass(frozen=True)
class Listed:
    run: Path
    state: str
    name: str | None = None
    game: str | None = None
    mode: str | None = None
    games: int = 0  # played
    asked: int = 0  # games, by its latest command
    spent_usd: float | None = None
    spent_approximate: bool = False


def list_runs(paths: Sequence[Path]) -> Iterator[Listed]:
    for folder in dict.fromkeys(place for path in paths for place in run_paths(path, set_aside=True) if place.is_dir()):
        try:
            yield _listed(folder)
        except ArcadeError as error:
            yield Listed(folder, f"unreadable: {str(error).removeprefix(f'{folder / MANIFEST}: ')}")


def _listed(folder: Path) -> Listed:
    if not (folder / MANIFEST).exists() and (game := foreign_game(folder)):
        return Listed(
            folder,
            "self-reported",
            game.read_foreign_folder(folder).name,
            game.name,
            games=len(recording_paths(folder)),
        )
    return listed_run(folder, read_manifest(folder))


def listed_run(folder: Path, manifest: Manifest) -> Listed:
    identity, game = manifest.identity, game_of(folder, manifest.identity, manifest.versions)
    name, spend = (manifest.submission or identity).name or identity.player, manifest.spend.filled_in(manifest.format)
    played, own_boards, asked = len(recording_paths(folder)), len(identity.suite.boards), game.ranking_games
    with suppress(TypeError, ValueError, IndexError):  # a manifest's options are whatever it was given
        given = manifest.sittings[-1].options
        asked = min(given.get("games") or own_boards or asked, own_boards or MAX_GAMES) * int(given.get("repeats") or 1)
    state, mode = _state(folder, manifest, is_whole=played >= asked), game.mode_of(identity).title
    return Listed(folder, state, name, game.name, mode, played, asked, spend.usd, spend.is_approximate)


def _state(folder: Path, manifest: Manifest, *, is_whole: bool) -> str:
    if manifest.submission:
        return "submitted copy" if standing_of(folder) == "local" else standing_of(folder)
    if is_set_aside(folder):
        return "set aside"
    if manifest.is_open and is_being_played(folder, patience_s=0):
        return "running"
    return "finished" if is_whole else "stopped"
