"""The page on which open games move as they are played."""

import asyncio
from http import HTTPStatus
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from arcadebench.contract.game import installed_games, optional_part
from arcadebench.server.context import Context, in_lane
from arcadebench.server.limits import Declined
from arcadebench.server.snapshot import LIVE
from arcadebench.site import Templates

_MOST_SHOWN = 60  # games in one answer. The page asks only for those on the screen
_BUILD_WAITS_S = (0, 0.5, 0.5, 1, 1, 2, 2, 3, 5, 5)


class LivePage:
    def __init__(self, context: Context) -> None:
        self._context, self._follower = context, context.follower
        self._templates = Templates(context.links, jinja2.PackageLoader("arcadebench.server"))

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
