"""Calls a user's function, sync or async, and gives back what it returned as JSON."""

import asyncio
import inspect
import json
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

Function = Callable[[dict[str, Any]], Any]


async def call_function(function: Function, body: dict[str, Any]) -> bytes:
    returned = function(body) if inspect.iscoroutinefunction(function) else await in_thread(lambda: function(body))
    if inspect.isawaitable(returned):
        returned = await returned
    return json.dumps(returned, default=_plain, skipkeys=True).encode()


async def in_thread(work: Callable[[], Any]) -> Any:
    """A thread of its own: a late call cannot be stopped, and must hold up neither the next call nor the exit."""
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except (SystemExit, StopIteration) as error:  # asyncio would obey the one and hang on the other
            outcome.set_exception(RuntimeError(repr(error)))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _plain(value: Any) -> Any:
    """Arrays and their scalars become lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def describe(error: BaseException) -> str:
    """The exception and the line that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if frame.filename.startswith("<frozen") else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}{place}"
