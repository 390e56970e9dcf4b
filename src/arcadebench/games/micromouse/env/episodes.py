"""Episodes of Micro Mouse in arrays, and the boards that they are played on. The environment and the batch share it."""

import math
import os
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np

from arcadebench.errors import BadInput
from arcadebench.games.compiling import compiler
from arcadebench.games.environment import Info, Observation, Picture
from arcadebench.games.micromouse.engine import constants, physics, render
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.constants import BRAKE, DRIFT, REVERSE, STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.maze import MAX_SIDE, PADS, WALL_BITS, Cell, Maze
from arcadebench.games.micromouse.engine.tape import Controls, start_state
from arcadebench.games.micromouse.env import kernels, observation
from arcadebench.games.micromouse.env.observation import Array, chart_of
from arcadebench.games.micromouse.mazes.catalog import Track, check_tier, find_track, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS, candidates
from arcadebench.games.micromouse.mazes.text import draw_maze
from arcadebench.games.micromouse.protocol.reading.line import LONGEST_S, SHORTEST_S, SWITCH_ON
from arcadebench.games.micromouse.protocol.system import CLOCK_FACTOR
from arcadebench.games.micromouse.protocol.turns import clock_limit
from arcadebench.games.micromouse.scoring import maze_score

# A pace along the shortest route that the bot does not reach, though it cuts corners and uses pads.
_UNBEATEN_SPEED = 1.25 * c.TOP_SPEED
DEFAULT_HOLD = 12
# Any action can be written as one segment of a reply.
_HOLDS = range(round(SHORTEST_S * STEPS_PER_SECOND), round(LONGEST_S * STEPS_PER_SECOND) + 1)

_compile = compiler(constants, physics, observation, kernels)
_start, _step_all = _compile(kernels.start), _compile(kernels.step_all)


def practice_mazes(tier: str, seed: int) -> list[Maze]:
    """One maze that is not the set's, turned and mirrored all eight ways, since drawing takes longer than driving."""
    views = map(_views, candidates(tier, f"practice/{seed}"))
    return next(mazes for mazes in views if _public_walls().isdisjoint(maze.walls for maze in mazes))


def practice_clock(maze: Maze) -> int:
    """In steps. It is shorter than the benchmark's, so that what docks in practice also docks there."""
    return int(CLOCK_FACTOR * maze.distances[maze.start] / _UNBEATEN_SPEED * c.STEPS_PER_SECOND)


@cache
def _public_walls() -> frozenset[tuple[str, ...]]:
    return frozenset(track.maze.walls for track in load_set())


def _views(maze: Maze) -> list[Maze]:
    """Two reflections in turn lead through every symmetry of a square."""
    views = [maze]
    for turn in range(7):
        views.append(_reflected(views[-1], _transpose if turn % 2 else _mirror))
    return views


def _mirror(cell: Cell, last: int) -> Cell:
    return last - cell[0], cell[1]


def _transpose(cell: Cell, last: int) -> Cell:
    return cell[1], cell[0]


def _reflected(maze: Maze, reflect: Callable[[Cell, int], Cell]) -> Maze:
    span, last = range(maze.width), maze.width - 1
    sources = [[reflect((x, y), last) for x in span] for y in span]
    letters = _letters(reflect)
    walls, floors = (
        tuple("".join(rows[y][x] for x, y in row).translate(letters) for row in sources)
        for rows in (maze.walls, maze.floors)
    )
    return Maze(walls, floors, reflect(maze.start, last), tuple(reflect(dock, last) for dock in maze.docks))


@cache
def _letters(reflect: Callable[[Cell, int], Cell]) -> dict[int, str]:
    """What the reflection makes of each wall digit and each arrow."""
    walls = {
        ord(f"{digit:x}"): f"{sum(WALL_BITS[reflect(side, 0)] for side, bit in WALL_BITS.items() if digit & bit):x}"
        for digit in range(16)
    }
    return walls | {ord(arrow): PADS[reflect(side, 0)] for side, arrow in PADS.items()}


class Board:
    """A maze with its clock. One that was asked for by name also has a track, and so a score."""

    def __init__(self, maze: Maze, track: Track | None = None) -> None:
        self.maze, self.track = maze, track
        self.clock = clock_limit(track) if track else practice_clock(maze)
        self.chart = chart_of(maze)

    @cached_property
    def text(self) -> str:
        return draw_maze(self.maze)

    @property
    def info(self) -> Info:
        return {"board": self.track.id} if self.track else {}


