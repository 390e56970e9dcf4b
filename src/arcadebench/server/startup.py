"""Starts `serve`: takes the port, opens the database, and sets the site building."""

import socket
from dataclasses import replace
from functools import partial
from pathlib import Path

from yarl import URL

from arcadebench.errors import BadInput
from arcadebench.server.db.database import Database
from arcadebench.server.limits import BACKLOG
from arcadebench.server.rebuilding import LIVE, PLAY, Builder, Sources
from arcadebench.server.security import Access, is_loopback
from arcadebench.store.discovery import LEADERBOARD, check_paths
from arcadebench.util.terminal import remark
from arcadebench.util.text import excerpt


def run_server(sources: Sources, data: Path, host: str, port: int, access: Access) -> None:
    check_paths(sources.paths or [])
    # The port comes first: a second server must fail before it rewrites the first one's pages.
    with _listen(host, port) as listener, Database(data, create=True) as database:
        address, port = listener.getsockname()[:2]
        is_public = access.reaches_others(address)
        sources = replace(sources, is_public=is_public, hides=is_public or access.invite_only)
        with Builder(sources) as builder:
            remark(f"Starting on port {port}. Games that are not in the cache are replayed first.")
            if sources.is_public:
                remark(_what_is_public(sources, access))
            from arcadebench.server import app  # only now, so that the site is being built while aiohttp loads

            follow = partial(app.follow_builds, builder, _greeting(listener, access, database))
            app.serve(database, access, sources, listener, follow)


def _what_is_public(sources: Sources, access: Access) -> str:
    readers = "Invited people" if access.invite_only else "Anybody who can reach this server"
    places = ", ".join(map(str, dict.fromkeys([LEADERBOARD, *sources.shown()])))
    return (
        f"{readers} can see people's nicknames and games, and the runs in {places}, with their prompts, replies and "
        "costs, also while they play. No other run is shown unless you name its folder."
    )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=BACKLOG)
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
    pages = f"Play at {access.url or top}{PLAY.href}\nWatch open games at {access.url or top}{LIVE.href}"
    return f"{pages}\n{reach}\nResults are kept in {database.path}. Ctrl-C stops it."
