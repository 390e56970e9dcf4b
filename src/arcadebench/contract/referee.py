"""How a game talks to a model while it is played."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar

from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Player, Request
from arcadebench.contract.records import B, Origin, R, Versions
from arcadebench.errors import ArcadeError

A = TypeVar("A", bound=Answer)


class Stopped(ArcadeError):
    """The run cannot go on, and the message says what to change. Nothing that was paid for is lost."""


class Postponed(Stopped):
    """The cause may pass, and the same command then resumes the run."""


class Timing(NamedTuple):
    """The rules of a running clock."""

    tick_s: float = 0.0  # how often the game moves, answered or not. With 0 it takes each answer whenever it comes
    skips_idle: bool = False  # a request need not wait for its moment
    errors_played: int = 0  # so many failed requests in a row are late steps. One more is an outage
    slowed_ms: float = 0.0  # if we chose how many games play at once: a slower answer may have waited for the others


class Timed(NamedTuple):
    """What came of a request on a running clock."""

    answer: Answer  # a late one has only its cost, its latency and any error
    late: Literal["timeout", "error"] | None
    held: int  # requests that the player's own failures held, before this one counted
    outage: str | None  # which held them


class ModelClient(Protocol):
    """One game's way to ask the model. Every call is metered, and may raise `Stopped`."""

    replaying: bool  # whether the last answer was a saved one

    async def ask(self, request: Request) -> Answer:
        """For paused time: retries through outages, and saves the answer.

        A game that was cut short is started again from its board, and gets its saved answers back in order.
        """

    async def practise(self, request: Request, *, paused: bool) -> Answer:
        """A request that is no part of a game. It is retried as by `ask`, and not saved."""

    async def time_once(self, request: Request, limit_s: float) -> float:
        """The latency in ms of one try at a request that is no part of a game. It is infinite if no answer comes."""

    def take_back(self, last: int | None = None) -> None:
        """Forgets the last so many answers or steps, or all those since the game was resumed. They stay paid for."""


class TimedClient(ModelClient, Protocol):
    """What a referee with a `timing` gets. To undo steps that an outage cost, it has `play` called again."""

    async def ask_timed(self, request: Request, at_s: float, limit_s: float | None = None) -> Timed:
        """Asks when the game's clock shows `at_s`, and waits for `limit_s` or else the user's --timeout.

        Through a stall of this machine, an outage, a rate limit or a wait for the cap, that clock stands still.
        """

    async def save(self, step: Answer) -> None:
        """Saves what was played, in the game's own form, before the next request goes out."""

    def saved(self, kind: type[A], asked: Callable[[list[A]], Iterable[Request]]) -> list[A]:
        """The steps to go on from. `asked` gives their requests."""


class RefereeContext(Protocol):
    """What a referee may read of the run that it plays."""

    player: Player
    mode: Mode
    versions: Versions
    options: Mapping[str, Any]  # those of the game's own that the user gave
    games: int  # left to play
    parallel: int | None  # as the user gave it
    is_resumed: bool  # the player has played in this run before
    tell: Callable[[str], None]  # a line for the user

    @property
    def is_paid(self) -> bool: ...

    def object_to(self, fault: str) -> None:
        """Stops the run over a fault of the set-up, or if the user insists only names it."""


class Referee(ABC, Generic[B, R]):
    """Plays one model's games for one command, several at a time."""

    timing: Timing | None = None  # None while the game waits for each answer
    unreadable_share = 0.0  # of the answers so far. A `Workload` with tries asks for those again

    def __init__(self, context: RefereeContext) -> None:
        self.context = context

    def sample_requests(self, boards: list[B]) -> Iterable[Request]:
        """Some that these games may send, the longest among them. They are the same each time."""
        return ()

    async def warm_up(self, client: ModelClient) -> int:
        """Before the first game. Returns how many games to play at once."""
        return self.context.parallel or 4

    @abstractmethod
    async def play(self, board: B, client: Any, origin: Origin) -> R:
        """Play one game to its end, through a `ModelClient`, or with a `timing` through a `TimedClient`."""

    def outlook(self, boards: list[B], parallel: int) -> str:
        """How long these games may take, as a sentence."""
        return ""

    def live(self) -> str:
        """A few words for the progress line on the games under way."""
        return ""
