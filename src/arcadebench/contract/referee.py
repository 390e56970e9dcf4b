"""How a game talks to a model while it is played."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Player, RateLimited, Request, Transient
from arcadebench.contract.records import B, Origin, R, Versions
from arcadebench.errors import ArcadeError

A = TypeVar("A", bound=Answer)


class Stopped(ArcadeError):
    """The run cannot go on, and the message says what to change. Nothing that was paid for is lost."""


class Postponed(Stopped):
    """The cause may pass, and the same command then resumes the run."""


class Aborted(Exception):
    """This game failed through no fault of the model. It does not count, and is played again."""

    def __init__(self, cause: str, *, crowded: bool = False) -> None:
        super().__init__(cause)
        self.crowded = crowded  # fewer games at once may help


class ModelClient(Protocol):
    """One game's way to ask the model. Every call is metered, and may raise `Stopped`."""

    async def ask(self, request: Request) -> Answer:
        """For paused time: retries through outages, and saves the answer.

        A game that was cut short is started again from its board, and gets its saved answers back in order.
        """

    async def ask_once(self, request: Request) -> Answer:
        """For real time: one attempt, which may be cancelled and may raise `Transient` or `RateLimited`."""

    async def practise(self, request: Request, *, paused: bool) -> Answer:
        """A request that is no part of a game. It is retried as by `ask`, and not saved."""

    def hold(self, failure: Transient | RateLimited, steps_back: int = 0) -> None:
        """For real time: counts the request under way as held, and so many saved steps, which are forgotten."""

    @property
    def held(self) -> tuple[int, str | None]:
        """What was held since the last saved step, in any sitting, and by which outage."""

    async def wait_after(self, failure: Transient | RateLimited) -> None:
        """For real time: waits as `ask` would before it tries again."""

    def keep(self, step: Answer) -> None:
        """For real time: saves a step in the game's own form, before the next request goes out."""

    async def save(self, step: Answer) -> None:
        """As `keep`, and waits for the disk. For a step that was dear."""

    def kept(self, kind: type[A], asked: Callable[[list[A]], Iterable[Request]] | None = None) -> list[A]:
        """The steps that were saved before the game was cut short. `asked` gives their requests, for `--history`."""

    def go_back(self, length: int) -> None:
        """Forgets all but so many of the saved steps or answers. They stay paid for."""

    @property
    def replaying(self) -> bool:
        """Whether the last answer was a saved one."""

    @property
    def usual_cost(self) -> float | None:
        """The mean cost of the player's answered calls."""

    @property
    def abandoned_cost(self) -> float | None:
        """What the last request that was cancelled is charged."""


@dataclass(frozen=True)
class RefereeContext:
    """What a referee is told about one player's sitting."""

    player: Player
    mode: Mode
    versions: Versions
    options: Mapping[str, Any]  # those of the game's own that the user gave
    games: int  # left to play
    parallel: int | None  # as the user gave it
    timeout_s: float
    tell: Callable[[str], None]  # a line for the user
    insist: bool = False
    is_resumed: bool = False  # the player has played in this run before

    def object_to(self, fault: str) -> None:
        """Stops the run over a fault of the set-up, or if the user insists only names it."""
        if not self.insist:
            raise Stopped(f"{fault} To play on as it is, add --insist.")
        self.tell(fault)


class Referee(ABC, Generic[B, R]):
    """Plays one model's games for one sitting, several at a time."""

    def __init__(self, context: RefereeContext) -> None:
        self.context = context

    def long_requests(self, boards: list[B]) -> Iterable[Request]:
        """Some of the longest that these games may send, for a player that can tell beforehand whether they fit."""
        return ()

    async def warm_up(self, client: ModelClient) -> int:
        """Before the first game. Returns how many games to play at once."""
        return self.context.parallel or 4

    @abstractmethod
    async def play(self, board: B, client: ModelClient, origin: Origin) -> R:
        """Play one game to its end, or raise `Aborted`."""

    def outlook(self, boards: list[B], parallel: int) -> str:
        """How long these games may take, as a sentence."""
        return ""

    def live(self) -> str:
        """A few words for the progress line on the games under way."""
        return ""

    def close(self) -> None:
        """Stop whatever `warm_up` started."""
