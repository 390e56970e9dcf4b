"""A user's URL, split into what may be stored and what may not."""

import base64
import hashlib
import ipaddress
import re
from dataclasses import dataclass, field, replace
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from arcadebench.errors import BadInput
from arcadebench.util.secret_names import names_a_secret
from arcadebench.util.text import keep_secret

_MAYBE_SECRET_NAME = re.compile(r"key|token|secret|sig|auth|pass|pwd|code|credential", re.IGNORECASE)
_LIKELY_SECRET_CHARS = 20
_MAX_URL_CHARS = 1000


@dataclass(frozen=True)
class Address:
    url: str = field(repr=False)  # to send to: exact, but for user and password
    shown: str  # to store and print: every value in the query is hidden
    host: str
    basic_auth: str | None = field(repr=False)  # an Authorization header
    fingerprint: str | None  # tells apart queries that pick a model, and outlasts a change of key

    @property
    def path(self) -> str:
        return urlsplit(self.url).path.rstrip("/")

    def with_path(self, path: str) -> "Address":
        url, shown = (urlsplit(whole)._replace(path=path).geturl() for whole in (self.url, self.shown))
        return replace(self, url=url, shown=shown)

    @property
    def is_local(self) -> bool:
        try:
            return not ipaddress.ip_address(self.host).is_global
        except ValueError:
            return "." not in self.host or self.host.endswith((".localhost", ".local", ".internal", ".lan"))


def parse_address(url: str) -> Address:
    try:
        parts = urlsplit(url.strip())
        _ = parts.port
    except ValueError:
        raise BadInput("The URL's host or port is malformed. Write it like http://localhost:8787.") from None
    if parts.scheme not in ("http", "https") or not parts.hostname or len(url) > _MAX_URL_CHARS:
        raise BadInput(f"A URL needs http:// or https://, a host, and at most {_MAX_URL_CHARS} characters.")

    basic_auth = None
    if parts.username is not None:
        login = base64.b64encode(f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()).decode()
        basic_auth = f"Basic {login}"
        keep_secret(login)
        keep_secret(unquote(parts.password or parts.username))

    query = parse_qsl(parts.query, keep_blank_values=True)
    hidden = [f"{quote(name)}=..." if value else "..." for name, value in query]
    picks = [pair for pair in query if not (_MAYBE_SECRET_NAME.search(pair[0]) and names_a_secret(pair[0]))]
    for name, value in query:
        if _MAYBE_SECRET_NAME.search(name) or len(value) >= _LIKELY_SECRET_CHARS:
            keep_secret(value)
            keep_secret(quote(value, safe=""))

    bare = parts._replace(netloc=parts.netloc.rpartition("@")[2], fragment="")
    shown = bare._replace(query="&".join(hidden), path="" if bare.path == "/" else bare.path)
    fingerprint = hashlib.sha256(repr(picks).encode()).hexdigest()[:16] if picks else None
    return Address(bare.geturl(), shown.geturl(), parts.hostname, basic_auth, fingerprint)
