"""The one timed call. A game's clock stands still through whatever is not the model's own time to think."""

import asyncio
import math
import statistics
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

import msgspec

from arcadebench.contract.player import Answer, RateLimited, Request, Transient
from arcadebench.contract.records import R
from arcadebench.contract.referee import A, Postponed, Stopped, Timed, Timing
from arcadebench.runner.budget import Meter
from arcadebench.runner.client import GameClient
from arcadebench.runner.lanes import LAG_LIMIT_S, LagWatch, Lanes
from arcadebench.runner.sitting import Sitting
from arcadebench.store.journal import Journal, Line
from arcadebench.util.clock import now, sleep_until
from arcadebench.util.text import excerpt

MOST_STALLS = 10  # of one request
_EDGE_S = 0.05  # a lag this near to a request's start or end has delayed it
_STALL_S = 0.25  # a longer one leaves the true latency unknown
_FREEZE_S = 1.0  # this may have stopped a local model too, and leaves connections dead
_BACKLOG_S = 20.0  # a player that was overloaded may go on for this long with requests that nobody waits for
_RAMP_TICKS = 8  # over which games start
_PHASES = 25  # moments of a tick at which games ask. More games share them, so as to wake the loop less often


class _Rewound(Exception):
    """Saved steps were taken back, so the game is played again from those that are left."""


class Clocks:
    """What the clocks of one player's games share."""

    def __init__(self, meter: Meter, timing: Timing, games: int) -> None:
        self.timing, self.lanes, self.lag = timing, Lanes(games), LagWatch(meter.player)
        warm = (answer.latency_ms for answer in meter.latest if timing.tick_s)  # a slow first one must not be charged
        self.latencies_ms = deque(warm, maxlen=200)  # of recent requests that were not held
        self.last_quick_at = self.overloaded_at = -math.inf  # when the latest request of each kind went out


