"""Asks off the clock, to learn whether the player is there, its latency, and how many games it can take."""

import asyncio
import itertools
import math
import statistics
from collections.abc import Iterator

from arcadebench.contract.player import Answer, Request
from arcadebench.contract.referee import ModelClient, RefereeContext

MOST_AT_ONCE = 100
_MOST_TRIED_AT_ONCE = 16  # where the requests cost money, or no clock runs
_SAY_WAITING_AFTER_S = 3
_TIMED_CALLS = 5


def slowed_ms(usual_ms: float, deadline_ms: float) -> float:
    """The latency beyond which a player is slower than it is alone, by more than noise."""
    return min(usual_ms * 1.25 + 15, deadline_ms if usual_ms < deadline_ms else math.inf)


class WarmUp:
    """`requests` are all different and none is the benchmark's, so a server's cache neither flatters nor learns."""

    def __init__(self, client: ModelClient, context: RefereeContext, requests: Iterator[Request]) -> None:
        self._client = client
        self._context = context
        self._requests = requests

    async def first_answer(self, request: Request) -> Answer:
        waiting = "No answer yet. A slow start is waited for."
        notice = asyncio.get_running_loop().call_later(_SAY_WAITING_AFTER_S, self._context.tell, waiting)
        try:
            return await self._answer(request)
        finally:
            notice.cancel()

    async def _answer(self, request: Request) -> Answer:
        return await self._client.practise(request, paused=not self._context.mode.timed)

    async def latencies_ms(self) -> list[float]:
        return [(await self._answer(next(self._requests))).latency_ms for _ in range(_TIMED_CALLS)]

    async def most_at_once(self, alone_ms: list[float], deadline_ms: float = math.inf, turns_ms: float = 0) -> int:
        """Doubles the requests in flight until the answers slow down. A burst gets two chances, against noise.

        Games that ask at different moments may also take turns: as many as the player can answer in `turns_ms`.
        """
        context, at_once, took_ms = self._context, 1, statistics.median(alone_ms)
        most = min(context.games, MOST_AT_ONCE if context.mode.timed and not context.is_paid else _MOST_TRIED_AT_ONCE)
        limit_ms = slowed_ms(took_ms, deadline_ms)
        while (fitting := max(at_once, int(at_once * turns_ms / max(1, took_ms)))) < most:
            at_once = min(2 * at_once, most)
            took_ms = await self._burst(at_once, limit_ms, turns_ms) or await self._burst(at_once, limit_ms, turns_ms)
            if not took_ms:
                break
        return min(fitting, most)

    async def _burst(self, at_once: int, limit_ms: float, turns_ms: float) -> float:
        """How long so many requests took together, or 0 if that was too long."""
        await self._context.player.keep_ready(at_once)
        requests, patience_s = itertools.islice(self._requests, at_once), at_once * limit_ms / 1000 + 1
        latencies = sorted(await asyncio.gather(*(self._client.time_once(each, patience_s) for each in requests)))
        keeps_pace = latencies[-1] < math.inf and latencies[at_once * 3 // 4] <= limit_ms
        return max(1, latencies[-1]) if keeps_pace or latencies[-1] <= turns_ms else 0
