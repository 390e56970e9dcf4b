"""Plays the missing games of one or more players, board by board, under one cap."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from arcadebench.errors import ArcadeError
from arcadebench.game import AnyGame
from arcadebench.players.calling import Function
from arcadebench.referee import Stopped
from arcadebench.runs.meter import Budget, CapReached, Unpriced
from arcadebench.runs.options import Entrant, RunOptions, prepare
from arcadebench.runs.progress import Watcher, with_total
from arcadebench.runs.run import Run
from arcadebench.runs.sitting import Sitting
from arcadebench.text import count, redact

_LOOK_EVERY_S = 0.25
_FLUSH_EVERY_S = 1.0


@dataclass(frozen=True)
class Outcome:
    runs: list[Run]
    games: int  # asked of each player
    stop: ArcadeError | None  # why some are left unplayed


async def play_runs(game: AnyGame, specs: Sequence[str | Function], options: RunOptions, watcher: Watcher) -> Outcome:
    entrants, boards = prepare(game, specs, options)
    for player in (entrant.player for entrant in entrants):
        if options.max_cost is not None and player and player.price(1, 1) is None and not player.may_report_cost:
            raise Unpriced(player)

    def teller(entrant: Entrant) -> Callable[[str], None]:
        prefix = f"{entrant.identity.label}: " if len(entrants) > 1 else ""
        return lambda text: watcher.tell(prefix + text)

    sittings = [Sitting(game, entrant, boards, options, teller(entrant)) for entrant in entrants]
    runner = _Runner(sittings, Budget(options.max_cost), watcher)
    async with AsyncExitStack() as stack:
        for sitting in sittings:
            sitting.open()
            stack.callback(runner.close, sitting)
        await runner.play()
    return Outcome([sitting.run() for sitting in sittings], len(boards), runner.stop)


class _Runner:
    def __init__(self, sittings: list[Sitting], budget: Budget, watcher: Watcher) -> None:
        self.stop: ArcadeError | None = None
        self._sittings = sittings
        self._models = [sitting for sitting in sittings if sitting.entrant.player]
        self._budget = budget
        self._watcher = watcher
        self._games: dict[asyncio.Task[None], Sitting] = {}
        self._time = asyncio.get_running_loop().time
        self._flushed = self._time()

    async def play(self) -> None:
        self._count_earlier_spend()
        sitting = self._sittings[0]
        async with AsyncExitStack() as stack:
            try:
                # Reference players compute, so they finish before any clock starts.
                for sitting in self._sittings:
                    await self._play_reference(sitting)
                active = [sitting for sitting in self._models if sitting.waiting]
                for sitting in active:
                    self._budget.check()
                    await stack.enter_async_context(sitting.connected(self._budget))
                for sitting in active:
                    await sitting.warm_up()
            except Stopped as stop:
                self._halt(stop, sitting)
                return
            stack.push_async_callback(self._cancel_games)
            await self._play_models()

    def close(self, sitting: Sitting) -> None:
        try:
            sitting.folder.close()
        except Stopped as stop:
            self._halt(stop, sitting)

    def _count_earlier_spend(self) -> None:
        for sitting in self._models:
            spend = sitting.folder.spend
            self._budget.spent_usd += spend.known_usd
            if self._budget.cap_usd is not None and spend.unpriced_calls:
                sitting.tell(f"The cap cannot count {count(spend.unpriced_calls, 'earlier call')} without a price.")

    async def _play_reference(self, sitting: Sitting) -> None:
        if sitting.entrant.player is None and sitting.waiting:
            sitting.tell(f"Playing {count(len(sitting.waiting), 'game')}, each in well under a second.")
            while sitting.waiting:
                await sitting.play_reference()
                await self._keep_up()

    async def _play_models(self) -> None:
        while True:
            while self.stop is None and (entering := self._next_round()):
                self._games.update({sitting.start_game(): sitting for sitting in entering})
            if not self._games:
                return
            await asyncio.wait(self._games, timeout=_LOOK_EVERY_S, return_when=asyncio.FIRST_COMPLETED)
            await self._keep_up()
            # Nothing is awaited from here to the next round, so no game starts after one that stopped the run.
            for task in [task for task in self._games if task.done()]:
                sitting = self._games.pop(task)
                try:
                    task.result()
                except Stopped as stop:
                    self._halt(stop, sitting)

    def _next_round(self) -> list[Sitting]:
        """Everyone who lacks the earliest board starts it together, so that a stop leaves equal sets."""
        position = min((sitting.waiting[0] for sitting in self._models if sitting.waiting), default=None)
        entering = [sitting for sitting in self._models if sitting.waiting[:1] == [position]]
        if position is None or any(len(sitting.playing) >= sitting.parallel for sitting in entering):
            return []
        return entering if self._budget.cap_usd is None or self._affordable(entering, position) else []

    def _affordable(self, entering: list[Sitting], position: int) -> bool:
        """Near the cap, open games finish before others start."""
        costs = [sitting.expected_cost([position]) for sitting in entering]
        if self._games:
            costs += [sitting.expected_cost(sitting.playing) for sitting in self._models]
            return None not in costs and self._budget.covers(sum(filter(None, costs)))
        try:
            self._budget.check()
            is_new_round = len(entering) > 1 and all(position not in sitting.folder.journals for sitting in entering)
            is_measured = all(sitting.folder.played for sitting in entering)
            if is_new_round and is_measured and not self._budget.covers(sum(filter(None, costs))):
                raise self._budget.reached("would not cover another game for every player")
        except CapReached as stop:
            self._halt(stop, entering[0])
        return self.stop is None

    async def _keep_up(self) -> None:
        self._watcher.progress(lambda: with_total([each.status() for each in self._sittings], self._budget.cap_usd))
        if self._time() - self._flushed < _FLUSH_EVERY_S:
            return
        self._flushed = self._time()
        for sitting in self._sittings:
            try:
                await sitting.folder.flush()
            except Stopped as stop:
                self._halt(stop, sitting)

    def _halt(self, stop: Stopped, sitting: Sitting) -> None:
        """No game starts after this. Open ones play on, or meet the same trouble themselves."""
        if self.stop is None:
            whose = (
                ""
                if len(self._sittings) == 1 or isinstance(stop, CapReached)
                else f"{sitting.entrant.identity.label}: "
            )
            stop.args = (redact(f"{whose}{stop}"),)
            self.stop = stop

    async def _cancel_games(self) -> None:
        for task in self._games:
            task.cancel()
        await asyncio.gather(*self._games, return_exceptions=True)
