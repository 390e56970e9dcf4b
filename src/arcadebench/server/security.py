"""Who is asking, and whether to answer: hosts, cross-site posts, the client's address and the signed cookie."""

from __future__ import annotations

import hashlib
import ipaddress
import socket
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import TYPE_CHECKING

from itsdangerous import BadSignature, Signer
from yarl import URL

from arcadebench.errors import BadInput
from arcadebench.server.db.people import Person
from arcadebench.server.limits import Declined
from arcadebench.util.text import excerpt

if TYPE_CHECKING:
    from aiohttp import web

_COOKIE_DAYS = 400  # the longest that browsers keep one
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # each page states the rest of its policy itself
    "Referrer-Policy": "same-origin",  # an invitation's address is a secret
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    """How the server is reached, and by whom."""

    url: URL | None = None  # as people type it, where a proxy stands in between
    proxy: str | None = None  # the address whose X-Forwarded-For is believed
    invite_only: bool = False

    def admits(self, person: Person | None) -> bool:
        """Somebody may have joined while the server was open to all."""
        return person is not None and (person.invitation is not None or not self.invite_only)

    def reaches_others(self, listening_on: str) -> bool:
        """Whether other machines can reach a server that listens on this address."""
        is_named_elsewhere = self.url is not None and not is_loopback(self.url.host or "")
        return bool(self.proxy) or is_named_elsewhere or not is_loopback(listening_on)


def site_url(typed: str) -> URL:
    """The address of the site's top, ending in a slash."""
    with suppress(ValueError):
        url = URL(typed.strip())
        if url.scheme in ("http", "https") and url.host and not (url.user or url.query_string or url.fragment):
            return url.with_path(url.path.rstrip("/") + "/")
    raise BadInput(f"--url {excerpt(typed)}: give the site's address in full, such as http://192.168.1.20:8000/.")


def proxy_address(typed: str) -> str:
    try:
        return str(ipaddress.ip_address(typed.strip()))
    except ValueError:
        raise BadInput(f"--proxy {excerpt(typed)}: give the proxy's IP address, such as 127.0.0.1.") from None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def check_host(request: web.Request, access: Access) -> None:
    """Another site can point its own name at 127.0.0.1, and its pages would then count as ours."""
    own_address = request.get_extra_info("sockname")
    if own_address and not is_loopback(own_address[0]):
        return
    with suppress(ValueError):
        host = URL(f"//{request.host}").host
        if host and (is_loopback(host) or host in (socket.gethostname().lower(), access.url and access.url.host)):
            return
    raise Declined(HTTPStatus.FORBIDDEN, "This server does not go by that name. Give `serve` its address with --url.")


def check_post(request: web.Request, access: Access) -> None:
    ours = (None, f"http://{request.host}", f"https://{request.host}", access.url and str(access.url.origin()))
    if request.headers.get("Origin") not in ours or request.headers.get("Sec-Fetch-Site") not in (None, "same-origin"):
        message = "Posts from other sites are refused. Behind a proxy, give `serve` this site's address with --url."
        raise Declined(HTTPStatus.FORBIDDEN, message)
    # No browser lets another site send this type without asking first, and we never say yes.
    if request.content_type != "application/json":
        raise Declined(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "A post must be application/json.")


def client_address(request: web.Request, access: Access) -> str | None:
    """Only the last forwarded address is the proxy's own word. The client wrote any before it."""
    if access.proxy and request.remote == access.proxy:
        return ",".join(request.headers.getall("X-Forwarded-For", ())).rpartition(",")[2].strip()[:64] or access.proxy
    return request.remote


class Cookies:
    def __init__(self, key: str, access: Access) -> None:
        self._signer = Signer(key, digest_method=hashlib.sha256)
        # Cookies ignore ports, so two servers on one machine need two names.
        self._name = f"arcadebench-{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        self._url = access.url

    def person_id(self, request: web.Request) -> str | None:
        try:
            return self._signer.unsign(request.cookies.get(self._name, "")).decode()
        except (BadSignature, UnicodeError):
            return None

    def give(self, request: web.Request, response: web.StreamResponse, person_id: str | None) -> None:
        """None signs the browser out."""
        # The operator may also come straight to the port, where the proxy's path and TLS do not apply.
        url = self._url if self._url and request.headers.get("Origin") == str(self._url.origin()) else None
        response.set_cookie(
            self._name,
            self._signer.sign(person_id).decode() if person_id else "",
            max_age=_COOKIE_DAYS * 86_400 if person_id else 0,
            path=url.raw_path if url else "/",
            secure=bool(url and url.scheme == "https"),
            httponly=True,
            samesite="Lax",
        )
