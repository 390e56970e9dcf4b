"""Spreads replaying over the machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import TypeVar

from arcadebench.contract.game import AnyGame
from arcadebench.store.cache import Cache

T = TypeVar("T")
U = TypeVar("U")
WORKERS = min(os.cpu_count() or 1, 8)
_MUCH_WORK_S = 2  # with less to replay than this, starting processes and loading compiled code would not pay


class Workers:
    """Processes that start once enough was missing from the cache, and then serve the rest of the build."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._pool: ProcessPoolExecutor | None = None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Cache, T], U], tasks: Sequence[T]) -> Iterator[U]:
        for done, task in enumerate(tasks):
            if self._cache.work_s >= _MUCH_WORK_S and WORKERS > 1 and done + 1 < len(tasks):
                spawn = multiprocessing.get_context("spawn")
                self._pool = self._pool or ProcessPoolExecutor(WORKERS, spawn, follow_parent)
                yield from self._pool.map(partial(work, self._cache), tasks[done:])
                return
            yield work(self._cache, task)


def speed_up_if_busy(cache: Cache, game: AnyGame) -> None:
    if cache.work_s >= _MUCH_WORK_S:
        game.expect_many_replays()


def follow_parent() -> None:
    """The parent answers Ctrl-C, and no worker outlives it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def leave_with_it() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=leave_with_it, daemon=True).start()
