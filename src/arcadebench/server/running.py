"""Starts the server, and stops it on Ctrl-C."""

import asyncio
import gc
import socket
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from aiohttp import web
from yarl import URL

from arcadebench.errors import BadInput
from arcadebench.runs.discovery import paths_or_default
from arcadebench.server.app import create_app
from arcadebench.server.database import Database
from arcadebench.server.doors import Access, is_loopback
from arcadebench.server.house import House
from arcadebench.server.views import PLAY
from arcadebench.site import build_site
from arcadebench.terminal import remark, say
from arcadebench.text import excerpt

SITE_FOLDER = "site"
_BACKLOG = 1024
_SWITCH_S = 0.0005  # at Python's 5 ms, a busy lane would add that to each of an entry's many waits for the interpreter


def run_server(
    paths: Sequence[Path] | None, people_file: Path | None, data: Path, host: str, port: int, access: Access
) -> None:
    # The port comes first: a second server must fail before it rewrites the first one's pages.
    with _listen(host, port) as listener, Database(data, create=True) as database:
        remark("Replaying the runs, playing the reference players, and warming up.")
        site = build_site(paths_or_default(paths), data / SITE_FOLDER, people_file, [PLAY])
        for error in site.errors:
            remark(f"Refused: {error}")
        for run in site.withheld:
            remark(f"Left out {run.path}: its replays would reveal a private suite. Name that folder to include it.")
        with closing(House(database, access, time.time)) as house:
            app = create_app(house, site)
            gc.collect()
            gc.freeze()  # going over numba's objects again would hold up everybody
            sys.setswitchinterval(_SWITCH_S)
            asyncio.run(_serve(app, listener, _greeting(listener, access, database)))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise BadInput(
            f"Cannot listen on {excerpt(host)}, port {port}: {cause}. Give another --host or --port."
        ) from None


def _greeting(listener: socket.socket, access: Access, database: Database) -> str:
    host, port = listener.getsockname()[:2]
    top = URL.build(
        scheme="http", host=socket.gethostname() if host in ("0.0.0.0", "::") else host, port=port, path="/"
    )
    if access.url:
        reach = f"It is listening on {top}"
    elif is_loopback(host):
        reach = "Only this machine can reach it. For others, add --host 0.0.0.0."
    else:
        reach = "Anybody on this network can reach it."
    return f"Play at {access.url or top}{PLAY.href}\n{reach}\nResults are kept in {database.path}. Ctrl-C stops it."


async def _serve(app: web.Application, listener: socket.socket, greeting: str) -> None:
    runner = web.AppRunner(app, shutdown_timeout=5)
    await runner.setup()
    try:
        await web.SockSite(runner, listener, backlog=_BACKLOG).start()
        say(greeting)
        await asyncio.Event().wait()
    finally:
        await runner.cleanup()
