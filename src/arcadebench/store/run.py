"""A verified run: the one record of what was played."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any, Literal

import msgspec

from arcadebench.contract.game import AnyGame, find_game
from arcadebench.contract.mode import Mode
from arcadebench.contract.records import Identity, Result, Spend, by_board, total_cost
from arcadebench.contract.scorer import Scorer
from arcadebench.contract.tables import Remark, Summary
from arcadebench.store.manifest import Manifest
from arcadebench.store.recordings import Played
from arcadebench.util.text import count

Standing = Literal["official", "self-reported", "local"]

REFERENCE = Remark("reference player", "It is a program of ours, which shows the scale.")
CUSTOM = Remark("custom boards", "It played boards of its own choice, so its score does not compare.")
OLDER = Remark("an older version of the rules or prompt", "The rules or the request have changed since it played.")
_INSTRUCTED = Remark("own instructions", "It was given more text than the benchmark's, so its score does not compare.")
_REMEMBERS = "It was sent its earlier turns, which the benchmark does not do, so its score does not compare."


@dataclass(repr=False)
class Run:
    """Every figure in it was recomputed by replay. `path`, `name`, `games`, `summary` and `recordings` are public."""

    path: Path
    manifest: Manifest
    scorer: Scorer[Any]
    played: list[Played]  # round by round, in the suite's order
    standing: Standing = "local"
    date: datetime | None = None
    spend: Spend = field(default_factory=Spend)  # its open games' too
    flaw: str | None = None  # what keeps it from ranking, whatever its settings
    foreign: bool = False
    reused: int = 0

    def __repr__(self) -> str:
        return f"<Run of {self.name} at {self.game.title}, {len(self.played)} games, in {self.path}>"

    @property
    def run_id(self) -> str:
        return self.manifest.run_id

    @property
    def identity(self) -> Identity:
        return self.manifest.identity

    @property
    def game(self) -> AnyGame:
        return find_game(self.identity.game)

    @property
    def name(self) -> str:
        return self.manifest.submission.name if self.manifest.submission else self.identity.label

    @property
    def by(self) -> str | None:
        return (self.manifest.submission.by or None) if self.manifest.submission else None

    @property
    def aborted(self) -> int:
        return self.manifest.aborted

    @property
    def added(self) -> dict[str, Any]:
        """What it sent beyond the benchmark's own requests. A plain run added nothing."""
        return {name: value for name in ("instructions", "history") if (value := getattr(self.identity, name))}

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
            "ignored": list(self.manifest.ignored),
            "hosts": list(self.manifest.hosts),
            "route": None if self.identity.reference else self.identity.route,
        }


def why_unranked(game: AnyGame, identity: Identity) -> list[Remark] | None:
    """Why no run that is so described can rank, however it plays. None if it could."""
    mode, custom = game.mode_of(identity), [CUSTOM] if identity.suite.kind == "custom" else []
    if identity.reference:
        return [REFERENCE, *custom]
    reasons = [
        *custom,
        mode.unranked and Remark(mode.unranked, "It was played in a mode that has no ranks."),
        _INSTRUCTED if identity.instructions else None,
        Remark(f"history of {count(identity.history, 'turn')}", _REMEMBERS) if identity.history else None,
        OLDER if (identity.rules_version, identity.prompt_version) != mode.newest()[:2] else None,
    ]
    return [reason for reason in reasons if reason] or None


def model_of(run: Run) -> tuple[str | None, ...]:
    """Equal for the runs of one model. Runs that were given a name go by it, since a submission hides the address."""
    identity = run.identity
    if run.manifest.submission or identity.name:
        return run.name, run.by
    return run.manifest.model, identity.player, identity.base_url, identity.player_hash
