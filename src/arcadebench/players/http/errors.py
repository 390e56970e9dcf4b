"""Which kind of failure an HTTP error is."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from arcadebench.contract.player import (
    Failure,
    Fatal,
    Filtered,
    NewForm,
    Prompt,
    RateLimited,
    Request,
    Starting,
    Transient,
)
from arcadebench.players.http.parsing import billed, dig, quoted
from arcadebench.util.text import duration, excerpt, redact

# These only sharpen a message or save a few tries. Whatever they missort, the client stops when it comes five times.
_SPENT_CREDIT = re.compile(r"insufficient_quota|billing_error|credit balance", re.IGNORECASE)
_USAGE_LIMIT = re.compile(r"usage.limit|spend.limit|per.?day|openrouter_\w*(budget|key_limit)", re.IGNORECASE)
_LOADING = re.compile(r"loading|starting|warming", re.IGNORECASE)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d{1,9})')
_SHORT_WAIT_S = 120
_FILTER_CODE = re.compile(
    r'content.?(filter|policy|management)|_policy|"code": "invalid_prompt|data.?inspection', re.IGNORECASE
)
_FILTER_WORDS = re.compile(
    r"moderation|flagged|(inappropriate|sensitive|unsafe|prohibited).content|content exists risk|ResponsibleAI"
    r"|safety.(polic|system|filter)|guardrail",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"request too large", re.IGNORECASE)  # for the rate limit, so that no wait would help
_TOO_DEAR = re.compile(r"max.?\w{0,12}tokens|can only afford", re.IGNORECASE)
_UNSUPPORTED = re.compile(r"(not|n't|un) ?(support|implement)|must alternate|only support", re.IGNORECASE)
_STATUS_OF_CODE = {"quota|billing": 402, "rate_limit|too_many": 429, "authentication": 401, "invalid_request": 400}
_ABOUT_IMAGES = re.compile(
    r"(?<![-:/])\b(images?|vision)(?![-:a-z])|multi.?modal|mmproj|content.{0,80}\b(be|expected) a? ?(valid )?string",
    re.IGNORECASE,
)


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


def usage_limit(said: str, resets_at: Any) -> Fatal:
    """`resets_at` is a date or seconds since 1970, if the server gave it."""
    with suppress(TypeError, ValueError, OverflowError, OSError):
        is_date = isinstance(resets_at, str)
        moment = (datetime.fromisoformat(resets_at) if is_date else datetime.fromtimestamp(resets_at)).astimezone()
        wait = duration(max(0.0, moment.timestamp() - time.time()))
        return Fatal(f"{said}. The usage limit is reached. It resets in {wait}, at {moment:%Y-%m-%d %H:%M %Z}.")
    return Fatal(f"{said}. The usage limit is reached: raise it, or wait until it resets.")


def http_failure(where: str, status: int, headers: Mapping[str, str], body: str, key_hint: str) -> Failure:
    """`key_hint` names where the key comes from."""
    failure = _failure(f"{where} answered HTTP {status}", status, retry_after_s(headers), body, key_hint)
    return failure.billing(billed(_document(body)))


def raise_if_error(where: str, document: Any, key_hint: str) -> None:
    """Gateways send errors with HTTP 200, and a stream can fail after it."""
    if error := dig(document, "error"):
        code, kind = dig(error, "code"), dig(error, "type")
        named = (status for names, status in _STATUS_OF_CODE.items() if re.search(names, f"{code} {kind}"))
        status = code if isinstance(code, int) and 400 <= code < 600 else next(named, 500)
        failure = _failure(f"{where} answered with an error", status, None, quoted({"error": error}), key_hint)
        raise failure.billing(billed(document))


def is_filtered(complaint: str) -> bool:
    """Whether a content filter turned down the prompt."""
    return bool(_FILTER_CODE.search(complaint) or _FILTER_WORDS.search(complaint))


def image_refusal(request: Request, failure: Failure) -> Failure | None:
    """The failure under its right name, if it is the request's images that were turned down."""
    has_images = isinstance(request, Prompt) and request.images
    if isinstance(failure, NewForm) or not (has_images and _ABOUT_IMAGES.search(failure.complaint)):
        return None
    return Fatal(
        f"The server refuses images, and this mode sends one with every request. Give a model that can see "
        f"(llama.cpp also needs --mmproj). It said: {excerpt(failure.complaint, 300)}"
    ).billing(failure.paid)


