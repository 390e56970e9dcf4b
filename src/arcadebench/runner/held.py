"""Counts what a player's own failures have held, and speaks up before that costs a paid run its rank."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from arcadebench.contract.referee import Stopped
from arcadebench.contract.scorer import Scorer, counted_holds
from arcadebench.runner.entrants import PlannedRun
from arcadebench.store.writer import RunFolder
from arcadebench.util.text import excerpt


class HeldShare:
    """Of the whole run, earlier sittings included."""

    def __init__(
        self, planned: PlannedRun, folder: RunFolder, scorer: Scorer[Any], tell: Callable[[str], None]
    ) -> None:
        self._planned, self._folder, self._scorer, self._tell = planned, folder, scorer, tell
        self._warn_at = 0
        self.stop: Stopped | None = None  # from when it is set, no request goes out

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
        planned = self._planned
        is_paid = self._folder.spend.known_usd > 0 or bool(planned.player and planned.player.paid)
        has_the_boards = planned.identity.suite.kind != "custom" and len(planned.boards) >= planned.game.ranking_games
        could_rank = not (planned.mode.unranked or planned.identity.instructions or planned.identity.history)
        return is_paid and has_the_boards and could_rank and not planned.options.insist

    def _least_to_expect(self, made: int) -> float:
        """Requests in the whole run, so that a few early holds stop nothing."""
        finished = len(self._folder.played) / len(self._planned.slots)
        return min(2 * self._fewest_calls, made / finished) if finished else 2 * self._fewest_calls

    @cached_property
    def _fewest_calls(self) -> int:
        planned = self._planned
        return sum(planned.game.workload_in(planned.mode, board).calls[0] for board in planned.boards)
