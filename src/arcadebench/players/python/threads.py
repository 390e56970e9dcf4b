"""Threads for calls to a user's function."""

import threading
from collections.abc import Callable
from queue import SimpleQueue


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
