"""Plays the missing games of one or more players, board by board, under one cap."""

import asyncio
import gc
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack, ExitStack
from dataclasses import dataclass
from typing import Any, TypeVar

from arcadebench.contract.records import Slot
from arcadebench.contract.referee import Stopped
from arcadebench.errors import ArcadeError
from arcadebench.runner.budget import Budget, CapReached, Unpriced
from arcadebench.runner.entrants import Entrant, labels, prepare
from arcadebench.runner.player_run import PlayerRun
from arcadebench.runner.progress import Watcher, with_total
from arcadebench.store.medians import Scorers
from arcadebench.store.run import Run
from arcadebench.util.text import count, redact

T = TypeVar("T")
_LOOK_EVERY_S = 0.25
_FLUSH_EVERY_S = 1.0


@dataclass(frozen=True)
class RunReport:
    runs: list[Run]
    games: list[int]  # asked of each
    stop: ArcadeError | None  # why some are left unplayed


async def play_runs(entrants: Sequence[Entrant], watcher: Watcher) -> RunReport:
    planned_runs, cap_usd = prepare(entrants), entrants[0].options.max_cost
    for player in (planned.player for planned in planned_runs):
        if cap_usd is not None and player and player.price(1, 1) is None and not player.may_report_cost:
            raise Unpriced(player)

    scorers = Scorers()
    for planned in planned_runs:
        scorers.of(planned.game, planned.mode)  # a bad file of medians is refused before anything is spent

    def teller(label: str) -> Callable[[str], None]:
        prefix = f"{label}: " if len(planned_runs) > 1 else ""
        return lambda text: watcher.tell(prefix + text)

    named = zip(planned_runs, labels(planned_runs), strict=True)
    player_runs = [PlayerRun(planned, label, scorers, teller(label)) for planned, label in named]
    scheduler = _Scheduler(player_runs, Budget(cap_usd), watcher)
    async with AsyncExitStack() as stack:
        for player_run in player_runs:
            player_run.open()
            stack.callback(scheduler.close, player_run)
        await scheduler.play()
    asked = [len(planned.slots) for planned in planned_runs]
    return RunReport([player_run.run() for player_run in player_runs], asked, scheduler.stop)


def run_on_fine_clock(work: Coroutine[Any, Any, T]) -> T:
    """As `asyncio.run`, whose own clock ticks only every 15.6 ms on Windows before Python 3.13."""
    with ExitStack() as stack, asyncio.Runner() as runner:
        # Requests in flight are no garbage, yet looking through them would take a tenth of a step.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(50_000)
        runner.get_loop().time = time.perf_counter  # type: ignore[method-assign]
        return runner.run(work)


class _Scheduler:
    def __init__(self, player_runs: list[PlayerRun], budget: Budget, watcher: Watcher) -> None:
        self.stop: ArcadeError | None = None
        self._player_runs = player_runs
        self._models = [player_run for player_run in player_runs if player_run.planned.player]
        self._budget = budget
        self._watcher = watcher
        self._games: dict[asyncio.Task[None], PlayerRun] = {}
        self._time = asyncio.get_running_loop().time
        self._flushed = self._time()

    async def play(self) -> None:
        self._count_earlier_spend()
        player_run = self._player_runs[0]
        async with AsyncExitStack() as stack:
            try:
                # Reference players compute, so they finish before any clock starts.
                for player_run in self._player_runs:
                    await self._play_reference(player_run)
                active = [player_run for player_run in self._models if player_run.waiting]
                for player_run in active:
                    self._budget.check()
                    if not self._budget.covers(player_run.cost_of_starting()):
                        raise self._budget.reached("would not cover a warm-up and another game")
                    await stack.enter_async_context(player_run.connected(self._budget))
                for player_run in active:
                    await player_run.warm_up()
            except Stopped as stop:
                self._halt(stop, player_run)
                return
            stack.push_async_callback(self._cancel_games)
            await self._play_models()

    def close(self, player_run: PlayerRun) -> None:
        try:
            player_run.folder.close()
        except Stopped as stop:
            self._halt(stop, player_run)

    def _count_earlier_spend(self) -> None:
        for player_run in self._models:
            spend = player_run.folder.spend.filled_in()
            self._budget.spent_usd += spend.known_usd
            if self._budget.cap_usd is not None and spend.unpriced_calls:
                player_run.tell(f"The cap cannot count {count(spend.unpriced_calls, 'earlier call')} without a price.")

    async def _play_reference(self, player_run: PlayerRun) -> None:
        if player_run.planned.player is None and player_run.waiting:
            player_run.tell(f"Playing {count(len(player_run.waiting), 'game')}, each in well under a second.")
            while player_run.waiting:
                await player_run.play_reference()
                await self._keep_up()

    async def _play_models(self) -> None:
        while True:
            while self.stop is None and (entering := self._next_entering()):
                self._games.update({player_run.start_game(): player_run for player_run in entering})
            if not self._games:
                return
            await asyncio.wait(self._games, timeout=_LOOK_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
            await self._keep_up()
            # Nothing is awaited from here to the next start, so no game starts after one that stopped the run.
            for task in [task for task in self._games if task.done()]:
                player_run = self._games.pop(task)
                try:
                    task.result()
                except Stopped as stop:
                    self._halt(stop, player_run)

    def _next_entering(self) -> list[PlayerRun]:
        """Everyone who lacks the earliest game starts it together, so that a stop leaves equal sets."""
        slot = min((player_run.waiting[0] for player_run in self._models if player_run.waiting), default=None)
        entering = [player_run for player_run in self._models if player_run.waiting[:1] == [slot]]
        if slot is None or any(len(player_run.playing) >= player_run.parallel for player_run in entering):
            return []
        return entering if self._budget.cap_usd is None or self._affordable(entering, slot) else []

    def _affordable(self, entering: list[PlayerRun], slot: Slot) -> bool:
        """Near the cap, open games finish before others start."""
        costs = [player_run.expected_cost([slot]) for player_run in entering]
        if self._games:
            costs += [player_run.expected_cost(player_run.playing) for player_run in self._models]
            return None not in costs and self._budget.covers(sum(filter(None, costs)))
        try:
            self._budget.check()
            is_new_game = len(entering) > 1 and all(slot not in player_run.folder.journals for player_run in entering)
            is_measured = all(player_run.folder.played for player_run in entering)
            if is_new_game and is_measured and not self._budget.covers(sum(filter(None, costs))):
                raise self._budget.reached("would not cover another game for every player")
        except CapReached as stop:
            self._halt(stop, entering[0])
        return self.stop is None

    async def _keep_up(self) -> None:
        self._watcher.progress(lambda: with_total([each.status() for each in self._player_runs], self._budget.cap_usd))
        if self._time() - self._flushed < _FLUSH_EVERY_S:
            return
        self._flushed = self._time()
        for player_run in self._player_runs:
            try:
                await player_run.folder.flush()
            except Stopped as stop:
                self._halt(stop, player_run)

    def _halt(self, stop: Stopped, player_run: PlayerRun) -> None:
        """No game starts after this. Open ones play on, or meet the same trouble themselves."""
        if self.stop is None:
            whose = "" if len(self._player_runs) == 1 or isinstance(stop, CapReached) else f"{player_run.label}: "
            stop.args = (redact(f"{whose}{stop}"),)
            self.stop = stop

    async def _cancel_games(self) -> None:
        for task in self._games:
            task.cancel()
        await asyncio.gather(*self._games, return_exceptions=True)
