"""The child process of a `python:` player."""

import asyncio
import importlib
import importlib.util
import inspect
import json
import operator
import sys
from collections.abc import Awaitable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from arcadebench.contract.player import OPEN_CALL, OpenCall
from arcadebench.players.child.pipes import Line, Pipes, one_line
from arcadebench.players.http.parsing import MAX_ANSWER_BYTES
from arcadebench.players.python.player import Function, Threads, as_json


def load_function(source: str, name: str) -> Function:
    sys.path.insert(0, str(Path.cwd()))
    if source.endswith(".py"):
        file = Path(source).resolve()
        sys.path.insert(0, str(file.parent))
        spec = importlib.util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, module)
        spec.loader.exec_module(module)
    else:
        module = importlib.import_module(source)
    function: Function = operator.attrgetter(name)(module)
    if not callable(function):
        raise TypeError(f"{name} is not a function")
    return function


class Host:
    """Each call answers from its own thread, since every hand-off between threads would count as latency."""

    def __init__(self, function: Function, pipes: Pipes) -> None:
        self.loop = asyncio.new_event_loop()
        self._function = function
        self._answer = pipes.answer
        self._threads = Threads()
        self._awaited: dict[bytes, Future[None]] = {}

    def take(self, requests: list[Line]) -> None:
        """A request whose cancellation has come already is dropped unstarted."""
        expired = {number for number, body in requests if not body}
        for number, body in requests:
            if not body and (awaited := self._awaited.pop(number, None)):
                awaited.cancel()
            elif body and number in expired:
                self._answer(number, b"error expired")
            elif body and inspect.iscoroutinefunction(self._function):
                self._call(number, body)
            elif body:
                self._threads.start(partial(self._call, number, body))

    def _call(self, number: bytes, body: bytes) -> None:
        try:
            game, turn, request = json.loads(body)
            OPEN_CALL.set(OpenCall(game, turn))
            returned = self._function(request)
            if inspect.isawaitable(returned):
                self._awaited[number] = done = asyncio.run_coroutine_threadsafe(
                    self._await(number, returned), self.loop
                )
                done.add_done_callback(lambda _: self._awaited.pop(number, None))
            else:
                self._answer(number, _ok(returned))
        except (Exception, SystemExit) as error:
            self._answer(number, b"error " + one_line(error))

    async def _await(self, number: bytes, returned: Awaitable[Any]) -> None:
        try:
            self._answer(number, _ok(await returned))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            self._answer(number, b"error " + one_line(error))


def _ok(returned: Any) -> bytes:
    return b"ok " + as_json(returned)[: MAX_ANSWER_BYTES + 1]  # one byte more is enough for the harness to refuse it


def main() -> None:
    pipes = Pipes()
    source, name = sys.argv[1:]
    sys.argv = [source]
    try:
        host = Host(load_function(source, name), pipes)
    except (Exception, SystemExit) as error:
        pipes.fail(error)
    pipes.ready(host.take)
    host.loop.run_forever()


if __name__ == "__main__":
    main()
