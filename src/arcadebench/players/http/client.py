"""The HTTP path of every player: one JSON request, one attempt, never a queue for a connection."""

import asyncio
import os
import ssl
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

import aiohttp
import aiohttp_socks
import msgspec
from aiohttp.http import HttpProcessingError
from yarl import URL

from arcadebench.contract.player import OPEN_CALL, Failure, Fatal, OpenCall, Player, Ready, Transient
from arcadebench.players.http.address import Address
from arcadebench.players.http.errors import http_failure
from arcadebench.players.http.network import CERTIFICATE_ADVICE, SocksConnector, SpareConnector, certificates, proxy_for
from arcadebench.players.http.parsing import MAX_ANSWER_BYTES, TOO_LARGE, dig, parse_json, reported_cost
from arcadebench.players.http.streams import Fold, read_events, written_chars
from arcadebench.util.files import MB
from arcadebench.util.text import excerpt

_CONNECTING = aiohttp.ClientTimeout(total=None, sock_connect=20)
CHOICE_BODY_S = 10  # a choice is a few bytes, so a body that takes longer is an endless one
MAX_STREAM_BYTES = 64 * MB  # a stream spends a hundred bytes or so on each token
_SOCKS_ERRORS = (aiohttp_socks.ProxyError, aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError)
_CONNECTION_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError, EOFError, *_SOCKS_ERRORS)
_STREAM_STARTS = (b"data:", b"event:", b"id:", b"retry:", b":")


@dataclass(frozen=True)
class Response:
    document: Any
    headers: Mapping[str, str]
    streamed: bool = False
    broke_off: bool = False  # the connection broke in the middle of its stream

    @property
    def reported_cost(self) -> float | None:
        return reported_cost(dig(self.document, "usage"), self.headers)


