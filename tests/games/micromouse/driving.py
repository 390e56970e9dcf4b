"""Mazes and tapes for the tests of the game."""

import math
import random
from typing import NamedTuple

from hypothesis import strategies as st
from msgspec.structs import replace

from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.physics import docked
from arcadebench.games.micromouse.engine.tape import Hold, check_tape, start_state, tape_steps
from arcadebench.games.micromouse.protocol.rulebook import REAL_TIME_PIXELS, Rulebook

holds = st.builds(
    Hold,
    steps=st.integers(1, 240),
    throttle=st.just(100) | st.integers(0, 100),
    steer=st.sampled_from([-100, 0, 100]) | st.integers(-100, 100),
    switches=st.sampled_from([0, 2]) | st.integers(0, 7),
)
tapes = st.lists(holds, min_size=5, max_size=25).map(tuple)


def field(floors, height=1, start_x=0):
    """An open floor whose columns are `floors`. The robot starts halfway down, facing the docks in the last column."""
    last = len(floors) - 1
    walls = tuple(
        "".join(f"{(y == 0) + 2 * (x == last) + 4 * (y == height - 1) + 8 * (x == 0):x}" for x in range(last + 1))
        for y in range(height)
    )
    return Maze(walls, (floors,) * height, (start_x, height // 2), tuple((last, y) for y in range(height)))


def without(maze, floors):
    return replace(maze, floors=tuple(row.translate(dict.fromkeys(map(ord, floors), ".")) for row in maze.floors))


def with_random_floors(maze, seed):
    dice, ends = random.Random(seed), (maze.start, *maze.docks)
    rows = (
        "".join("." if (x, y) in ends else dice.choice("...im^>v<") for x in range(maze.width))
        for y in range(maze.height)
    )
    return replace(maze, floors=tuple(rows))


def wild_tape(seed, length=40):
    dice = random.Random(seed)
    return tuple(
        Hold(
            dice.randint(1, 150),
            dice.choice([100, 100, dice.randint(0, 100)]),
            dice.choice([-100, 0, 100, dice.randint(-100, 100)]),
            dice.choice([0, 0, 2, 2, dice.randint(0, 7)]),
        )
        for _ in range(length)
    )


def end_state(maze, tape, play=None):
    """Where a tape leaves the robot, and after how many steps."""
    from arcadebench.games.micromouse.engine import compiled

    return (play or compiled.play)(start_state(maze), maze.packed, maze.width, check_tape(tape))


class TapeResult(NamedTuple):
    reached: bool
    steps: int  # up to the dock, or else the whole tape
    wall_hits: int
    overrun: bool  # the tape goes on after the dock


def replay(maze, tape):
    state, steps = end_state(maze, tape)
    return TapeResult(docked(state, maze.packed, maze.width), steps, state.wall_hits, steps < tape_steps(tape))


def posed(state, heading=None, **changes):
    if heading is not None:
        changes |= {"hx": math.cos(math.radians(heading)), "hy": math.sin(math.radians(heading))}
    return state._replace(**changes)


def bits(state):
    """A state in a form that tells 0.0 from -0.0."""
    return [float(value).hex() for value in state]


PIXELS = Rulebook(mode=REAL_TIME_PIXELS)
real_time = PIXELS.start_real_time
