"""Calls a user's function, sync or async. The Python API's runs in a thread, since a notebook's cannot move."""

import asyncio
import inspect
import json
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from arcadebench.contract.player import Advice, Answer, Player, Prompt, Question, Request, Transient
from arcadebench.options import MODEL_OPTIONS, RunOptions
from arcadebench.players.child.pipes import describe
from arcadebench.players.http.parsing import MAX_ANSWER_BYTES, TOO_LARGE, parse_json, read_answer
from arcadebench.players.pricing.prices import Prices
from arcadebench.players.python.backlog import Backlog
from arcadebench.players.python.fingerprint import Fingerprint, code_fingerprint
from arcadebench.players.python.old_fingerprint import OldFingerprint
from arcadebench.players.python.threads import Threads
from arcadebench.util.text import excerpt

Function = Callable[[dict[str, Any]], Any]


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

    threads.start(run)
    return await asyncio.wrap_future(outcome)


def _plain(value: Any) -> Any:
    """Arrays and their scalars become lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else repr(value)


_ENCODER = json.JSONEncoder(default=_plain, skipkeys=True)


class PythonPlayer(Player):
    """Gets the endpoint's request body, and returns the endpoint's answer or the bare choice or text."""

    route = "local"
    may_report_cost = True
    advice = Advice(
        choose='A function returns an option, like "up", or {"answers": {"snake": {"choice": "up"}}}.',
        reply='A function returns TEXT or {"reply": TEXT}, with TEXT in the form that the prompt shows.',
        only_reasoning='What a function returns as "reasoning" is never played. Return the answer itself too.',
        cut_prompt="Give the model behind the function the whole request, and a context that holds it.",
    )

    def __init__(self, spec: str, options: RunOptions) -> None:
        options.refuse("a Python function", *MODEL_OPTIONS)
        self.spec = spec
        self.pricing = Prices(spec, options.prices)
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
    def __init__(self, function: Function, options: RunOptions) -> None:
        named = function if hasattr(function, "__qualname__") else type(function)
        super().__init__(f"python:{named.__module__}:{named.__qualname__}", options)
        found = Fingerprint(function)
        self.fingerprint, self.attributes = found.digest, found.other_attributes
        self.earlier_fingerprints = OldFingerprint(function).digest, code_fingerprint(function)
        self._function, self._threads = function, Threads()

    async def close(self) -> None:
        self._threads.close()

    async def call(self, request: Request, number: int) -> bytes:
        def work() -> Any:
            try:
                return self._function(request.body())
            finally:
                self.backlog.returned(number)

        try:
            returned = work() if inspect.iscoroutinefunction(self._function) else await in_thread(self._threads, work)
            return as_json(await returned if inspect.isawaitable(returned) else returned)
        except Exception as error:
            raise Transient(f"The function raised {excerpt(describe(error))}") from None
