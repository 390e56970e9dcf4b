"""A user's function as a player: from a file in a child process, or from the Python API in a thread."""

import asyncio
import contextvars
import hashlib
import inspect
import itertools
import json
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from arcadebench.contract.player import (
    OPEN_CALL,
    Advice,
    Answer,
    OpenCall,
    Player,
    Prompt,
    Question,
    Ready,
    Request,
    Traits,
    Transient,
)
from arcadebench.errors import BadInput
from arcadebench.options import Named
from arcadebench.players.child.parent import Child
from arcadebench.players.child.pipes import describe
from arcadebench.players.http.parsing import MAX_ANSWER_BYTES, TOO_LARGE, parse_json, read_answer
from arcadebench.players.pricing.prices import Prices
from arcadebench.players.python.loop_time import charging, following_tasks
from arcadebench.util.text import excerpt

_MOST_STUCK = 2
_GIVE_UP_S = 10.0  # on a call that may never return
_LOOK_EVERY_S = 0.01
_ADVICE = Advice(
    choose='A function returns an option, like "up", or {"choice": "up"}.',
    reply='A function returns TEXT or {"reply": TEXT}, with TEXT in the form that the prompt shows.',
    only_reasoning='What a function returns as "reasoning" is never played. Return the answer itself too.',
    cut_prompt="Give the model behind the function the whole request, and a context that holds it.",
)
Function = Callable[[dict[str, Any]], Any]


class Threads:
    """No call waits for another. They are daemons, since a late call must not hold up the exit."""

    def __init__(self) -> None:
        self._idle: list[SimpleQueue[Callable[[], None] | None]] = []

    def start(self, work: Callable[[], None]) -> None:
        if self._idle:
            self._idle.pop().put(work)
        else:
            threading.Thread(target=self._serve, args=(work, SimpleQueue()), daemon=True).start()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().put(None)

    def _serve(self, work: Callable[[], None] | None, inbox: "SimpleQueue[Callable[[], None] | None]") -> None:
        while work:
            work()
            self._idle.append(inbox)
            work = inbox.get()


class Backlog:
    """A call that has begun cannot be stopped, so after a hang the function would work through expired requests.

    While abandoned calls are stuck, new ones wait here, where they can still be dropped. A call is not stuck once a
    later one has returned, since the function then works on several at once.
    """

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self._abandoned: dict[int, float] = {}
        self._latest_returned = -1

    async def admit(self) -> int:
        """Gives the call's number."""
        while len(self._abandoned) >= _MOST_STUCK:
            recently = time.monotonic() - _GIVE_UP_S
            stuck = (
                (call, at) for call, at in self._abandoned.items() if call > self._latest_returned and at > recently
            )
            self._abandoned = dict(stuck)
            if len(self._abandoned) >= _MOST_STUCK:
                await asyncio.sleep(_LOOK_EVERY_S)
        return next(self._numbers)

    def abandon(self, call: int) -> None:
        self._abandoned[call] = time.monotonic()

    def returned(self, call: int) -> None:
        """From any thread."""
        self._latest_returned = max(self._latest_returned, call)


def as_json(returned: Any) -> bytes:
    return _ENCODER.encode(returned).encode()


async def in_thread(threads: Threads, work: Callable[[], Any]) -> Any:
    outcome: Future[Any] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except (SystemExit, StopIteration) as error:  # asyncio would obey the one and hang on the other
            outcome.set_exception(RuntimeError(repr(error)))
        except Exception as error:
            outcome.set_exception(error)

    threads.start(partial(contextvars.copy_context().run, run))
    return await asyncio.wrap_future(outcome)


def _plain(value: Any) -> Any:
    """Arrays and their scalars become lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


_ENCODER = json.JSONEncoder(default=_plain, skipkeys=True)


class PythonPlayer(Player):
    """Gets the endpoint's request body, and returns the endpoint's answer or the bare choice or text."""

    takes = ("instructions",)

    def __init__(self, spec: str, named: Named, fingerprint: str | None = None) -> None:
        pricing = Prices(spec, named.options.prices)
        self.traits = Traits(spec=spec, fingerprint=fingerprint, pricing=pricing, may_report_cost=True, advice=_ADVICE)
        self.backlog = Backlog()

    async def call(self, request: Request, number: int) -> bytes:
        """Tells the backlog when the function returns, even if this call was cancelled."""
        raise NotImplementedError

    async def choose(self, question: Question) -> Answer:
        return await self._answer(question)

    async def reply(self, prompt: Prompt) -> Answer:
        return await self._answer(prompt)

    async def _answer(self, request: Request) -> Answer:
        number = await self.backlog.admit()
        try:
            content = await self.call(request, number)
        except asyncio.CancelledError:
            self.backlog.abandon(number)
            raise
        if len(content) > MAX_ANSWER_BYTES:
            raise Transient(f"The function {TOO_LARGE}")
        return read_answer("The function", request, parse_json("The function", content))


class FunctionPlayer(PythonPlayer):
    """It stays in this process, since a notebook's function cannot move."""

    def __init__(self, named: Named, function: Function) -> None:
        if not callable(function):
            raise BadInput(
                f"A player is a function, or is written as on the command line: not a {type(function).__name__}."
            )
        own = function if hasattr(function, "__qualname__") else type(function)
        super().__init__(f"python:{own.__module__}:{own.__qualname__}", named)
        self._function, self._threads = function, Threads()
        self._opened = ExitStack()

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        self._opened.callback(self._threads.close)
        self._opened.enter_context(following_tasks())
        return Ready()

    async def close(self) -> None:
        self._opened.close()

    def _charge(self, seconds: float) -> None:
        self.blocked_s += seconds

    async def call(self, request: Request, number: int) -> bytes:
        def work() -> Any:
            try:
                return self._function(request.body())
            finally:
                self.backlog.returned(number)

        try:
            returned = work() if inspect.iscoroutinefunction(self._function) else await in_thread(self._threads, work)
            return as_json(await charging(returned, self._charge) if inspect.isawaitable(returned) else returned)
        except Exception as error:
            raise Transient(f"The function raised {excerpt(describe(error))}") from None


class ChildPlayer(PythonPlayer):
    """`python:FILE.py:NAME` and `python:MODULE:NAME`. In a process of its own, it cannot stall the clock."""

    def __init__(self, named: Named) -> None:
        self._source, _, self._name = named.target.rpartition(":")
        if not self._source or not self._name:
            raise BadInput(f"python:{named.target} names no function. Write python:FILE.py:NAME or python:MODULE:NAME.")
        is_file = self._source.endswith(".py")
        file = Path(self._source if is_file else self._source.replace(".", "/") + ".py")
        if is_file and not file.is_file():
            raise BadInput(f"{file}: there is no such file.")
        digest = hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else None
        super().__init__(f"python:{file.as_posix() if is_file else self._source}:{self._name}", named, digest)
        self._child = Child("The function", self.backlog.returned)

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        await self._child.start(self.traits.spec, "arcadebench.players.python.host", self._source, self._name)
        return Ready()

    async def close(self) -> None:
        await self._child.stop()

    async def call(self, request: Request, number: int) -> bytes:
        call = OPEN_CALL.get(OpenCall())
        return await self._child.call(number, (call.game, call.turn, request.body()))
