"""How many calls and how much time a run's unfinished games may still take."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any

from arcadebench.contract.records import Slot
from arcadebench.contract.referee import Referee
from arcadebench.runner.entrants import Entrant
from arcadebench.store.journal import Journal
from arcadebench.store.writer import RunFolder
from arcadebench.util.clock import now


class Forecast:
    def __init__(self, entrant: Entrant, folder: RunFolder) -> None:
        self._entrant, self._folder = entrant, folder
        self.referee: Referee[Any, Any] | None = None  # once the player is ready
        self._open: dict[Journal, tuple[float, int]] = {}  # since when each is played, and from how many calls
        self._answered: dict[Slot | None, tuple[float, int]] = {}  # seconds and calls, to each game's latest answer

    @contextmanager
    def timing(self, journal: Journal) -> Iterator[None]:
        """Around the playing of one game."""
        self._open[journal] = now(), journal.spend.calls
        try:
            yield
        finally:
            self._note(journal)
            del self._open[journal]

    def calls_left(self, slots: Collection[Slot]) -> list[float]:
        """A game is taken to last as long as the finished ones did, or once it has outlasted them, to its limit.

        Short games end first, so the finished ones say nothing while more are open. Lengths are shares of the limit.
        """
        again = self.referee.unreadable_share if self.referee else 0.0
        call_s = self._call_s()
        limits = [
            min(load.calls[1] * (1 + (load.tries - 1) * again), load.calls_in_time(call_s))
            for load in self._entrant.workloads
        ]
        most = {slot: limits[slot.position] for slot in self._entrant.slots}
        journals, finished = self._folder.journals, self._folder.manifest.finished
        made = {slot: journals[slot].spend.calls / most[slot] for slot in most if slot in journals}
        lengths = [finished[slot].spend.calls / most[slot] for slot in most if slot in finished]
        usual = min(1.0, fmean(lengths)) if lengths and len(lengths) >= len(made) else 1.0
        so_far = ((made.get(slot, 0.0), most[slot]) for slot in slots)
        return [max(1, ((usual if share <= usual else 1) - share) * calls) for share, calls in so_far]

    def seconds_left(self, slots: Collection[Slot], parallel: int) -> float | None:
        left, call_s = self.calls_left(slots), self._call_s()
        return call_s and call_s * max(sum(left) / parallel, *left)

    def _call_s(self) -> float | None:
        """The pace of this command's calls, once there are as many as open games."""
        for journal in self._open:
            self._note(journal)
        seconds, calls = map(sum, zip((0, 0), *self._answered.values(), strict=True))
        return seconds / calls if calls >= max(1, len(self._open)) else None

    def _note(self, journal: Journal) -> None:
        """A request that is still out tells no pace."""
        since, before = self._open[journal]
        if (calls := journal.spend.calls - before) > self._answered.get(journal.slot, (0, 0))[1]:
            self._answered[journal.slot] = now() - since, calls
