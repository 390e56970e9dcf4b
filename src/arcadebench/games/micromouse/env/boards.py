"""The boards that episodes are played on: named ones, and drawn ones outside the benchmark."""

import copy
import os
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from msgspec.structs import force_setattr

from arcadebench.errors import BadInput
from arcadebench.games.compiling import compiler
from arcadebench.games.environment import Info
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import PADS, WALL_BITS, Cell, Maze
from arcadebench.games.micromouse.engine.physics import at_rest
from arcadebench.games.micromouse.env import kernels
from arcadebench.games.micromouse.env.kernels import CELLS, MOVES, NEXT, Array
from arcadebench.games.micromouse.mazes import layout
from arcadebench.games.micromouse.mazes.catalog import Track, check_tier, find_track, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS, candidates
from arcadebench.games.micromouse.mazes.text import draw_maze
from arcadebench.games.micromouse.protocol.system import CLOCK_FACTOR
from arcadebench.games.micromouse.protocol.turns import clock_limit

Reflection = Callable[[Cell, int], Cell]  # of a cell, given the last column
# A pace along the shortest route that the bot does not reach, though it cuts corners and uses pads.
_UNBEATEN_SPEED = 1.25 * c.TOP_SPEED
_PAD_BITS = dict(zip(WALL_BITS, (c.PAD_UP, c.PAD_RIGHT, c.PAD_DOWN, c.PAD_LEFT), strict=True))
_POST_BITS = {(-1, -1): c.POST_UP_LEFT, (1, -1): c.POST_UP_RIGHT, (-1, 1): c.POST_DOWN_LEFT, (1, 1): c.POST_DOWN_RIGHT}

_compile = compiler(c, kernels, layout)
_lay_out, _find_next = _compile(layout.lay_out), _compile(kernels.find_next)


class Board:
    """A maze with its clock. One that was asked for by name also has a track, and so a score."""

    def __init__(self, maze: Maze, chart: Array, track: Track | None = None) -> None:
        self.maze, self.chart, self.track = maze, chart, track
        (x, y), width = maze.start, maze.width
        _find_next(chart, width)
        moves, following = chart.item(MOVES, y * width + x), chart.item(NEXT, y * width + x)
        self.robot = at_rest(x + 0.5, y + 0.5, float(following % width - x), float(following // width - y))
        # The practice clock is shorter than the benchmark's, so that what docks in practice also docks there.
        self.clock = clock_limit(track) if track else int(CLOCK_FACTOR * moves / _UNBEATEN_SPEED * c.STEPS_PER_SECOND)

    @classmethod
    def of(cls, maze: Maze, track: Track | None = None) -> Self:
        moves = [maze.distances.get(cell, 0) for cell in maze.cells()]
        return cls(maze, np.array([maze.packed, moves, [0] * len(moves)], np.int16), track)

    @cached_property
    def text(self) -> str:
        return draw_maze(self.maze)

    @property
    def info(self) -> Info:
        return {"board": self.track.id} if self.track else {}


def practice_boards(tier: str, seed: int) -> list[Board]:
    """One maze that is not the set's, turned and mirrored all eight ways, so that one drawing serves eight episodes."""
    drawn = map(views, candidates(tier, f"practice/{seed}", _lay_out))
    return next(boards for boards in drawn if _public_walls().isdisjoint(board.maze.walls for board in boards))


@cache
def _public_walls() -> frozenset[tuple[str, ...]]:
    return frozenset(track.maze.walls for track in load_set())


def views(maze: Maze) -> list[Board]:
    """Two reflections in turn lead through every symmetry of a square."""
    boards = [Board.of(maze)]
    for turn in range(7):
        boards.append(_reflected(boards[-1], _transpose if turn % 2 else _mirror))
    return boards


def _mirror(cell: Cell, last: int) -> Cell:
    return last - cell[0], cell[1]


def _transpose(cell: Cell, last: int) -> Cell:
    return cell[1], cell[0]


def _reflected(board: Board, reflect: Reflection) -> Board:
    """Reflects the chart too, and skips the maze's checks, since the reflection of a sound maze is sound."""
    old, maze, last = board.maze, copy.copy(board.maze), board.maze.width - 1
    vars(maze).clear()  # what it had worked out
    for name in ("walls", "floors"):
        rows = zip(*getattr(old, name), strict=True) if reflect is _transpose else map(reversed, getattr(old, name))
        force_setattr(maze, name, tuple(" ".join(map("".join, rows)).translate(_letters(reflect)).split()))
    force_setattr(maze, "start", reflect(old.start, last))
    force_setattr(maze, "docks", tuple(reflect(dock, last) for dock in old.docks))
    chart = board.chart.take(_sources(reflect, last), axis=1)
    chart[CELLS] = _bits(reflect)[chart[CELLS]]
    return Board(maze, chart)


@cache
def _sources(reflect: Reflection, last: int) -> Array:
    cells = (reflect((x, y), last) for y in range(last + 1) for x in range(last + 1))
    return np.array([y * (last + 1) + x for x, y in cells])


@cache
def _bits(reflect: Reflection) -> Array:
    """What the reflection makes of each cell's bits."""
    before = np.arange(2**15)
    after = before & (c.ICE | c.MUD | c.DOCK)
    for bits in (WALL_BITS, _PAD_BITS, _POST_BITS):
        for side, bit in bits.items():
            after |= np.where(before & bit, bits[reflect(side, 0)], 0)
    return after


@cache
def _letters(reflect: Reflection) -> dict[int, str]:
    """What the reflection makes of each wall digit and each arrow."""
    walls = {ord(f"{digit:x}"): f"{_bits(reflect)[digit]:x}" for digit in range(16)}
    return walls | {ord(arrow): PADS[reflect(side, 0)] for side, arrow in PADS.items()}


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
            self._named[track.id] = Board.of(track.maze, track)
        return self._named[track.id]

    def draw_tier(self, random: np.random.Generator) -> str:
        return self._tiers[random.integers(len(self._tiers))]

    def draw(self, random: np.random.Generator) -> Board:
        if not self._drawn:
            tier = self.draw_tier(random)
            self._drawn = practice_boards(tier, int(random.integers(2**63))) * self._repeats
        return self._drawn.pop()

    def forget_drawn(self) -> None:
        self._drawn = []
