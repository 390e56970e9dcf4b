"""The one policy for trying a failed request again: on every clock, in a warm-up, and for every player."""

import random
from asyncio import sleep
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from arcadebench.contract.player import RateLimited, Starting, Transient
from arcadebench.contract.referee import Postponed
from arcadebench.util.text import duration

Retried = Transient | RateLimited | TimeoutError
LONGEST_RETRY_AFTER_S = 600
_WORTH_TELLING_S = 4
_JITTER = random.Random()  # so that games which failed together do not come back together


class _Waits(NamedTuple):
    first_s: float  # each is twice the last
    longest_s: float
    most: int


_OUTAGE = _Waits(0.5, 8, 11)  # just over a minute
_FIRST_CONTACT = _Waits(0.125, 1, 4)  # more likely a wrong address than an outage
_WAITS = {TimeoutError: _Waits(1, 2, 2), Starting: _Waits(1, 1, 300), RateLimited: _Waits(0.5, 60, 13)}


class Backoff:
    """The waits between the tries of one request."""

    def __init__(self, tell: Callable[[str], None], *, has_answered: bool) -> None:
        self._tell = tell
        self._outage = _OUTAGE if has_answered else _FIRST_CONTACT
        self._waited: Counter[_Waits] = Counter()

    async def wait(self, failure: Retried) -> None:
        """Never for less than the server asks. Raises `Postponed` when there is no try left."""
        waits = _WAITS.get(type(failure), self._outage)
        if self._waited[waits] == waits.most:
            raise Postponed(f"Gave up after {self._waited.total() + 1} tries: {failure}")
        asked_s = 0 if isinstance(failure, TimeoutError) else min(failure.retry_after_s or 0, 365 * 86400)
        if asked_s > LONGEST_RETRY_AFTER_S:
            resume = (datetime.now() + timedelta(seconds=asked_s)).astimezone()
            raise Postponed(
                f"{failure}\nIt asks for a wait of {duration(asked_s)}: resume after {resume:%Y-%m-%d %H:%M %Z}."
            )
        own_s = min(waits.first_s * 2 ** self._waited[waits], waits.longest_s)
        self._waited[waits] += 1
        if (wait_s := max(own_s, asked_s) + own_s * _JITTER.uniform(0, 0.2)) >= _WORTH_TELLING_S:
            self._tell(f"Trying again in {duration(wait_s)}: {failure}")
        await sleep(wait_s)
