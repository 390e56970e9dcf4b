"""Plays the missing games of one or more players, board by board, under one cap."""

import asyncio
import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from arcadebench.contract.records import Slot
from arcadebench.contract.referee import Postponed, Stopped
from arcadebench.runner.budget import Budget, CapReached, Unpriced
from arcadebench.runner.entrants import Entrant, labels
from arcadebench.runner.folders import paid_runs_beside, stored_runs
from arcadebench.runner.player_run import PlayerRun
from arcadebench.runner.progress import Prefixed, Watcher, with_total
from arcadebench.store.medians import Scorers
from arcadebench.store.run import Run
from arcadebench.util.clock import now
from arcadebench.util.text import count, redact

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
    budget, scorers = Budget(entrants[0].options.max_cost), Scorers()
    for entrant in entrants:
        traits = entrant.player.traits if entrant.player and budget.cap_usd is not None else None
        if traits and traits.pricing.price(1, 1) is None and not traits.may_report_cost:
            raise Unpriced(traits)
        scorers.of(entrant.game, entrant.mode)  # a bad file of medians is refused before anything is spent
    async with AsyncExitStack() as exits:
        # Requests in flight are no garbage, and looking through them would make steps late.
        exits.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(50_000)
        runs = [
            PlayerRun(entrant, label, budget, Prefixed(watcher, label) if entrants[1:] else watcher, exits)
            for entrant, label in zip(entrants, labels(entrants), strict=True)
        ]
        scheduler = _Scheduler(runs, budget, watcher, scorers)
        exits.callback(scheduler.close)
        await scheduler.open()
        folders = [run.folder.path for run in runs if run.is_open]
        parents = {run.folder.path.parent for run in runs if run.entrant.is_planned or runs[1:]}
        if budget.cap_usd is not None and (left_out := paid_runs_beside(parents, folders)):
            watcher.tell(left_out)
        if opened:
            opened(folders)
        await scheduler.play()
    capped = scheduler.capped and budget.in_words(scheduler.capped)
    stops, asked = list(map(scheduler.stop_of, runs)), [len(entrant.slots) for entrant in entrants]
    return RunReport([run.run(scorers) for run in runs], asked, stops, _in_one(runs, capped))


def _in_one(player_runs: Sequence[PlayerRun], capped: CapReached | None) -> Stopped | None:
    stopped = [(each.label, each.stop) for each in player_runs if each.stop]
    if len(player_runs) == 1 or not stopped:
        return player_runs[0].stop or capped
    lines = [f"{label}: {stop}" for label, stop in stopped] + ([str(capped)] if capped else [])
    may_pass = not capped and all(isinstance(stop, Postponed) for _, stop in stopped)
    return (Postponed if may_pass else Stopped)("\n".join(lines))


