"""Holds a game's clock through a stall, an outage or a rate limit, and lets fewer games play while that helps."""

import asyncio
import itertools
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager

from arcadebench.contract.player import Answer, Player, RateLimited, Transient
from arcadebench.contract.records import Count, Label
from arcadebench.contract.referee import ModelClient, Postponed
from arcadebench.contract.scorer import counted_holds
from arcadebench.contract.tables import Remark

LAG_LIMIT_S = 0.025
_CHECK_EVERY_S = 0.01
_LEAST_SLEEP_S = 3.0
_HELD_TOO_OFTEN = "Its outages and rate limits held the clock too often, which could buy time to think."
MOST_STALLS = 10  # of one request
_DOUBLE_EVERY_S = 4.0
# Going past a steady limit costs every open game a hold. Trying it this seldom keeps those under Snake's 1%.
_CALM_S, _LONGEST_CALM_S = 50.0, 150.0


class TimedAnswer(Answer, kw_only=True, omit_defaults=True, gc=False):
    held: Count | bool = 0  # the requests that the player's own failures held here, before this one was asked again
    outage: Label | None = None  # which held them. Games that were held together have the same


def holds_of(answers: Iterable[TimedAnswer]) -> dict[str, int]:
    """By outage."""
    holds = Counter[str]()
    for answer in [answer for answer in answers if answer.held]:
        holds[answer.outage or ""] += answer.held
    return dict(holds)


def held_too_often(games: list[Mapping[str, int]], requests: int, most: float, noun: str) -> Remark | None:
    share = counted_holds(games) / max(1, requests)
    return Remark(f"{share:.2%} of its {noun} held", _HELD_TOO_OFTEN) if share > most else None


class LagWatch:
    """Watches the harness's own lag, so that it is never what is measured. Time in the player's code is no lag."""

    def __init__(self, player: Player) -> None:
        self._player = player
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
        self._blocked_s = self._player.blocked_s

    def _check(self) -> None:
        theirs_s = self._player.blocked_s - self._blocked_s
        late_s, slept_s = self._time() - self._expected - theirs_s, time.time() - self._expected_date - theirs_s
        # The loop's clock stands still while a laptop sleeps, and the date does not.
        if late_s > LAG_LIMIT_S or slept_s > _LEAST_SLEEP_S:
            self._lags.append((self._time(), late_s if late_s > LAG_LIMIT_S else slept_s))
            self._expect(0)

    def _watch(self) -> None:
        self._check()
        self._expect(_CHECK_EVERY_S)
        self._watching = self._loop.call_at(self._expected, self._watch)


class Lanes:
    """A game needs a lane for its clock to run. Each rate limit closes one, and clean answers double them again.

    If the limit then comes back, they stop short of where it did, and go on only after a calm, which grows each time.
    """

    def __init__(self, most: int) -> None:
        self.most = self.open = most
        self._busy: set[int] = set()
        self._waiting: deque[asyncio.Future[int]] = deque()
        self._time = asyncio.get_running_loop().time
        self._safe, self._calm_s = most, 0.0
        self._doubles_at, self._has_doubled = 0.0, False

    async def take(self) -> int:
        given: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append(given)
        self._hand_out()
        return await given

    def give_back(self, lane: int) -> None:
        self._busy.discard(lane)
        self._hand_out()

    def close_one(self) -> None:
        playing = min(self.open, len(self._busy))
        if self._has_doubled:
            self._safe, self._calm_s = 2 * playing // 3, min(self._calm_s + _CALM_S, _LONGEST_CALM_S)
        self.open, self._has_doubled = max(1, playing - 1), False
        self._doubles_at = self._time() + self._until_doubling_s()

    def count_answer(self) -> None:
        while self.open < self.most and self._time() >= self._doubles_at:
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