class ClockedClient(GameClient):
    """The `TimedClient` of one game."""

    def __init__(self, sitting: Sitting, journal: Journal, clocks: Clocks) -> None:
        super().__init__(sitting, journal)
        self._clocks, self._timing = clocks, clocks.timing
        self._lane = -1
        self._zero = -math.inf  # the moment at which the game's clock showed 0, had it never stood still
        self._asked: list[Request] = []

    async def playing(self, play: Callable[[], Awaitable[R]]) -> R:
        self._lane = await self._clocks.lanes.take()
        try:
            await self._wait_for_phase(self._lane % _RAMP_TICKS)
            while True:
                with suppress(_Rewound):
                    return await super().playing(play)
        finally:
            self._clocks.lanes.give_back(self._lane)

    def saved(self, kind: type[A], asked: Callable[[list[A]], Iterable[Request]]) -> list[A]:
        try:
            steps = [msgspec.json.decode(step, type=kind) for step in self.journal.steps]
        except msgspec.DecodeError as error:
            raise Stopped(f"{self.journal.path}: was edited ({excerpt(str(error))}). Use --fresh.") from None
        self.earlier = []
        self.remember(asked(steps), steps)
        self._clocks.latencies_ms += (step.latency_ms for step in steps)
        return steps

    async def save(self, step: Answer) -> None:
        self.journal.add(Line(step=msgspec.Raw(msgspec.json.encode(step))))
        self.remember(self._asked, [step])
        if not self._timing.tick_s:  # a tick leaves no time to wait for the disk
            await self.secure(step)

    async def ask_timed(self, request: Request, at_s: float, limit_s: float | None = None) -> Timed:
        self._asked, limit_s, stalls = [request], limit_s or self.timeout_s, 0
        await (asyncio.sleep(0) if self._timing.skips_idle else sleep_until(self._zero + at_s))
        while True:
            await self.meter.budget.wait_for_room()
            if (sent_at := now()) - at_s - self._zero > LAG_LIMIT_S:
                self._zero = sent_at - at_s
            is_shared = self._clocks.lanes.are_shared
            try:
                timed = self._judged(await self.once(request, limit_s, in_game=True, paused=False), sent_at, limit_s)
            except TimeoutError:
                cost = self.abandoned_usd
                unheard = Answer(cost_usd=cost, cost_source=None if cost is None else "estimated", latency_ms=math.inf)
                timed = self._judged(unheard, sent_at, limit_s)
            except (Transient, RateLimited) as failure:
                if isinstance(failure, Transient) and self._clocks.lag.lost_since(sent_at - 1) > _FREEZE_S:
                    timed = None
                elif await self._held_for(failure):
                    continue
                else:
                    latency_ms = round(min(limit_s, now() - sent_at) * 1000, 2)
                    timed = Timed(Answer(error=excerpt(str(failure), 400), latency_ms=latency_ms), "error", 0, None)
            if timed and self._is_overloaded(timed, sent_at, is_shared=is_shared):
                self._hold(TimeoutError("The player could not keep up, so fewer games now play at once"), 0)
                self._clocks.lanes.close_one()
                await self._rejoin(queue=True)
                continue
            if timed:
                self._clocks.lanes.count_answer()
                return timed
            await self._after_stall(stalls := stalls + 1)

    def _judged(self, answer: Answer, sent_at: float, limit_s: float) -> Timed | None:
        """None if a stall of this machine has spoiled the try."""
        clocks, tick_s, limit_ms = self._clocks, self._timing.tick_s, round(limit_s * 1000, 2)
        (held, outage), is_late = self.journal.held, answer.latency_ms > limit_ms
        if tick_s and is_late and (lost_s := clocks.lag.lost_since(sent_at)):
            # A model that is too slow anyway is not asked again for every small lag.
            if lost_s > tick_s / 2 or self._usual_ms() < tick_s * 1000:
                return None
        elif not tick_s:
            if (lost_s := self._own_delay_s(sent_at)) > _STALL_S:
                return None
            # A held answer may have been thought out during the hold, so it is never quicker than the usual one.
            answer.latency_ms = round(max(answer.latency_ms - lost_s * 1000, self._usual_ms() if held else 0.0), 2)
        if is_late:
            cost = answer.cost_usd
            answer = Answer(usage=answer.usage, cost_usd=cost, cost_source=answer.cost_source, latency_ms=limit_ms)
        if not held:
            clocks.latencies_ms.append(answer.latency_ms)
        return Timed(answer, "timeout" if is_late else None, held, outage)

    def _is_overloaded(self, timed: Timed, sent_at: float, *, is_shared: bool) -> bool:
        """Whether we opened too many games. A timeout is the model's own if a later request was answered quickly."""
        clocks = self._clocks
        if not timed.late and timed.answer.latency_ms <= self._timing.slowed_ms:
            clocks.last_quick_at = max(clocks.last_quick_at, sent_at)
        if not timed.late and sent_at > clocks.overloaded_at:
            clocks.overloaded_at = -math.inf
        if timed.late != "timeout" or not self._timing.slowed_ms or clocks.last_quick_at > sent_at:
            return False
        if is_shared:
            clocks.overloaded_at = sent_at
        return sent_at < clocks.overloaded_at + _BACKLOG_S

    def _usual_ms(self) -> float:
        return statistics.median(self._clocks.latencies_ms or [0.0])

    def _own_delay_s(self, sent_at: float) -> float:
        """A short lag while the model is thinking delays nothing."""
        return sum(
            length
            for end, length in self._clocks.lag.lags_since(sent_at)
            if end - length < sent_at + _EDGE_S or end > now() - _EDGE_S or length > _FREEZE_S
        )

    async def _held_for(self, failure: Transient | RateLimited) -> bool:
        """Waits out a rate limit or an outage. Gives False for an error that only costs a step."""
        errors = self.trailing(lambda step: step.error and step.stop == "ok")
        is_limit = isinstance(failure, RateLimited)
        if not (is_limit or self.journal.held[0] or errors >= self._timing.errors_played):
            return False
        self._hold(failure, errors)
        if is_limit:
            self._clocks.lanes.close_one()
        await self.wait_after(failure)
        await self._rejoin(queue=is_limit)
        if errors:
            raise _Rewound
        return True

    def _hold(self, failure: Exception, steps_back: int) -> None:
        """Counts the request under way as held, and so many saved steps, which are forgotten."""
        if held := steps_back + (not self.journal.held[0]):
            self.take_back(steps_back)
            self.journal.add(Line(held=held, outage=self.sitting.held.outage()))
            self.write()
            self.sitting.held.review(str(failure))

    def stopping(self, stop: Stopped) -> Stopped:
        self._hold(stop, self.trailing(lambda step: step.server_fault))
        return stop

    async def _after_stall(self, stalls: int) -> None:
        """One stall is a freeze. Another at the same request means that the machine is overloaded."""
        if stalls >= MOST_STALLS:
            raise Postponed(
                f"This machine stalled {MOST_STALLS} times over one request. Close other programs. "
                "A function that keeps Python busy needs a process of its own, as python:FILE.py:NAME."
            )
        if stalls > 1:
            self._clocks.lanes.close_one()
        await self._rejoin(queue=stalls > 1)

    async def _rejoin(self, *, queue: bool) -> None:
        if queue:
            lane, self._lane = self._lane, -1
            self._clocks.lanes.give_back(lane)
            self._lane = await self._clocks.lanes.take()
        await self._wait_for_phase()

    async def _wait_for_phase(self, ticks: int = 0) -> None:
        """Lanes are spread over the tick, so that games do not all ask at once."""
        if (tick_s := self._timing.tick_s) and not self._timing.skips_idle:
            phase_s = self._lane % _PHASES * tick_s / min(_PHASES, self._clocks.lanes.most)
            await asyncio.sleep((phase_s - now()) % tick_s + ticks * tick_s)
