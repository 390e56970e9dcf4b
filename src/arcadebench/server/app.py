"""The web application of `serve` and `--watch`: its routes, and what holds for every request."""

import asyncio
import gc
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from http import HTTPStatus

from aiohttp import web
from aiohttp.typedefs import Handler

from arcadebench.errors import ArcadeError, BadInput
from arcadebench.server import limits, security
from arcadebench.server.api import Api
from arcadebench.server.context import Context, in_lane
from arcadebench.server.db.database import Database, Locked, Unavailable
from arcadebench.server.limits import Allowance, Declined, Uninvited
from arcadebench.server.live import LivePage
from arcadebench.server.pages import PlayPages
from arcadebench.server.rebuilding import Builder, Snapshot, Sources
from arcadebench.server.security import Access
from arcadebench.server.static import StaticFiles
from arcadebench.util.terminal import remark, say

_SWITCH_S = 0.0005  # threads take short turns, so that a busy one does not hold up the check of a finished game

# All that `--invite-only` gives a stranger: the way in, and the styles and scripts of its pages.
_OPEN_ROUTES = ("invitation", "join")
_OPEN_FILES = {f"/assets/{name}" for name in ("icon.svg", "site.css", "site.js")}
_OPEN_FILES |= {f"/play/assets/{name}" for name in ("play.css", "post.js", "live.js", "join.js")}

Follow = Callable[[Context], Awaitable[None]]  # tells the context of each build of the site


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
                is_let_in = context.access.admits(await in_lane(context.sign_in_lane, lambda: context.visitor(request)))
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
    play = [*Api(context).routes(), *pages.routes()] if context.dealers else []
    app.add_routes([web.get("/play/assets/{asset:.+}", files.serve), *play, *LivePage(context).routes()])
    app.add_routes([web.get("/{name:.*}", files.serve)])
    app.on_response_prepare.append(security.add_headers)
    return app


def serve(database: Database, access: Access, sources: Sources, listener: socket.socket, follow: Follow) -> None:
    """Answers until `follow` ends, and from the first moment, so that no post waits until its sender has left."""

    async def answer(context: Context) -> None:
        runner = web.AppRunner(create_app(context), shutdown_timeout=5)
        await runner.setup()
        try:
            await web.SockSite(runner, listener, backlog=limits.BACKLOG).start()
            await follow(context)
        finally:
            await runner.cleanup()

    sys.setswitchinterval(_SWITCH_S)
    with closing(Context(database, access, time.time, sources)) as context:
        asyncio.run(answer(context))


async def follow_builds(builder: Builder, greeting: str, context: Context) -> None:
    """If the first build fails, so does the command. Later troubles are reported, each once."""
    said: list[str] = []
    async for news in builder.news():
        is_first = context.site is None
        if isinstance(news, ArcadeError) and is_first:
            raise news
        context.hear(news)
        if news is None:
            continue
        remarks = news.remarks if isinstance(news, Snapshot) else [f"The site stays as it was. {news}"]
        for line in remarks:
            if line not in said:
                remark(line)
        said = remarks
        if is_first:
            say(greeting)
            threading.Thread(target=_warm_up, args=(context,), daemon=True).start()


def _warm_up(context: Context) -> None:
    for dealer in context.dealers.values():
        dealer.arena.warm_up(dealer.today)
    gc.freeze()  # numba's many objects last for good, and a collection that scans them stops every thread
