"""What a game gives the harness, and the registry of installed games. The contract is provisional."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, Protocol

from msgspec import Raw

from arcadebench.contract.coach import Coach
from arcadebench.contract.mode import Mode
from arcadebench.contract.player import Answer, Call
from arcadebench.contract.records import B, Identity, Origin, R, S
from arcadebench.contract.referee import Referee, RefereeContext
from arcadebench.contract.replay import Replay
from arcadebench.contract.scorer import Scorer
from arcadebench.errors import BadInput
from arcadebench.util.terminal import remark
from arcadebench.util.text import excerpt, flag

if TYPE_CHECKING:
    import typer

    from arcadebench.contract.arena import Arena
    from arcadebench.contract.pages import Pages


@dataclass(frozen=True)
class Option:
    """One of a game's own options to `run`. A `list[...]` type makes it repeatable."""

    name: str
    type: Any
    help: str
    metavar: str | None = None
    picks_mode: bool = False  # `board` then takes it too


def repeated(options: Mapping[str, Any], name: str) -> list[Any]:
    """A repeatable option's values. The Python API may give a single one bare."""
    values = options.get(name, ())
    return list(values) if isinstance(values, list | tuple | range) else [values]


@dataclass(frozen=True)
class Workload:
    """What one game may ask of a model, from least to most, for estimates."""

    calls: tuple[int, int]
    input_tokens: int  # in each call
    output_tokens: tuple[int, int]
    images: int = 0  # in each call
    system_tokens: int = 0  # of its input tokens, those of the system text or instructions
    tries: int = 1  # that each call may take, where an unreadable reply is asked for again
    longest_s: float = math.inf  # on the wall clock, after which the game ends however few calls it has made

    def calls_in_time(self, call_s: float | None) -> float:
        """The most that fit in `longest_s` at this pace, with one before the clock starts and one that outlasts it."""
        return 2 + self.longest_s / call_s if call_s else math.inf


class Saved(Protocol):
    """What a journal holds of an open game."""

    board: Raw  # the JSON of `Game.stored_board`
    answers: list[Answer]  # of paused play
    steps: list[Raw]  # of timed play, as the referee kept them


@dataclass(frozen=True)
class Published:
    """A folder of recordings in another benchmark's format."""

    name: str
    by: str | None
    url: str | None
    files: list[Path]  # in the fixed order
    adapted: bool = False  # a chat model played, through an adapter
    date: datetime | None = None


