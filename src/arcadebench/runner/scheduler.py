"""Plays the missing games of one or more players, board by board, under one cap."""

import asyncio
import gc
import time
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from arcadebench.contract.records import Slot
from arcadebench.contract.referee import Postponed, Stopped
from arcadebench.runner.budget import Budget, CapReached, Unpriced
from arcadebench.runner.entrants import Entrant, labels, prepare
from arcadebench.runner.folders import paid_runs_beside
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
    stops: list[Stopped | None]  # why each has games left unplayed
    stop: Stopped | None  # all of those in one


async def play_runs(
    entrants: Sequence[Entrant], watcher: Watcher, opened: Callable[[Sequence[Path]], None] | None = None
) -> RunReport:
    """`opened` is told the runs' folders, before any clock starts."""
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
        folders = [planned.folder for planned in planned_runs]
        parents = {folder.parent for folder, each in zip(folders, entrants, strict=True) if each.out_is_parent}
        if cap_usd is not None and (left_out := paid_runs_beside(parents, folders)):
            watcher.tell(left_out)
        if opened:
            opened(folders)
        await scheduler.play()
    asked = [len(planned.slots) for planned in planned_runs]
    stops = [each.stop or (scheduler.capped if each.waiting else None) for each in player_runs]
    return RunReport([each.run() for each in player_runs], asked, stops, _in_one(player_runs, scheduler.capped))


def _in_one(player_runs: Sequence[PlayerRun], capped: CapReached | None) -> Stopped | None:
    stopped = [(each.label, each.stop) for each in player_runs if each.stop]
    if len(player_runs) == 1 or not stopped:
        return player_runs[0].stop or capped
    lines = [f"{label}: {stop}" for label, stop in stopped] + ([str(capped)] if capped else [])
    may_pass = not capped and all(isinstance(stop, Postponed) for _, stop in stopped)
    return (Postponed if may_pass else Stopped)("\n".join(lines))


def run_on_fine_clock(work: Coroutine[Any, Any, T]) -> T:
    """As `asyncio.run`, whose own clock ticks only every 15.6 ms on Windows before Python 3.13."""
    with ExitStack() as stack, asyncio.Runner() as runner:
        # Requests in flight are no garbage, yet looking through them would take a tenth of a step.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(50_000)
        # A timer that is due within the resolution fires at once, so that has to be the fine clock's too.
        resolution = time.get_clock_info("perf_counter").resolution
        vars(runner.get_loop()).update(time=time.perf_counter, _clock_resolution=resolution)
        return runner.run(work)


class _Scheduler:
    def __init__(self, player_runs: list[PlayerRun], budget: Budget, watcher: Watcher) -> None:
        self.capped: CapReached | None = None  # the one stop that is everyone's
        self._player_runs = player_runs
        self._models = [player_run for player_run in player_runs if player_run.planned.player]
        self._budget = budget
        self._watcher = watcher
        self._games: dict[asyncio.Task[None], PlayerRun] = {}
        self._time = asyncio.get_running_loop().time
        self._flushed = self._time()

    async def play(self) -> None:
        self._count_earlier_spend()
        async with AsyncExitStack() as stack:
            for player_run in self._player_runs:  # reference players compute, so they finish before any clock starts
                with self._stopping(player_run):
                    await self._play_reference(player_run)
            for player_run in self._active():
                with self._stopping(player_run):
                    self._budget.check()
                    if not self._budget.covers(player_run.cost_of_starting()):
                        raise self._budget.reached("would not cover a warm-up and another game")
                    await stack.enter_async_context(player_run.connected(self._budget))
            for player_run in self._active():
                with self._stopping(player_run):
                    await player_run.warm_up()
            stack.push_async_callback(self._cancel_games)
            await self._play_models()

    def close(self, player_run: PlayerRun) -> None:
        with self._stopping(player_run):
            player_run.folder.close()

    def _active(self) -> Iterator[PlayerRun]:
        """The models that may start a game."""
        return (each for each in self._models if each.waiting and not (each.stop or self.capped))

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
            while entering := self._next_entering():
                self._games.update({player_run.start_game(): player_run for player_run in entering})
            if not self._games:
                return
            await asyncio.wait(self._games, timeout=_LOOK_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
            await self._keep_up()
            # Nothing is awaited from here to the next start, so no game starts after one that stopped the run.
            for task in [task for task in self._games if task.done()]:
                with self._stopping(self._games.pop(task)):
                    task.result()

    def _next_entering(self) -> list[PlayerRun]:
        """Everyone who lacks the earliest game starts it together, so that a stop leaves equal sets."""
        active = list(self._active())
        slot = min((player_run.waiting[0] for player_run in active), default=None)
        entering = [player_run for player_run in active if player_run.waiting[0] == slot]
        if slot is None or any(len(player_run.playing) >= player_run.parallel for player_run in entering):
            return []
        return entering if self._budget.cap_usd is None or self._affordable(entering, slot) else []

    def _affordable(self, entering: list[PlayerRun], slot: Slot) -> bool:
        """Near the cap, open games finish before others start."""
        costs = [player_run.expected_cost([slot]) for player_run in entering]
        if self._games:
            costs += [player_run.expected_cost(player_run.playing) for player_run in self._models]
            return None not in costs and self._budget.covers(sum(filter(None, costs)))
        with self._stopping(entering[0]):
            self._budget.check()
            is_new_game = len(entering) > 1 and all(slot not in player_run.folder.journals for player_run in entering)
            is_measured = all(player_run.folder.played for player_run in entering)
            if is_new_game and is_measured and not self._budget.covers(sum(filter(None, costs))):
                raise self._budget.reached("would not cover another game for every player")
        return self.capped is None

    async def _keep_up(self) -> None:
        self._watcher.progress(lambda: with_total([each.status() for each in self._player_runs], self._budget.cap_usd))
        if self._time() - self._flushed < _FLUSH_EVERY_S:
            return
        self._flushed = self._time()
        for player_run in self._player_runs:
            with self._stopping(player_run):
                await player_run.folder.flush()

    @contextmanager
    def _stopping(self, player_run: PlayerRun) -> Iterator[None]:
        """After a stop, that player starts no game. Its open ones play on, or meet the same trouble themselves."""
        try:
            yield
        except CapReached as stop:
            self.capped = self.capped or stop
        except Stopped as stop:
            if player_run.stop is None:
                stop.args = (redact(str(stop)),)
                player_run.stop = stop
                if len(self._player_runs) > 1:
                    player_run.tell(f"Stopped, and the others play on: {stop}")

    async def _cancel_games(self) -> None:
        for task in self._games:
            task.cancel()
        await asyncio.gather(*self._games, return_exceptions=True)
