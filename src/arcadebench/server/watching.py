"""`--watch`: the server for one command's runs. Its process is its own, and gives way to the games."""

import asyncio
import multiprocessing
import os
import socket
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from arcadebench.server.app import serve
from arcadebench.server.context import Context
from arcadebench.server.db.database import Database
from arcadebench.server.rebuilding import LIVE, Builder, Sources
from arcadebench.server.security import Access
from arcadebench.site.workers import follow_parent

_PORTS = range(20_000, 30_000)
_NEXT_LOOK_S = 1.5  # within which a page that is open asks again
_LAST_LOOKS_S = 15


@contextmanager
def watch_page(folders: Sequence[Path]) -> Iterator[str]:
    """Gives the page's address once it answers. The same runs get the same one, so a page outlasts a resume."""
    port = _PORTS[zlib.crc32(ascii([folder.resolve() for folder in folders]).encode()) % len(_PORTS)]
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with tempfile.TemporaryDirectory(prefix="arcadebench-watch-", ignore_cleanup_errors=True) as scratch:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(folders, Path(scratch), listener, theirs))
        with listener, theirs:
            process.start()
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/{LIVE.href}"
        try:
            with ours:
                ours.poll(None)  # its imports are over before any clock starts
                yield address
        finally:
            process.join(_LAST_LOOKS_S)
            process.kill()
            process.join()


def _serve(folders: Sequence[Path], scratch: Path, listener: socket.socket, command: Connection) -> None:
    follow_parent()
    if hasattr(os, "nice"):
        os.nice(19)
    sources = Sources(folders, None, scratch / "site", is_watch=True, hides=False)

    async def build_once_wanted(context: Context) -> None:
        """The live page needs no site, and building one could slow a model that plays against a clock."""
        await context.site_is_wanted.wait()
        with Builder(sources) as builder:
            async for news in builder.news():
                context.hear(news)

    async def until_the_end_is_seen(context: Context) -> None:
        building = asyncio.create_task(build_once_wanted(context))
        command.send(None)
        with suppress(OSError):  # as a pipe that was closed unread may raise
            await asyncio.to_thread(command.poll, None)
        with suppress(TimeoutError):
            for _ in range(3):  # one look lists the last games, and the next draws them
                context.is_watched.clear()
                await asyncio.wait_for(context.is_watched.wait(), _NEXT_LOOK_S)
        building.cancel()

    with Database(scratch, create=True) as database:
        serve(database, Access(), sources, listener, until_the_end_is_seen)
