"""The clock that times answers. asyncio's own ticks only every 15.6 ms on Windows before Python 3.13."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter

_CLOSE_ENOUGH_S = 5e-6


def now() -> float:
    return perf_counter()


async def sleep_until(moment: float) -> None:
    while (left_s := moment - now()) > _CLOSE_ENOUGH_S:  # noqa: ASYNC110 (a coarse timer wakes early)
        await asyncio.sleep(left_s)


@asynccontextmanager
async def time_limit(seconds: float) -> AsyncIterator[None]:
    """As `asyncio.timeout`, but never early."""
    loop, due = asyncio.get_running_loop(), now() + seconds
    timer: asyncio.TimerHandle

    def expire() -> None:
        nonlocal timer
        if (left_s := due - now()) > _CLOSE_ENOUGH_S:
            timer = loop.call_later(left_s, expire)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(seconds, expire)
        try:
            yield
        finally:
            timer.cancel()
