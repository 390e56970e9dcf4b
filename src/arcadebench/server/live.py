"""The page on which runs and their games move. It reads their folders as they grow, and changes nothing there."""

import asyncio
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from arcadebench.contract.game import installed_games, optional_part
from arcadebench.contract.records import Result, Slot
from arcadebench.errors import ArcadeError
from arcadebench.leaderboard.ranking import run_mark
from arcadebench.server.context import Context, in_lane
from arcadebench.server.limits import Declined
from arcadebench.server.rebuilding import LIVE, Sources
from arcadebench.site.leaderboards import published_name
from arcadebench.site.rendering import Templates
from arcadebench.store.cache import Cache
from arcadebench.store.discovery import run_paths
from arcadebench.store.journal import Journal
from arcadebench.store.listing import listed_run
from arcadebench.store.load import load_run
from arcadebench.store.manifest import Manifest, game_id, read_manifest
from arcadebench.store.medians import Scorers
from arcadebench.store.open_games import replay_journal
from arcadebench.store.recordings import JOURNAL_SUFFIX, game_of, own_files, recording_name, verify_recording
from arcadebench.util.text import count, dollars, printable

_MOST_FINISHED = 200  # games of one run that stay on the page after they have ended
_MOST_SHOWN = 60  # games in one answer. The page asks only for those on the screen
_BUILD_WAITS_S = (0, 0.5, 0.5, 1, 1, 2, 2, 3, 5, 5)
_WAITING = "waiting for the server"


class Followed:
    """One run on the page. Only its owner is told why it stopped, since that may name a host or a path."""

    def __init__(self, folder: Path, manifest: Manifest, sources: Sources) -> None:
        self.folder, self.manifest, self._sources = folder, manifest, sources
        self.game = game_of(folder, manifest.identity, manifest.versions)
        self._journals: dict[Slot | None, Journal] = {}
        self._glimpses: dict[Slot, tuple[str, dict[str, Any]]] = {}
        self._endings: dict[Slot, str] = {}
        self._score: tuple[int, str] = 0, ""  # with the number of games that it is of

    def look(self, folder: Path, manifest: Manifest, paths: list[Path]) -> None:
        self.folder, self.manifest = folder, manifest
        known = {journal.path: journal for journal in self._journals.values()}
        self._journals = {each.slot: known.get(each.path, each) for each in map(Journal.unread, sorted(paths))}
        for journal in self._journals.values():
            with suppress(FileNotFoundError):
                journal.follow()

    def listing(self, wanted: dict[str, str]) -> dict[str, Any]:
        """Open games come first. `wanted` has the version that the page has of each game on its screen."""
        manifest, listed, finished = self.manifest, listed_run(self.folder, self.manifest), self.manifest.finished
        is_running = listed.state == "running"
        states = {
            slot: _WAITING if is_running and journal.is_waiting else "open" if is_running else "stopped"
            for slot, journal in self._journals.items()
            if slot not in finished
        }
        # Short games finish first, so a score would mislead while the others are still being played.
        figures = [f"{listed.games:,} of {count(max(listed.games, listed.asked), 'game')} done"]
        figures += [] if is_running else [self._score_of(listed.games)]
        figures += [f"spent {dollars(listed.spent_usd, listed.spent_approximate)}"] * bool(listed.spent_usd)
        why = "Its command was killed." if manifest.is_open else manifest.sittings[-1].cause or "It was interrupted."
        state = _WAITING if {*states.values()} == {_WAITING} else listed.state
        states |= dict.fromkeys([*finished][::-1][:_MOST_FINISHED], "finished")
        return {
            "id": run_mark(manifest.run_id),
            "game": self.game.name,
            "name": printable(manifest.identity.name or published_name(manifest.identity, keep_loopback=False)),
            "title": self.game.heading(self.game.mode_of(manifest.identity)),
            "state": state,
            "figures": " · ".join(filter(None, figures)),
            "why": printable(why) if state == "stopped" and not self._sources.hides else "",
            "games": [self._game(slot, state, wanted) for slot, state in states.items() if slot],
        }

    def _score_of(self, games: int) -> str:
        if games != self._score[0]:
            self._score = games, "its games do not verify"
            with suppress(ArcadeError):
                run = load_run(self.folder, Scorers(self._sources.people_file), read=Cache().read)
                summary, self._endings = (
                    run.summary,
                    {each.origin.slot: self._ending(each.result) for each in run.played},
                )
                texts = (f"{each.heading}: {each.text(summary)}" for each in run.scorer.headlines([summary]))
                self._score = games, " · ".join(texts)
        return self._score[1]

    def _ending(self, result: Result) -> str:
        columns, fields = self.game.scorer(self.game.mode({})).result_columns(), msgspec.structs.asdict(result)
        ends = "".join(f"{column.text(fields)}. " for column in columns if column.key == "end")
        return f"{ends}{columns[0].heading}: {columns[0].text(fields)}"

    def _game(self, slot: Slot, state: str, wanted: dict[str, str]) -> dict[str, Any]:
        name, ended = game_id(self.manifest.run_id, slot), self.manifest.finished.get(slot)
        version = "end" if ended else f"{self._journals[slot].progress} {bool(self._journals[slot].board)}"
        game: dict[str, Any] = {"id": name, "label": str(slot).capitalize(), "state": state, "version": version}
        if wanted.get(name, version) != version:
            if self._glimpses.get(slot, [None])[0] != version:  # it is replayed only when it has moved
                self._glimpses[slot] = version, {"board": "", "progress": "This game cannot be shown."}
                with suppress(ArcadeError):
                    self._glimpses[slot] = version, self._replayed(slot)
            game["glimpse"] = self._glimpses[slot][1]
        return game | {"ending": self._endings.get(slot, ""), "replay": ended and f"{ended.board}{slot.suffix}"}

    def _replayed(self, slot: Slot) -> dict[str, Any]:
        if ended := self.manifest.finished.get(slot):
            replay = verify_recording(self.folder / recording_name(slot, ended.board or "")).replay
            self._endings[slot] = self._ending(replay.result)
        else:
            replay = replay_journal(self._journals[slot], self.manifest).replay
        request, reply = replay.last_exchange()
        return {
            "board": replay.result.board,
            "progress": replay.progress_text(),
            "screen": optional_part(self.game, "pages").screen_data(replay),
            "request": printable(request.prompt),
            "pictures": request.images,
            "reply": printable(reply or "(No reply has come yet.)"),
        }


