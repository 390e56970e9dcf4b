"""How many calls and how much time a run's unfinished games may still take."""

import asyncio
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from arcadebench.contract.records import Slot
from arcadebench.runner.entrants import PlannedRun
from arcadebench.store.journal import Journal
from arcadebench.store.writer import RunFolder


class Forecast:
    """How long unfinished games may still last. Lengths are shares of the most calls that a game can make.

    Short games finish first, so their mean says too little. This is Kaplan and Meier's estimate, in which an open
    game counts as lasting at least as long as it has. Past the last game that ended, games run to their limit.
    """

    def __init__(self, finished: Iterable[float], under_way: Iterable[float]) -> None:
        games = sorted(
            [*((min(length, 1), False) for length in finished), *((min(length, 1), True) for length in under_way)]
        )
        self._ends, self._lasting = [0.0], [1.0]  # from each length on, the chance that a game is still going
        # A few early endings among many open games say little, even if no open game has come as far yet.
        fewest = sum(1 if is_open else -1 for _, is_open in games)
        for before, (length, is_open) in enumerate(games):
            if not is_open:
                self._ends.append(length)
                self._lasting.append(self._lasting[-1] * (1 - 1 / max(len(games) - before, fewest)))
        self._ends.append(1.0)
        self._area_from = [0.0] * len(self._ends)
        for place in reversed(range(len(self._lasting))):
            width = self._ends[place + 1] - self._ends[place]
            self._area_from[place] = self._area_from[place + 1] + width * self._lasting[place]

    def left(self, length: float) -> float:
        """What is expected to remain of a game that has come this far."""
        place = bisect_right(self._ends, length) - 1
        if length >= 1 or not self._lasting[place]:
            return 0.0
        return self._ends[place + 1] - length + self._area_from[place + 1] / self._lasting[place]


class RunForecast:
    def __init__(self, planned: PlannedRun, folder: RunFolder) -> None:
        self._planned, self._folder = planned, folder
        self._open: dict[Journal, tuple[float, int]] = {}  # since when each is played, and from how many calls
        self._closed_s, self._closed_calls = 0.0, 0

    @contextmanager
    def timing(self, journal: Journal) -> Iterator[None]:
        """Around the playing of one game."""
        self._open[journal] = asyncio.get_running_loop().time(), journal.spend.calls
        try:
            yield
        finally:
            seconds, calls = self._taken(journal)
            self._closed_s, self._closed_calls = self._closed_s + seconds, self._closed_calls + calls
            del self._open[journal]

    def calls_left(self, slots: Collection[Slot]) -> list[float]:
        most, journals, finished = self._most_calls, self._folder.journals, self._folder.manifest.finished
        made = {slot: journal.spend.calls / most[slot] for slot, journal in journals.items() if slot in most}
        lengths = (game.spend.calls / most[slot] for slot, game in finished.items() if slot in most)
        forecast = Forecast(lengths, made.values())
        return [max(1, forecast.left(made.get(slot, 0)) * most[slot]) for slot in slots]

    def seconds_left(self, slots: Collection[Slot], parallel: int) -> float | None:
        """At the pace of this sitting's calls, once there are any."""
        taken = [(self._closed_s, self._closed_calls), *map(self._taken, self._open)]
        seconds, calls = map(sum, zip(*taken, strict=True))
        left = self.calls_left(slots)
        return seconds / calls * max(sum(left) / parallel, *left) if calls else None

    def _taken(self, journal: Journal) -> tuple[float, int]:
        since, calls = self._open[journal]
        return asyncio.get_running_loop().time() - since, journal.spend.calls - calls

    @cached_property
    def _most_calls(self) -> dict[Slot | None, int]:
        planned = self._planned
        most = [planned.game.workload_in(planned.mode, board).calls[1] for board in planned.boards]
        return {slot: most[slot.position] for slot in planned.slots}
