"""A maze and a robot as numbers, for policies. Nothing's shape depends on the maze's size.

The functions that take a chart are kernels, for numba to compile.
"""

from math import sqrt
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import MAX_SIDE, Maze
from arcadebench.games.micromouse.engine.physics import State

Array = NDArray[Any]

CELLS, MOVES, NEXT = range(3)  # the rows of a chart
SIGHT = 7  # cells each way, which shows all of an 8 x 8 maze from anywhere in it
WAYPOINTS = 4

_WINDOW = 2 * SIGHT + 1
_WALLS = (c.WALL_UP, c.WALL_RIGHT, c.WALL_DOWN, c.WALL_LEFT)
_PLANES = np.array([*_WALLS, c.ICE, c.MUD, c.PAD_UP, c.PAD_RIGHT, c.PAD_DOWN, c.PAD_LEFT, c.DOCK])
_FASTEST = 2 * c.PAD_TOP_SPEED
_FARTHEST = WAYPOINTS + 1


def observation_space() -> spaces.Dict:
    least = (0, 0, -1, -1, -_FASTEST, -_FASTEST, -1, -1, 0, 0, 0)
    most = (1, 1, 1, 1, _FASTEST, _FASTEST, 1, 1, 1, 1, MAX_SIDE**2)
    return spaces.Dict(
        maze=spaces.Box(0, 1, (len(_PLANES), _WINDOW, _WINDOW), np.uint8),
        robot=spaces.Box(np.array(least, np.float32), np.array(most, np.float32)),
        route=spaces.Box(-_FARTHEST, _FARTHEST, (WAYPOINTS, 5), np.float32),
    )


def chart_of(maze: Maze) -> Array:
    """For each cell, row by row: its bits for the physics, its moves to the dock, and room for `find_next`."""
    return np.array([maze.packed, [maze.distances.get(cell, 0) for cell in maze.cells()], maze.packed], np.int16)


def find_next(chart: Array, width: int, _sources: object = None) -> None:
    """Writes the next cell on each one's way to the dock: the first nearer one, clockwise from up."""
    for cell in range(chart.shape[1]):
        chart[NEXT, cell] = cell
        for wall, step in ((c.WALL_LEFT, -1), (c.WALL_DOWN, width), (c.WALL_RIGHT, 1), (c.WALL_UP, -width)):
            if not chart[CELLS, cell] & wall and chart[MOVES, cell + step] < chart[MOVES, cell]:
                chart[NEXT, cell] = cell + step


def cell_of(state: State, width: int) -> int:
    return int(state.y) * width + int(state.x)


def towards(state: State, cell: int, width: int) -> tuple[float, float]:
    """From the robot to the middle of a cell."""
    return cell % width + 0.5 - state.x, cell // width + 0.5 - state.y


def cells_to_go(state: State, chart: Array, width: int) -> float:
    """To the middle of the next cell on the shortest route, and from there on to the dock."""
    cell = cell_of(state, width)
    moves = int(chart[MOVES, cell])
    if not moves:
        return 0.0
    dx, dy = towards(state, chart[NEXT, cell], width)
    return moves - 1 + sqrt(dx * dx + dy * dy)


def see_robot(state: State, chart: Array, width: int, robot: Array, route: Array) -> float:
    """Writes `robot` and `route`, in which the dock repeats near the end. Gives the cells to go."""
    to_go = cells_to_go(state, chart, width)
    robot[0], robot[1], robot[2], robot[3] = state.x - int(state.x), state.y - int(state.y), state.hx, state.hy
    robot[4], robot[5], robot[6], robot[7] = state.speed, state.slide, state.wheel, state.charge
    robot[8], robot[9], robot[10] = state.boost / c.BOOST_STEPS, state.touching, to_go
    cell = cell_of(state, width)
    for row in range(WAYPOINTS):
        cell = chart[NEXT, cell]
        dx, dy = towards(state, cell, width)
        floor = chart[CELLS, cell]
        route[row, 0], route[row, 1] = dx * state.hx + dy * state.hy, dy * state.hx - dx * state.hy
        route[row, 2], route[row, 3], route[row, 4] = floor & c.ICE != 0, floor & c.MUD != 0, floor & c.PAD != 0
    return to_go


def see_maze(state: State, chart: Array, width: int, height: int, planes: Array) -> None:
    """Writes `maze`, which depends only on the robot's cell."""
    left, top = int(state.x) - SIGHT, int(state.y) - SIGHT
    planes.fill(0)
    for y in range(max(top, 0), min(top + _WINDOW, height)):
        for x in range(max(left, 0), min(left + _WINDOW, width)):
            for plane in range(len(_PLANES)):
                if chart[CELLS, y * width + x] & _PLANES[plane]:
                    planes[plane, y - top, x - left] = 1
