"""Limits on size and rate, and the refusal that carries an HTTP status."""

import math
from collections import OrderedDict
from collections.abc import Callable
from http import HTTPStatus
from typing import NamedTuple

from arcadebench.errors import Refused


class Rate(NamedTuple):
    burst: int
    per_second: float


MAX_BODY_BYTES = 256_000  # ten minutes of driving, with 25 changes of the controls in every second
BODY_WAIT_S = 20
BACKLOG = 1024  # connections that may wait to be accepted
MAX_NICKNAME_CHARS = 40
DEAL_GRACE_S = 300  # past its game's longest, for the countdown and for a network that drops out
BOARD_ROWS = 100

# An address may be a whole office, so what a person does is limited for that person and not for the address.
REQUESTS_BY_ADDRESS = Rate(10_000, 500)
JOINS_BY_ADDRESS = Rate(500, 0.1)
DEALS_BY_PERSON = Rate(30, 0.5)
ENTRIES_BY_PERSON = Rate(30, 1)
RENAMES_BY_PERSON = Rate(10, 0.1)
_MOST_REMEMBERED = 50_000


class Declined(Refused):
    """The message is for the person who is playing."""

    def __init__(self, status: HTTPStatus, message: str, retry_after_s: float | None = None, heading: str = "") -> None:
        super().__init__(message)
        self.status, self.heading = status, heading or status.phrase
        self.headers = {} if retry_after_s is None else {"Retry-After": str(math.ceil(retry_after_s))}


class Uninvited(Declined):
    def __init__(self) -> None:
        message = "This site needs an invitation. Open the link that you were sent, or ask the organiser for one."
        super().__init__(HTTPStatus.FORBIDDEN, message, heading="By invitation")


class Allowance:
    """A token bucket for each key. Use it from one thread."""

    def __init__(self, rate: Rate, what: str, clock: Callable[[], float]) -> None:
        self._rate, self._what, self._clock = rate, what, clock
        self._buckets: OrderedDict[object, tuple[float, float]] = OrderedDict()

    def spend(self, key: object) -> None:
        now, (burst, per_second) = self._clock(), self._rate
        tokens, then = self._buckets.pop(key, (burst, now))
        tokens = min(burst, tokens + max(now - then, 0) * per_second)
        self._buckets[key] = (tokens - 1 if tokens >= 1 else tokens), now
        if len(self._buckets) > _MOST_REMEMBERED:
            self._buckets.popitem(last=False)
        if tokens < 1:
            wait_s = (1 - tokens) / per_second
            message = f"Too many {self._what}. Try again in {math.ceil(wait_s)} s."
            raise Declined(HTTPStatus.TOO_MANY_REQUESTS, message, wait_s)
