"""The system texts of the four modes. Every number in them is a constant of the rules, or is measured by driving."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.tape import WALL_WIDTH, heading
from arcadebench.games.micromouse.protocol.reading.line import LONGEST_S, REAL_TIME, REPLY_STEPS, SHORTEST_S
from arcadebench.games.micromouse.protocol.reply import NOTE_CHARS

COAST_STEPS = c.STEPS_PER_SECOND // 2
CLOCK_FACTOR = 3  # times the bot's time: the clock's limit in paused time, and the allowance in real time
LONGEST_GAME_S = 10 * 60  # in real time
REAL_TIME_LIMIT = LONGEST_GAME_S * c.STEPS_PER_SECOND
REQUEST_GAP = c.STEPS_PER_SECOND // 4  # the fewest steps between requests in real time, and the fewest a reply uses

_FIELD_SIDE = 16
_START = physics.at_rest(1.0, 1.5, 1.0, 0.0)  # on an open field
_TABLE_SPEEDS = (0.4, 0.55, 0.7, 0.85)
_TURN_THROTTLE = 35  # slow enough for the tightest turn
_CORNER_CONTROLS = 45, 70  # throttle and steer for a radius of half a cell

_CONTROLS = """\
throttle is 0 to 1 and steer is -1 (left) to 1 (right), in hundredths. reverse, drift and brake are 0 or 1. Anything \
left out is 0 for that segment."""
_ONCE = """\
Write the segments once, since a draft may be driven too. If you do revise them, put "Final answer:" on a line before \
the last version."""


@cache
def system_text(*, pixels: bool = False) -> str:
    """For paused time."""
    if pixels:
        return "\n\n".join([f"{_paused()} {_ONCE}", *_world(pixels), _worked_figures(_in_words)])
    return "\n\n".join([_paused(), *_world(pixels)])


@cache
def real_time_system_text(*, pixels: bool) -> str:
    return "\n\n".join([_real_time(pixels), *_world(pixels), _worked_figures(_as_segments)])


def _paused() -> str:
    second = REPLY_STEPS / c.STEPS_PER_SECOND
    return f"""\
Drive a robot through a maze to its dock as fast as you can. The clock is paused while you think. Each reply drives \
up to {second:g} s, and then you get the new state, with no memory of earlier replies. Once the robot's centre enters \
a dock cell, at any speed, you score 100 x a racing bot's time / your time. You score 0 if the replies run out first, \
or the clock, whose limit is {CLOCK_FACTOR} times the bot's time. Wall hits cost only speed.

REPLY
One segment to a line, driven in order, like this:
t=0.30 throttle=1 steer=-0.4 drift=1
t=0.20 brake=1
t is {SHORTEST_S:g} to {LONGEST_S:g} s, rounded to 1/{c.STEPS_PER_SECOND} s, so a whole second takes two lines or \
more. {_CONTROLS} A value out of range is clamped, time past {second:g} s is cut, and any other line is skipped. With \
no segment you get one retry, and then the robot coasts for {COAST_STEPS / c.STEPS_PER_SECOND:g} s."""


def _real_time(pixels: bool) -> str:
    most, gap = REAL_TIME.steps / c.STEPS_PER_SECOND, REQUEST_GAP / c.STEPS_PER_SECOND
    view = "a screenshot" if pixels else "the map and the robot's state"
    return f"""\