def _failure(said: str, status: int, wait_s: float | None, body: str, key_hint: str) -> Failure:
    error = dig(_document(body), "error")
    message = dig(error, "message")
    if body.strip():
        # OpenRouter keeps the cause in the metadata.
        plain = isinstance(message, str) and message and not dig(error, "metadata")
        said += f": {excerpt(message if plain else body, 300).rstrip('.')}"
    words = _without_echo(body)
    if status < 500 and (failure := _account_failure(said, status, wait_s, body, key_hint)):
        return failure
    if (status in (400, 403, 422, 451) and is_filtered(words)) or (status == 500 and _FILTER_CODE.search(words)):
        return Filtered(said)
    failure = _request_failure(said, status, body, key_hint)
    failure.retry_after_s = wait_s
    # Local servers answer 500 when a model's template refuses the request.
    if (400 <= status < 500 and status != 403) or _UNSUPPORTED.search(words) or status == 501:
        failure.complaint = words
    return failure


def _account_failure(said: str, status: int, wait_s: float | None, body: str, key_hint: str) -> Failure | None:
    """One that is about the key, the money or the rate."""
    if "in_flight_budget" in body:  # OpenRouter holds credit back for open requests
        return RateLimited(said, wait_s)
    if status == 402 and _TOO_DEAR.search(body):
        return Fatal(f"{said}. The credit does not cover the token limit: give a lower --max-tokens, or add credit.")
    if status == 402 or _SPENT_CREDIT.search(body):
        return Fatal(f"{said}. The account's credit or quota is spent.")
    if _USAGE_LIMIT.search(body) and (wait_s is None or wait_s > _SHORT_WAIT_S):
        error = dig(_document(body), "error")
        resets_at = dig(error, "resets_at") or dig(error, "metadata", "resets_at")
        return usage_limit(said, resets_at or (wait_s and time.time() + wait_s))
    if status == 401 or "API_KEY_INVALID" in body:  # which Google sends with a 400
        return Fatal(f"{said}. The key was rejected or is missing: check {key_hint}.")
    if status == 429 and not _TOO_LARGE.search(body):
        delay = _RETRY_DELAY.search(body)
        return RateLimited(said, float(delay[1]) + 1 if delay and wait_s is None else wait_s)
    return None


def _request_failure(said: str, status: int, body: str, key_hint: str) -> Failure:
    if status == 403:
        return Fatal(f"{said}. Access is forbidden: to this model, from this region or network, or with {key_hint}.")
    if status == 503 and _LOADING.search(body):
        return Starting(said)
    if status in (404, 405, 501):
        return Fatal(f"{said}. Check the address, its path and the model's name.")
    if status == 407:
        return Fatal(f"{said}. The proxy wants a login: write it as http://USER:PASSWORD@HOST:PORT.")
    if status < 400:
        return Fatal(f"{said}. Redirects are not followed: give the final address.")
    if status >= 500 or status in (408, 409, 425):
        return Transient(said)
    return Fatal(f"{said}. It refuses the request as it is.")


def _without_echo(body: str) -> str:
    """Validators quote the request as `input`, and its words are not the server's."""
    try:
        return json.dumps(
            json.loads(body, object_hook=lambda part: {**part, "input": None} if "input" in part else part)
        )
    except (ValueError, RecursionError):
        return body


def _document(body: str) -> Any:
    try:
        return json.loads(redact(body))
    except (ValueError, RecursionError):
        return None
