"""`--watch`: the live page for one command's runs. Its process is its own, and gives way to the games."""

import asyncio
import multiprocessing
import os
import socket
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http import HTTPStatus
from multiprocessing.connection import Connection
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from arcadebench.errors import ArcadeError
from arcadebench.server import security
from arcadebench.server.following import Follower
from arcadebench.server.limits import Declined
from arcadebench.server.live import LivePage
from arcadebench.server.snapshot import LIVE
from arcadebench.server.static import file_response, package_assets
from arcadebench.site import build_site
from arcadebench.site.workers import follow_parent
from arcadebench.store.recordings import recording_paths

_PORTS = range(20_000, 30_000)


@contextmanager
def watch_page(folders: Sequence[Path]) -> Iterator[str]:
    """Gives the page's address once it answers. The same runs get the same one, so a page outlasts a resume."""
    port = _PORTS[zlib.crc32(ascii([folder.resolve() for folder in folders]).encode()) % len(_PORTS)]
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with tempfile.TemporaryDirectory(prefix="arcadebench-watch-", ignore_cleanup_errors=True) as site:
        context = multiprocessing.get_context("spawn")
        started, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_serve, args=(folders, Path(site), listener, theirs))
        with listener, theirs:
            process.start()
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/{LIVE.href}"
        try:
            with started:
                started.poll(None)  # its imports are over before any clock starts
            yield address
        finally:
            process.kill()
            process.join()


class _Site:
    """It is built only when a reader asks for one of its pages, and again once more games have finished."""

    def __init__(self, folders: Sequence[Path], out: Path) -> None:
        self._folders, self._out, self._assets = folders, out, package_assets()
        self._built_from: object = None
        self._files: Collection[str] = ()
        self._building = asyncio.Lock()

    async def files(self) -> Collection[str]:
        async with self._building:
            if (recordings := list(map(recording_paths, self._folders))) != self._built_from:
                site = await asyncio.to_thread(build_site, self._folders, self._out, links=[LIVE])
                self._built_from, self._files = recordings, site.files
        return self._files

    async def serve(self, request: web.Request) -> web.StreamResponse:
        name = request.match_info["name"]
        if not name:
            raise web.HTTPFound(LIVE.href)
        if name in self._assets:
            return file_response(self._assets[name])
        if name not in (await self.files() if name.endswith(".html") else self._files):
            raise Declined(HTTPStatus.NOT_FOUND, "There is no such page.")
        return file_response(self._out / name)


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        security.check_host(request, security.Access())
        return await handler(request)
    except ArcadeError as error:
        return web.Response(text=str(error), status=getattr(error, "status", HTTPStatus.INTERNAL_SERVER_ERROR))


def _serve(folders: Sequence[Path], out: Path, listener: socket.socket, started: Connection) -> None:
    follow_parent()
    if hasattr(os, "nice"):
        os.nice(19)
    site, app = _Site(folders, out), web.Application(middlewares=[_guard])
    page = LivePage(Follower(lambda: folders, with_private=True), ThreadPoolExecutor(1), [LIVE], site.files)
    app.add_routes([*page.routes(), web.get("/{name:.*}", site.serve)])
    app.on_response_prepare.append(security.add_headers)
    started.close()
    web.run_app(app, sock=listener, print=None, access_log=None, handle_signals=False)
