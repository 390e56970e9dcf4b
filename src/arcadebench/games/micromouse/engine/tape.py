"""The tape is the run: the inputs of every step, run-length coded. `Drive` makes one, and `replay` times one."""

import math
import struct
from array import array
from collections.abc import Iterable
from itertools import chain, groupby
from operator import contains, index, itemgetter
from typing import NamedTuple

import msgspec

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.maze import FLOOR_NAMES, Cell, Maze

MAX_TAPE_STEPS = 2 * 3600 * c.STEPS_PER_SECOND  # three times the bot's time on the slowest maze there can be
_RANGES = {"throttle": frozenset(range(101)), "steer": frozenset(range(-100, 101)), "switches": frozenset(range(8))}
_steps = itemgetter(0)  # of a hold
FRAME_PIXELS = 672  # each way: no provider's published rule refuses or shrinks this size
WALL_WIDTH = 0.08  # cells, as drawn

_TRAIL_STRIDE = STEPS_PER_SECOND // 10


class Hold(NamedTuple):
    """Controls that stay the same for some steps. In JSON it is an array of four integers."""

    steps: int
    throttle: int  # 0 to 100
    steer: int  # -100 (left) to 100
    switches: int  # 1 reverse + 2 drift + 4 brake


Tape = tuple[Hold, ...]


class Controls(msgspec.Struct, frozen=True):
    """Throttle (0 to 100) and steer (-100 to 100) are in hundredths."""

    throttle: int = 0
    steer: int = 0
    reverse: bool = False
    drift: bool = False
    brake: bool = False

    @property
    def switches(self) -> int:
        return c.REVERSE * self.reverse + c.DRIFT * self.drift + c.BRAKE * self.brake


class TapeResult(msgspec.Struct, frozen=True):
    reached: bool
    steps: int  # up to the dock, or else the whole tape
    wall_hits: int
    overrun: bool  # the tape goes on after the dock


class Robot(msgspec.Struct, frozen=True):
    """The robot's state, for reading. Nothing that is timed depends on it."""

    x: float
    y: float
    cell: Cell
    heading: float  # degrees from 0 up to 360, clockwise: 0 is right (+x) and 90 is down (+y)
    speed: float  # cells/s along the heading, negative when backing
    slide: float  # cells/s to the robot's right
    wheel: float  # -1 (full left) to 1
    charge: float  # -1 (full, from turning left) to 1
    boost: float  # seconds left
    floor: str  # plain, ice, mud, pad up, pad right, pad down or pad left
    touching: bool  # still at the wall that it last hit


def round_half_up(value: float) -> int:
    return math.floor(value + 0.5)


def tape_steps(tape: Tape) -> int:
    return sum(map(_steps, tape))


def join(holds: Iterable[tuple[int, int, int, int]]) -> Tape:
    """The shortest tape for these inputs, so that equal inputs give equal tapes."""
    runs = groupby(filter(_steps, holds), key=itemgetter(1, 2, 3))
    return tuple([Hold(sum(map(_steps, same)), *inputs) for inputs, same in runs])


def check_tape(tape: Tape, max_steps: int = MAX_TAPE_STEPS) -> int:
    """Raise BadInput unless every input is in range and the tape is short enough. Gives its steps."""
    return _check(list(chain.from_iterable(tape)), max_steps)


def _check(numbers: list[int], max_steps: int) -> int:
    # Column by column: a loop over the entries would take half as long as the compiled replay itself.
    steps = numbers[::4]
    if len(numbers) % 4 or min(steps, default=1) < 1:
        raise BadInput("Each entry of a tape must be steps (1 or more), throttle, steer and switches.")
    for column, (name, allowed) in enumerate(_RANGES.items(), 1):
        if not allowed.issuperset(numbers[column::4]):
            raise BadInput(f"The tape has a {name} value outside {min(allowed)} to {max(allowed)}.")
    if (total := sum(steps)) > max_steps:
        raise BadInput(f"The tape is longer than the limit of {max_steps:,} steps.")
    return total


def start_state(maze: Maze) -> physics.State:
    return physics.at_rest(maze.start[0] + 0.5, maze.start[1] + 0.5, float(maze.heading[0]), float(maze.heading[1]))