class Boards:
    """Finds the boards that are asked for, and draws the others. Each view of a drawn maze is dealt `repeats` times."""

    def __init__(self, tier: str | None, repeats: int = 1) -> None:
        if tier is not None:
            check_tier(tier)
        self._tiers = [tier] if tier else list(TIERS)
        self._repeats = repeats
        self._drawn: list[Board] = []
        self._tracks: dict[str, Track] = {}  # by the name that was asked for
        self._named: dict[str, Board] = {}  # by id

    def find_track(self, name: Any) -> Track:
        if not isinstance(name, str | os.PathLike):
            raise BadInput(f"A Micro Mouse board is a maze id or a maze file, not {name!r:.40}.")
        if (name := str(name)) not in self._tracks:
            self._tracks[name] = find_track(name)
        return self._tracks[name]

    def find(self, name: Any) -> Board:
        track = self.find_track(name)
        if track.id not in self._named:
            self._named[track.id] = Board(track.maze, track)
        return self._named[track.id]

    def draw_tier(self, random: np.random.Generator) -> str:
        return self._tiers[random.integers(len(self._tiers))]

    def draw(self, random: np.random.Generator) -> Board:
        if not self._drawn:
            tier = self.draw_tier(random)
            self._drawn = [Board(maze) for maze in practice_mazes(tier, int(random.integers(2**63)))] * self._repeats
        return self._drawn.pop()

    def forget_drawn(self) -> None:
        self._drawn = []


class Episodes:
    """As many episodes as the arrays of observations have rows. It keeps those up to date."""

    def __init__(self, arrays: Observation, hold: int) -> None:
        if not isinstance(hold, int | np.integer) or hold not in _HOLDS:
            raise BadInput(f"hold is a whole number of steps from {_HOLDS[0]} to {_HOLDS[-1]}, not {hold!r:.40}.")
        self.hold = int(hold)
        count = len(arrays["robot"])
        self._records = np.zeros(count, kernels.EPISODE)
        self._charts = np.zeros((count, 3, MAX_SIDE**2), np.int16)
        self._state = self._records, self._charts, arrays["maze"], arrays["robot"], arrays["route"]
        self._boards: dict[int, Board] = {}

    @property
    def ends(self) -> Array:
        """For each episode, an index into `kernels.ENDS`."""
        return self._records["end"]

    def start(self, index: int, board: Board) -> None:
        maze = board.maze
        self._boards[index] = board
        self._charts[index, :, : board.chart.shape[1]] = board.chart
        self._records[index] = (*start_state(maze), maze.width, maze.height, board.clock, 0, 0, 0, 0, 0, 0.0)
        _start(*self._state, index)

    def step(self, actions: Array) -> Array:
        """Takes a row of four finite numbers for each episode, and gives the rewards. One that has ended stays put."""
        rewards = np.zeros(len(self._records))
        _step_all(*self._state, np.array(actions, np.float64, order="C"), self.hold, SWITCH_ON, rewards)
        return rewards

    def controls(self, index: int) -> Controls:
        """What the last action was taken to mean."""
        throttle, steer, switches = self._records[index].item()[-4:-1]
        return Controls(throttle, steer, bool(switches & REVERSE), bool(switches & DRIFT), bool(switches & BRAKE))

    def summary(self, index: int) -> Info:
        record, board = self._records[index], self._boards[index]
        end, steps, hits = kernels.ENDS[record["end"]], int(record["steps"]), int(record["wall_hits"])
        info = {"end": end, "time_s": steps / STEPS_PER_SECOND, "wall_hits": hits, "maze": board.text}
        if board.track:
            info |= board.info | {"score": maze_score(board.track.bot_steps, steps if end == "dock" else None)}
        return info

    def text(self, index: int) -> str:
        board = self._boards[index]
        return map_text(board.maze, self._robot(index), int(self._records[index]["steps"]), board.clock)

    def picture(self, index: int) -> Picture:
        return render.draw(self._boards[index].maze, self._robot(index))

    def _robot(self, index: int) -> physics.State:
        return physics.State(*self._records[index].item()[: len(physics.State._fields)])


def map_text(maze: Maze, state: physics.State, steps: int, clock: int) -> str:
    lines = draw_maze(maze).splitlines()
    row, column = 2 * int(state.y) + 1, 4 * int(state.x) + 2
    lines[row] = lines[row][:column] + "@" + lines[row][column + 1 :]
    heading = round(math.degrees(math.atan2(state.hy, state.hx))) % 360
    time = f"{steps / STEPS_PER_SECOND:.2f} s of {clock / STEPS_PER_SECOND:.2f} s"
    return "\n".join([*lines, f"{time}, x={state.x:.2f} y={state.y:.2f}, heading {heading}, speed {state.speed:z.2f}"])
