"""Which kind of failure an HTTP error is."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from arcadebench.player import Failure, Fatal, RateLimited, Starting, Transient
from arcadebench.text import excerpt

_SPENT_CREDIT = re.compile(r"insufficient_quota|credit balance|usage_limit_reached", re.IGNORECASE)
_LOADING = re.compile(r"loading|starting|warming", re.IGNORECASE)


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Servers give it in milliseconds, in seconds or as a date."""
    named = {name.lower(): value for name, value in headers.items()}
    with suppress(KeyError, ValueError):
        return max(0.0, float(named["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(named["retry-after"]))
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(named["retry-after"]).timestamp() - time.time())
    return None


def http_failure(where: str, status: int, headers: Mapping[str, str], body: str, key_hint: str) -> Failure:
    """`key_hint` names where the key comes from."""
    said = f"{where} answered HTTP {status}" + (f": {excerpt(body)}" if body.strip() else "")
    if status == 402 or (status < 500 and _SPENT_CREDIT.search(body)):
        return Fatal(f"{said}. The account's credit or quota is spent.")
    if status in (401, 403):
        return Fatal(f"{said}. The key was rejected or is missing: check {key_hint}.")
    if status == 429:
        return RateLimited(said, retry_after_s(headers))
    if status == 503 and _LOADING.search(body):
        return Starting(said)
    if status in (404, 405, 501):
        return Fatal(f"{said}. Check the address, its path and the model's name.")
    if status < 400:
        return Fatal(f"{said}. Redirects are not followed: give the final address.")
    if status >= 500 or status in (408, 409, 425):
        return Transient(said)
    return Fatal(f"{said}. It refuses the request as it is.")
