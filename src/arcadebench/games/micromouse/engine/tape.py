"""The tape is the run: the inputs of every step, run-length coded. `Drive` makes one, or follows one."""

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
from arcadebench.games.micromouse.engine.maze import Maze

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

    @classmethod
    def of(cls, throttle: int, steer: int, switches: int) -> "Controls":
        return cls(throttle, steer, bool(switches & c.REVERSE), bool(switches & c.DRIFT), bool(switches & c.BRAKE))

    @property
    def switches(self) -> int:
        return c.REVERSE * self.reverse + c.DRIFT * self.drift + c.BRAKE * self.brake


def as_seconds(steps: int) -> str:
    return f"{steps / STEPS_PER_SECOND:.2f} s"


def tape_steps(tape: Tape) -> int:
    return sum(map(_steps, tape))


def join(holds: Iterable[tuple[int, int, int, int]]) -> Tape:
    """The shortest tape for these inputs, so that equal inputs give equal tapes."""
    runs = groupby(filter(_steps, holds), key=itemgetter(1, 2, 3))
    return tuple([Hold(sum(map(_steps, same)), *inputs) for inputs, same in runs])


def check_tape(tape: Tape, max_steps: int = MAX_TAPE_STEPS) -> "array[int]":
    """Raise BadInput unless every input is in range and the tape is short enough. Gives it as the physics takes it."""
    numbers = list(chain.from_iterable(tape))
    steps = numbers[::4]
    if len(numbers) % 4 or min(steps, default=1) < 1:
        raise BadInput("Each entry of a tape must be steps (1 or more), throttle, steer and switches.")
    for column, (name, allowed) in enumerate(_RANGES.items(), 1):
        if not allowed.issuperset(numbers[column::4]):
            raise BadInput(f"The tape has a {name} value outside {min(allowed)} to {max(allowed)}.")
    if sum(steps) > max_steps:
        raise BadInput(f"The tape is longer than the limit of {max_steps:,} steps.")
    return array("q", struct.pack(f"{len(numbers)}q", *numbers))


def heading(state: physics.State) -> float:
    """Degrees clockwise from right (+x), from 0 up to 360. It is for reading: no rule may depend on it."""
    return (math.degrees(math.atan2(state.hy, state.hx)) + 360) % 360


def start_state(maze: Maze) -> physics.State:
    return physics.at_rest(maze.start[0] + 0.5, maze.start[1] + 0.5, float(maze.heading[0]), float(maze.heading[1]))


class Drive:
    """A run under way, for players that look between moves. It needs no numba."""

    play = staticmethod(physics.play)

    @classmethod
    def compile(cls) -> None:
        """From now on this process drives by the compiled physics, which gives the same bits sooner."""
        from arcadebench.games.micromouse.engine.compiled import play

        cls.play = staticmethod(play)

    def __init__(self, maze: Maze) -> None:
        self.maze, self._cells, self._width = maze, maze.packed, maze.width
        self.state = start_state(maze)
        self.steps = 0
        self._holds: list[tuple[int, int, int, int]] = []

    def hold(self, controls: Controls, steps: int) -> int:
        """Drive for this many steps, or up to the dock. Gives the steps driven."""
        inputs = index(controls.throttle), index(controls.steer), index(controls.switches)  # as plain integers
        if not (0 <= steps <= MAX_TAPE_STEPS and all(map(contains, _RANGES.values(), inputs))):
            check_tape((Hold(steps, *inputs),))  # which says what is wrong
        self.state, driven = self.play(self.state, self._cells, self._width, array("q", (steps, *inputs)))
        self.steps += driven
        self._holds.append((driven, *inputs))
        return driven

    def follow(self, tape: Tape) -> None:
        """Drive a whole tape from the start, up to the dock."""
        self.state, self.steps = self.play(self.state, self._cells, self._width, check_tape(tape))
        self._holds = list(tape)

    @property
    def docked(self) -> bool:
        return physics.docked(self.state, self._cells, self._width)

    @property
    def wall_hits(self) -> int:
        return self.state.wall_hits

    @property
    def cells_to_dock(self) -> int:
        return self.maze.distances[self.state.cell]

    @property
    def tape(self) -> Tape:
        return join(self._holds)


class Snapshot(msgspec.Struct, frozen=True):
    """What a screenshot shows."""

    robot: physics.State
    steps: int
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
        return Snapshot(self.state, self.steps, tuple(self._trail))
