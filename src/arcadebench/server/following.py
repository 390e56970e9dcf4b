"""Follows the open games under some folders, by reading their journals as they grow. It never writes or locks."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arcadebench.contract.game import AnyGame, optional_part
from arcadebench.contract.records import Slot
from arcadebench.errors import ArcadeError
from arcadebench.leaderboard.ranking import run_mark
from arcadebench.site.leaderboards import published_name
from arcadebench.store.discovery import run_paths
from arcadebench.store.journal import Journal
from arcadebench.store.manifest import Manifest, game_id, read_manifest
from arcadebench.store.open_games import open_journals, replay_journal
from arcadebench.store.recordings import game_of, recording_name, verify_recording
from arcadebench.util.text import printable

_MOST_FINISHED = 200  # that stay listed


@dataclass
class Followed:
    """Whatever it gives may be published: no host, no path and no text of an error."""

    game: AnyGame
    manifest: Manifest
    slot: Slot
    journal: Journal
    _glimpse: tuple[str, dict[str, Any]] = ("", {})

    @property
    def state(self) -> str:
        return "finished" if self.slot in self.manifest.finished else "open" if self.manifest.is_open else "stopped"

    @property
    def version(self) -> str:
        return "end" if self.state == "finished" else str(self.journal.progress)

    @property
    def script_ending(self) -> str:
        """Of its finished replay's path on a site."""
        return f"-{run_mark(self.manifest.run_id)}/{self.slot.position + 1}{self.slot.suffix}.js"

    def listing(self) -> dict[str, Any]:
        identity = self.manifest.identity
        return {
            "game": self.game.name,
            "run": run_mark(self.manifest.run_id),
            "name": printable(identity.name or published_name(identity, keep_loopback=False)),
            "title": self.game.heading(self.game.mode_of(identity)),
            "label": str(self.slot).capitalize(),
            "state": self.state,
            "version": self.version,
        }

    def glimpse(self) -> dict[str, Any]:
        """The game as it stands. It is replayed only when it has moved."""
        if self._glimpse[0] != self.version:
            self._glimpse = self.version, {"board": "", "progress": "This game cannot be shown."}
            with suppress(ArcadeError):
                self._glimpse = self.version, self._replayed()
        return self._glimpse[1]

    def _replayed(self) -> dict[str, Any]:
        if ended := self.manifest.finished.get(self.slot):
            replay = verify_recording(self.journal.path.with_name(recording_name(self.slot, ended.board or ""))).replay
        else:
            replay = replay_journal(self.journal, self.manifest).replay
        pages, (request, reply) = optional_part(self.game, "pages"), replay.last_exchange()
        texts = {"progress": pages.progress_text(replay), "request": printable(request), "reply": printable(reply)}
        return {"board": replay.result.board, "screen": pages.screen_data(replay), **texts}


class Follower:
    """One thread at a time may use it."""

    def __init__(self, paths: Callable[[], Sequence[Path]], *, with_private: bool) -> None:
        self.games: dict[str, Followed] = {}
        self._paths, self._with_private = paths, with_private

    def look(self) -> None:
        followed = {each.journal.path.parent for each in self.games.values() if each.state != "finished"}
        found: set[str] = set()
        for top in self._paths():
            with suppress(OSError):  # a folder was moved while it was listed
                for folder in run_paths(top):
                    with suppress(ArcadeError, OSError):
                        found |= self._look_in(folder) if folder in followed or open_journals(folder) else set()
        finished = [name for name, each in self.games.items() if each.state == "finished"][-_MOST_FINISHED:]
        self.games = {name: each for name, each in self.games.items() if name in found or name in finished}

    def _look_in(self, folder: Path) -> set[str]:
        # In this order, since a game is listed as finished before its journal goes.
        paths, manifest = open_journals(folder), read_manifest(folder)
        game = game_of(folder, manifest.identity, manifest.versions)
        is_secret = manifest.identity.suite.kind == "private" and not self._with_private
        if is_secret or manifest.submission or not optional_part(game, "pages"):
            return set()
        for each in self.games.values():
            if each.manifest.run_id == manifest.run_id:
                each.manifest = manifest
        found = set()
        for journal in map(Journal.unread, paths):
            assert journal.slot
            found.add(name := game_id(manifest.run_id, journal.slot))
            if name not in self.games or self.games[name].journal.path != journal.path:
                self.games[name] = Followed(game, manifest, journal.slot, journal)
            with suppress(FileNotFoundError):
                self.games[name].journal.follow()
        return found
