"""The whole harness on simulated time, where minutes of the wall clock pass in milliseconds."""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import looptime
from msgspec.structs import replace

from arcadebench.contract.game import find_game
from arcadebench.contract.player import Answer, Player, Traits
from arcadebench.options import RunOptions
from arcadebench.runner.entrants import entrants_of
from arcadebench.runner.progress import Watcher
from arcadebench.runner.scheduler import play_runs
from arcadebench.util import clock


class Scripted(Player):
    """`script(body, call_number)` gives seconds to wait, then a choice or text, an `Answer`, or a failure to raise."""

    def __init__(self, script, spec="scripted:one", model=None, **traits):
        self.script, self.model = script, model
        # Its script goes by the number of the call, so it is never asked whether it has changed.
        self.traits = Traits(**{"spec": spec, "evidence": "fingerprint", "may_report_cost": True} | traits)
        self.calls = []  # (time, body)

    async def choose(self, request):
        self.calls.append((asyncio.get_running_loop().time(), request.body()))
        seconds, outcome = self.script(request.body(), len(self.calls) - 1)
        await asyncio.sleep(seconds)
        if isinstance(outcome, Exception):
            raise outcome
        if isinstance(outcome, Answer):
            return outcome
        return Answer(**{"choice" if "state" in request.body() else "text": outcome}, model=self.model)

    reply = choose

    def having(self, **traits):
        self.traits = replace(self.traits, **traits)
        return self


class Listener(Watcher):
    every_s = 0

    def __init__(self):
        super().__init__()
        self.told, self.shown = [], []

    def tell(self, text):
        self.told.append(text)

    def show(self, statuses):
        self.shown += statuses


class _Loop(looptime.LoopTimeEventLoop, asyncio.SelectorEventLoop):
    def run_in_executor(self, executor, work, *arguments):
        """Simulated time would race ahead of a real thread."""
        done = Future()
        try:
            done.set_result(work(*arguments))
        except Exception as error:
            done.set_exception(error)
        return asyncio.wrap_future(done, loop=self)


def simulate(game, *players, watcher=None, out=Path("run"), **options):
    """Returns the runner's outcome. It plays on a thread of its own, as Playwright's loop may have this one."""

    def play():
        loop = _Loop(noop_cycles=0)
        try:
            clock.perf_counter = loop.time
            entrants = entrants_of(find_game(game), players, RunOptions.named({"out": out, **options}))
            return loop.run_until_complete(play_runs(entrants, watcher or Watcher()))
        finally:
            clock.perf_counter = time.perf_counter
            loop.run_until_complete(asyncio.sleep(0))
            loop.close()

    with (
        mock.patch("arcadebench.runner.entrants.make_player", lambda player, *_: player),
        ThreadPoolExecutor(1) as thread,
    ):
        return thread.submit(play).result()


def freeze(seconds):
    """The harness does nothing for this long, as if the machine were busy."""
    asyncio.get_running_loop()._LoopTimeEventLoop__now += round(seconds * 1_000_000)
