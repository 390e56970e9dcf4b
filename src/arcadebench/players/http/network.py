"""How connections are made: through the user's proxy and certificates, and ahead of need.

Cancelling a late request closes its connection. If the next step had to wait for a handshake it would be late too.
"""

import asyncio
import ssl
import urllib.request
from collections import deque
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx2
from aiohttp.connector import Connection
from aiohttp_socks import ProxyConnector
from yarl import URL

from arcadebench.errors import BadInput
from arcadebench.players.http.address import Address
from arcadebench.util.text import keep_secret

CERTIFICATE_ADVICE = "To trust your own authority, put its certificate in a PEM file and name that in SSL_CERT_FILE."
_PROXY_SCHEMES = ("http", "https", "socks4", "socks5", "socks5h")
_MOST_SPARES = 64  # with 100 games, this stays inside the 256 open files that macOS allows by default
_TEND_EVERY_S = 0.25
_OLDEST_S = 30.0  # routers forget idle connections without a word

Spare = tuple[float, "asyncio.Task[Connection]"]  # when it was begun, and its handshake


def proxy_for(address: Address) -> URL | None:
    """From HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY, or the system's settings. A local address has none."""
    target, proxies = urlsplit(address.url), urllib.request.getproxies()
    given = proxies.get(target.scheme) or proxies.get("all")
    port = target.port or (443 if target.scheme == "https" else 80)
    if not given or address.is_local or urllib.request.proxy_bypass(f"{address.host}:{port}"):
        return None
    try:
        proxy = URL(given if "://" in given else f"http://{given}")
        is_usable = proxy.host and proxy.port != 0 and proxy.scheme in _PROXY_SCHEMES
    except ValueError:
        is_usable = False
    if not is_usable:
        raise BadInput(
            f"The proxy in {target.scheme.upper()}_PROXY or ALL_PROXY cannot be used. "
            f"Write it like http://HOST:PORT, with one of these schemes: {', '.join(_PROXY_SCHEMES)}."
        )
    keep_secret(proxy.password or "")
    return proxy


def certificates() -> ssl.SSLContext:
    """Trusts SSL_CERT_FILE or SSL_CERT_DIR, or else the system's authorities."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise BadInput(f"The certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error}).") from None


class SpareConnector(aiohttp.TCPConnector):
    """Hands out spares oldest first, which is the order in which a single-threaded server will listen to them."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(limit=0, ttl_dns_cache=300, **settings)
        self._connect: Callable[[], Coroutine[Any, Any, Connection]] | None = None
        self._spares: deque[Spare] = deque()
        self._wanted = 0
        self._tending: asyncio.Task[None] | None = None

    async def keep_spares(self, games: int) -> None:
        """Call it after the first request, which shows where to connect."""
        self._wanted = max(self._wanted, min(games + 1, _MOST_SPARES))
        await self._top_up()
        if self._spares:
            await asyncio.wait([task for _, task in self._spares], timeout=2)
        self._tending = self._tending or asyncio.create_task(self._tend())

    def drop_spares(self) -> None:
        self._wanted = 0
        if self._tending:
            self._tending.cancel()
        while self._spares:
            _discard(self._spares.popleft())

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        self._connect = partial(super().connect, req, traces, timeout)
        if not self._wanted:
            return await self._connect()
        await self._add_spare()
        while _is_dead(spare := self._spares.popleft()) and self._spares:
            _discard(spare)
        try:
            return await asyncio.shield(spare[1])
        except asyncio.CancelledError:
            self._spares.appendleft(spare)
            raise

    async def _add_spare(self) -> None:
        """One that is there at once was idle in aiohttp's pool. The server listens to it already, so it goes first."""
        assert self._connect
        task = asyncio.create_task(self._connect())
        task.add_done_callback(lambda done: done.cancelled() or done.exception())  # a failed spare is not news
        try:
            await asyncio.sleep(0)
        finally:
            self._spares.insert(0 if task.done() else len(self._spares), (asyncio.get_running_loop().time(), task))

    async def _top_up(self) -> None:
        while self._connect and len(self._spares) < self._wanted:
            await self._add_spare()
            await asyncio.sleep(0.002)  # keeps them in order at the server

    async def _tend(self) -> None:
        while True:
            await asyncio.sleep(_TEND_EVERY_S)
            if self._spares and asyncio.get_running_loop().time() - self._spares[0][0] > _OLDEST_S:
                _discard(self._spares.popleft())
            for spare in list(filter(_is_dead, self._spares)):
                self._spares.remove(spare)
                _discard(spare)
            await self._top_up()


class SocksConnector(SpareConnector, ProxyConnector):
    """The same through a SOCKS proxy."""


def _is_dead(spare: Spare) -> bool:
    task = spare[1]
    return task.done() and (task.cancelled() or task.exception() is not None or task.result().closed)


def _discard(spare: Spare) -> None:
    task = spare[1]
    if not (task.cancel() or task.cancelled() or task.exception()):
        task.result().close()
