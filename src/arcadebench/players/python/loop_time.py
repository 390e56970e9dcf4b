"""Measures how long an async function keeps the event loop busy, so that this is never taken for a stall of ours."""

import asyncio
import types
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from arcadebench.util.clock import now

_CHARGE: ContextVar[Callable[[float], None]] = ContextVar("charge")


async def charging(awaitable: Awaitable[Any], charge: Callable[[float], None]) -> Any:
    """Awaits it, and hands `charge` the seconds of each stretch that it, or a task that it starts, runs for."""
    token = _CHARGE.set(charge)
    try:
        return await _timed(awaitable.__await__(), charge)
    finally:
        _CHARGE.reset(token)


@types.coroutine
def _timed(stretches: Generator[Any, Any, Any], charge: Callable[[float], None]) -> Generator[Any, Any, Any]:
    resume: Callable[[Any], Any] = stretches.send
    given: Any = None
    while True:
        started = now()
        try:
            awaited = resume(given)
        except StopIteration as returned:
            return returned.value
        finally:
            charge(now() - started)
        try:
            resume, given = stretches.send, (yield awaited)
        except BaseException as thrown:
            resume, given = stretches.throw, thrown


@contextmanager
def following_tasks() -> Iterator[None]:
    loop = asyncio.get_running_loop()
    usual = loop.get_task_factory()

    def make_task(loop: asyncio.AbstractEventLoop, work: Any, **settings: Any) -> Any:
        if charge := _CHARGE.get(None):
            work = charging(work, charge)
        return usual(loop, work, **settings) if usual else asyncio.Task(work, loop=loop, **settings)

    if not (is_followed := getattr(usual, "__module__", None) == __name__):
        loop.set_task_factory(make_task)
    try:
        yield
    finally:
        if not is_followed:
            loop.set_task_factory(usual)