class LivePage:
    def __init__(self, context: Context) -> None:
        self._context, self._sources = context, context.sources
        self._runs: dict[str, Followed] = {}
        self._templates = Templates(context.sources.links, jinja2.PackageLoader("arcadebench.server"))

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/live/", self.page), web.get("/live/runs", self.runs), web.get("/live/{id}", self.run_page)]

    async def page(self, request: web.Request) -> web.Response:
        games = [game for game in installed_games().values() if optional_part(game, "pages")]
        text = self._templates.render("live.html", root="../", section=LIVE.href, games=games)
        return web.Response(text=text, content_type="text/html")

    async def runs(self, request: web.Request) -> web.Response:
        self._context.is_watched.set()
        listed = await in_lane(self._context.live_lane, lambda: msgspec.json.encode(self._listed(request)))
        return web.Response(body=listed, content_type="application/json")

    def _listed(self, request: web.Request) -> list[dict[str, Any]]:
        """Those under way come first, and then the newest. A run stays for as long as its folder does."""
        wanted, found, runs = dict(list(request.query.items())[:_MOST_SHOWN]), list[Followed](), []
        known = {run.folder for run in self._runs.values()}
        for top in self._sources.shown():
            with suppress(OSError):  # a folder was moved while it was listed
                found += filter(None, (self._followed(folder, folder in known) for folder in run_paths(top)))
        self._runs = {run_mark(run.manifest.run_id): run for run in found}
        for run in sorted(self._runs.values(), key=lambda run: run.manifest.sittings[-1].started, reverse=True):
            with suppress(ArcadeError, OSError):
                runs.append(listing := run.listing(wanted))
                for game in (game for game in listing["games"] if "glimpse" in game):
                    if why := self._context.why_hidden(request, run.game.name, game["glimpse"]["board"]):
                        game["glimpse"] = {key: game["glimpse"][key] for key in ("board", "progress")} | {"hidden": why}
        return sorted(runs, key=lambda run: run["state"] in ("finished", "stopped"))

    def _followed(self, folder: Path, is_known: bool) -> Followed | None:
        with suppress(ArcadeError, OSError):
            # In this order, since a game is listed as finished before its journal goes.
            if (journals := own_files(folder, JOURNAL_SUFFIX)) or is_known or self._sources.is_watch:
                manifest = read_manifest(folder)
                run = self._runs.get(run_mark(manifest.run_id)) or Followed(folder, manifest, self._sources)
                is_secret = manifest.submission or (manifest.identity.suite.kind == "private" and self._sources.hides)
                if manifest.sittings and optional_part(run.game, "pages") and not is_secret:
                    run.look(folder, manifest, journals)
                    return run
        return None

    async def run_page(self, request: web.Request) -> web.Response:
        """Leads to a run's page, as soon as that has its finished games. A browser keeps the game after the #."""
        if run := self._runs.get(request.match_info["id"]):
            finished = len(run.manifest.finished)
            for wait_s in _BUILD_WAITS_S:
                await asyncio.sleep(wait_s)
                page, games = (await self._context.whole_site()).runs.get(run.manifest.run_id, ("", 0))
                if games >= max(finished, 1):
                    raise web.HTTPFound(f"../{page}")
        raise Declined(HTTPStatus.NOT_FOUND, "The site has no page for this run.")
