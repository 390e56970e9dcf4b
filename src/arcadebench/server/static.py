"""The static site and the play pages' assets. Only listed names are served, so no spelling gets round a hidden one."""

from http import HTTPStatus
from pathlib import Path

import msgspec
from aiohttp import web

from arcadebench.contract.game import installed_games, optional_part
from arcadebench.server.context import Context, in_lane
from arcadebench.server.limits import Declined
from arcadebench.site.rendering import SITE_ASSETS, assets

_ASSETS = Path(__file__).with_name("assets")
# Windows' registry may give these any type at all, and browsers are told not to guess.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html", ".svg": "image/svg+xml"}


def package_assets() -> dict[str, Path]:
    """These come straight from the package, so that the live and the play pages work before a site is built."""
    found = assets(SITE_ASSETS, "assets") | assets(_ASSETS, "play/assets")
    for game in installed_games().values():
        if pages := optional_part(game, "pages"):
            found |= {f"assets/{game.name}/{path.name}": path for path in pages.web.glob("*.js")}
        if arena := optional_part(game, "arena"):
            found |= {f"play/assets/{game.name}/{each}": arena.web / each for each in arena.scripts}
    return found


class StaticFiles:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._hiding_script = (_ASSETS / "veil.js").read_bytes()
        self._assets = package_assets()

    async def serve(self, request: web.Request) -> web.StreamResponse:
        name = request.path.removeprefix("/")
        if name in ("play", "live"):
            raise web.HTTPFound(f"./{name}/")
        if name in self._assets:
            return web.FileResponse(self._assets[name], headers=_headers(name))
        name += "index.html" if request.path.endswith("/") else ""
        if name not in (site := self._context.ready_site()).files:
            site = await self._context.whole_site()  # a page that was just rebuilt may name a replay that is to come
        if f"{name}/index.html" in site.files:
            raise web.HTTPFound(f"./{name.rpartition('/')[2]}/")
        if name not in site.files:
            raise Declined(HTTPStatus.NOT_FOUND, "There is no such page.")
        if name in site.replays:
            stand_in = await in_lane(self._context.page_lane, lambda: self._stand_in(request, *site.replays[name]))
            if stand_in:
                return web.Response(body=stand_in, headers={**_headers(name), "Cache-Control": "no-store"})
        return web.FileResponse(site.folder / name, headers=_headers(name))

    def _stand_in(self, request: web.Request, game: str, board_id: str) -> bytes | None:
        """An empty replay, to serve in place of one that is hidden from this visitor."""
        if not (why := self._context.why_hidden(request, game, board_id)):
            return None
        dealer, encode = self._context.dealers[game], msgspec.json.encode
        course = dealer.arena.course(board_id, dealer.today)
        assert course
        empty = encode(dealer.arena.empty_replay(course))
        return b"arcade.deliver(%b);\ndocument.currentScript.why = %b;\n%b" % (empty, encode(why), self._hiding_script)


def _headers(name: str) -> dict[str, str]:
    kind = _TYPES.get(Path(name).suffix)
    return {"Cache-Control": "private, no-cache", **({"Content-Type": f"{kind}; charset=utf-8"} if kind else {})}
