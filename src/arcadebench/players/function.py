"""A function handed to the Python API. It runs in a thread, since a notebook's cannot move to another process."""

import hashlib
import inspect

from arcadebench.player import Answer, Prompt, Question, Request, Transient
from arcadebench.players.answers import MAX_ANSWER_BYTES, TOO_LARGE, parse_json, read_answer
from arcadebench.players.calling import Function, call_function, describe
from arcadebench.players.options import PlayerOptions
from arcadebench.players.prices import PricedPlayer
from arcadebench.text import excerpt


class PythonPlayer(PricedPlayer):
    """Gets the endpoint's request body, and returns the endpoint's answer or the bare choice or text."""

    route = "local"
    may_report_cost = True

    def __init__(self, spec: str, options: PlayerOptions) -> None:
        options.refuse("a Python function", "base_url", "api_key_env", "effort", "max_tokens")
        super().__init__(spec, options.prices)

    async def call(self, request: Request) -> bytes:
        raise NotImplementedError

    async def choose(self, question: Question) -> Answer:
        return await self._answer(question)

    async def reply(self, prompt: Prompt) -> Answer:
        return await self._answer(prompt)

    async def _answer(self, request: Request) -> Answer:
        content = await self.call(request)
        if len(content) > MAX_ANSWER_BYTES:
            raise Transient(f"The function {TOO_LARGE}")
        return self.priced(read_answer("The function", request, parse_json("The function", content)))


class FunctionPlayer(PythonPlayer):
    def __init__(self, function: Function, options: PlayerOptions) -> None:
        named = function if hasattr(function, "__qualname__") else type(function)
        super().__init__(f"python:{named.__module__}:{named.__qualname__}", options)
        self.fingerprint = _code_hash(function)
        self._function = function

    async def call(self, request: Request) -> bytes:
        try:
            return await call_function(self._function, request.body())
        except Exception as error:
            raise Transient(f"The function raised {excerpt(describe(error))}") from None


def _code_hash(function: Function) -> str | None:
    """Editing a notebook's cell makes a new player; running the same cell again does not."""

    def essence(value: object) -> object:
        if inspect.iscode(value):
            return value.co_code, value.co_names, [essence(constant) for constant in value.co_consts]
        return sorted(map(repr, value)) if isinstance(value, frozenset) else value

    code = getattr(inspect.unwrap(function), "__code__", None)
    return hashlib.sha256(repr(essence(code)).encode()).hexdigest()[:16] if code else None
