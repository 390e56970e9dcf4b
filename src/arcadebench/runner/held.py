"""Counts what a player's own failures have held, and speaks up before that costs a paid run its rank."""

from collections.abc import Callable
from typing import Any

from arcadebench.contract.player import Answer
from arcadebench.contract.referee import Stopped
from arcadebench.contract.scorer import counted_holds
from arcadebench.runner.budget import Meter
from arcadebench.runner.entrants import Entrant
from arcadebench.store.run import why_unranked
from arcadebench.store.writer import RunFolder
from arcadebench.util.clock import now
from arcadebench.util.text import excerpt


class HeldShare:
    """Of the whole run, earlier sittings included."""

    def __init__(self, entrant: Entrant, folder: RunFolder, meter: Meter, tell: Callable[[str], None]) -> None:
        self._entrant, self._folder, self._meter, self._tell = entrant, folder, meter, tell
        self._scorer = entrant.game.scorer(entrant.mode)
        self._warn_at = self._outages = 0
        self._outage_began: float | None = None
        self.stop: Stopped | None = None  # from when it is set, no request goes out

    def outage(self) -> str:
        """Names the outage under way."""
        if self._outage_began is None:
            self._outage_began, self._outages = now(), self._outages + 1
        return f"{len(self._folder.manifest.sittings)}.{self._outages}"

    def note_answer(self, answer: Answer) -> None:
        """An outage ends once a request that went out after it began is answered."""
        if self._outage_began is not None and now() - answer.latency_ms / 1000 >= self._outage_began - 1e-4:
            self._outage_began = None

    def review(self, cause: str) -> None:
        """After a hold."""
        counted, made, most = counted_holds(self._holds()), self._folder.spend.calls, self._scorer.most_held
        said = (
            f"The clock was held for {self._held():,} of about {made + self._held():,} requests so far. Its worst "
            f"outage aside, a run with over {most:.0%} held does not rank. {excerpt(cause, 300).rstrip('.')}."
        )
        if self._minds_its_rank() and counted > most * max(made, self._least_to_expect(made)):
            self.stop = Stopped(f"{said} Mend that or lower --parallel, and use --fresh. Or add --insist to pay on.")
        elif counted >= self._warn_at and (not self._warn_at or counted > made * most / 4):
            self._warn_at = max(1, counted * 4)
            self._tell(said)

    def live(self) -> str:
        held = self._held()
        return f"held {held / max(held, self._folder.spend.calls):.1%}" if held else ""

    def _holds(self) -> list[Any]:
        finished = (self._scorer.holds(played.result) for played in self._folder.played.values())
        return [*finished, *(journal.holds for journal in self._folder.journals.values())]

    def _held(self) -> int:
        return sum(sum(holds.values()) for holds in self._holds())

    def _minds_its_rank(self) -> bool:
        entrant = self._entrant
        could_rank = len(entrant.boards) >= entrant.game.ranking_games and not why_unranked(
            entrant.game, entrant.identity
        )
        return self._meter.is_paid and could_rank and not entrant.options.insist

    def _least_to_expect(self, made: int) -> float:
        """Requests in the whole run, so that a few early holds stop nothing."""
        finished = len(self._folder.played) / len(self._entrant.slots)
        fewest = sum(load.calls[0] for load in self._entrant.workloads)
        return min(2 * fewest, made / finished) if finished else 2 * fewest
