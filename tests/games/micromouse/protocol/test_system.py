"""Holds each number in the system text to what the engine does, by driving it."""

import hashlib
import math
import re

import pytest

from arcadebench.contract.player import Answer
from arcadebench.contract.records import Versions
from arcadebench.games.micromouse.drivers.baselines import random_replies
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.tape import Controls, Drive
from arcadebench.games.micromouse.engine.tape import heading as heading_of
from arcadebench.games.micromouse.game import MicroMouse
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.mazes.text import parse_maze
from arcadebench.games.micromouse.protocol.old_reply import read_1
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.micromouse.protocol.system import system_text
from tests.mocks import ROOT

SIDE = 20


def stated(phrase):
    (found,) = re.findall(re.escape(phrase).replace("\\#", r"(\d+(?:\.\d+)?)"), system_text())
    return float(found) if isinstance(found, str) else [float(number) for number in found]


def field(floor=".", **state):
    """A robot in the middle of an open floor, heading right."""
    last = SIDE - 1
    walls = [
        "".join(f"{(y == 0) + 2 * (x == last) + 4 * (y == last) + 8 * (x == 0):x}" for x in range(SIDE))
        for y in range(SIDE)
    ]
    drive = Drive(Maze(tuple(walls), ("." * SIDE, *[floor * SIDE] * last), (0, 0), ((1, 0),)))
    drive.state = drive.state._replace(**{"x": 10.0, "y": 10.0, "hx": 1.0, "hy": 0.0, **state})
    return drive


def after(seconds, floor=".", state=None, **controls):
    drive = field(floor, **state or {})
    drive.hold(Controls(**controls), round(seconds * 120))
    return drive.state


def near(value, within=0.006):
    return pytest.approx(value, abs=within)


TOP, GRIP = stated("throttle x # cells/s"), stated("with grip #")
FAST = {"speed": TOP}


def test_speed():
    assert after(3, throttle=50).speed == near(TOP / 2)
    assert after(1, throttle=100).speed == near(stated("gains # cells/s each second until"))
    assert after(1, throttle=100).x - 10 == near(stated("full throttle covers # cells"))
    assert TOP - after(1, state=FAST).speed == near(stated("loses # each second while faster"))
    assert TOP - after(0.5, state=FAST, throttle=100, brake=True).speed == near(stated("throttle and loses #") / 2)
    assert after(3, state=FAST, brake=True).x - 10 == near(stated("cells. Braking from top speed takes #"))
    assert after(3, throttle=100, reverse=True).speed == near(-stated("throttle x # backwards"))


def test_steering():
    assert after(0.1, steer=100).wheel == near(stated("towards steer at #") / 10)
    assert heading_of(after(1, steer=100)) == 0
    slow = after(1, state={"speed": 0.3, "wheel": 0.5}, throttle=25, steer=50)
    assert (
        heading_of(slow) == near(stated("changes by # x speed") * 0.3 / (stated("larger of #") / 0.5), 0.1)
        and slow.y > 10
    )
    enough = stated("a wheel of #")
    turned = [
        heading_of(after(1, state={**FAST, "wheel": wheel}, throttle=100, steer=round(100 * wheel)))
        for wheel in (enough, 1.0)
    ]
    assert turned == near([math.degrees(GRIP / TOP)] * 2, 0.1)
    assert heading_of(after(1, state={**FAST, "wheel": 1.0}, throttle=100)) / turned[0] == near(
        stated("runs on for about #")
    )
    assert heading_of(after(1, throttle=100, steer=100, reverse=True)) > 270


def test_the_tables_of_turns():
    rows = re.findall(
        r"(, )?speed (\S+) \(throttle (\S+)\): radius (\S+), (\d+) deg/s, a right angle in (\S+) s", system_text()
    )
    assert len(rows) == 5
    for on_ice, *numbers in rows:
        speed, throttle, radius, rate, seconds = map(float, numbers)
        robot = after(
            seconds, "i" if on_ice else ".", {"speed": speed, "wheel": 1.0}, throttle=round(throttle * 100), steer=100
        )
        assert (heading_of(robot), rate * seconds) == near((90, 90), 1.5)
        assert (robot.x - 10, robot.y - 10, robot.speed) == near((radius, radius, speed), 0.02)


@pytest.mark.parametrize(("more", "hits"), [(0, 0), (0.15, 1)])
def test_the_widest_turn_that_clears_a_corner(more, hits):
    radius = stated("for r up to #") + more
    rows = ["+---+---+---+", "| S         |", "+---+---+   +", "|       |   |", "+   +   +   +", "|       | G |"]
    drive = Drive(parse_maze("\n".join([*rows, rows[0]])))
    drive.state = drive.state._replace(x=2.5 - radius, speed=0.3, wheel=0.35 / radius)
    drive.hold(Controls(25, round(35 / radius)), round(math.pi / 2 * radius / 0.3 * 120))
    assert drive.wall_hits == hits