class Game(ABC, Generic[B, R, S]):
    """A pure function of a board (B) and inputs. Playing gives a recording (R); replaying that gives a result (S)."""

    name: str
    title: str
    order = 100  # where it stands in lists of games
    call: Call
    more_leaderboards: Sequence[Mode] = ()  # the ranked mode of each, beside the default mode's
    recording_type: type[R]
    ranking_games: int  # the default number of games, which a run needs to rank
    public_games: int | None = None  # where the fixed order ends, if it does
    references: tuple[str, ...] = ()
    options: tuple[Option, ...] = ()
    foreign_manifest: str | None = None  # the file that marks a folder for `read_foreign_folder`
    foreign_mark = ""  # what sets a row in that other format apart

    # Boards

    @abstractmethod
    def public_board(self, position: int) -> B:
        """The board at this place in the fixed order."""

    @abstractmethod
    def fresh_board(self, position: int, seed: int) -> B:
        """A board like the public one at this place, drawn from a 31-bit seed."""

    def custom_boards(self, options: Mapping[str, Any]) -> list[B]:
        """The boards that the user named, if any."""
        return []

    def board_id(self, board: B) -> str:
        """Letters, digits, `-` and `_` only: it goes into file names and links."""
        return str(board)

    def stored_board(self, board: B) -> object:
        """What a journal keeps of it: its id, or if that does not lead back to it, more."""
        return self.board_id(board)

    # Playing

    def mode(self, options: Mapping[str, Any]) -> Mode:
        """The mode that the user's options ask for. Raises `BadInput` if there is none."""
        return Mode()

    def mode_of(self, identity: Identity) -> Mode:
        """A stored run's mode. Unless a game says otherwise, its settings read as options."""
        return self.mode(identity.settings)

    @abstractmethod
    def referee(self, context: RefereeContext) -> Referee[B, R]:
        """What plays one model's games, in the context's mode and under its versions."""

    def play_reference(self, name: str, board: B, origin: Origin) -> R:
        """One whole game by one of `references`."""
        raise NotImplementedError

    @abstractmethod
    def workload_in(self, mode: Mode, board: B) -> Workload:
        """What one game may ask of a model."""

    # Replaying

    @abstractmethod
    def replay(self, recording: R) -> Replay[R, S]:
        """Play it again under its own versions, and raise `Refused`, naming the step, if anything does not follow."""

    def replay_so_far(self, origin: Origin, saved: Saved) -> Replay[R, S]:
        """An open game, up to its last saved answer. It is for looking at, and its result is no score."""
        raise BadInput(f"{self.title} cannot show a game before it has ended")

    def expect_many_replays(self) -> None:
        """A chance to load faster code, which must give the same results. It is never called while a clock runs."""

    def read_foreign(self, path: Path, content: bytes) -> R | None:
        """Read a recording in another benchmark's format, or return None if it is not one."""
        return None

    def read_foreign_folder(self, folder: Path) -> Published:
        raise NotImplementedError

    # Around the benchmark

    def scorer(self, mode: Mode) -> Scorer[S]:
        """How the results on that mode's leaderboard are summed up and ranked."""
        return Scorer()

    def commands(self) -> Mapping[str, "typer.Typer"]:
        """The game's own subcommands, by name."""
        return {}

    def pages(self) -> "Pages[B, Any] | None":
        """What the game adds to the site. Without it, the game gets a table."""
        return None

    def arena(self) -> "Arena | None":
        """How people play it under `serve`."""
        return None

    def coach(self) -> Coach | None:
        """The reward for training on it. Without one, its runs cannot be exported as prompts."""
        return None

    def flags(self, mode: Mode) -> str:
        """The options that ask for that mode, each after a space."""
        usual = self.mode({}).described
        return "".join(f" {flag(name)} {value}" for name, value in mode.settings.items() if usual.get(name) != value)

    def heading(self, mode: Mode) -> str:
        """The title of that mode's leaderboard."""
        return f"{self.title} in {mode.title}" if mode.leaderboard else self.title


AnyGame = Game[Any, Any, Any]


def references_in(game: AnyGame, mode: Mode) -> list[str]:
    return [name for name in game.references if name not in mode.without_references]


def check_options(game: AnyGame, options: Mapping[str, Any]) -> None:
    if unknown := options.keys() - {option.name for option in game.options}:
        raise BadInput(f"{flag(min(unknown))} is not an option of {game.title}.")


@cache
def installed_games() -> Mapping[str, AnyGame]:
    """Every game with an `arcadebench.games` entry point. One that does not load is left out, with a remark."""
    games: dict[str, AnyGame] = {}
    for point in entry_points(group="arcadebench.games"):
        with plug_in_guard(point.name):
            game = point.load()()
            if not isinstance(game, Game):
                raise TypeError(f"{point.value} is not a Game")
            games[game.name] = game
    return {game.name: game for game in sorted(games.values(), key=lambda game: (game.order, game.name))}


@contextmanager
def plug_in_guard(name: str) -> Iterator[None]:
    """Keeps one game's broken code from stopping commands about the others."""
    try:
        yield
    except (Exception, SystemExit) as error:
        from multiprocessing import parent_process

        if not parent_process():  # a worker's parent has said so
            remark(f"The plug-in {name} does not load ({excerpt(repr(error))}), and is left out.")


@cache
def optional_part(game: AnyGame, name: Literal["pages", "arena"]) -> Any:
    """One that does not load is left out, and the game keeps its plain table."""
    with plug_in_guard(f"{game.name}'s {name}()"):
        return getattr(game, name)()
    return None


def find_game(name: str) -> AnyGame:
    games = installed_games()
    if name not in games:
        raise BadInput(f"There is no game {name[:80]!r}. The games are: {', '.join(games)}.")
    return games[name]
