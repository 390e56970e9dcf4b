"""Starts a player's process, and passes calls to it."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from arcadebench.contract.player import Fatal, Transient
from arcadebench.errors import BadInput
from arcadebench.players.http.parsing import MAX_ANSWER_BYTES
from arcadebench.util.text import excerpt


class Child:
    """`who` is what messages call it. `returned` hears of every answer, even to a call that was cancelled."""

    def __init__(self, who: str, returned: Callable[[int], None] = lambda number: None) -> None:
        self._who = who
        self._gone = f"{who}'s process ended. What it printed is above."
        self._returned = returned
        self._waiting: dict[int, asyncio.Future[bytes]] = {}
        self._process: asyncio.subprocess.Process | None = None
        self._listening: asyncio.Task[None] | None = None

    async def start(self, spec: str, module: str, *arguments: str) -> str:
        """Waits until it has loaded, and gives what it then said."""
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", module, *arguments, stdin=pipe, stdout=pipe, limit=2 * MAX_ANSWER_BYTES
        )
        assert self._process.stdout
        greeting = (await self._process.stdout.readline()).decode()
        if not greeting.startswith("ready "):
            raise BadInput(f"{spec} could not be loaded: {excerpt(greeting, 600) or self._gone}")
        self._listening = asyncio.create_task(self._listen(self._process.stdout))
        return greeting.removeprefix("ready").strip()

    async def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.wait()
        if self._listening:
            self._listening.cancel()

    async def call(self, number: int, body: object) -> bytes:
        if self._listening and self._listening.done():
            raise Fatal(self._gone)
        answered: asyncio.Future[bytes] = asyncio.get_running_loop().create_future()
        self._waiting[number] = answered
        self.send(number, msgspec.json.encode(body, enc_hook=float))
        try:
            return await answered
        except asyncio.CancelledError:
            self.send(number, b"")
            raise
        finally:
            del self._waiting[number]

    def send(self, number: int, body: bytes) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(b"%d %s\n" % (number, body))

    def hear(self, line: bytes) -> None:
        number, status, content = line.split(b" ", 2)
        self._returned(int(number))
        answered = self._waiting.get(int(number))
        if answered is None or answered.done():
            return
        if status == b"ok":
            answered.set_result(content)
        elif status == b"fatal":
            answered.set_exception(Fatal(excerpt(content.decode(), 600)))
        else:
            answered.set_exception(Transient(f"{self._who} raised {excerpt(content.decode())}"))

    async def _listen(self, lines: asyncio.StreamReader) -> None:
        while (line := await lines.readline()).endswith(b"\n"):
            self.hear(line)
        for answered in self._waiting.values():
            if not answered.done():
                answered.set_exception(Fatal(self._gone))
