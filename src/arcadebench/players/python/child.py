"""`python:FILE.py:NAME` and `python:MODULE:NAME`: a function in a child process, so that it cannot stall the clock."""

import hashlib
from pathlib import Path

from arcadebench.contract.player import Request
from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.players.child.parent import Child
from arcadebench.players.python.in_process import PythonPlayer


class ChildPlayer(PythonPlayer):
    def __init__(self, target: str, options: RunOptions) -> None:
        self._source, _, self._name = target.rpartition(":")
        if not self._source or not self._name:
            raise BadInput(f"python:{target} names no function. Write python:FILE.py:NAME or python:MODULE:NAME.")
        is_file = self._source.endswith(".py")
        file = Path(self._source if is_file else self._source.replace(".", "/") + ".py")
        if is_file and not file.is_file():
            raise BadInput(f"{file}: there is no such file.")
        super().__init__(f"python:{file.as_posix() if is_file else self._source}:{self._name}", options)
        self.fingerprint = hashlib.sha256(file.read_bytes()).hexdigest()[:16] if file.is_file() else None
        self._child = Child("The function", self.backlog.returned)

    async def open(self) -> None:
        await super().open()
        await self._child.start(self.spec, "arcadebench.players.python.host", self._source, self._name)

    async def close(self) -> None:
        await self._child.stop()

    async def call(self, request: Request, number: int) -> bytes:
        return await self._child.call(number, request.body())
