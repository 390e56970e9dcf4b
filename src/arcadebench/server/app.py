"""The web application: its routes, what holds for every request, and following the site's builds."""

import asyncio
import gc
import socket
import sys
import threading
import time
from contextlib import closing
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from arcadebench.errors import BadInput
from arcadebench.server import limits, security
from arcadebench.server.api import Api
from arcadebench.server.context import Context, in_lane
from arcadebench.server.db.database import Database, Locked, Unavailable
from arcadebench.server.limits import Allowance, Declined, Uninvited
from arcadebench.server.live import LivePage
from arcadebench.server.pages import PlayPages
from arcadebench.server.rebuilding import Builder
from arcadebench.server.security import Access
from arcadebench.server.snapshot import LINKS, Snapshot
from arcadebench.server.static import StaticFiles
from arcadebench.util.terminal import remark, say

_SWITCH_S = 0.0005  # at Python's 5 ms, a busy lane would add that to each of an entry's many waits for the interpreter

# All that `--invite-only` gives a stranger: the way in, and the styles and scripts of its pages.
_OPEN_ROUTES = ("invitation", "join")
_OPEN_FILES = {f"/assets/{name}" for name in ("icon.svg", "site.css", "site.js")}
_OPEN_FILES |= {f"/play/assets/{name}" for name in ("play.css", "post.js", "live.js", "join.js")}


def create_app(context: Context) -> web.Application:
    pages, files = PlayPages(context), StaticFiles(context)
    requests = Allowance(limits.REQUESTS_BY_ADDRESS, "requests from this address", context.clock)

    def refusal(request: web.Request, declined: Declined, is_let_in: bool) -> web.Response:
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            page = "declined" if is_let_in else "stranger", {"heading": declined.heading, "message": str(declined)}
            response = pages.render(request, page, declined.status)
        else:
            response = web.json_response({"error": str(declined)}, status=declined.status)
        response.headers.update(declined.headers)
        return response

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        is_let_in = not context.access.invite_only
        try:
            requests.spend(security.client_address(request, context.access))
            security.check_host(request, context.access)
            if request.method == "POST":
                security.check_post(request, context.access)
            if not is_let_in and context.cookies.person_id(request):
                is_let_in = context.access.admits(await in_lane(context.door_lane, lambda: context.visitor(request)))
            if not (is_let_in or request.match_info.route.name in _OPEN_ROUTES or request.path in _OPEN_FILES):
                raise Uninvited
            return await handler(request)
        except Declined as declined:
            return refusal(request, declined, is_let_in)
        except Unavailable as error:
            remark(str(error))
            cause = (
                "The server's database is locked." if type(error) is Locked else "The server cannot use its database."
            )
            return refusal(request, Declined(HTTPStatus.SERVICE_UNAVAILABLE, cause), is_let_in)
        except BadInput as error:
            return refusal(request, Declined(HTTPStatus.BAD_REQUEST, str(error)), is_let_in)

    app = web.Application(
        middlewares=[guard],
        client_max_size=limits.MAX_BODY_BYTES,
        handler_args={"auto_decompress": False, "access_log": None},
    )
    app.add_routes([web.get("/play/assets/{asset:.+}", files.serve), *Api(context).routes(), *pages.routes()])
    live = LivePage(context.follower, context.live_lane, LINKS, files.of_the_site, files.why_hidden)
    app.add_routes([*live.routes(), web.get("/{name:.*}", files.serve)])
    app.on_response_prepare.append(security.add_headers)
    return app


def serve(database: Database, access: Access, builder: Builder, listener: socket.socket, greeting: str) -> None:
    sys.setswitchinterval(_SWITCH_S)
    with closing(Context(database, access, time.time, builder.sources.shown)) as context:
        asyncio.run(_serve(context, builder, listener, greeting))


async def _serve(context: Context, builder: Builder, listener: socket.socket, greeting: str) -> None:
    """It answers from the first moment, so that no post waits unseen until its sender has left."""
    runner = web.AppRunner(create_app(context), shutdown_timeout=5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=limits.BACKLOG).start()
        await _follow_builds(context, builder, greeting)
    finally:
        await runner.cleanup()


def _warm_up(context: Context) -> None:
    for dealer in context.dealers.values():
        dealer.arena.warm_up(dealer.today)
    gc.freeze()  # going over numba's objects again would hold up everybody


async def _follow_builds(context: Context, builder: Builder, greeting: str) -> None:
    """If the first build fails, so does the command. After that the last good site stays."""
    said: list[str] = []
    async for news in builder.news():
        if news is None:
            context.site_is_whole.clear()
            continue
        is_first = context.site is None
        if isinstance(news, Snapshot):
            context.show(news)
            remarks = news.remarks
        elif is_first:
            raise news
        else:
            context.site_is_whole.set()
            remarks = [f"The site stays as it was. {news}"]
        for line in remarks:
            if line not in said:
                remark(line)
        said = remarks
        if is_first:
            say(greeting)
            threading.Thread(target=_warm_up, args=(context,), daemon=True).start()
