"""The bot's kernels: a racing line along a route, the speeds that it allows, and a driver that follows it.

They keep to the same arithmetic as the physics, so that the bot's tapes are the same on every machine.
"""

from collections.abc import Sequence
from math import floor, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.physics import (
    State,
    cell_at,
    clamp,
    docked,
    keep_clear,
    pad_arrow,
    step,
    traction,
)

Floats = NDArray[np.float64]

X, Y, ALONG_X, ALONG_Y, LENGTH, BEND = range(6)  # a line's columns; BEND is 1 / radius, positive to the right

SWEEPS = 300  # of `relax` over a line
OVERSHOOT = 1.7  # moving each point past its best place settles the line in far fewer sweeps
HEADING_GAIN = 5.0  # bend asked for, per radian off the line's direction
OFFSET_GAIN = 9.0  # and per cell off the line
SPEED_SLACK = 0.03  # cells/s; slack in the controls keeps tapes short
STEER_SLACK = 3.0  # hundredths, at 1 cell/s
NEVER = 100.0  # a `drift_from` that no corner reaches


class Style(NamedTuple):
    cornering: float  # the share of the grip that it plans to use
    braking: float  # and of the brakes
    preview: float  # seconds by which it steers ahead of the line, as the wheel takes time to turn
    drift_from: float  # it drifts where a bend needs more than this share of the plain grip


def bend_weight(cells: Sequence[int], width: int, points: Floats, i: int) -> float:
    """How much a bend at this point costs. Ice makes it dear, and the line's ends have none."""
    if i == len(points) - 1:
        return 0.0
    return 1.0 / traction(cell_at(cells, width, points[i, X], points[i, Y]))


def relax(
    points: Floats, cells: Sequence[int], width: int, clearance: float, tension: float, _sources: object = None
) -> None:
    """Move points to where the line bends least and, under tension, is shortest. The first two stay."""
    last = len(points) - 1
    dock_x, dock_y = float(int(points[last, X])), float(int(points[last, Y]))
    weights = np.zeros(last + 2)
    for _ in range(SWEEPS):
        for i in range(1, last + 1):
            weights[i] = bend_weight(cells, width, points, i)
        for i in range(2, last + 1):
            x = points[i, X] + relaxing_move(points, weights, i, X, tension)
            y = points[i, Y] + relaxing_move(points, weights, i, Y, tension)
            if i == last:
                x, y = clamp(x, dock_x + 0.2, dock_x + 0.8), clamp(y, dock_y + 0.2, dock_y + 0.8)
            points[i, X], points[i, Y] = keep_clear(x, y, cell_at(cells, width, x, y), clearance)


def relaxing_move(points: Floats, weights: Floats, i: int, axis: int, tension: float) -> float:
    last = len(points) - 1
    before, here = points[i - 1, axis], points[i, axis]
    after, beyond = points[min(i + 1, last), axis], points[min(i + 2, last), axis]
    pull = (2.0 * weights[i] + tension) * (before - 2.0 * here + after)
    pull -= weights[i - 1] * (points[i - 2, axis] - 2.0 * before + here)
    pull -= weights[i + 1] * (here - 2.0 * after + beyond)
    stiffness = weights[i - 1] + 4.0 * weights[i] + weights[i + 1] + 2.0 * tension
    return clamp(OVERSHOOT * pull / stiffness, -0.1, 0.1)  # less than the clearance, so no point crosses a wall


def measure(points: Floats, _sources: object = None) -> Floats:
    """A line: each point with the direction and length to the next, and the bend at it."""
    line = np.zeros((len(points) - 1, 6))
    for i in range(len(line)):
        dx, dy = points[i + 1, X] - points[i, X], points[i + 1, Y] - points[i, Y]
        length = max(sqrt(dx * dx + dy * dy), 1e-6)
        line[i, X], line[i, Y] = points[i, X], points[i, Y]
        line[i, ALONG_X], line[i, ALONG_Y], line[i, LENGTH] = dx / length, dy / length, length
        if i:
            turn = line[i - 1, ALONG_X] * line[i, ALONG_Y] - line[i - 1, ALONG_Y] * line[i, ALONG_X]
            line[i, BEND] = 2.0 * turn / (line[i - 1, LENGTH] + length)
    return line


