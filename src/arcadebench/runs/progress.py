"""What a run tells its user while it plays."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from arcadebench.terminal import remark


@dataclass(frozen=True)
class Status:
    name: str
    finished: int
    games: int
    figures: str


class Watcher:
    """Says nothing. The runner calls `progress` often, and a status is only worked out when it is shown."""

    every_s = float("inf")

    def __init__(self) -> None:
        self._shown = time.monotonic()

    def tell(self, text: str) -> None:
        pass

    def show(self, statuses: Sequence[Status]) -> None:
        pass

    def progress(self, statuses: Callable[[], Sequence[Status]]) -> None:
        if time.monotonic() - self._shown >= self.every_s:
            self._shown = time.monotonic()
            self.show(statuses())


class PlainWatcher(Watcher):
    """Plain lines, for logs and notebooks."""

    every_s = 10.0

    def tell(self, text: str) -> None:
        remark(text)

    def show(self, statuses: Sequence[Status]) -> None:
        for status in statuses:
            remark(f"{status.name}: {status.finished} of {status.games} games, {status.figures}")
