"""What the server needs to know of a built site: its files, its replays, and its rows as opponents for people."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from arcadebench.contract.arena import Model
from arcadebench.contract.game import find_game, optional_part
from arcadebench.errors import ArcadeError
from arcadebench.leaderboard.ranking import Row
from arcadebench.site import Link, Site
from arcadebench.store.recordings import verify_recording

LIVE, PLAY = Link("Live", "live/"), Link("Play", "play/")


@dataclass(frozen=True)
class Snapshot:
    """It is made in the process that builds, and is small, so that taking it in holds up nobody's game."""

    folder: Path
    files: frozenset[str] = frozenset()
    replays: dict[str, tuple[str, str]] = field(default_factory=dict)  # a script's game and board
    models: dict[str, list[Model]] = field(default_factory=dict)  # by game
    remarks: list[str] = field(default_factory=list)


def snapshot_of(site: Site) -> Snapshot:
    """People race only the rows of a game's main, public leaderboard. A private suite's boards are never dealt."""
    replays = {
        row.script(played): (leaderboard.game.name, played.result.board)
        for leaderboard in site.leaderboards
        for row in leaderboard.rows
        for played in row.games.values()
    }
    models = {each.game.name: list(map(_model, each.rows)) for each in site.leaderboards if not each.slug}
    remarks = [*(f"Refused: {error}" for error in site.errors), *site.remarks]
    return Snapshot(site.index.parent, site.files, replays, models, remarks)


def _model(row: Row) -> Model:
    """People race a model's first repeat of a board, and never its best."""
    first = {name: played for name, played in row.games.items() if played.origin.repeat == 1}
    games = {} if row.is_reference else first
    recordings = {board_id: (str(played.path), played.sha256) for board_id, played in games.items()}
    return Model(
        id=row.slug,
        name=row.name,
        reference=row.is_reference,
        caveat=row.caveat,
        summary=row.summary,
        results={board_id: played.result for board_id, played in first.items()},
        inputs=partial(_inputs, row.run.game.name, recordings),
    )


def _inputs(game: str, recordings: dict[str, tuple[str, str]], board_id: str) -> Any:
    """Recordings are read when they are wanted, since a leaderboard holds thousands."""
    if board_id not in recordings or not (arena := optional_part(find_game(game), "arena")):
        return None
    path, digest = recordings[board_id]
    try:
        verified = verify_recording(Path(path))
    except ArcadeError:
        return None
    return arena.recorded_inputs(verified.replay.recording) if verified.played.sha256 == digest else None
