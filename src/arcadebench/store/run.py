"""A verified run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any, Literal

import msgspec

from arcadebench.contract.game import AnyGame
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Identity, Result, Spend, by_board, total_cost
from arcadebench.contract.scorer import Scorer
from arcadebench.contract.tables import Summary
from arcadebench.store.recordings import Played

Standing = Literal["official", "self-reported", "local"]


@dataclass(repr=False)
class Run:
    """Every figure in it was recomputed by replay. `path`, `name`, `games`, `summary` and `recordings` are public."""

    path: Path
    game: AnyGame
    scorer: Scorer[Any]
    identity: Identity
    run_id: str
    name: str
    played: list[Played]  # round by round, in the suite's order
    standing: Standing = "local"
    by: str | None = None
    url: str | None = None
    model: str | None = None
    hosts: Sequence[str] = ()
    ignored: Sequence[str] = ()  # of its sampling options
    hardware: str | None = None
    trained: bool = False
    date: datetime | None = None
    aborted: int = 0
    spend: Spend = field(default_factory=Spend)
    damaged: bool = False  # saved play was lost with a damaged journal, and played again
    flaw: str | None = None  # what keeps it from ranking, whatever its settings
    foreign: bool = False
    reused: int = 0

    def __repr__(self) -> str:
        return f"<Run of {self.name} at {self.game.title}, {len(self.played)} games, in {self.path}>"

    @property
    def results(self) -> list[Result]:
        return [played.result for played in self.played]

    @property
    def counted(self) -> list[Played]:
        """The games that its row on a leaderboard is made from: whole rounds of the boards that count."""
        rounds = [list(games) for _, games in groupby(self.played, lambda played: played.origin.repeat)]
        first = [played.result for games in rounds[:1] for played in games]
        boards = {
            each.board for each in (first if self.identity.suite.kind == "custom" else self.scorer.counted(first))
        }
        kept = ([played for played in games if played.result.board in boards] for games in rounds)
        return [played for games in takewhile(lambda games: len(games) == len(boards), kept) for played in games]

    @cached_property
    def mode(self) -> Mode:
        return self.game.mode_of(self.identity)

    @property
    def games(self) -> list[dict[str, Any]]:
        """As in `run --json`."""
        return [msgspec.to_builtins(result) for result in self.results]

    @property
    def summary(self) -> Summary:
        """As in `run --json`."""
        return self.summarize(self.results)

    def recordings(self) -> Iterator[dict[str, Any]]:
        """Each game's whole recording, read one at a time."""
        for played in self.played:
            yield msgspec.to_builtins(played.replay().recording)

    def summarize(self, results: Sequence[Result]) -> Summary:
        cost, spent = total_cost(results), total_cost(self.results) if self.foreign else self.spend
        return {
            "games": len(results),
            "repeats": min(map(len, by_board(results).values()), default=0),
            "reused": self.reused,
            "aborted": self.aborted,
            "cost_usd": cost.usd,
            "cost_per_game_usd": None if cost.usd is None else cost.usd / len(results),
            "cost_approximate": cost.is_approximate,
            "spent_usd": spent.usd,
            "spent_approximate": spent.is_approximate,
            **self.scorer.summarize(results),
            "effort": self.identity.effort,
            "sampling": self.identity.sampling or None,
            "instructions": self.identity.instructions,
            "history": self.identity.history,
            "ignored": list(self.ignored),
            "hosts": list(self.hosts),
            "route": None if self.identity.reference else self.identity.route,
        }
