"""The page on which open games move. It reads their journals as they grow, and never writes or locks."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from arcadebench.contract.game import AnyGame, installed_games, optional_part
from arcadebench.contract.records import Slot
from arcadebench.errors import ArcadeError
from arcadebench.leaderboard.ranking import run_mark
from arcadebench.server.context import Context, in_lane
from arcadebench.server.limits import Declined
from arcadebench.server.rebuilding import LIVE, Sources
from arcadebench.site.leaderboards import published_name
from arcadebench.site.rendering import Templates
from arcadebench.store.discovery import run_paths
from arcadebench.store.journal import Journal
from arcadebench.store.manifest import Manifest, game_id, read_manifest
from arcadebench.store.open_games import open_journals, replay_journal
from arcadebench.store.recordings import game_of, recording_name, verify_recording
from arcadebench.util.text import printable

_MOST_FINISHED = 200  # games that stay on the page after they have ended
_MOST_SHOWN = 60  # games in one answer. The page asks only for those on the screen
_BUILD_WAITS_S = (0, 0.5, 0.5, 1, 1, 2, 2, 3, 5, 5)


@dataclass
class Followed:
    """One game on the page. What it gives is published, so it holds no host, no path and no text of an error."""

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
        """How the path of its replay ends, once the site has it."""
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
    """Keeps the list of open games up to date. One thread at a time may use it."""

    def __init__(self, sources: Sources) -> None:
        self.games: dict[str, Followed] = {}
        self._sources = sources

    def look(self) -> None:
        followed = {each.journal.path.parent for each in self.games.values() if each.state != "finished"}
        found: set[str] = set()
        for top in self._sources.shown():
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
        is_secret = manifest.identity.suite.kind == "private" and not self._sources.is_watch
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


class LivePage:
    def __init__(self, context: Context) -> None:
        self._context, self._follower = context, Follower(context.sources)
        self._templates = Templates(context.sources.links, jinja2.PackageLoader("arcadebench.server"))

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/live/", self.page), web.get("/live/games", self.games), web.get("/live/{id}", self.replay)]

    async def page(self, request: web.Request) -> web.Response:
        games = [game for game in installed_games().values() if optional_part(game, "pages")]
        text = self._templates.render("live.html", root="../", section=LIVE.href, games=games)
        return web.Response(text=text, content_type="text/html")

    async def games(self, request: web.Request) -> web.Response:
        """The query names the games that are on the screen, each with the version that the page has of it."""
        wanted = dict(list(request.query.items())[:_MOST_SHOWN])

        def listed() -> bytes:
            self._follower.look()
            games = {name: each.listing() for name, each in self._follower.games.items()}
            for name in wanted.keys() & games.keys():
                if wanted[name] != games[name]["version"]:
                    games[name]["glimpse"] = self._glimpse(request, name)
            return msgspec.json.encode(games)

        return web.Response(body=await in_lane(self._context.live_lane, listed), content_type="application/json")

    def _glimpse(self, request: web.Request, name: str) -> dict[str, Any]:
        glimpse = (followed := self._follower.games[name]).glimpse()
        why = self._context.why_hidden(request, followed.game.name, glimpse["board"])
        return {"board": glimpse["board"], "progress": glimpse["progress"], "hidden": why} if why else glimpse

    async def replay(self, request: web.Request) -> web.Response:
        """Leads to a finished game's replay, as soon as the site has it."""
        followed = self._follower.games.get(request.match_info["id"])
        if followed and (ended := followed.manifest.finished.get(followed.slot)):
            for wait_s in _BUILD_WAITS_S:
                await asyncio.sleep(wait_s)
                for script in (await self._context.whole_site()).files:
                    if script.endswith(followed.script_ending):
                        raise web.HTTPFound(f"../{script.rpartition('/')[0]}.html#{ended.board}{followed.slot.suffix}")
        raise Declined(HTTPStatus.NOT_FOUND, "The site has no replay of this game. A repeat gets one with its round.")