def end_state(maze: Maze, tape: Tape, *, compiled: bool = True) -> tuple[physics.State, int]:
    """Where a tape leaves the robot, and after how many steps."""
    play = physics.play
    if compiled:
        from arcadebench.games.micromouse.engine.compiled import play
    return play(start_state(maze), maze.packed, maze.width, _checked_holds(tape))


def _checked_holds(tape: Tape) -> "array[int]":
    numbers = list(chain.from_iterable(tape))
    _check(numbers, MAX_TAPE_STEPS)
    return array("q", struct.pack(f"{len(numbers)}q", *numbers))  # twice as fast as array("q", numbers)


def replay(maze: Maze, tape: Tape, *, compiled: bool = True) -> TapeResult:
    """Time a tape from anywhere. Uncompiled gives the same result without loading numba, which suits a few tapes."""
    state, steps = end_state(maze, tape, compiled=compiled)
    return TapeResult(physics.docked(state, maze.packed, maze.width), steps, state.wall_hits, steps < tape_steps(tape))


class Drive:
    """A run under way, for players that look between moves. It needs no numba."""

    _play = staticmethod(physics.play)

    @classmethod
    def compile(cls) -> None:
        """From now on this process drives by the compiled physics: the same bits, in a seventh of the time."""
        from arcadebench.games.micromouse.engine.compiled import play

        cls._play = staticmethod(play)

    def __init__(self, maze: Maze) -> None:
        self.maze, self._cells, self._width = maze, maze.packed, maze.width
        self.state = start_state(maze)
        self.steps = 0
        self._holds: list[tuple[int, int, int, int]] = []

    def hold(self, controls: Controls, steps: int) -> int:
        """Drive for this many steps, or up to the dock. Gives the steps driven."""
        inputs = index(controls.throttle), index(controls.steer), index(controls.switches)  # numpy's to plain
        if not (0 <= steps <= MAX_TAPE_STEPS and all(map(contains, _RANGES.values(), inputs))):
            check_tape((Hold(steps, *inputs),))  # which says what is wrong
        self.state, driven = self._play(self.state, self._cells, self._width, array("q", (steps, *inputs)))
        self.steps += driven
        self._holds.append((driven, *inputs))
        return driven

    def follow(self, tape: Tape) -> None:
        """Drive a whole tape from the start, up to the dock."""
        self.state, self.steps = self._play(self.state, self._cells, self._width, _checked_holds(tape))
        self._holds = list(tape)

    @property
    def docked(self) -> bool:
        return physics.docked(self.state, self._cells, self._width)

    @property
    def wall_hits(self) -> int:
        return self.state.wall_hits

    @property
    def cells_to_dock(self) -> int:
        return self.maze.distances[int(self.state.x), int(self.state.y)]

    @property
    def tape(self) -> Tape:
        return join(self._holds)

    @property
    def robot(self) -> Robot:
        state = self.state
        cell = int(state.x), int(state.y)
        return Robot(
            x=state.x,
            y=state.y,
            cell=cell,
            heading=(math.degrees(math.atan2(state.hy, state.hx)) + 360) % 360,
            speed=state.speed,
            slide=state.slide,
            wheel=state.wheel,
            charge=state.charge,
            boost=state.boost / c.STEPS_PER_SECOND,
            floor=FLOOR_NAMES[self.maze.floor(cell)],
            touching=state.touching,
        )


class Snapshot(msgspec.Struct, frozen=True):
    robot: Robot
    steps: int
    wall_hits: int
    trail: tuple[tuple[float, float], ...]  # where the robot has been, from the start


class TracedDrive(Drive):
    """A `Drive` that keeps its trail. The trail follows from the tape, however that was split into holds."""

    def __init__(self, maze: Maze) -> None:
        super().__init__(maze)
        self._trail = [(self.state.x, self.state.y)]

    def hold(self, controls: Controls, steps: int) -> int:
        start = self.steps
        while (left := start + steps - self.steps) and not self.docked:
            super().hold(controls, min(left, _TRAIL_STRIDE - self.steps % _TRAIL_STRIDE))
            place = self.state.x, self.state.y
            if self.steps % _TRAIL_STRIDE == 0 and place != self._trail[-1]:
                self._trail.append(place)
        return self.steps - start

    def snapshot(self) -> Snapshot:
        return Snapshot(self.robot, self.steps, self.wall_hits, tuple(self._trail))