class Connection:
    """Posts to one server. Making it contacts nothing."""

    def __init__(
        self,
        address: Address,
        key: str | None,
        key_hint: str,
        key_header: str = "authorization",
        own: Mapping[str, str] | None = None,
    ) -> None:
        """`own` are the user's headers, named in lower case."""
        self._address = address
        self._key_hint = key_hint
        self._headers = {"content-type": "application/json", "user-agent": "arcadebench"}
        if address.basic_auth:
            self._headers["authorization"] = address.basic_auth
        if key:
            self._headers[key_header] = f"Bearer {key}" if key_header == "authorization" else key
        self._headers |= own or {}
        self._where = address.shown
        self._session: aiohttp.ClientSession | None = None

    def open(self) -> None:
        proxy = proxy_for(self._address)
        trust = certificates() if proxy or self._address.url.startswith("https") else True
        if proxy:
            self._where = f"{self._address.shown} (through the proxy {proxy.with_user(None)})"
        if proxy and proxy.scheme.startswith("socks"):
            socks = proxy.with_port(proxy.port or 1080).with_scheme(proxy.scheme.removesuffix("h"))
            self._connector = cast(SpareConnector, SocksConnector.from_url(str(socks), ssl=trust))
            proxy = None
        else:
            self._connector = SpareConnector(ssl=trust)
        self._session = aiohttp.ClientSession(
            connector=self._connector, proxy=proxy, timeout=_CONNECTING, cookie_jar=aiohttp.DummyCookieJar()
        )

    async def keep_ready(self, games: int) -> None:
        await self._connector.keep_spares(games)

    async def close(self) -> None:
        if self._session:
            self._connector.drop_spares()
            await self._session.close()

    async def post(
        self,
        body: object,
        route: str = "",
        *,
        headers: Mapping[str, str] | None = None,
        fold: Fold | None = None,
        body_within_s: float | None = None,
    ) -> Response:
        """`route` follows the address's path, and may add to its query. `fold` reads an answer that is a stream.

        `body_within_s` bounds the time from the answer's headers to its end.
        """
        assert self._session, "the connection is not open"
        where, url, data = self._where, self._url(route), msgspec.json.encode(body)
        headers = {**(headers or {}), **self._headers}
        content, broke_off, reached = bytearray(), False, OPEN_CALL.get(OpenCall())
        try:
            async with self._session.post(url, data=data, headers=headers, allow_redirects=False) as response:
                reached.began = response.status < 300
                await self._read(response.content, content, fold, body_within_s)
        except _CONNECTION_ERRORS as error:
            if not (fold and _is_stream(content)):
                raise _connection_failure(where, error) from None
            broke_off = True
        finally:
            if fold and _is_stream(content):
                reached.written_chars += written_chars(content)
        if response.status >= 300:
            text = content.decode(errors="replace")
            raise http_failure(where, response.status, response.headers, text, self._key_hint)
        streamed = bool(fold and _is_stream(content))
        reached.began = not content.startswith(b"<")  # a gateway's page
        document = fold(read_events(bytes(content))) if fold and streamed else parse_json(where, bytes(content))
        reached.began = broke_off or reached.written_chars > 0 or not dig(document, "error")
        return Response(document, response.headers, streamed, broke_off)

    async def look_up(self, path: str) -> Any:
        """The JSON at a path beside the address's last part. None if the server gives none."""
        assert self._session, "the connection is not open"
        base, content = self._url(""), bytearray()
        url = base.parent.joinpath(path).with_query(base.query)
        with suppress(*_CONNECTION_ERRORS, Transient):
            asked = self._session.get(url, headers=self._headers, allow_redirects=False)
            async with asyncio.timeout(CHOICE_BODY_S), asked as response:
                await self._read(response.content, content, None, None)
            return parse_json(self._where, bytes(content))
        return None

    def _url(self, route: str) -> URL:
        path, _, query = route.partition("?")
        text = self._address.with_path(self._address.path + path).url if path else self._address.url
        if query:
            text += ("&" if "?" in text else "?") + query
        return URL(text, encoded=text.isascii() and " " not in text)

    async def _read(
        self, pieces: aiohttp.StreamReader, content: bytearray, fold: Fold | None, within_s: float | None
    ) -> None:
        """Into `content`, which keeps what came if the connection breaks."""
        try:
            async with asyncio.timeout(within_s):
                while piece := await pieces.readany():
                    content += piece
                    if len(content) > MAX_ANSWER_BYTES and not (fold and _is_stream(content)):
                        raise Transient(f"{self._where} {TOO_LARGE}")
                    if len(content) > MAX_STREAM_BYTES:
                        raise Transient(f"{self._where} sent more than the limit of {MAX_STREAM_BYTES // MB} MB")
        except TimeoutError:
            raise Transient(f"{self._where} began an answer and did not end it in {within_s} s") from None


class HttpPlayer(Player):
    """A player that has a connection."""

    connection: Connection

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        self.connection.open()
        return Ready()

    async def close(self) -> None:
        await self.connection.close()

    async def keep_ready(self, games: int) -> None:
        await self.connection.keep_ready(games)


def _is_stream(content: bytearray) -> bool:
    """By its start, since servers label a stream as JSON and JSON as a stream."""
    return content[:64].lstrip().startswith(_STREAM_STARTS)


def _connection_failure(where: str, error: BaseException) -> Failure:
    if isinstance(cause := error.__cause__ or error, ssl.SSLCertVerificationError):
        return Fatal(f"The certificate of {where} is not trusted ({excerpt(str(cause))}). {CERTIFICATE_ADVICE}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return (Fatal if error.status < 500 else Transient)(
            f"Cannot connect to {where}: the proxy answered HTTP {error.status}."
        )
    if isinstance(error, _SOCKS_ERRORS):
        return Transient(f"Cannot connect to {where} ({excerpt(str(error))})")
    if isinstance(error, aiohttp.ClientConnectorError):
        is_wordy = isinstance(error, aiohttp.ClientSSLError | aiohttp.ClientConnectorDNSError)
        reason = excerpt(str(error.os_error)) if is_wordy else os.strerror(error.errno) if error.errno else "refused"
        suspect = "proxy" if isinstance(error, aiohttp.ClientProxyConnectionError) else "server"
        return Transient(f"Cannot connect to {where} ({reason}). Is the {suspect} running there?")
    if isinstance(error, HttpProcessingError | aiohttp.ClientResponseError):
        return Transient(f"{where} did not answer in HTTP ({excerpt(error.message)})")
    return Transient(f"The connection to {where} broke ({type(error).__name__})")