Drive a robot through a maze to its dock as fast as you can, in real time: the clock starts when your first reply \
arrives, and from then on runs while you think. Each request gives you {view}, with no memory of earlier replies \
except your note. Once the robot's centre enters a dock cell, at any speed, you score 100 x a racing bot's time / your \
time, waiting included. You score 0 if your allowance runs out first, or the clock reaches \
{LONGEST_GAME_S // 60} minutes. The allowance is {CLOCK_FACTOR} times the bot's time. Each \
reply uses up the time that it drives, or {gap:g} s if that is more. Waiting uses none. Either limit stops the robot \
in mid-segment. Wall hits cost only speed.

REPLY
Up to {most:g} s of segments, one to a line, driven in order, like this:
t=1.5 throttle=1
look
t=0.8 throttle=0.5 steer=0.6
note: east to (4,2), then south twice
t is {SHORTEST_S:g} to {REAL_TIME.longest_s:g} s, rounded to 1/{c.STEPS_PER_SECOND} s. {_CONTROLS} A segment must \
name a control, so to coast write throttle=0. A value out of range is clamped, time past {most:g} s is cut, and any \
other line is skipped. {_ONCE}
look (optional) marks the moment at which the next request is made and sent. It may be the first line, and only the \
first look counts. Without one, that moment is after the last segment. Segments after look are the queue: they are \
driven while you think about that request, and cannot be taken back.
note: (optional) is one line of up to {NOTE_CHARS} characters, never driven. Every later request hands it back until \
you replace it. Keep your route there, so as not to solve the maze again on the clock.

TIMING
A reply's latency is the time from its request until it has arrived whole, rounded up to 1/{c.STEPS_PER_SECOND} s. \
The reply starts to drive when it arrives, or when the queue ends if that is later. So plan from where the queue will \
leave the robot, not from where you see it. With nothing to drive, the robot waits: it has brake=1 and nothing else, \
so it straightens its wheel and stops. A queue longer than your latency keeps the robot moving. If you are slower than \
that, end each reply at rest and leave out look: the robot then waits just where you see it. To learn your latency \
safely, end your first reply at rest, with or without an earlier look. Requests are at least \
{gap:g} s apart, the first counting as sent at 0 s, and an earlier look is put off until then. A reply is unreadable \
if it has no segment (its note is still kept), is a refusal, is cut off by the token limit or times out. It then \
drives nothing and there is no free retry: the queue drives on, and the next request is sent as it arrives.

EACH REQUEST
It describes the moment at which it is sent, with times rounded to 0.01 s, or 0.001 s in a segment.
clock: the time so far.
allowance left: what this and later replies may use. The queue is already taken off.
queue: its total length and its segments, which will be driven before your reply.
note: your latest note.
LAST REPLY: its latency; how much was read from it, or why it was unreadable; how long the robot waited and how often \
it hit a wall since the previous request; and what was clamped, cut or skipped."""


def _world(pixels: bool) -> list[str]:
    if pixels:
        return [_space("in the picture"), _picture(), _physics("yellow")]
    legend = "On the map, | and --- are walls, S is the start, G the dock, and ice, mud and arrows are floors. "
    return [_space("on the map", legend), _physics(">>> <<< ^^^ vvv")]


def _space(where: str, legend: str = "") -> str:
    return f"""\
SPACE
Lengths are in cells. x grows to the right and y downwards. Cell (2,3) is column 2, row 3, and its centre is at \
x=2.5 y=3.5. Angles are in degrees, clockwise {where}: 0 right, 90 down, 180 left, 270 up. Steering right raises \
the heading. {legend}\
The robot is a disc of radius {c.RADIUS:g}, so its centre must stay that far from walls and their ends. \
Speed means speed along the heading, and slide is speed across it. Throttle and brake act along the heading, so in a \
slide they bend the path too."""


def _picture() -> str:
    return f"""\
PICTURE
It shows the whole maze from above. The rulers give x along the top and y down the left. Their numbers stand at the \
lines between cells, so cell (2,3) lies between x=2 and 3, and y=3 and 4. Black lines are walls. They are drawn \
about {WALL_WIDTH:g} thick but have no thickness: measure from their middle. Plain cells alternate white and beige, \
only to help you count. The dock is chequered green, and a grey ring marks the start. Ice is blue with slashes, mud \
is brown with spots, and a boost pad is yellow with chevrons that point along its arrow. The robot is the red disc, \
drawn to size, with a white rim around it and a white dot at its centre. The purple arrow is its heading, and passes \
under walls. The orange line is its trail so far. Along the top, rounded to the last digit shown: Time in s; Speed \
in cells/s, negative when backing, and Wheel from -1 (left) to 1, each also as a blue bar from zero; Wall hits so \
far; and the drift Charge, negative from turning left, which reads "boost" while a drift's extra gain lasts."""


class _Move(NamedTuple):
    """Driving from rest, and then braking to rest."""

    controls: str
    driving_s: float
    braking_s: float
    end: physics.State


def _as_segments(move: _Move) -> str:
    return f"\nt={move.driving_s:g} {move.controls}\nt={move.braking_s:g} brake=1"


def _in_words(move: _Move) -> str:
    """In paused time a move takes several replies, so it cannot be shown as one."""
    return f" {move.controls} for {move.driving_s:g} s in all, then brake=1 for {move.braking_s:g} s"


def _worked_figures(write: Callable[[_Move], str]) -> str:
    stops = "; ".join(
        f"from speed {speed:g}, {speed / c.BRAKING:.2f} s and {_stopping_distance(0, speed):.2f} cells"
        for speed in (0.4, 0.8, c.TOP_SPEED)
    )
    lines = [f"WORKED FIGURES (plain floor)\nStopping with brake=1: {stops}.\nStraight ahead, from rest to rest:"]
    for cells in 0.5, 1, 2, 3, 4:
        lines.append(f"{cells:g} ahead:{write(_move(100, 0, _ahead, cells))}")
    lines.append(
        "Turning right, from rest to rest (steer=-1 turns left). The robot cannot turn on the spot, so for a right "
        "angle stop short of the corner cell's centre by its distance ahead:"
    )
    for degrees in 45, 90, 180:
        move = _move(_TURN_THROTTLE, 100, heading, degrees)
        ending = f"{_ahead(move.end):.2f} ahead and {move.end.y - _START.y:.2f} to the right"
        lines.append(f"{degrees} degrees, ending {ending}:{write(move)}")
    return "\n".join([*lines, _moving_turns(), _pad_figures()])


def _moving_turns() -> str:
    throttle, steer = _CORNER_CONTROLS
    start = _START._replace(speed=throttle / 100 * c.TOP_SPEED)

    def turning(state: physics.State, steps: int, steer: int) -> physics.State:
        return _on_field(state, 0, (steps, throttle, steer, 0))

    def straightened(state: physics.State) -> physics.State:
        return turning(state, c.STEPS_PER_SECOND // 4, 0)

    longest = range(4 * c.STEPS_PER_SECOND)
    corner, u_turn = (
        bisect_left(longest, degrees, key=lambda steps: heading(straightened(turning(start, steps, steer))))
        for degrees in (90.0, 180.0)
    )
    halfway = turning(start, corner, steer)
    back = bisect_left(longest, 0.0, key=lambda steps: -straightened(turning(halfway, steps, -steer)).hy)
    return (
        f"Turning on the move: the top speed for radius r is sqrt(grip x r). At speed {start.speed:g}, "
        f"throttle={throttle / 100:g} steer={steer / 100:g} gives radius {c.TURN_RADIUS * 100 / steer:g}. Hold it for "
        f"{corner / c.STEPS_PER_SECOND:.2f} s for a right angle, or {u_turn / c.STEPS_PER_SECOND:.2f} s for a U-turn "
        f"into the next corridor. For an S-bend, follow the right angle at once with steer={-steer / 100:g} for "
        f"{back / c.STEPS_PER_SECOND:.2f} s, which is longer because the wheel must swing across."
    )


def _pad_figures() -> str:
    state = _START._replace(speed=c.TOP_SPEED)
    while _ahead(state) < 1:
        state = _on_field(state, c.PAD_RIGHT, (1, 100, 0, 0))
    return (
        f"Crossing one pad at full throttle takes speed {c.TOP_SPEED:g} to {state.speed:.2f}, and braking from that "
        f"takes {_stopping_distance(0, state.speed):.2f} cells."
    )


def _ahead(state: physics.State) -> float:
    return state.x - _START.x


def _move(throttle: int, steer: int, progress: Callable[[physics.State], float], goal: float) -> _Move:
    """The shortest move, in hundredths of a second, whose progress reaches the goal."""
    controls = f"throttle={throttle / 100:g}" + (f" steer={steer / 100:g}" if steer else "")

    def lasting(hundredths: int) -> _Move:
        moving = _on_field(_START, 0, (round(hundredths / 100 * c.STEPS_PER_SECOND), throttle, steer, 0))
        braking_s = math.ceil(round(moving.speed / c.BRAKING / SHORTEST_S, 6)) * SHORTEST_S
        return _Move(controls, hundredths / 100, braking_s, _on_field(moving, 0, (c.STEPS_PER_SECOND, 0, 0, c.BRAKE)))

    return lasting(bisect_left(range(400), goal, key=lambda hundredths: progress(lasting(hundredths).end)))


def _on_field(start: physics.State, floor: int, hold: tuple[int, int, int, int]) -> physics.State:
    return physics.play(start, [floor] * _FIELD_SIDE**2, _FIELD_SIDE, hold)[0]


def _stopping_distance(floor: int, speed: float = c.TOP_SPEED) -> float:
    return _ahead(_on_field(_START._replace(speed=speed), floor, (5 * c.STEPS_PER_SECOND, 0, 0, c.BRAKE)))


def _turn_row(speed: float, floor: int = 0) -> str:
    rate = physics.turn_rate(speed, 1.0, False, floor)
    return (
        f"speed {speed:g} (throttle {speed / c.TOP_SPEED:.2f}): radius {speed / rate:.2f}, "
        f"{math.degrees(rate):.0f} deg/s, a right angle in {math.pi / 2 / rate:.2f} s"
    )


def _physics(pad: str) -> str:
    turns = "\n".join(_turn_row(speed) for speed in _TABLE_SPEEDS)
    widest = (math.sqrt(0.5) - c.RADIUS) / (math.sqrt(2) - 1)
    enough_wheel = c.TURN_RADIUS * c.GRIP / c.TOP_SPEED**2
    return f"""\
SPEED
The throttle asks for a total speed, slide included, of throttle x {c.TOP_SPEED:g} cells/s. The robot gains \
{c.ACCELERATION:g} cells/s each second until it has that, and loses {c.DRAG:g} each second while faster. brake \
overrides the throttle and loses {c.BRAKING:g} each second. With reverse, the throttle asks for throttle x \
{c.REVERSE_SPEED:g} backwards. From rest, one second of full throttle covers \
{_ahead(_on_field(_START, 0, (c.STEPS_PER_SECOND, 100, 0, 0))):.2f} cells. Braking from top speed takes \
{_stopping_distance(0):.2f} cells.

STEERING
The wheel moves towards steer at {c.WHEEL_RATE:g} a second. The turn radius is the larger of {c.TURN_RADIUS:g} / \
|wheel| and speed^2 / grip, with grip {c.GRIP:g}. So at top speed a wheel of {enough_wheel:.2f} already turns all it \
can, and after full lock the turn runs on for about {(1 - enough_wheel / 2) / c.WHEEL_RATE:.2f} s while the wheel \
comes back. The heading changes by {math.degrees(1):.1f} x speed / radius deg/s: not at all at rest, and the opposite \
way in reverse. At full lock:
{turns}
From the middle of a corridor, start a right angle of radius r at r before the corner cell's centre. It ends r past \
that centre, and clears the inside corner for r up to {math.floor(widest * 10) / 10:g}. Corners one cell apart need \
radii that add up to 1 or less, unless you cut across them.

DRIFT (optional)
With drift the heading turns {c.DRIFT_TURN:g} times as fast, but the path's radius is no less than speed^2 / \
{c.GRIP * c.DRIFT_GRIP:g}. So a full turn builds an outward slide, by {c.GRIP * (c.DRIFT_TURN - c.DRIFT_GRIP):.2f} \
cells/s each second. A slide lasts while you turn hard, and fades by {c.GRIP:g} each second once you steer straight. \
Drifting through a net {c.CHARGE_DEGREES:g} degrees one way, at speed {c.CHARGE_SPEED:g} or more, fills the charge, \
which then stays full while you hold drift. Letting go empties it. If it was full, for \
{c.BOOST_STEPS / c.STEPS_PER_SECOND:g} s the gain is {c.BOOST_ACCELERATION:g} in place of {c.ACCELERATION:g}; nothing \
else changes.

FLOORS (that of the cell under the robot's centre)
ice: gaining, losing, braking and grip are all multiplied by {c.ICE_TRACTION:g}, so slow down before it. Braking from \
top speed takes {_stopping_distance(c.ICE):.2f} cells. At full lock, {_turn_row(_TABLE_SPEEDS[0], c.ICE)}.
mud: the robot loses {c.MUD_DRAG:g} cells/s each second down to {c.MUD_SPEED:g}, its top speed there. Mud empties the \
charge.
{pad}: a boost pad. While the robot moves along the arrow at {c.PAD_LEAST_SPEED:g} or more, it adds \
{c.PAD_PUSH:g} cells/s each second that way, on top of the usual gain or loss, up to speed {c.PAD_TOP_SPEED:g}.

WALLS
A hit stops all motion into the wall or its end, and leaves {c.HIT_KEEPS:.0%} of the rest. Scraping on is the same \
hit. It does not turn the robot. If you face a wall, back out with reverse=1 throttle=1, steering opposite to the \
way you want the nose to turn."""
