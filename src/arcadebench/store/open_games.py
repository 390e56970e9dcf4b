"""Replays a game that has not ended, from its journal. Nothing here ever reaches a score."""

from pathlib import Path

import msgspec

from arcadebench.contract.game import AnyGame
from arcadebench.contract.records import Suite
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.store.journal import Journal
from arcadebench.store.manifest import MANIFEST, Manifest, read_manifest
from arcadebench.store.recordings import JOURNAL_SUFFIX, Played, Verified, game_of, own_files, verify_recording
from arcadebench.util.text import excerpt


def open_journals(folder: Path) -> list[Path]:
    return [path for path in sorted(own_files(folder, JOURNAL_SUFFIX)) if Journal.unread(path).slot]


def read_game(path: Path) -> Verified:
    """A recording, or an open game's journal."""
    if path.suffix != JOURNAL_SUFFIX:
        return verify_recording(path)
    journal = Journal.read(path)
    if not (path.parent / MANIFEST).exists():
        raise BadInput(f"{path}: is a journal, which can be read only in its run's folder, beside {MANIFEST}.")
    if not (journal.slot and journal.progress):
        raise BadInput(f"{path}: is unfinished, and holds no answer of a game yet.")
    return replay_journal(journal, read_manifest(path.parent))


def replay_journal(journal: Journal, manifest: Manifest) -> Verified:
    assert journal.slot
    game, origin = game_of(journal.path, manifest.identity, manifest.versions), manifest.origin(journal.slot)
    try:
        journal.board = journal.board or _board_by_place(game, manifest.identity.suite, origin.position)
        replay = game.replay_so_far(origin, journal)
    except (ArcadeError, ValueError) as error:
        raise BadInput(f"{journal.path}: {excerpt(str(error), 300).removesuffix('.')}.") from None
    return Verified(game, lambda: replay, Played(journal.path, origin, replay.result, sha256=""))


def _board_by_place(game: AnyGame, suite: Suite, position: int) -> msgspec.Raw:
    """For a journal from before format 3."""
    if suite.kind == "public" and position < (game.public_games or position + 1):
        return msgspec.Raw(msgspec.json.encode(game.stored_board(game.public_board(position))))
    if position < len(suite.boards):
        return msgspec.Raw(msgspec.json.encode(suite.boards[position]))
    raise BadInput("its board cannot be found, since an older release wrote it. It shows once the run is resumed")
