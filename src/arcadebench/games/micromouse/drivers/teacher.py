"""The teacher, which drives in a model's own replies from any state, and the quick estimate of the time to go.

Both are pure functions of the maze and the robot's state. Importing this loads numba, so others import it on use.
"""

from array import array
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby, product

import numpy as np

from arcadebench.games.compiling import compiler
from arcadebench.games.micromouse.drivers import lookahead, racing_line
from arcadebench.games.micromouse.drivers.bot import Shape, line_along
from arcadebench.games.micromouse.drivers.lookahead import SEGMENT_STEPS
from arcadebench.games.micromouse.drivers.racing_line import Floats
from arcadebench.games.micromouse.engine import compiled, constants, physics
from arcadebench.games.micromouse.engine.constants import DRIFT, REVERSE
from arcadebench.games.micromouse.engine.maze import Cell, Maze
from arcadebench.games.micromouse.engine.physics import State
from arcadebench.games.micromouse.engine.tape import Controls
from arcadebench.games.micromouse.mazes.routes import Route, moves, reference_routes, shortest_route
from arcadebench.games.micromouse.protocol.reading.line import REPLY_STEPS, Segment
from arcadebench.games.micromouse.protocol.reply import write_segment

SHAPE = Shape(clearance=0.25, tension=3.0)
_MAZES_KEPT = 2048  # a shuffled training set comes back to each of its mazes many times
_SEGMENTS = REPLY_STEPS // SEGMENT_STEPS

# The search changes one segment at a time, so it misses a way out of a corner that takes a whole second of one thing.
_SLOW = 0.45  # cells/s below which these are tried too
_MANOEUVRES = [
    [[100, steer, way + drift]] * _SEGMENTS
    for way, (steer, drift) in product((REVERSE, 0), ((0, 0), *product((-100, 100), (0, DRIFT))))
]

_compile = compiler(constants, physics, racing_line, lookahead)
_make_guide = _compile(lookahead.make_guide)
_seconds_to_go = _compile(lookahead.seconds_to_go)
_plan = _compile(lookahead.plan)


def teacher_reply(maze: Maze, state: State, write: Callable[[Segment], str] = write_segment) -> str:
    """The segments for the next second, or up to the dock."""
    planned = np.empty((_SEGMENTS, 3), np.int64)
    count = _plan(_best_guide(maze, state)[1], maze.packed, maze.width, state, planned)
    best = planned[:count].tolist()
    if min(state.speed, _driven(maze, state, best)[0].speed) < _SLOW:
        best = min([best, *_MANOEUVRES], key=lambda segments: _seconds_with(maze, state, segments))
    lines = []
    for inputs, same in groupby(best):
        pairs, odd = divmod(len(list(same)), 2)  # three would be longer than a segment may be
        lines += [write(Segment(each * SEGMENT_STEPS, Controls.of(*inputs))) for each in [2] * pairs + [1] * odd]
    return "\n".join(lines)


@lru_cache(256)  # every reply in a group starts from one state
def time_to_go(maze: Maze, state: State) -> float:
    """About how many seconds a plain driver needs from here to the dock."""
    return 0.0 if physics.docked(state, maze.packed, maze.width) else _best_guide(maze, state)[0]


def _driven(maze: Maze, state: State, segments: list[list[int]]) -> tuple[State, int]:
    holds = array("q", [number for inputs in segments for number in (SEGMENT_STEPS, *inputs)])
    return compiled.play(state, maze.packed, maze.width, holds)


def _seconds_with(maze: Maze, state: State, segments: list[list[int]]) -> float:
    after, steps = _driven(maze, state, segments)
    return steps * constants.STEP + time_to_go(maze, after)


def _best_guide(maze: Maze, state: State) -> tuple[float, Floats]:
    on_route, guides = _reference_guides(maze)
    if state.cell not in on_route:
        guides = [*guides, _guide_from(maze, state.cell)]
    return min(((_seconds_to_go(guide, maze.packed, maze.width, state), guide) for guide in guides), key=lambda t: t[0])


@lru_cache(_MAZES_KEPT)
def _reference_guides(maze: Maze) -> tuple[set[Cell], list[Floats]]:
    """The cells on the maze's reference routes, and a guide along each route."""
    routes = reference_routes(maze)
    return {cell for route in routes for cell in route}, [_guide_along(maze, route) for route in routes]


@lru_cache(8 * _MAZES_KEPT)
def _guide_from(maze: Maze, cell: Cell) -> Floats:
    return _guide_along(maze, shortest_route(maze, cell))


def _guide_along(maze: Maze, route: Route) -> Floats:
    line = line_along(maze, route, moves(route)[0], SHAPE)
    guide = np.pad(line, ((0, 0), (0, 3)))
    _make_guide(line, maze.packed, maze.width, guide)
    return guide
