"""The parts of a stored run that every game shares."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from statistics import fmean
from typing import Annotated, Any, Final, Literal, NamedTuple, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import astuple

from arcadebench.contract.player import Amount, Answer, Route

FORMAT = 3
MAX_GAMES = 10_000
MAX_REPEATS = 100
MAX_NAME_CHARS = 100
MAX_INSTRUCTION_BYTES = 100_000
MAX_HISTORY = 100
REFERENCE_PREFIX = "baseline/"
UNFINISHED: Final = "unfinished"  # the ending of a game that is replayed while it is open

Count = Annotated[int, Meta(ge=0, le=10**12)]
Position = Annotated[int, Meta(ge=0, lt=MAX_GAMES)]
Repeat = Annotated[int, Meta(ge=1, le=MAX_REPEATS)]
Moment = Annotated[datetime, Meta(tz=True)]
Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARS)]
Label = Annotated[str, Meta(max_length=2000)]


class Suite(Struct, frozen=True, omit_defaults=True):
    """Where the boards come from: the fixed order, the user's own list, or a secret phrase."""

    kind: Literal["public", "custom", "private"]
    fingerprint: Label | None = None
    boards: tuple[str, ...] = ()  # of a custom suite

    def __str__(self) -> str:
        return f"{self.kind} {self.fingerprint}" if self.fingerprint else self.kind


class Versions(NamedTuple):
    """Each selects code: the engine, the request's text, and how a reply is read."""

    rules: int = 1
    prompt: int = 1
    reader: int = 1


class Identity(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All that must be equal for two games to belong to one run."""

    game: str
    rules_version: int
    prompt_version: int
    suite: Suite
    player: Label
    name: Name | None = None
    base_url: Label | None = None
    settings: dict[str, str] = {}  # the mode's
    effort: Label | None = None
    max_tokens: int | None = None
    sampling: dict[str, Any] = {}  # those of the sampling options that the user gave
    player_hash: Label | None = None
    route: Route = "local"
    adapted: bool = False
    method: Label | None = None
    instructions: Annotated[str, Meta(max_length=MAX_INSTRUCTION_BYTES)] | None = None  # the user's own
    history: Annotated[int, Meta(ge=0, le=MAX_HISTORY)] = 0  # earlier requests and replies in each request

    @property
    def reference(self) -> str | None:
        """The reference player's name, if this is one."""
        return self.player.removeprefix(REFERENCE_PREFIX) if self.player.startswith(REFERENCE_PREFIX) else None

    @property
    def label(self) -> str:
        return self.name or self.player


class Slot(NamedTuple):
    """Which of a run's games. Slots sort in the order of play: round by round, and within a round board by board."""

    repeat: int  # from 1
    position: int  # from 0

    @property
    def suffix(self) -> str:
        """What tells a later repeat's file or link from the first's."""
        return f"-r{self.repeat}" if self.repeat > 1 else ""

    def __str__(self) -> str:
        return f"game {self.position + 1}" + f" of round {self.repeat}" * (self.repeat > 1)


class Origin(Struct, frozen=True):
    """Which run a recording is from, and which of its games."""

    run_id: Label
    identity: Identity
    position: Position  # in the suite's order, from 0
    started: Moment
    reader_version: int = 1  # outside the identity, so that a new reader moves no run to another folder
    repeat: Repeat = 1

    @property
    def slot(self) -> Slot:
        return Slot(self.repeat, self.position)

    @property
    def versions(self) -> Versions:
        return Versions(self.identity.rules_version, self.identity.prompt_version, self.reader_version)


class Recording(Struct, kw_only=True):
    """One finished game, standing alone. A game adds its board, inputs, answers and claimed result."""

    format: int = FORMAT
    origin: Origin


class Result(Struct, kw_only=True):
    """What replaying a recording gave. A game adds its own fields, and all of them are printed by `--json`."""

    board: str
    repeat: int = 1  # the harness fills it in
    score: float
    cost_usd: float | None = None
    cost_approximate: bool = False  # part of it is an estimate


B = TypeVar("B")  # a board
R = TypeVar("R", bound=Recording)
S = TypeVar("S", bound=Result)


class Spend(Struct, frozen=True, gc=False):
    """The cost of some calls. The total is unknown if any part is."""

    calls: Count = 0
    known_usd: Amount = 0.0
    unpriced_calls: Count = 0
    estimated_calls: Count = 0  # abandoned, or answered without a cost

    @classmethod
    def of(cls, answers: Iterable[Answer]) -> "Spend":
        given = list(answers)
        costs, sources = [answer.cost_usd for answer in given], [answer.cost_source for answer in given]
        return cls(len(costs), sum(filter(None, costs), 0.0), costs.count(None), sources.count("estimated"))

    @classmethod
    def abandoned(cls, estimate_usd: float | None) -> "Spend":
        return cls(1, 0.0, 1) if estimate_usd is None else cls(1, estimate_usd, 0, 1)

    def __add__(self, other: "Spend") -> "Spend":
        unpriced, estimated = self.unpriced_calls + other.unpriced_calls, self.estimated_calls + other.estimated_calls
        return Spend(self.calls + other.calls, self.known_usd + other.known_usd, unpriced, estimated)

    def beyond(self, other: "Spend") -> "Spend":
        """What this holds that the other lacks."""
        return Spend(*(max(0, ours - theirs) for ours, theirs in zip(astuple(self), astuple(other), strict=True)))

    def filled_in(self, stored_format: int = FORMAT) -> "Spend":
        """Counts a call without a price as the mean of the others, unless most have none. Format 1 stays as it was."""
        if stored_format == 1 or self.mean_usd is None or 2 * self.unpriced_calls > self.calls:
            return self
        estimated = self.estimated_calls + self.unpriced_calls
        return Spend(self.calls, self.known_usd + self.unpriced_calls * self.mean_usd, 0, estimated)

    @property
    def usd(self) -> float | None:
        return round(self.known_usd, 12) if self.calls and not self.unpriced_calls else None

    @property
    def is_approximate(self) -> bool:
        return self.usd is not None and self.estimated_calls > 0

    @property
    def mean_usd(self) -> float | None:
        """Over the calls that have a price."""
        priced = self.calls - self.unpriced_calls
        return self.known_usd / priced if priced > 0 else None


def by_board(results: Iterable[S]) -> dict[str, list[S]]:
    """Each board's games, in the order given."""
    boards: dict[str, list[S]] = {}
    for result in results:
        boards.setdefault(result.board, []).append(result)
    return boards


def board_scores(results: Iterable[Result]) -> list[float]:
    """The mean of each board's games. Boards are what is sampled, so errors are worked out from these."""
    return [
        fmean(game.score for game in games) if games[1:] else games[0].score for games in by_board(results).values()
    ]


def total_cost(results: Sequence[Result]) -> Spend:
    """Each game counts as one call."""
    costs = [result.cost_usd for result in results]
    approximate = sum(result.cost_approximate for result in results)
    return Spend(len(costs), sum(filter(None, costs), 0.0), costs.count(None), approximate)
