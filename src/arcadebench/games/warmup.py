"""Asks off the clock, to learn whether the player is there, its latency, and how many games it can take."""

import asyncio
import itertools
import math
import statistics
from collections.abc import Iterator

from arcadebench.contract.player import Answer, Request
from arcadebench.contract.referee import ModelClient, RefereeContext

MOST_AT_ONCE = 16
_SAY_WAITING_AFTER_S = 3
_TIMED_CALLS = 5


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

    async def most_at_once(self, alone_ms: list[float], deadline_ms: float = math.inf) -> int:
        """Doubles the requests in flight until the answers slow down. A burst gets two chances, against noise."""
        usual_ms = statistics.median(alone_ms)
        limit_ms = usual_ms * 1.25 + 15
        if usual_ms < deadline_ms:
            limit_ms = min(limit_ms, deadline_ms)
        fitting = 1
        while fitting < min(MOST_AT_ONCE, self._context.games):
            if not (await self._keeps_pace(fitting * 2, limit_ms) or await self._keeps_pace(fitting * 2, limit_ms)):
                break
            fitting *= 2
        return fitting

    async def _keeps_pace(self, at_once: int, limit_ms: float) -> bool:
        await self._context.player.keep_ready(at_once)
        requests, patience_s = itertools.islice(self._requests, at_once), at_once * limit_ms / 1000 + 1
        latencies = await asyncio.gather(*(self._client.time_once(request, patience_s) for request in requests))
        return max(latencies) < math.inf and sorted(latencies)[at_once * 3 // 4] <= limit_ms
