"""People race Micro Mouse on today's maze, the set's daily mazes and the campaign. Their inputs are a tape."""

import datetime
import threading
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from arcadebench.contract.arena import OWN_BEST, THE_BOT, THE_PILOT, Arena, Course, Mark, Racer, Verdict, copy_of
from arcadebench.games.micromouse import medians
from arcadebench.games.micromouse.drivers.pilot import drive_pilot
from arcadebench.games.micromouse.engine import constants
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Tape, join, tape_steps
from arcadebench.games.micromouse.mazes.catalog import DAILY, Track, find_track, levels, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS
from arcadebench.games.micromouse.medians import MAX_PERSON_STEPS
from arcadebench.games.micromouse.recording import MouseRecording
from arcadebench.games.micromouse.scoring import MouseResult

RANKED_TRIES = 5
_BOT = "bot"
_searching = threading.Lock()


class MouseArena(Arena):
    web = Path(__file__).with_name("web")
    accent = "orange"
    blurb = "Drive the robot to the chequered dock, in the mazes and with the controls that the models get."
    inputs_type = Tape
    longest_s = MAX_PERSON_STEPS / STEPS_PER_SECOND
    score_heading = "Time"
    course_noun = "maze"
    lower_is_better = True
    opponent_heading = "Ghost"
    marks_note = "The AIs that reached the dock on this maze. Models drive with the clock paused while they think."

    def yardstick(self) -> str:
        return next((str(model.summary["score_against"]) for model in self.models), "the bot")

    def warm_up(self, today: datetime.date) -> None:
        track = _track(f"{DAILY}-{today}")
        medians.person_steps(track, track.bot_tape)
        for course in self.courses(today):
            _pilot_tape(course.id)

    def recorded_inputs(self, recording: MouseRecording) -> Tape:
        return join(recording.tape)

    def courses(self, today: datetime.date) -> Sequence[Course]:
        fixed = _set_courses()
        todays = _daily_course(today, today)
        return list(fixed.values()) if todays.id in fixed else [todays, *fixed.values()]

    def course(self, course_id: str, today: datetime.date) -> Course | None:
        if course_id in _set_courses():
            return _set_courses()[course_id]
        try:
            course = _daily_course(day := datetime.date.fromisoformat(course_id.removeprefix(f"{DAILY}-")), today)
        except ValueError:
            return None
        return course if course.id == course_id and day <= today else None

    def opponents(self, course: Course) -> Mapping[str, str]:
        return {_BOT: THE_BOT, OWN_BEST: "Your best run", "": "None"}

    def scene(self, course: Course, board: str | None) -> dict[str, Any]:
        return {"maze": _track(course.id).maze, "constants": constants.table(), "mostSteps": MAX_PERSON_STEPS}

    def racer(self, course: Course, board: str, opponent: str) -> Racer:
        track = _track(board)
        return Racer(_BOT, THE_BOT, track.bot_time_s, track.bot_tape)

    def listed_racers(self, course: Course) -> Sequence[Racer]:
        return [self.racer(course, course.id, _BOT)]

    def marks(self, course: Course) -> Sequence[Mark]:
        marks = [Mark(THE_BOT, _track(course.id).bot_time_s)]
        marks.append(Mark(THE_PILOT, tape_steps(_pilot_tape(course.id)) / STEPS_PER_SECOND))
        for model in self.models:
            result = model.results.get(course.id)
            if isinstance(result, MouseResult) and result.time_s and not model.reference:
                marks.append(Mark(model.name, result.time_s))
        return marks

    def judge(self, course: Course, board: str, inputs: Tape) -> Verdict:
        track = _track(board)
        seconds, tape = medians.person_steps(track, inputs) / STEPS_PER_SECOND, join(inputs)
        if tape == track.bot_tape:
            raise copy_of("the bot")
        if tape == _pilot_tape(board):
            raise copy_of("the test pilot")
        self.refuse_models_game(board, tape, lambda theirs: theirs.time_s == seconds)
        return Verdict(seconds, seconds, tape)

    def score_text(self, score: float) -> str:
        return f"{score:.2f} s"

    def freeze(self, best: Mapping[str, Sequence[Tape]], starters: Mapping[str, int], today: datetime.date) -> object:
        return medians.freeze(best, starters, today)

    def frozen_courses(self, path: Path) -> set[str]:
        return set(medians.read_unproven(path).mazes)

    def empty_replay(self, course: Course) -> object:
        return {**self.scene(course, None), "tape": [], "turns": []}


def _daily_course(day: datetime.date, today: datetime.date) -> Course:
    group = "Today's maze" if day == today else "Earlier days"
    return Course(f"{DAILY}-{day}", f"Daily maze {day}", group, str(day), RANKED_TRIES, open=day == today)


@cache
def _set_courses() -> dict[str, Course]:
    daily = [track for track in load_set() if track.tier == DAILY]
    courses = [
        Course(track.id, f"Benchmark maze {number}", "The benchmark's mazes", f"Maze {number}", RANKED_TRIES, True)
        for number, track in enumerate(daily, 1)
    ]
    courses += [Course(track.id, track.name, TIERS[track.tier].name, str(track.level)) for track in levels()]
    return {course.id: course for course in courses}


_found_track = lru_cache(maxsize=256)(find_track)


def _track(track_id: str) -> Track:
    """After midnight many people want the new maze at once, and the bot should search it only once."""
    if track_id in _set_courses():
        return _found_track(track_id)
    with _searching:
        return _found_track(track_id)


@lru_cache(maxsize=256)
def _pilot_tape(track_id: str) -> Tape:
    return drive_pilot(_track(track_id).maze, MAX_PERSON_STEPS).tape