def plan_speeds(line: Floats, cells: Sequence[int], width: int, style: Style) -> Floats:
    """The squared speed at each point from which the robot can still take every bend that follows."""
    grip = c.GRIP * style.cornering * (c.DRIFT_GRIP if style.drift_from < NEVER else 1.0)
    squares = np.full(len(line) + 1, 2.0 * c.PAD_TOP_SPEED * c.PAD_TOP_SPEED)
    for i in range(len(line) - 1, -1, -1):
        cell = cell_at(cells, width, line[i, X], line[i, Y])
        braking = c.MUD_DRAG if cell & c.MUD else c.BRAKING * traction(cell)
        arrow_x, arrow_y = pad_arrow(cell)
        braking -= clamp(c.PAD_PUSH * (arrow_x * line[i, ALONG_X] + arrow_y * line[i, ALONG_Y]), 0.0, braking)
        in_time = squares[i + 1] + 2.0 * braking * style.braking * line[i, LENGTH]
        squares[i] = min(in_time, grip * traction(cell) / max(abs(line[i, BEND]), 0.01))
    return squares


def progress(line: Floats, i: int, state: State) -> float:
    """How far the robot is past point i, along the line."""
    past: float = (state.x - line[i, X]) * line[i, ALONG_X] + (state.y - line[i, Y]) * line[i, ALONG_Y]
    return past


def bend_ahead(line: Floats, i: int, distance: float) -> float:
    last = len(line) - 1
    while i < last and distance > line[i, LENGTH]:
        distance -= line[i, LENGTH]
        i += 1
    share = clamp(distance / line[i, LENGTH], 0.0, 1.0)
    bend: float = line[i, BEND] + share * (line[min(i + 1, last), BEND] - line[i, BEND])
    return bend


def correction(line: Floats, i: int, past: float, state: State) -> float:
    """The extra bend that brings the robot back to the line."""
    along_x, along_y = line[i, ALONG_X], line[i, ALONG_Y]
    offset = (state.y - line[i, Y]) * along_x - (state.x - line[i, X]) * along_y
    angle = along_x * state.hy - along_y * state.hx - line[i, BEND] * (past - 0.5 * line[i, LENGTH])
    bend: float = -HEADING_GAIN * angle - OFFSET_GAIN * offset
    return bend


def wants_drift(state: State, bend: float, cell: int, style: Style, drifting: bool) -> bool:
    """Drift into a hard bend, and let go as it opens or reverses, which spends the charge on the way out."""
    load = bend * state.speed * state.speed / (c.GRIP * traction(cell))
    if drifting:
        return abs(load) > 0.8 * style.drift_from and load * state.charge >= 0.0
    return abs(load) > style.drift_from


def pedals(speed: float, limit: float, throttle: int, braking: bool) -> tuple[int, bool]:
    if speed > limit + (-SPEED_SLACK if braking else SPEED_SLACK):
        return 0, True
    if speed < limit - 2.0 * SPEED_SLACK or limit >= c.TOP_SPEED:
        return 100, False
    wanted = 100.0 * limit / c.TOP_SPEED
    return (throttle if abs(wanted - throttle) * c.TOP_SPEED < 200.0 * SPEED_SLACK else floor(wanted + 0.5)), False


def follow(
    state: State,
    cells: Sequence[int],
    width: int,
    line: Floats,
    style: Style,
    hits: int,
    inputs: NDArray[np.int8],
    _sources: object = None,
) -> tuple[int, int]:
    """Drive the line, writing each step's throttle, steer and switches to `inputs`. Gives the steps and wall hits.

    The steps are 0 if it has more than `hits` hits, or `inputs` runs out, before the dock.
    """
    squares = plan_speeds(line, cells, width, style)
    i = throttle = steer = 0
    drifting = braking = False
    for now in range(len(inputs)):
        while i < len(line) - 1 and progress(line, i + 1, state) >= 0.0:
            i += 1
        past = progress(line, i, state)
        share = clamp(past / line[i, LENGTH], 0.0, 1.0)
        limit = sqrt(squares[i] + share * (squares[i + 1] - squares[i]))
        throttle, braking = pedals(state.speed, limit, throttle, braking)

        bend = bend_ahead(line, i, past + state.speed * style.preview)
        drifting = wants_drift(state, bend, cell_at(cells, width, state.x, state.y), style, drifting)
        lock = (bend + correction(line, i, past, state)) * c.TURN_RADIUS / (c.DRIFT_TURN if drifting else 1.0)
        wanted = 100.0 * clamp(lock, -1.0, 1.0)
        if abs(wanted - steer) * max(state.speed * state.speed, 0.5) > STEER_SLACK:
            steer = floor(wanted + 0.5)

        switches = c.DRIFT * drifting + c.BRAKE * braking
        inputs[now, 0], inputs[now, 1], inputs[now, 2] = throttle, steer, switches
        state = step(state, cells, width, throttle, steer, switches)
        if state.wall_hits > hits:
            break
        if docked(state, cells, width):
            return now + 1, state.wall_hits
    return 0, state.wall_hits