class _Scheduler:
    def __init__(self, player_runs: list[PlayerRun], budget: Budget, watcher: Watcher, scorers: Scorers) -> None:
        self.capped: CapReached | None = None  # the one stop that is everyone's
        self._player_runs, self._budget, self._watcher, self._scorers = player_runs, budget, watcher, scorers
        self._models = [player_run for player_run in player_runs if player_run.meter]
        self._games: dict[asyncio.Task[None], PlayerRun] = {}
        self._flushed = now()

    async def open(self) -> None:
        """What all the players have spent counts against the cap before any is asked whether it has changed."""
        stored = {player_run: stored_runs(player_run.entrant) for player_run in self._player_runs}
        for player_run, found in stored.items():
            if player_run.meter and found and not player_run.entrant.options.fresh:
                player_run.meter.go_on_from(found[0].manifest.spend)
        for player_run, found in stored.items():
            taken = [other.folder.path for other in self._player_runs if other.is_open]
            with self._stopping(player_run):
                await player_run.open([run for run in found if run.folder not in taken])
            unpriced = player_run.folder.spend.filled_in().unpriced_calls
            if self._budget.cap_usd is not None and unpriced:
                player_run.tell(f"The cap cannot count {count(unpriced, 'earlier call')} without a price.")

    async def play(self) -> None:
        for player_run in self._player_runs:  # reference players compute, so they finish before any clock starts
            with self._stopping(player_run):
                await self._play_reference(player_run)
        for player_run in self._active(self._models):
            with self._stopping(player_run):
                self._budget.check()
                if not self._budget.covers(player_run.cost_of_starting()):
                    raise CapReached("would not cover a warm-up and another game")
                await player_run.get_ready()
        # A player that computes here, against the clock, must not be made late by another.
        alone = [each for each in self._models if each.entrant.mode.timed and each.entrant.identity.route == "local"]
        for together in ([each for each in self._models if each not in alone], *([each] for each in alone)):
            await self._play_together(list(self._active(together)))

    def close(self) -> None:
        for player_run in self._player_runs:
            with self._stopping(player_run):
                if player_run.is_open:
                    player_run.folder.manifest.sittings[-1].cause = str(self.stop_of(player_run) or "")[:1000] or None
                    player_run.folder.close()

    def stop_of(self, player_run: PlayerRun) -> Stopped | None:
        return player_run.stop or (self._budget.in_words(self.capped) if self.capped and player_run.waiting else None)

    def _active(self, player_runs: Sequence[PlayerRun]) -> Iterator[PlayerRun]:
        """Those that may start a game."""
        return (each for each in player_runs if each.waiting and not (each.stop or self.capped))

    async def _play_reference(self, player_run: PlayerRun) -> None:
        if player_run.meter is None and player_run.waiting:
            player_run.tell(f"Playing {count(len(player_run.waiting), 'game')}, each in well under a second.")
            while player_run.waiting:
                await player_run.play_reference()
                await self._keep_up()

    async def _play_together(self, player_runs: list[PlayerRun]) -> None:
        for player_run in self._active(player_runs):
            with self._stopping(player_run):
                await player_run.warm_up()
        try:
            await self._play_games(player_runs)
        finally:
            for task in self._games:
                task.cancel()
            await asyncio.gather(*self._games, return_exceptions=True)
        for player_run in player_runs:
            with self._stopping(player_run):
                if not player_run.waiting:
                    await player_run.wind_down()

    async def _play_games(self, player_runs: list[PlayerRun]) -> None:
        while True:
            while entering := self._next_entering(list(self._active(player_runs))):
                self._games.update({player_run.start_game(): player_run for player_run in entering})
            if not self._games:
                return
            await asyncio.wait(self._games, timeout=_LOOK_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
            await self._keep_up()
            # Nothing is awaited from here to the next start, so no game starts after one that stopped the run.
            for task in [task for task in self._games if task.done()]:
                with self._stopping(self._games.pop(task)):
                    task.result()

    def _next_entering(self, active: list[PlayerRun]) -> list[PlayerRun]:
        """Players that a cap could stop start each board together, so that a stop leaves them with equal sets."""
        bound = [each for each in active if self._budget.cap_usd is not None and each.folder.spend.mean_usd != 0]
        if free := [each for each in active if each not in bound and len(each.playing) < each.parallel]:
            return free
        slot = min((player_run.waiting[0] for player_run in bound), default=None)
        entering = [player_run for player_run in bound if player_run.waiting[0] == slot]
        if slot is None or any(len(player_run.playing) >= player_run.parallel for player_run in entering):
            return []
        return entering if self._affordable(entering, slot) else []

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
                raise CapReached("would not cover another game for every player")
        return self.capped is None

    async def _keep_up(self) -> None:
        runs = [player_run for player_run in self._player_runs if player_run.is_open]
        self._watcher.progress(lambda: with_total([each.status(self._scorers) for each in runs], self._budget.cap_usd))
        if now() - self._flushed < _FLUSH_EVERY_S:
            return
        self._flushed = now()
        for player_run in runs:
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
