"""Watches the harness's own lag, so that it is never what is measured."""

import asyncio
import time
from collections import deque

LAG_LIMIT_S = 0.025
_CHECK_EVERY_S = 0.01
_LEAST_SLEEP_S = 3.0


class LagWatch:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._time = self._loop.time
        self._lags: deque[tuple[float, float]] = deque(maxlen=1000)  # when each ended, and how long it was
        self._expect(0)
        self._watching = self._loop.call_soon(self._watch)

    def lags_since(self, moment: float) -> list[tuple[float, float]]:
        """The end and the length of each lag that ended after this moment on the loop's clock."""
        self._check()  # after a freeze, a game may wake before the watcher does
        found = []
        for lag in reversed(self._lags):
            if lag[0] <= moment:
                break
            found.append(lag)
        return found

    def lost_since(self, moment: float) -> float:
        return sum(length for _, length in self.lags_since(moment))

    def close(self) -> None:
        self._watching.cancel()

    def _expect(self, in_s: float) -> None:
        self._expected, self._expected_date = self._time() + in_s, time.time() + in_s

    def _check(self) -> None:
        late_s, slept_s = self._time() - self._expected, time.time() - self._expected_date
        # The loop's clock stands still while a laptop sleeps, and the date does not.
        if late_s > LAG_LIMIT_S or slept_s > _LEAST_SLEEP_S:
            self._lags.append((self._time(), late_s if late_s > LAG_LIMIT_S else slept_s))
            self._expect(0)

    def _watch(self) -> None:
        self._check()
        self._expect(_CHECK_EVERY_S)
        self._watching = self._loop.call_at(self._expected, self._watch)
