"""How people play a game under `serve`. The contract is provisional.

The server deals a board, the browser plays it and sends back only the inputs, and the arena replays those.
Any method may be slow, and may be called from several threads at once.
"""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arcadebench.contract.records import Result
from arcadebench.contract.tables import Summary
from arcadebench.errors import Refused

Inputs = Any  # of the type that an arena names as its `inputs_type`

OWN_BEST = "best"  # an opponent that the server supplies: the person's best entry on the course
MEDIAN_PERSON = "the median person"
YOU, THE_BOT, THE_PILOT = "You", "The bot", "The test pilot"  # these stand among people, so nobody may take them


@dataclass(frozen=True)
class Course:
    """Something to play, with its own leaderboard of people."""

    id: str  # letters, digits and `-`
    title: str
    group: str
    label: str  # tells it apart within its group
    tries: int | None = None  # ranked tries for each person, with practice besides; None if every game counts
    benchmark: bool = False  # whether models are scored against people's median on it
    open: bool = True  # a closed course keeps its leaderboard, and deals no more


@dataclass(frozen=True)
class Model:
    """A row of the models' public leaderboard."""

    id: str
    name: str
    reference: bool
    caveat: str | None  # why its score does not compare with the ranked ones
    summary: Summary
    results: Mapping[str, Result]  # by board id
    inputs: Callable[[str], Inputs | None]  # from the recording; None if that has gone, or for a reference player


@dataclass(frozen=True)
class Racer:
    """An AI's game on one board."""

    id: str
    name: str
    score: float
    inputs: Inputs


@dataclass(frozen=True)
class Mark:
    """An AI's score, to hold a person's against."""

    name: str
    score: float
    note: str = ""


@dataclass(frozen=True)
class Verdict:
    score: float
    seconds: float  # that the game takes to play
    inputs: Inputs  # in the one form that equal play always has


class Arena(ABC):
    """`web` holds `scripts`, and play.html with the macros `screens`, `pad` and `help`. See server/assets/race.js."""

    web: Path
    scripts: Sequence[str] = ("engine.js", "draw.js", "play.js")
    accent: str
    blurb: str
    inputs_type: Any  # for msgspec to decode
    longest_s: float  # that a game can last
    score_heading: str
    course_noun = "board"
    lower_is_better = False
    opponent_heading = "Opponent"
    marks_note: str

    models: Sequence[Model] = ()  # the server replaces them whenever a run changes

    def warm_up(self, today: datetime.date) -> None:  # noqa: B027
        """Called once, while people may already be playing. Load here whatever would hold up a game."""

    def yardstick(self) -> str:
        """Whom the models' leaderboard is scored against now, where some courses are the benchmark's."""
        return MEDIAN_PERSON

    @abstractmethod
    def recorded_inputs(self, recording: Any) -> Inputs:
        """The inputs of a model's verified recording, in the form of a `Verdict`'s."""

    @abstractmethod
    def courses(self, today: datetime.date) -> Sequence[Course]:
        """The open courses, group by group."""

    def course(self, course_id: str, today: datetime.date) -> Course | None:
        """An open or a closed course. This must be quick, whatever the id."""
        return next((course for course in self.courses(today) if course.id == course_id), None)

    @abstractmethod
    def opponents(self, course: Course) -> Mapping[str, str]:
        """Names by id. The first is the default, and the id "" means nobody."""

    def draw(self, course: Course, opponent: str) -> str:
        """The id of the board for a new deal."""
        return course.id

    @abstractmethod
    def scene(self, course: Course, board: str | None) -> dict[str, Any]:
        """What the browser needs to set up a board. With no board, what it shows before a deal."""

    @abstractmethod
    def racer(self, course: Course, board: str, opponent: str) -> Racer | None:
        """An opponent's game on a board that was drawn for it, unless its recording has gone."""

    def listed_racers(self, course: Course) -> Sequence[Racer]:
        """The AIs that stand on a course's leaderboard among the people. Their board is the course's id."""
        return ()

    @abstractmethod
    def marks(self, course: Course) -> Sequence[Mark]: ...

    @abstractmethod
    def judge(self, course: Course, board: str, inputs: Inputs) -> Verdict:
        """Replay the inputs. Raise an `ArcadeError` unless they are one whole game, and no copy of an AI's."""

    @abstractmethod
    def score_text(self, score: float) -> str: ...

    def freeze(self, best: Mapping[str, Sequence[Inputs]], starters: Mapping[str, int], today: datetime.date) -> object:
        """The document that `Scorer.with_medians` reads, from each finisher's best inputs on some benchmark courses."""
        raise NotImplementedError

    def frozen_courses(self, path: Path) -> set[str]:
        """Those that have a median in a file that `freeze` made."""
        return set()

    def empty_replay(self, course: Course) -> object:
        """As `Pages.viewer_data`, but with nothing played. On a course with tries, it stands in for a hidden replay."""
        raise NotImplementedError

    def refuse_models_game(self, board: str, inputs: Inputs, ends_alike: Callable[[Any], bool]) -> None:
        """A recording is read only if `ends_alike` holds for its result."""
        for model in self.models:
            if board in model.results and ends_alike(model.results[board]) and model.inputs(board) == inputs:
                raise copy_of(model.name)


def copy_of(name: str) -> Refused:
    return Refused(f"This is an exact copy of a game by {name}, so it is not taken as a person's.")
