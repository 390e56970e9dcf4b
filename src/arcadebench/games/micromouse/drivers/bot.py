"""The bot: it drives every reference route in each of 192 styles, and keeps the fastest finish. It loads numba."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from arcadebench.errors import Refused
from arcadebench.games.compiling import compiler
from arcadebench.games.micromouse.drivers import racing_line
from arcadebench.games.micromouse.drivers.racing_line import NEVER, Floats, Style
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.maze import Cell, Maze
from arcadebench.games.micromouse.engine.tape import Hold, Tape, start_state
from arcadebench.games.micromouse.mazes.routes import Route, reference_routes


class Shape(NamedTuple):
    clearance: float  # cells between the line and the walls
    tension: float  # how much a short line is worth against a gentle one


# A style is a shape of line and a way to drive it: 4 x 48.
SHAPES = (Shape(0.21, 1.0), Shape(0.21, 6.0), Shape(0.24, 3.0), Shape(0.32, 1.0))
STYLES = tuple(
    Style(*values) for values in product((1.05, 0.98, 0.9, 0.7), (1.0, 0.8), (0.03, 0.08), (0.5, 0.8, NEVER))
)

STEPS_A_CELL = 4 * c.STEPS_PER_SECOND  # a try that is slower than this is stuck
MOST_HITS = 1000  # when no try is clean

_compile = compiler(c, physics, racing_line)
_relax, _measure, _follow = _compile(racing_line.relax), _compile(racing_line.measure), _compile(racing_line.follow)


class Finish(NamedTuple):
    steps: int
    wall_hits: int
    route: Route
    tape: Tape


def drive_bot(maze: Maze) -> Finish:
    """The fastest clean finish, or else the fastest. Ties go to the earlier route and style, whatever the threads."""
    lines = list(product(reference_routes(maze), SHAPES))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for hits in 0, MOST_HITS:
            tries = [pool.submit(_best_on_line, maze, *line, hits) for line in lines]
            if finishes := [finish for done in tries if (finish := done.result())]:
                return min(finishes, key=lambda finish: finish.steps)
    raise Refused("The bot cannot finish this maze, so there is no time to score against. Try it with fewer pads.")


def _best_on_line(maze: Maze, route: Route, shape: Shape, hits: int) -> Finish | None:
    line = line_along(maze, route, maze.heading, shape)
    start = start_state(maze)
    inputs = np.empty((STEPS_A_CELL * len(route), 3), np.int8)
    best = None
    for style in STYLES:
        steps, wall_hits = _follow(start, maze.packed, maze.width, line, style, hits, inputs)
        if steps:
            best = inputs[:steps].copy(), wall_hits
            inputs = inputs[: steps - 1]  # later styles give up as soon as they cannot win
    if best is None:
        return None
    tape = tuple(Hold(len(list(same)), *controls) for controls, same in groupby(best[0].tolist()))
    return Finish(len(best[0]), best[1], route, tape)


def line_along(maze: Maze, route: Route, heading: Cell, shape: Shape) -> Floats:
    """Coarse points find the line's sweep quickly, and finer ones then fit it round the corners."""
    points = _halve(_halve(np.array(route) + 0.5))
    points[1] = points[0] + np.array(heading) / 4
    _relax(points, maze.packed, maze.width, shape.clearance + 0.03, shape.tension / 16)
    points = _halve(points)
    _relax(points, maze.packed, maze.width, shape.clearance, shape.tension / 64)
    line: Floats = _measure(points)
    return line


def _halve(points: Floats) -> Floats:
    finer = np.repeat(points, 2, axis=0)[:-1]
    finer[1::2] = (points[:-1] + points[1:]) / 2
    return finer
