"""The screenshot example shows that the picture and the text are enough to drive by."""

import cmath
import json
import math
import random
import subprocess
import sys
import urllib.error
import urllib.request
from statistics import mean

import pytest
from msgspec.structs import replace

from arcadebench.contract.player import Answer, Prompt
from arcadebench.games.micromouse.engine.tape import TracedDrive
from arcadebench.games.micromouse.film import draw_frame
from arcadebench.games.micromouse.mazes.catalog import RANKING_SIZE, load_set
from arcadebench.games.micromouse.protocol.rulebook import MODES, Rulebook
from arcadebench.games.micromouse.protocol.turns import latency_steps
from examples import micromouse_screenshot_endpoint as example
from tests.games.micromouse.driving import PIXELS, field, posed, real_time, with_random_floors
from tests.mocks import ROOT

RANKING = load_set()[:RANKING_SIZE]
ARROWS = {"^": -1j, ">": 1, "v": 1j, "<": -1}
FLOORS = {"i": "ice", "m": "mud"} | dict.fromkeys(ARROWS, "pad")


def finish(run, latency):
    while not run.end:
        request = PIXELS.request(run)
        run.take(Answer(text=example.reply(request.prompt, request.images[0])), latency_steps(latency()))
    return run


@pytest.mark.parametrize(
    "maze",
    [track.maze for track in RANKING[:5]]
    + [with_random_floors(field("." * width, height), 1) for width, height in [(2, 1), (9, 3), (5, 16), (32, 32)]],
)
def test_it_reads_the_maze_and_the_robot_from_the_picture(maze):
    dice, start = random.Random(1), TracedDrive(maze).snapshot()
    floors = {complex(*cell): FLOORS[maze.floor(cell)] for cell in maze.cells() if maze.floor(cell) != "."}
    floors |= {complex(*maze.start): "start"} | {complex(*dock): "dock" for dock in maze.docks}
    sides = [(cell, side) for cell in maze.cells() for side in [(0, 1), (1, 0), (0, -1), (-1, 0)]]
    walls = {complex(*cell) + (1 + 1j + complex(*side)) / 2 for cell, side in sides if maze.has_wall(cell, side)}
    pixel = max(maze.width, maze.height, 6) / 576
    for _ in range(5):
        place = complex(*dice.choice(list(maze.cells()))) + complex(dice.uniform(0.18, 0.82), dice.uniform(0.18, 0.82))
        heading, speed, wheel = dice.uniform(0, 360), dice.uniform(-0.5, 1.8), dice.uniform(-1, 1)
        robot = posed(start.robot, x=place.real, y=place.imag, heading=heading, speed=speed, wheel=wheel)
        read, seen = example.see(draw_frame(maze, replace(start, robot=robot, trail=())))
        assert (read.walls, read.floors) == (walls, floors)
        assert all(arrow == ARROWS[maze.floor((int(at.real), int(at.imag)))] for at, arrow in read.arrows.items())
        assert abs(seen.place - place) < pixel and abs(seen.heading - cmath.rect(1, math.radians(heading))) < 3 * pixel
        assert (seen.speed, seen.wheel) == pytest.approx((speed, wheel), abs=0.011)


@pytest.mark.slow
def test_its_score_falls_with_latency_and_stays_above_the_floor():
    """On one maze of each tier. benchmarks/realtime.py drives all that rank."""
    curve = []
    for latency, floor in {0.2: 55, 1: 40, 2: 25, 4: 18, 8: 10}.items():
        scores = []
        for track in RANKING[:5]:
            run = finish(real_time(track), lambda latency=latency: latency)
            assert run.end == "dock"
            assert not any(turn.reading.clamped or turn.reading.cut or turn.reading.skipped for turn in run.taken)
            assert all(turn.reading.segments for turn in run.taken)
            scores.append(100 * track.bot_steps / run.drive.steps)
        curve.append(mean(scores))
        assert curve[-1] >= floor
    assert curve == sorted(curve, reverse=True)


@pytest.mark.parametrize("mishap", ["t=6 throttle=1", "t=3 throttle=0.6 steer=1", "t=2 throttle=1 reverse=1 steer=-1"])
def test_it_recovers_from_a_crash_under_a_latency_that_jumps_about(mishap):
    run, dice = real_time(RANKING[1]), random.Random(1)
    run.take(Answer(text=mishap), 0)
    assert run.drive.wall_hits
    assert finish(run, lambda: dice.choice([0.5, 1, 1.5, 3])).end == "dock"


def test_it_drives_in_paused_time():
    rulebook = Rulebook(mode=MODES["pixels", "paused"])
    turns = rulebook.start(RANKING[0])
    while not turns.end:
        request = rulebook.request(turns)
        reading = turns.take(Answer(text=example.reply(request.prompt, request.images[0]))).reading
        assert reading.segments and not (reading.cut or reading.clamped or reading.skipped)
    assert turns.end == "dock" and turns.drive.steps < 2 * RANKING[0].bot_steps


def test_it_serves_replies_and_refuses_a_request_with_no_picture():
    def post(request):
        with urllib.request.urlopen(url, json.dumps(request.body()).encode()) as response:
            return json.load(response)["reply"]

    request = PIXELS.request(real_time(RANKING[0]))
    command = [sys.executable, ROOT / "examples/micromouse_screenshot_endpoint.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().removeprefix("Listening on ").strip()
            assert post(request) == example.reply(request.prompt, request.images[0])
            with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
                post(Prompt("system", "prompt"))
            assert b"--view pixels" in refusal.value.read()
        finally:
            server.kill()
