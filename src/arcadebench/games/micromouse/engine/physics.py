"""The rules of driving, as pure functions. They run as they are, or compiled (see compiled.py), to the same bits.

x grows to the right and y downwards, so steering right turns clockwise on the screen. Only + - * / and square roots
may be used, in this order: web/engine.js repeats every operation.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

from arcadebench.games.micromouse.engine import constants as c


class State(NamedTuple):
    x: float
    y: float
    hx: float  # the heading, as a unit vector
    hy: float
    speed: float  # along the heading
    slide: float  # across it, to the robot's right
    wheel: float  # -1 (full left) to 1
    charge: float  # -1 (full, from turning left) to 1
    boost: int  # steps left
    touching: bool  # still at the wall that it last hit
    wall_hits: int

    @property
    def cell(self) -> tuple[int, int]:
        return int(self.x), int(self.y)


def at_rest(x: float, y: float, hx: float, hy: float) -> State:
    return State(x, y, hx, hy, 0.0, 0.0, 0.0, 0.0, 0, False, 0)


def clamp(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value


def approach(value: float, target: float, rate: float) -> float:
    """One step towards a target, at a rate per second."""
    return clamp(target, value - rate * c.STEP, value + rate * c.STEP)


def cell_at(cells: Sequence[int], width: int, x: float, y: float) -> int:
    return cells[int(y) * width + int(x)]


def traction(cell: int) -> float:
    return c.ICE_TRACTION if cell & c.ICE else 1.0


def asked_speed(throttle: int, switches: int, slide: float, cell: int) -> float:
    """A slide counts towards the speed that the throttle asks for, so sliding is never a way past the top speed."""
    if switches & c.BRAKE:
        return 0.0
    speed = throttle / 100 * (c.REVERSE_SPEED if switches & c.REVERSE else c.TOP_SPEED)
    if cell & c.MUD:
        speed = min(speed, c.MUD_SPEED)
    if slide != 0.0:
        speed = sqrt(max(speed * speed - slide * slide, 0.0))
    return -speed if switches & c.REVERSE else speed


def next_speed(state: State, throttle: int, switches: int, cell: int) -> float:
    speed, asked = state.speed, asked_speed(throttle, switches, state.slide, cell)
    if cell & c.MUD and abs(speed) > c.MUD_SPEED:
        rate = c.MUD_DRAG
    elif switches & c.BRAKE:
        rate = c.BRAKING
    elif (asked - speed) * asked <= 0.0:  # already faster than asked
        rate = c.DRAG
    else:
        rate = c.BOOST_ACCELERATION if state.boost > 0 else c.ACCELERATION
    return approach(speed, asked, rate * traction(cell))


def turn_rate(speed: float, wheel: float, drifting: bool, cell: int) -> float:
    """Radians a second. The wheel sets the radius, unless grip allows only a wider one."""
    rate = speed * wheel / c.TURN_RADIUS
    grip = c.GRIP * traction(cell)
    if abs(rate * speed) > grip:
        rate = (grip if wheel > 0.0 else -grip) / speed
    return rate * c.DRIFT_TURN if drifting else rate


def next_charge(charge: float, boost: int, drifting: bool, speed: float, turn: float, cell: int) -> tuple[float, int]:
    """Turning one way fills the charge and turning back empties it, until it is full. Letting go then boosts."""
    boost = max(boost - 1, 0)
    if cell & c.MUD:  # or a weave before the mud would pay for itself after it
        return 0.0, boost
    full = abs(charge) >= 1.0
    if not drifting:
        return 0.0, c.BOOST_STEPS if full else boost
    if full or speed < c.CHARGE_SPEED:
        return charge, boost
    return clamp(charge + turn / c.CHARGE_RADIANS, -1.0, 1.0), boost


def pad_arrow(cell: int) -> tuple[float, float]:
    """(0, 0) where there is no pad."""
    x = 1.0 if cell & c.PAD_RIGHT else -1.0 if cell & c.PAD_LEFT else 0.0
    y = 1.0 if cell & c.PAD_DOWN else -1.0 if cell & c.PAD_UP else 0.0
    return x, y


def pad_push(vx: float, vy: float, cell: int) -> tuple[float, float]:
    arrow_x, arrow_y = pad_arrow(cell)
    if vx * arrow_x + vy * arrow_y < c.PAD_LEAST_SPEED:
        return vx, vy
    push = clamp(c.PAD_TOP_SPEED - sqrt(vx * vx + vy * vy), 0.0, c.PAD_PUSH * c.STEP)
    return vx + push * arrow_x, vy + push * arrow_y


def keep_clear(x: float, y: float, cell: int, radius: float) -> tuple[float, float]:
    """The nearest place at which a disc is clear of its cell's walls, and of wall ends at the cell's corners."""
    left, top = float(int(x)), float(int(y))
    if cell & c.WALL_LEFT and x < left + radius:
        x = left + radius
    if cell & c.WALL_RIGHT and x > left + 1.0 - radius:
        x = left + 1.0 - radius
    if cell & c.WALL_UP and y < top + radius:
        y = top + radius
    if cell & c.WALL_DOWN and y > top + 1.0 - radius:
        y = top + 1.0 - radius
    right, down = int(x - left > 0.5), int(y - top > 0.5)
    if cell & (c.POST_UP_LEFT << (right + 2 * down)):
        dx, dy = x - (left + right), y - (top + down)
        square = dx * dx + dy * dy
        if 0.0 < square < radius * radius:
            scale = radius / sqrt(square)
            return left + right + dx * scale, top + down + dy * scale
    return x, y


def stop_against(vx: float, vy: float, out_x: float, out_y: float) -> tuple[float, float]:
    """A velocity without its part into a wall, which pushed the robot out by (out_x, out_y)."""
    into = vx * out_x + vy * out_y
    if into >= 0.0:
        return vx, vy
    share = into / (out_x * out_x + out_y * out_y)
    return vx - share * out_x, vy - share * out_y


def near_wall(x: float, y: float, cell: int) -> bool:
    clear_x, clear_y = keep_clear(x, y, cell, c.RADIUS + c.CONTACT_GAP)
    return clear_x != x or clear_y != y


def step(state: State, cells: Sequence[int], width: int, throttle: int, steer: int, switches: int) -> State:
    """The robot 1/120 s later. The floor is that of the cell under its centre."""
    cell = cell_at(cells, width, state.x, state.y)
    drifting = switches & c.DRIFT != 0
    wheel = approach(state.wheel, steer / 100, c.WHEEL_RATE)
    speed = next_speed(state, throttle, switches, cell)
    turn = turn_rate(speed, wheel, drifting, cell) * c.STEP
    charge, boost = next_charge(state.charge, state.boost, drifting, speed, turn, cell)

    # The body turns and its motion does not, which leaves a slide. Grip takes away as much of that as it can.
    cos = 1.0 / sqrt(1.0 + turn * turn)
    sin = turn * cos
    hx, hy = state.hx * cos - state.hy * sin, state.hy * cos + state.hx * sin
    speed, slide = speed * cos + state.slide * sin, state.slide * cos - speed * sin
    slide = approach(slide, 0.0, c.GRIP * traction(cell) * (c.DRIFT_GRIP if drifting else 1.0))

    vx, vy = speed * hx - slide * hy, speed * hy + slide * hx
    if cell & c.PAD:
        vx, vy = pad_push(vx, vy, cell)
        speed, slide = vx * hx + vy * hy, vy * hx - vx * hy

    # A step is far shorter than the radius, so the centre never gets as far as a wall.
    free_x, free_y = state.x + vx * c.STEP, state.y + vy * c.STEP
    cell = cell_at(cells, width, free_x, free_y)
    x, y = keep_clear(free_x, free_y, cell, c.RADIUS)
    if x == free_x and y == free_y:
        touching = state.touching and near_wall(x, y, cell)
        return State(x, y, hx, hy, speed, slide, wheel, charge, boost, touching, state.wall_hits)

    vx, vy = stop_against(vx, vy, x - free_x, y - free_y)
    keeps, hits = (1.0, state.wall_hits) if state.touching else (c.HIT_KEEPS, state.wall_hits + 1)
    speed, slide = (vx * hx + vy * hy) * keeps, (vy * hx - vx * hy) * keeps
    return State(x, y, hx, hy, speed, slide, wheel, charge, boost, True, hits)


def docked(state: State, cells: Sequence[int], width: int) -> bool:
    return cell_at(cells, width, state.x, state.y) & c.DOCK != 0


def play(state: State, cells: Sequence[int], width: int, holds: Sequence[int]) -> tuple[State, int]:
    """Drive holds (steps, throttle, steer and switches, end to end) up to the dock. Gives the steps driven too."""
    steps = 0
    for at in range(0, len(holds), 4):
        for _ in range(holds[at]):
            if docked(state, cells, width):
                return state, steps
            state = step(state, cells, width, holds[at + 1], holds[at + 2], holds[at + 3])
            steps += 1
    return state, steps
