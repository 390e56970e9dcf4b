import ast
import inspect
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from arcadebench.games.micromouse.drivers import lookahead, pilot, racing_line
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.maze import DOWN, RIGHT
from arcadebench.games.micromouse.engine.tape import Controls, Drive, Hold
from arcadebench.games.micromouse.engine.tape import heading as heading_of
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.mazes.text import parse_maze
from tests.games.micromouse.driving import end_state, field, replay, tapes, with_random_floors

SECOND = c.STEPS_PER_SECOND
FULL = Controls(throttle=100)


def moving(speed, floor=".", wheel=0.0):
    """A robot heading right, in the middle of a wide floor."""
    drive = Drive(field("." + floor * 30 + ".", height=31))
    drive.state = drive.state._replace(x=10.5, speed=speed, wheel=wheel)
    return drive


def after(drive, controls, steps):
    drive.hold(controls, steps)
    return drive.state


def test_it_starts_at_rest_in_the_middle_of_its_cell():
    robot = after(Drive(field("...")), Controls(steer=100), SECOND)
    assert (robot.x, robot.y, heading_of(robot), robot.speed) == (0.5, 0.5, 0, 0)


@pytest.mark.parametrize(
    ("floor", "speed", "controls", "after_half_a_second", "in_the_end"),
    [
        (".", 0.0, FULL, 0.4, 1.2),
        (".", 0.0, Controls(throttle=50), 0.4, 0.6),
        (".", 1.2, Controls(throttle=50), 1.0, 0.6),
        (".", 1.2, Controls(), 1.0, 0),
        (".", 1.2, Controls(throttle=100, brake=True), 0.4, 0),
        (".", 0.0, Controls(throttle=100, reverse=True), -0.4, -0.5),
        (".", 1.2, Controls(throttle=100, reverse=True), 0.8, -0.5),
        ("i", 0.0, FULL, 0.16, 1.2),
        ("i", 1.2, Controls(brake=True), 0.88, 0),
        ("m", 1.8, FULL, 0.8, 0.5),
        ("m", 0.0, Controls(throttle=25), 0.3, 0.3),
        (">", 1.2, FULL, 1.75, 1.8),
        ("<", 1.2, FULL, 1.2, 1.2),
        (">", 0.0, Controls(), 0, 0),
    ],
)
def test_speed(floor, speed, controls, after_half_a_second, in_the_end):
    drive = moving(speed, floor)
    assert after(drive, controls, SECOND // 2).speed == approx(after_half_a_second, abs=0.01)
    assert after(drive, controls, 4 * SECOND).speed == approx(in_the_end)


def test_the_wheel_takes_a_sixth_of_a_second_to_full_lock():
    drive = moving(0.0)
    assert after(drive, Controls(steer=-100), 10).wheel == approx(-0.5)
    assert after(drive, Controls(steer=-100), 10).wheel == approx(-1)


@pytest.mark.parametrize(
    ("floor", "throttle", "steer", "radius"),
    [(".", 25, 100, 0.35), (".", 25, 50, 0.7), (".", 100, 100, 2.4), ("i", 50, 100, 1.5), ("m", 25, 100, 0.35)],
)
def test_a_turn_is_as_tight_as_wheel_and_grip_allow(floor, throttle, steer, radius):
    speed = c.TOP_SPEED * throttle / 100
    robot = after(
        moving(speed, floor, steer / 100), Controls(throttle, steer), round(math.pi * radius / speed * SECOND)
    )
    assert (robot.x, robot.y, robot.slide) == approx((10.5, 15.5 + 2 * radius, 0), abs=0.02)
    assert heading_of(robot) == approx(180, abs=1)


def test_a_drift_turns_faster_and_the_tail_slides_out():
    gripping = after(moving(1.2, wheel=1.0), Controls(100, 100), SECOND)
    drifting = after(moving(1.2, wheel=1.0), Controls(100, 100, drift=True), SECOND)
    assert heading_of(drifting) == approx(c.DRIFT_TURN * heading_of(gripping), rel=0.02)
    assert drifting.slide == approx(-0.18, abs=0.01)


def test_letting_go_of_a_full_charge_boosts():
    drive = moving(0.72, wheel=-1.0)
    while drive.state.charge > -1:
        drive.hold(Controls(60, -100, drift=True), 1)
    assert heading_of(drive.state) == approx(360 - c.CHARGE_DEGREES, abs=1)
    assert after(drive, Controls(60, 20, drift=True), SECOND).charge == -1
    released = after(drive, Controls(60), 1)
    assert (released.charge, released.boost) == (0, c.BOOST_STEPS)
    assert after(drive, FULL, 12).speed == approx(released.speed + 0.1 * c.BOOST_ACCELERATION, abs=0.005)
    assert after(drive, FULL, 48).boost == 0


def test_turning_back_empties_the_charge_and_a_part_charge_gives_nothing():
    drive = moving(1.2)
    assert after(drive, Controls(100, 100, drift=True), 100).charge > 0.7
    assert 0 < after(drive, Controls(100, -100, drift=True), 100).charge < 0.4
    assert after(drive, FULL, 1).boost == 0


def test_no_charge_at_low_speed_or_in_mud():
    assert after(moving(0.48), Controls(40, 100, drift=True), 3 * SECOND).charge == 0
    drive = moving(1.2, "m")
    drive.state = drive.state._replace(charge=1.0)
    assert after(drive, Controls(100, drift=True), 1).charge == 0


def test_scraping_along_a_wall_is_one_hit_and_coming_back_is_another():
    drive = Drive(field("." * 20))
    drive.hold(Controls(100, 10), SECOND)
    while not drive.wall_hits:
        before = drive.state.speed
        drive.hold(FULL, 1)
    assert drive.state.speed == approx(before * c.HIT_KEEPS, rel=0.05)
    assert after(drive, FULL, 2 * SECOND).y == approx(1 - c.RADIUS)
    assert drive.wall_hits == 1
    assert after(drive, Controls(100, -10), 3 * SECOND).y == approx(c.RADIUS)
    assert drive.wall_hits == 2


@pytest.mark.parametrize("floor", ["   ", "ice", "mud", ">>>"])
def test_it_backs_out_of_a_head_on_crash(floor):
    drive = Drive(parse_maze(f"+---+---+\n| S  {floor}|\n+---+   +\n| G     |\n+---+---+"))
    crashed = after(drive, FULL, 5 * SECOND)
    assert (crashed.x, crashed.speed, drive.wall_hits) == approx((2 - c.RADIUS, 0, 1))
    assert after(drive, Controls(100, reverse=True), 2 * SECOND).x < 1.3


def distance_to_walls(maze, x, y):
    """By plain geometry, with none of the engine's bits."""
    nearest = min(x, y)
    for i, j in maze.cells():
        if abs(i + 0.5 - x) < 2 and abs(j + 0.5 - y) < 2:
            if maze.has_wall((i, j), RIGHT):
                nearest = min(nearest, math.hypot(x - i - 1, y - min(max(y, j), j + 1)))
            if maze.has_wall((i, j), DOWN):
                nearest = min(nearest, math.hypot(x - min(max(x, i), i + 1), y - j - 1))
    return nearest


@settings(max_examples=60)
@given(st.integers(0, 165), st.integers(0, 999), st.floats(0, 0.9), tapes)
@pytest.mark.slow
def test_no_tape_passes_a_wall_or_a_corner(number, seed, share, tape):
    track = load_set()[number]
    drive = Drive(with_random_floors(track.maze, seed))
    drive.state = end_state(track.maze, track.bot_tape[: int(share * len(track.bot_tape))])[0]  # a flying start
    for steps, *inputs in tape:
        for _ in range(steps):
            before = drive.state
            state = drive.state = physics.step(before, drive.maze.packed, drive.maze.width, *inputs)
            assert all(map(math.isfinite, state))
            assert math.dist(before[:2], state[:2]) < c.RADIUS / 10
            assert distance_to_walls(drive.maze, state.x, state.y) > c.RADIUS - 1e-9
    assert math.hypot(drive.state.hx, drive.state.hy) == approx(1, abs=1e-12)


@given(st.sampled_from([1, 3]), tapes)
def test_only_a_pad_takes_the_robot_past_its_top_speed(height, tape):
    drive = Drive(field("." * 32, height))
    for steps, throttle, steer, switches in tape:
        drive.state, _ = physics.play(drive.state, drive.maze.packed, 32, (steps, throttle, steer, switches))
        assert math.hypot(drive.state.speed, drive.state.slide) < c.TOP_SPEED * 1.001


def best_weave(maze, seed):
    """Hill-climb from a swerve, a drift back and a straightening. Gives the fewest steps to the dock."""
    dice = random.Random(seed)

    def steps(plan):
        return replay(maze, (*plan, Hold(3000, 100, 0, 0))).steps

    lock, swerve = dice.randint(20, 100), dice.randint(10, 60)
    parts = [(dice.randint(1, 200), 0, 0), (swerve, -lock, 0), (dice.randint(30, 130), lock, c.DRIFT)]
    parts += [(dice.randint(1, 300), 0, c.DRIFT * (seed % 2)), (swerve, -lock, 0), (20, 0, 0)]
    plan = [Hold(length, 100, steer, switches) for length, steer, switches in parts]
    best = steps(plan)
    for _ in range(1000):
        trial = list(plan)
        for place in dice.sample(range(len(plan)), 2):
            length, throttle, steer, switches = trial[place]
            steer = max(-100, min(100, steer + dice.randint(-15, 15)))
            trial[place] = Hold(max(1, length + dice.randint(-15, 15)), throttle, steer, switches)
        if (result := steps(trial)) <= best:
            plan, best = trial, result
    return best


@pytest.mark.parametrize("height", [1, 5])
@pytest.mark.parametrize("floors", ["....", "........", ".iiiii.", "...m...", "..>...."])
@pytest.mark.slow
def test_no_weave_beats_driving_straight(floors, height):
    maze = field(floors, height)
    straight = replay(maze, (Hold(3000, 100, 0, 0),)).steps
    rounding = 1 if set(floors) & set("m>") else 0  # any change may cross a floor's edge one step sooner
    assert straight - rounding <= min(best_weave(maze, seed) for seed in range(6)) < straight * 1.05


@pytest.mark.parametrize("module", [physics, racing_line, lookahead, pilot])
def test_only_exact_arithmetic_is_used(module):
    nodes = list(ast.walk(ast.parse(inspect.getsource(module))))
    from_math = {
        n.name for node in nodes if isinstance(node, ast.ImportFrom) and node.module == "math" for n in node.names
    }
    assert from_math <= {"sqrt", "floor"}
    assert not any(isinstance(node, ast.Pow) for node in nodes)
    assert "math" not in vars(module)
