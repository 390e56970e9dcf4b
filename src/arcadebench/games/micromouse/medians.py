"""People's frozen medians on the set's daily mazes, with the anonymous tapes that prove them."""

import datetime
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from arcadebench.errors import ArcadeError, Refused
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.physics import docked
from arcadebench.games.micromouse.engine.tape import Tape, check_tape, join, start_state, tape_steps
from arcadebench.games.micromouse.mazes.catalog import DAILY, Track, load_set, set_track
from arcadebench.util.files import MB, read_stored
from arcadebench.util.text import count

FORMAT = 1
MAX_PEOPLE_FILE_BYTES = 32 * MB
MAX_PERSON_STEPS = 10 * 60 * STEPS_PER_SECOND


class Median(Struct):
    median_s: float
    people: int  # who finished
    starters: int
    tapes: list[Tape]  # each finisher's best


class People(Struct, kw_only=True):
    format: int = FORMAT
    kind: Literal["people"] = "people"
    game: Literal["micromouse"] = "micromouse"
    rules_version: Literal[1] = 1
    frozen: datetime.date
    mazes: dict[str, Median]

    @property
    def complete(self) -> bool:
        """Only then is Score against the median person."""
        return self.mazes.keys() >= {track.id for track in load_set() if track.tier == DAILY}

    @property
    def head_count(self) -> str:
        counts = sorted({median.people for median in self.mazes.values()}) or [0]
        return f"{counts[0]} to {counts[-1]} people" if counts[1:] else count(counts[0], "person", "people")


def freeze(best_tapes: Mapping[str, Sequence[Tape]], starters: Mapping[str, int], today: datetime.date) -> People:
    """The tapes are sorted, so that their order says nothing of who drove them."""
    mazes = {
        maze: Median(_median_s(maze, tapes), len(tapes), starters[maze], sorted(tapes))
        for maze, tapes in best_tapes.items()
    }
    return People(frozen=today, mazes=mazes)


def read_unproven(path: Path) -> People:
    return read_stored(path, People, "people's medians", MAX_PEOPLE_FILE_BYTES, FORMAT)


def read_people(path: Path) -> People:
    people = read_unproven(path)
    for maze, median in people.mazes.items():
        try:
            if not 0 < median.people == len(median.tapes) <= median.starters:
                raise Refused(f"it counts {median.people} of {median.starters} people, with {len(median.tapes)} tapes")
            if not abs((replayed := _median_s(maze, median.tapes)) - median.median_s) < 1e-9:
                raise Refused(f"the tapes give a median of {replayed} s, but it claims {median.median_s} s")
        except ArcadeError as error:
            raise Refused(f"{path}: {maze[:60]}: {error}".removesuffix(".") + ".") from None
        median.tapes = []  # proven, and too large to hand to every worker
    return people


def person_steps(track: Track, tape: Tape) -> int:
    """The steps that a person's tape takes. It is refused unless it ends at the dock."""
    from arcadebench.games.micromouse.engine.compiled import play

    maze = track.maze
    state, steps = play(start_state(maze), maze.packed, maze.width, check_tape(tape, MAX_PERSON_STEPS))
    if not docked(state, maze.packed, maze.width):
        raise Refused("The tape does not reach the dock.")
    if steps < tape_steps(tape):
        raise Refused(f"The tape goes on after it reaches the dock, at step {steps}.")
    return steps


def _median_s(maze: str, tapes: Sequence[Tape]) -> float:
    track = set_track(maze)
    if track is None or track.tier != DAILY:
        raise Refused("is not one of the set's daily mazes")
    steps = []
    for number, tape in enumerate(tapes, 1):
        try:
            steps.append(person_steps(track, tape))
        except Refused:
            raise Refused(f"tape {number} does not end at the dock") from None
        if join(tape) == track.bot_tape:
            raise Refused(f"tape {number} is the bot's")
    return statistics.median(steps) / STEPS_PER_SECOND
