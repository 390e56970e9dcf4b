"""What keeps this machine's load out of a real-time score: a watch on our own lag, and fewer games at once."""

import asyncio
import itertools
import time
from collections import deque

from arcadebench.contract.player import Player
from arcadebench.util.clock import now

LAG_LIMIT_S = 0.025
_CHECK_EVERY_S = 0.01
_LEAST_SLEEP_S = 3.0
_DOUBLE_EVERY_S = 4.0
# Going past a steady limit costs every open game a hold. Trying it this seldom keeps those under Snake's 1%.
_CALM_S, _LONGEST_CALM_S = 50.0, 150.0


class LagWatch:
    """Watches the harness's own lag, so that it is never what is measured. Time in the player's code is no lag."""

    def __init__(self, player: Player) -> None:
        self._player = player
        self._loop = asyncio.get_running_loop()
        self._lags: deque[tuple[float, float]] = deque(maxlen=1000)  # when each ended, and how long it was
        self._expect(0)
        self._watching = self._loop.call_soon(self._watch)

    def lags_since(self, moment: float) -> list[tuple[float, float]]:
        """The end and the length of each lag that ended after this moment."""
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
        self._expected, self._expected_date = now() + in_s, time.time() + in_s
        self._blocked_s = self._player.blocked_s

    def _check(self) -> None:
        theirs_s = self._player.blocked_s - self._blocked_s
        late_s, slept_s = now() - self._expected - theirs_s, time.time() - self._expected_date - theirs_s
        # Our clock stands still while a laptop sleeps, and the date does not.
        if late_s > LAG_LIMIT_S or slept_s > _LEAST_SLEEP_S:
            self._lags.append((now(), late_s if late_s > LAG_LIMIT_S else slept_s))
            self._expect(0)

    def _watch(self) -> None:
        self._check()
        self._expect(_CHECK_EVERY_S)
        self._watching = self._loop.call_later(_CHECK_EVERY_S, self._watch)


class Lanes:
    """Limits the games that play at once: each needs a lane. A rate limit closes one, and answers double them again.

    If the limit comes back after a doubling, they stop at two thirds of the games that met it, and try more only after
    a wait that grows each time.
    """

    def __init__(self, most: int) -> None:
        self.most = self.open = most
        self._busy: set[int] = set()
        self._waiting: deque[asyncio.Future[int]] = deque()
        self._safe, self._calm_s = most, 0.0
        self._doubles_at, self._has_doubled = 0.0, False

    async def take(self) -> int:
        given: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append(given)
        self._hand_out()
        return await given

    @property
    def are_shared(self) -> bool:
        return len(self._busy) > 1

    def give_back(self, lane: int) -> None:
        self._busy.discard(lane)
        self._hand_out()

    def close_one(self) -> None:
        playing = min(self.open, len(self._busy))
        if self._has_doubled:
            self._safe, self._calm_s = 2 * playing // 3, min(self._calm_s + _CALM_S, _LONGEST_CALM_S)
        self.open, self._has_doubled = max(1, playing - 1), False
        self._doubles_at = now() + self._until_doubling_s()

    def count_answer(self) -> None:
        while self.open < self.most and now() >= self._doubles_at:
            self.open = min(2 * self.open, self._safe if self.open < self._safe else self.most)
            self._doubles_at, self._has_doubled = self._doubles_at + self._until_doubling_s(), True
            self._hand_out()

    def _until_doubling_s(self) -> float:
        return _DOUBLE_EVERY_S if self.open < self._safe else self._calm_s

    def _hand_out(self) -> None:
        while self._waiting and len(self._busy) < self.open:
            if not (given := self._waiting.popleft()).cancelled():
                self._busy.add(lane := next(itertools.filterfalse(self._busy.__contains__, itertools.count())))
                given.set_result(lane)
