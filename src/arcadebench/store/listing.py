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
    spent_usd: float | None = None
    spent_approximate: bool = False


def list_runs(paths: Sequence[Path]) -> Iterator[Listed]:
    for folder in dict.fromkeys(place for path in paths for place in run_paths(path, set_aside=True) if place.is_dir()):
        try:
            yield _listed(folder)
        except ArcadeError as error:
            yield Listed(folder, f"unreadable: {str(error).removeprefix(f'{folder / MANIFEST}: ')}")


def _listed(folder: Path) -> Listed:
    played = len(recording_paths(folder))
    if not (folder / MANIFEST).exists() and (game := foreign_game(folder)):
        return Listed(folder, "self-reported", game.read_foreign_folder(folder).name, game.name, games=played)
    manifest = read_manifest(folder)
    identity, game = manifest.identity, game_of(folder, manifest.identity, manifest.versions)
    name, spend = (manifest.submission or identity).name or identity.player, manifest.spend.filled_in(manifest.format)
    state = _state(folder, manifest, played, len(identity.suite.boards) or game.ranking_games)
    return Listed(folder, state, name, game.name, game.mode_of(identity).title, played, spend.usd, spend.is_approximate)


def _state(folder: Path, manifest: Manifest, played: int, usual_games: int) -> str:
    if manifest.submission:
        return "submitted copy" if standing_of(folder) == "local" else standing_of(folder)
    if is_set_aside(folder):
        return "set aside"
    if manifest.is_open and is_being_played(folder):
        return "running"
    asked = manifest.sittings[-1].options if manifest.sittings else {}
    with suppress(TypeError):  # a manifest's options are whatever it was given
        boards = min(asked.get("games") or usual_games, len(manifest.identity.suite.boards) or MAX_GAMES)
        if played >= boards * (asked.get("repeats") or 1):
            return "finished"
    return "stopped"
