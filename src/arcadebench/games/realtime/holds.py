"""Holds a game's clock through a stall, an outage or a rate limit, and lets fewer games play while that helps."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from arcadebench.contract.player import RateLimited, Transient
from arcadebench.contract.referee import ModelClient, Postponed
from arcadebench.util.text import excerpt

LAG_LIMIT_S = 0.025
_CHECK_EVERY_S = 0.01
_LEAST_SLEEP_S = 3.0
HELD_TOO_OFTEN = "Its outages and rate limits held the clock too often, which could buy time to think."
MOST_STALLS = 10  # of one request
# Each lane that comes back may cost one more hold, so this keeps holds to a third of the 1% that Snake allows.
_ANSWERS_FOR_A_LANE = 300


class LagWatch:
    """Watches the harness's own lag, so that it is never what is measured."""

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


class Lanes:
    """A game needs a lane for its clock to run. Each rate limit closes one, and a stretch of answers opens one."""

    def __init__(self, most: int) -> None:
        self.most = self.open = most
        self._busy: set[int] = set()
        self._waiting: deque[asyncio.Future[int]] = deque()
        self._answers = 0

    async def take(self) -> int:
        given: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append(given)
        self._hand_out()
        return await given

    def give_back(self, lane: int) -> None:
        self._busy.discard(lane)
        self._hand_out()

    def close_one(self) -> None:
        self.open, self._answers = max(1, min(self.open, len(self._busy)) - 1), 0

    def count_answer(self) -> None:
        self._answers += 1
        if self.open < self.most and self._answers >= _ANSWERS_FOR_A_LANE:
            self.open, self._answers = self.open + 1, 0
            self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting and len(self._busy) < self.open:
            if not (given := self._waiting.popleft()).cancelled():
                self._busy.add(lane := next(itertools.filterfalse(self._busy.__contains__, itertools.count())))
                given.set_result(lane)


class Holds:
    """One game's. After either wait, its request is asked again with its full time."""

    def __init__(self, lanes: Lanes, client: ModelClient, lane: int) -> None:
        self.lane = lane
        self._lanes = lanes
        self._client = client
        self._stalls = 0

    async def after_failure(self, failure: Transient | RateLimited) -> None:
        if isinstance(failure, RateLimited):
            self._lanes.close_one()
        await self._client.wait_after(failure)
        if isinstance(failure, RateLimited):
            await self._queue_again()

    async def after_stall(self) -> None:
        """One stall is a freeze. Another at the same request means that the machine is overloaded."""
        self._stalls += 1
        if self._stalls >= MOST_STALLS:
            raise Postponed(
                f"This machine stalled {MOST_STALLS} times over one request. Close other programs. "
                "A function that keeps Python busy needs a process of its own, as python:FILE.py:NAME."
            )
        if self._stalls > 1:
            self._lanes.close_one()
            await self._queue_again()

    def answered(self) -> None:
        self._stalls = 0
        self._lanes.count_answer()

    async def _queue_again(self) -> None:
        lane, self.lane = self.lane, -1
        self._lanes.give_back(lane)
        self.lane = await self._lanes.take()


@asynccontextmanager
async def in_a_lane(lanes: Lanes, client: ModelClient) -> AsyncIterator[Holds]:
    holds = Holds(lanes, client, await lanes.take())
    try:
        yield holds
    finally:
        lanes.give_back(holds.lane)


class HeldShare:
    """Counts what the player's own failures held, and warns long before that costs the run its rank."""

    def __init__(self, tell: Callable[[str], None], noun: str, most: float) -> None:
        self._tell, self._noun, self._most = tell, noun, most
        self.held = self.played = 0
        self._warn_at = 1

    def count(self, held: int, failure: Transient | RateLimited) -> None:
        self.held += held
        if self.held >= self._warn_at and (self._warn_at == 1 or self.held > self.played * self._most / 4):
            self._warn_at = self.held * 4
            advice = (
                "Fewer games now play at once." if isinstance(failure, RateLimited) else "Look at the server's log."
            )
            self._tell(
                f"The clock was held for {self.held} of {self.played + self.held:,} {self._noun} so far, and a run "
                f"with over {self._most:.0%} held does not rank. {excerpt(str(failure), 300).rstrip('.')}. {advice}"
            )

    def live(self) -> str:
        return f", held {self.held / max(self.held, self.played):.1%}" if self.held else ""