def test_drift():
    turning = {**FAST, "wheel": 1.0}
    plain, drifting = (after(0.5, state=turning, throttle=100, steer=100, drift=drift) for drift in (False, True))
    assert heading_of(drifting) / heading_of(plain) == near(stated("turns # times as fast"), 0.01)
    assert -drifting.slide == near(stated("outward slide, by #") / 2)
    path = math.radians(heading_of(drifting)) + math.atan2(drifting.slide, drifting.speed)
    assert path / 0.5 * TOP == near(stated("no less than speed^2 / #"))
    sliding = after(2, state=turning, throttle=100, steer=100, drift=True)
    assert math.hypot(sliding.speed, sliding.slide) == near(TOP)
    assert after(0.5, state={**turning, "slide": -0.3}, throttle=100, steer=100).slide == near(-0.3, 0.02)
    assert after(0.25, state={**FAST, "slide": 0.3}, throttle=100).slide == near(0.3 - stated("fades by #") / 4)


def test_charge_and_boost():
    degrees, least = stated("a net # degrees one way, at speed # or more")
    robot = after(0.5, state={**FAST, "wheel": 1.0}, throttle=100, steer=100, drift=True)
    assert robot.charge == near(heading_of(robot) / degrees)
    assert (
        after(
            1, state={"speed": least - 0.02}, throttle=round((least - 0.02) / TOP * 100), steer=100, drift=True
        ).charge
        == 0
    )
    assert after(2, state={**FAST, "charge": -1.0}, throttle=100, steer=100, drift=True).charge == -1
    seconds, gain, usual = stated("for # s the gain is # in place of #")
    assert after(seconds + 0.1, state={"charge": 1.0}, throttle=100).speed == near(seconds * gain + 0.1 * usual)
    assert after(seconds, state={"charge": 0.9}, throttle=100).speed == near(seconds * usual)
    assert after(seconds, state={**FAST, "charge": 1.0}, throttle=100).speed == TOP


def test_floors():
    share = stated("all multiplied by #")
    for controls in ({"throttle": 100}, {}, {"brake": True}):
        on_ice, on_plain = (after(0.25, floor, {"speed": 0.8}, **controls).speed - 0.8 for floor in "i.")
        assert on_ice / on_plain == near(share)
    assert after(4, "i", FAST, brake=True).x - 10 == near(stated("before it. Braking from top speed takes #"))
    drag, limit = stated("loses # cells/s each second down to #")
    assert [after(seconds, "m", FAST, throttle=100).speed for seconds in (0.25, 2)] == near([TOP - drag / 4, limit])
    assert after(0.1, "m", {"charge": 1.0}, drift=True).charge == 0
    least, push = stated("along the arrow at # or more, it adds #")
    pushed, plain = (after(0.2, floor, {"speed": 0.8}, throttle=0).speed for floor in ">.")
    assert pushed - plain == near(push * 0.2)
    assert after(0.2, ">", {"speed": least - 0.01}).speed < least
    assert after(2, ">", FAST, throttle=100).speed == near(stated("up to speed #"))


def test_walls():
    assert after(2, state={"x": 19.0}, throttle=100).x == near(SIDE - stated("disc of radius #"), 1e-9)
    drive = field(x=19.81, hx=0.6, hy=0.8, speed=1.0)
    while not drive.wall_hits:
        drive.hold(Controls(83), 1)
    assert math.hypot(drive.state.speed, drive.state.slide) == near(0.8 * stated("leaves #% of the rest") / 100)
    drive.hold(Controls(100), 120)
    assert drive.wall_hits == 1


@pytest.mark.parametrize("form", ["{}", "```\n{}\n```", "**{}**"])
def test_the_example_reads(form):
    example = "\n".join(line for line in system_text().splitlines() if line.startswith("t="))
    reading = read_1(form.format(example))
    assert (len(reading.segments), reading.skipped, reading.clamped) == (2, [], [])


def test_a_request_is_short_puts_the_unchanging_part_first_and_its_map_reads_back():
    track = next(track for track in load_set() if track.tier == "night-shift")
    turns = Rulebook().start(track)
    first = Rulebook().request(turns)
    turns.take(Answer(text="t=0.5 throttle=1"))
    maze_text = first.prompt.partition("ROBOT")[0]
    assert Rulebook().request(turns).prompt.startswith(maze_text) and parse_maze(maze_text) == track.maze
    assert len(first.system + first.prompt) < 5800


def test_the_docs_print_a_real_prompt():
    turns = Rulebook().start(load_set()[0])
    turns.take(Answer(text="Off we go.\nt=0.5 throttle=1\nt=0.6 throttle=1"))
    printed = (ROOT / "docs/reference/micromouse.md").read_text(encoding="utf-8").split("```")[1].removeprefix("text\n")
    start, end = printed.rstrip().split("...\n")
    assert (prompt := Rulebook().request(turns).prompt).startswith(start) and prompt.endswith(end)


def test_the_prompt_version_is_pinned():
    turns, replies, requests = Rulebook(Versions(1, 1, 1)).start(load_set()[0]), random_replies(load_set()[0]), []
    for answer in [
        Answer(),
        Answer(stop="length"),
        Answer(text="so\nt=2\nt=1\nt=1"),
        *(Answer(text=next(replies)) for _ in range(40)),
    ]:
        turns.take(answer)
        requests.append(Rulebook(Versions(1, 1, 1)).request(turns))
    written = "[" + ", ".join(f"Prompt(system={each.system!r}, prompt={each.prompt!r})" for each in requests) + "]"
    assert (MicroMouse().mode({}).newest().prompt, hashlib.sha256(written.encode()).hexdigest()[:16]) == (
        1,
        "7d8b9465b03a239f",
    )
