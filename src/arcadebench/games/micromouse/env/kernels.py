"""What a policy sees, and the start and the step of an episode, for numba to compile.

No observation's shape depends on the maze's size. One environment is a batch of one.
"""

from math import floor, sqrt
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import MAX_SIDE
from arcadebench.games.micromouse.engine.physics import State, clamp, play

Array = NDArray[Any]

CELLS, MOVES, NEXT = range(3)  # a chart's rows: each cell's bits for the physics, moves to the dock and next cell
SIGHT = 7  # cells each way, which shows all of an 8 x 8 maze from anywhere in it
WAYPOINTS = 4

_WINDOW = 2 * SIGHT + 1
_WALLS = (c.WALL_UP, c.WALL_RIGHT, c.WALL_DOWN, c.WALL_LEFT)
_PLANES = np.array([*_WALLS, c.ICE, c.MUD, c.PAD_UP, c.PAD_RIGHT, c.PAD_DOWN, c.PAD_LEFT, c.DOCK])
_FASTEST = 2 * c.PAD_TOP_SPEED
_FARTHEST = WAYPOINTS + 1

Episode = Any  # a record of EPISODE

ENDS = (None, "dock", "clock")
DOCK, CLOCK = 1, 2

EPISODE = np.dtype(
    [
        *State.__annotations__.items(),
        *((name, np.int64) for name in ("width", "height", "clock", "steps", "end", "throttle", "steer", "switches")),
        ("to_go", np.float64),
    ],
    align=True,
)


def observation_space() -> spaces.Dict:
    least = (0, 0, -1, -1, -_FASTEST, -_FASTEST, -1, -1, 0, 0, 0)
    most = (1, 1, 1, 1, _FASTEST, _FASTEST, 1, 1, 1, 1, MAX_SIDE**2)
    return spaces.Dict(
        maze=spaces.Box(0, 1, (len(_PLANES), _WINDOW, _WINDOW), np.uint8),
        robot=spaces.Box(np.array(least, np.float32), np.array(most, np.float32)),
        route=spaces.Box(-_FARTHEST, _FARTHEST, (WAYPOINTS, 5), np.float32),
    )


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


def state_of(e: Episode) -> State:
    return State(e.x, e.y, e.hx, e.hy, e.speed, e.slide, e.wheel, e.charge, e.boost, e.touching, e.wall_hits)


def keep_state(e: Episode, state: State) -> None:
    e.x, e.y, e.hx, e.hy, e.speed, e.slide, e.wheel, e.charge, e.boost, e.touching, e.wall_hits = state


def keep_controls(episode: Episode, action: Array, switch_on: float) -> None:
    """Values are clamped, and rounded to hundredths with halves up, as in a reply."""
    episode.throttle = floor(min(abs(action[0]), 1.0) * 100 + 0.5)
    episode.steer = floor(clamp(action[1], -1.0, 1.0) * 100 + 0.5)
    drift, brake = action[2] >= switch_on, action[3] >= switch_on
    episode.switches = c.REVERSE * (action[0] < 0) + c.DRIFT * drift + c.BRAKE * brake


def start(
    episodes: Array, charts: Array, mazes: Array, robots: Array, routes: Array, index: int, _sources: object = None
) -> None:
    """Writes the first observation of one episode."""
    episode, chart = episodes[index], charts[index]
    see_maze(state_of(episode), chart, episode.width, episode.height, mazes[index])
    episode.to_go = see_robot(state_of(episode), chart, episode.width, robots[index], routes[index])


def step_all(
    episodes: Array,
    charts: Array,
    mazes: Array,
    robots: Array,
    routes: Array,
    actions: Array,
    hold: int,
    switch_on: float,
    rewards: Array,
    _sources: object = None,
) -> None:
    """Steps each episode that has not ended, and writes its observation and reward."""
    for index in range(len(episodes)):
        episode, chart = episodes[index], charts[index]
        if episode.end:
            continue
        keep_controls(episode, actions[index], switch_on)
        held = min(hold, episode.clock - episode.steps), episode.throttle, episode.steer, episode.switches
        before, width = state_of(episode), episode.width
        state, steps = play(before, chart[CELLS], width, held)
        keep_state(episode, state)
        if cell_of(state, width) != cell_of(before, width):
            see_maze(state, chart, width, episode.height, mazes[index])
        to_go = see_robot(state, chart, width, robots[index], routes[index])
        rewards[index] = episode.to_go - to_go - steps / c.STEPS_PER_SECOND
        episode.to_go = to_go
        episode.steps += steps
        episode.end = DOCK if not to_go else CLOCK if episode.steps >= episode.clock else 0
