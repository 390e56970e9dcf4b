"""The teacher's kernels: a plain driver, the time that it needs from any state, and a search that improves on it.

The plain driver follows a racing line in segments, as a model must, and backs out or turns round when it has to.
Like the bot's kernels, these keep to the physics' arithmetic, so they give the same replies on every machine.
"""

from collections.abc import Sequence
from math import floor, sqrt

import numpy as np
from numpy.typing import NDArray

from arcadebench.games.micromouse.drivers.racing_line import (
    ALONG_X,
    ALONG_Y,
    BEND,
    LENGTH,
    Floats,
    Style,
    X,
    Y,
    bend_ahead,
    plan_speeds,
    progress,
    wants_drift,
)
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.physics import State, cell_at, clamp, docked, keep_clear, play, traction

Inputs = tuple[int, int, int]  # throttle, steer and switches

LIMIT, PACE, TIME = range(6, 9)  # a guide is a line with three more columns: see `make_guide`

SEGMENT_STEPS = 24
SEGMENT_S = SEGMENT_STEPS * c.STEP
HORIZON_S = 1.8  # an estimate drives this far along the guide: a place, not a time, or dawdling would hide a crash
MOST_SEGMENTS = 60  # or for this long, if the driver is stuck
HIT_S = 0.3  # what a wall hit counts for, beyond the speed that it costs

STYLE = Style(cornering=0.9, braking=0.7, preview=0.15, drift_from=0.8)
AIM_GAIN = 3.0  # bend asked for, per radian off the aim
OFFSET_GAIN = 1.8  # how steeply it aims back at the line, per cell off it
ON_COURSE, ASTRAY = 0.8, 0.5  # cosines of the angle off the aim
TURNING_SPEED = 0.35  # cells/s, when astray
CRAWL = 0.05  # cells/s
SLACK = 0.1  # cells/s over the limit before it brakes
FAR_OFF = 0.25  # cells from the line, beyond which it aims at a point on it
POINTS_AHEAD = 4  # to that point

NUDGE = 0.1  # locks by which a variant steers differently, at 1 cell/s
VARIANTS = 11  # five for any speed, then three locks in reverse and three forwards for a slow robot
MARGIN, SLOW_MARGIN = 0.005, 0.15  # seconds that a variant must save: more when slow, or it would dither for ever


def make_guide(line: Floats, cells: Sequence[int], width: int, guide: Floats, _sources: object = None) -> None:
    """Adds to each point the speed not to pass, the speed to expect, and the seconds to the line's end."""
    squares = plan_speeds(line, cells, width, STYLE)
    pace = c.TOP_SPEED
    for i in range(len(line)):
        cell = cell_at(cells, width, line[i, X], line[i, Y])
        guide[i, LIMIT] = sqrt(squares[i])
        guide[i, PACE] = pace = min(pace, guide[i, LIMIT], c.MUD_SPEED if cell & c.MUD else c.PAD_TOP_SPEED)
        gain = c.PAD_PUSH if cell & c.PAD else c.ACCELERATION * traction(cell) if pace < c.TOP_SPEED else -c.DRAG
        pace = sqrt(pace * pace + 2.0 * gain * line[i, LENGTH])
    seconds = 0.0
    for i in range(len(line) - 1, -1, -1):
        if not cell_at(cells, width, line[i, X], line[i, Y]) & c.DOCK:
            seconds += line[i, LENGTH] / guide[i, PACE]
        guide[i, TIME] = seconds


def nearest_point(guide: Floats, cells: Sequence[int], width: int, state: State) -> int:
    """The nearest of the guide's points in the robot's cell or one move from it, or -1."""
    walls, nearest, least = cell_at(cells, width, state.x, state.y), -1, np.inf
    for i in range(len(guide)):
        across, down = int(guide[i, X]) - int(state.x), int(guide[i, Y]) - int(state.y)
        side = (
            c.WALL_RIGHT * (across > 0) + c.WALL_LEFT * (across < 0) + c.WALL_DOWN * (down > 0) + c.WALL_UP * (down < 0)
        )
        if abs(across) + abs(down) <= 1 and not walls & side and squared_gap(guide, i, state) < least:
            nearest, least = i, squared_gap(guide, i, state)
    return nearest


