"""Turns a policy for `MicroMouse-v0` into a player of the benchmark's paused text mode."""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from arcadebench.errors import BadInput
from arcadebench.games.environment import Observation, zeros
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.physics import State, clamp
from arcadebench.games.micromouse.env.boards import Board
from arcadebench.games.micromouse.env.episodes import DEFAULT_HOLD, Episodes, action_row, checked_hold
from arcadebench.games.micromouse.env.observation import observation_space
from arcadebench.games.micromouse.mazes.text import parse_maze
from arcadebench.games.micromouse.protocol.reading.line import REPLY_STEPS, Segment
from arcadebench.games.micromouse.protocol.reply import write_segment

_NUMBER = r"-?\d+\.\d+"
_PROMPT = re.compile(
    rf"(?P<maze>MAZE.*?)\nROBOT\nposition: x=(?P<x>{_NUMBER}) y=(?P<y>{_NUMBER}), "
    r"in cell \((?P<column>\d+),(?P<row>\d+)\)"
    rf".*?\nheading: (?P<heading>{_NUMBER})\nspeed: (?P<speed>{_NUMBER}), slide to its right: (?P<slide>{_NUMBER})"
    rf".*?\nwheel: (?P<wheel>{_NUMBER})\ndrift charge: (?:full|(?P<charge>\d+)%(?: from turning (?P<side>\w+))?), "
    rf"boost left: (?P<boost>{_NUMBER}) s\nclock: [^\n]*\nreplies: (?P<rest>.*)",
    re.DOTALL,
)
_SPACE = observation_space()


def as_player(
    policy: Callable[[Observation], ArrayLike], hold: int = DEFAULT_HOLD
) -> Callable[[Mapping[str, Any]], str]:
    """A `python:` player. `policy` takes one observation and gives an action, which is held for `hold` steps.

    It rebuilds the robot from the request's text, plays the policy ahead in the physics for a reply's time, and
    answers with those segments.
    """
    hold = checked_hold(hold)

    def play(request: Mapping[str, Any]) -> str:
        seen = _PROMPT.match(str(request.get("prompt")))
        if seen is None:
            raise BadInput("A policy plays only Micro Mouse in paused time, from text.")
        episodes, segments = Episodes(arrays := zeros(_SPACE, 1), hold), list[Segment]()
        episodes.start(0, _board(seen["maze"]), _robot(seen))
        while len(segments) < REPLY_STEPS // hold and not episodes.ends[0]:
            episodes.step(action_row(policy({key: array[0].copy() for key, array in arrays.items()})))
            segments.append(Segment(hold, episodes.controls(0)))
        return "\n".join(map(write_segment, segments))

    return play


@lru_cache(maxsize=256)
def _board(text: str) -> Board:
    board = Board.of(parse_maze(text))
    board.clock = REPLY_STEPS  # its episodes are one reply long
    return board


def _robot(seen: re.Match[str]) -> State:
    """Rounding must not carry the robot into the next cell. A full charge has no side, so the wheel's stands in."""
    x, y = (
        clamp(float(seen[at]), int(seen[cell]), int(seen[cell]) + 0.9999)
        for at, cell in (("x", "column"), ("y", "row"))
    )
    heading, wheel = math.radians(float(seen["heading"])), float(seen["wheel"])
    sides = {"left": -1, "right": 1, None: 0}
    charge = (
        math.copysign(1, wheel) if seen["charge"] is None else sides[seen["side"]] * (int(seen["charge"]) + 0.5) / 100
    )
    motion = math.cos(heading), math.sin(heading), float(seen["speed"]), float(seen["slide"])
    boost = round(float(seen["boost"]) * STEPS_PER_SECOND)
    return State(x, y, *motion, wheel, charge, boost, "touching a wall now" in seen["rest"], 0)
