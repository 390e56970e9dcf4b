"""How long paused play waits after each kind of failure, and when it gives up."""

from datetime import datetime, timedelta

from arcadebench.player import RateLimited, Starting, Transient
from arcadebench.referee import Stopped
from arcadebench.text import duration

_WAITS_S = {
    "timeout": (1, 2),
    "first contact": (0.25, 0.5, 1),  # more likely a wrong address than an outage
    "local outage": (0.5, 1, 2, 4, 8),
    "outage": (1, 2, 4, 8, 16, 30),
    "starting": (2,) * 150,
    "rate limit": (2, 4, 8, 16, 30, 60, 60, 60, 60, 60),
}
LONGEST_RETRY_AFTER_S = 600


class Backoff:
    """For one request."""

    def __init__(self, *, has_answered: bool, local: bool) -> None:
        self._outage = "first contact" if not has_answered else "local outage" if local else "outage"
        self._waits = {kind: iter(waits) for kind, waits in _WAITS_S.items()}
        self._failures = 0

    def wait_s(self, failure: Transient | RateLimited | TimeoutError) -> float:
        """Raises `Stopped` when there is no try left."""
        self._failures += 1
        kinds = {TimeoutError: "timeout", RateLimited: "rate limit", Starting: "starting"}
        wait_s = next(self._waits[kinds.get(type(failure), self._outage)], None)
        if wait_s is None:
            raise Stopped(f"Gave up after {self._failures} tries: {failure}")
        if not isinstance(failure, RateLimited) or failure.retry_after_s is None:
            return wait_s
        if failure.retry_after_s > LONGEST_RETRY_AFTER_S:
            asked_s = min(failure.retry_after_s, 365 * 86400)
            resume = (datetime.now() + timedelta(seconds=asked_s)).astimezone()
            raise Stopped(
                f"{failure}\nIt asks for a wait of {duration(asked_s)}: resume after {resume:%Y-%m-%d %H:%M %Z}."
            )
        return failure.retry_after_s