def squared_gap(guide: Floats, i: int, state: State) -> float:
    dx, dy = guide[i, X] - state.x, guide[i, Y] - state.y
    square: float = dx * dx + dy * dy
    return square


def moved_on(guide: Floats, i: int, state: State) -> int:
    """The nearest point, looking along the line from point i, and so never through a wall."""
    while i > 0 and squared_gap(guide, i - 1, state) < squared_gap(guide, i, state):
        i -= 1
    while i < len(guide) - 1 and squared_gap(guide, i + 1, state) < squared_gap(guide, i, state):
        i += 1
    return i - (i > 0 and progress(guide, i, state) < 0.0)


def aim(guide: Floats, i: int, state: State) -> tuple[float, float]:
    """The way to go, as a unit vector ahead of the robot and to its right: along the line, or to it from far off."""
    along_x, along_y = guide[i, ALONG_X], guide[i, ALONG_Y]
    offset = (state.y - guide[i, Y]) * along_x - (state.x - guide[i, X]) * along_y
    lean = guide[i, BEND] * (progress(guide, i, state) - 0.5 * guide[i, LENGTH]) - OFFSET_GAIN * offset
    x, y = along_x - lean * along_y, along_y + lean * along_x
    if squared_gap(guide, i, state) > FAR_OFF * FAR_OFF:
        target = min(i + POINTS_AHEAD, len(guide) - 1)
        x, y = guide[target, X] - state.x, guide[target, Y] - state.y
    scale = 1.0 / sqrt(x * x + y * y)
    return (x * state.hx + y * state.hy) * scale, (y * state.hx - x * state.hy) * scale


def blocked(state: State, cell: int, way: float) -> bool:
    """Whether a wall is close and fairly square in front (1) or behind (-1)."""
    reach = c.RADIUS + 0.03 + 0.25 * min(abs(state.speed), TURNING_SPEED)
    x, y = keep_clear(state.x, state.y, cell, reach)
    out_x, out_y = x - state.x, y - state.y
    return way * (out_x * state.hx + out_y * state.hy) < -0.6 * sqrt(out_x * out_x + out_y * out_y)


def pedals(speed: float, limit: float) -> tuple[int, int]:
    """The throttle, in tenths, and the brake."""
    if speed > limit + SLACK:
        return 0, c.BRAKE
    return (
        100 if limit > speed + c.ACCELERATION * SEGMENT_S else min(10 * floor(10 * limit / c.TOP_SPEED + 0.5), 100)
    ), 0


def plain_inputs(guide: Floats, i: int, cell: int, state: State) -> Inputs:
    """The plain driver's next segment."""
    ahead, right = aim(guide, i, state)
    lock = 100 if right > 0.0 else -100
    facing_wall = state.speed < TURNING_SPEED and blocked(state, cell, 1.0)
    if facing_wall and state.speed > 2.0 * CRAWL:
        return 0, lock, c.BRAKE
    backing = state.speed < -CRAWL
    if (facing_wall or (backing and ahead < ON_COURSE)) and not blocked(state, cell, -1.0):
        return 70, -lock, c.REVERSE + c.DRIFT
    if backing:
        return 0, -lock, c.BRAKE
    if ahead < ASTRAY:
        throttle, brake = pedals(state.speed, TURNING_SPEED)
        return throttle, lock, brake + c.DRIFT

    past = progress(guide, i, state)
    limit, far, j = guide[i, LIMIT], past + state.speed * SEGMENT_S, i
    while far > 0.0 and j < len(guide) - 1:
        far -= guide[j, LENGTH]
        j += 1
        limit = guide[j, LIMIT]
    throttle, brake = pedals(state.speed, limit)
    bend = bend_ahead(guide, i, past + state.speed * STYLE.preview)
    bend += AIM_GAIN * (right - state.slide / max(state.speed, 0.5))
    drifting = wants_drift(state, bend, cell, STYLE, state.charge != 0.0)
    wheel = clamp(bend * c.TURN_RADIUS / (c.DRIFT_TURN if drifting else 1.0), -1.0, 1.0)
    return throttle, 5 * floor(20.0 * wheel + 0.5), brake + c.DRIFT * drifting


def seconds_after(guide: Floats, i: int, cells: Sequence[int], width: int, state: State, inputs: Inputs) -> float:
    """The time to the dock after these inputs: the plain driver's for a while, and the guide's for the rest."""
    hits, seconds, ahead, horizon = state.wall_hits, 0.0, 1.0, guide[i, TIME] - HORIZON_S
    for _ in range(MOST_SEGMENTS):
        state, steps = play(state, cells, width, (SEGMENT_STEPS, inputs[0], inputs[1], inputs[2]))
        seconds += steps * c.STEP
        if docked(state, cells, width):
            return seconds + HIT_S * (state.wall_hits - hits)
        i = moved_on(guide, i, state)
        ahead = aim(guide, i, state)[0]
        if guide[i, TIME] <= horizon and guide[i, TIME] > 0.0:
            break
        inputs = plain_inputs(guide, i, cell_at(cells, width, state.x, state.y), state)
    pace = guide[i, PACE]
    lacking = max(pace - state.speed, 0.0)
    rest: float = guide[i, TIME] - progress(guide, i, state) / pace + lacking * lacking / (2.0 * c.ACCELERATION * pace)
    return seconds + HIT_S * (state.wall_hits - hits) + rest + 2.0 * (1.0 - ahead)


def seconds_to_go(guide: Floats, cells: Sequence[int], width: int, state: State, _sources: object = None) -> float:
    """The plain driver's time to the dock by this guide. It is infinite if the guide does not pass by."""
    i = nearest_point(guide, cells, width, state)
    if i < 0:
        return np.inf
    i = moved_on(guide, i, state)
    inputs = plain_inputs(guide, i, cell_at(cells, width, state.x, state.y), state)
    return seconds_after(guide, i, cells, width, state, inputs)


def variant(number: int, inputs: Inputs, state: State) -> Inputs:
    """One of the changes to a segment that the search tries in turn, each on the best so far."""
    throttle, steer, switches = inputs
    nudge = 5 * floor(20.0 * NUDGE / max(state.speed * state.speed, 0.3) + 0.5)
    drift = switches & c.DRIFT
    if number == 0:
        return 100, steer, drift
    if number == 1 and state.speed > TURNING_SPEED:
        return 0, steer, drift + c.BRAKE
    if number == 2:
        return throttle, min(steer + nudge, 100), switches
    if number == 3:
        return throttle, max(steer - nudge, -100), switches
    if number == 4:
        return throttle, steer, switches ^ c.DRIFT
    if number == 1 or abs(state.speed) > TURNING_SPEED:
        return inputs
    return 100, 100 * (number % 3 - 1), c.REVERSE * (number < 8)


def plan(
    guide: Floats, cells: Sequence[int], width: int, state: State, segments: NDArray[np.int64], _sources: object = None
) -> int:
    """Writes the inputs of each segment: the plain driver's, or a variant that saves time. Gives how many it wrote."""
    i = nearest_point(guide, cells, width, state)
    for count in range(len(segments)):
        i = moved_on(guide, i, state)
        best, least = plain_inputs(guide, i, cell_at(cells, width, state.x, state.y), state), np.inf
        for number in range(-1, VARIANTS):
            inputs = best if number < 0 else variant(number, best, state)
            if number < 0 or inputs != best:
                seconds = seconds_after(guide, i, cells, width, state, inputs)
                if seconds < least - (MARGIN if state.speed > TURNING_SPEED else SLOW_MARGIN):
                    best, least = inputs, seconds
        segments[count, 0], segments[count, 1], segments[count, 2] = best
        state = play(state, cells, width, (SEGMENT_STEPS, best[0], best[1], best[2]))[0]
        if docked(state, cells, width):
            return count + 1
    return len(segments)
