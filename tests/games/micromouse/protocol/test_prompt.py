"""The requests of the real-time and pixels modes, and their system texts."""

import hashlib
import re

import pytest

from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.engine.tape import Controls, TracedDrive
from arcadebench.games.micromouse.engine.tape import heading as heading_of
from arcadebench.games.micromouse.film import draw_frame
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.mazes.text import parse_maze
from arcadebench.games.micromouse.protocol.prompt import real_time_pixels_prompt, real_time_text_prompt
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, REAL_TIME
from arcadebench.games.micromouse.protocol.reply import Reading, read_answer
from arcadebench.games.micromouse.protocol.rulebook import MODES, Rulebook
from arcadebench.games.micromouse.protocol.system import real_time_system_text, system_text
from arcadebench.games.micromouse.protocol.turns import RealTime
from tests.games.micromouse.driving import PIXELS, field

TRACK = load_set()[0]
REPLY = "Go.\nt=0.5 throttle=2\nlook\nt=1 throttle=0.5 steer=-0.2\nt=0.5 throttle=0\nnote: west \x1b then south"
SYSTEMS = {
    "paused pixels": (system_text(pixels=True), PAUSED),
    "real-time text": (real_time_system_text(pixels=False), REAL_TIME),
    "real-time pixels": (real_time_system_text(pixels=True), REAL_TIME),
}


def run_after(*answers, read=PIXELS.read):
    run = RealTime(TRACK, TracedDrive(TRACK.maze), read)
    for answer in answers:
        run.take(answer, 90)
    return run


RUN = run_after(Answer(text="t=0.25 brake=1"), Answer(text=REPLY))


def test_the_pixels_view_has_the_picture_and_no_word_of_the_maze_or_the_robot():
    request = PIXELS.request(RUN)
    assert request.images == (draw_frame(TRACK.maze, RUN.drive.snapshot()),)
    assert request.prompt.splitlines() == [
        "NOW",
        "clock: 1.50 s",
        "allowance left: 60.92 s",
        "queue: 1.50 s: t=1 throttle=0.5 steer=-0.2; t=0.5 throttle=0",
        "note: west \\x1b then south",
        "",
        "LAST REPLY",
        "latency: 0.75 s",
        "read: 3 segments, 2.00 s",
        "waited: 0.75 s",
        "wall hits: 0",
        "clamped: 1 (throttle=2 to 1)",
        "cut: 0",
        'skipped: 1 ("Go.")',
    ]


def test_the_text_view_has_the_map_and_the_robot_in_place_of_the_picture():
    request = Rulebook(mode=MODES["text", "wall"]).request(RUN)
    assert not request.images and "PICTURE" not in request.system
    assert parse_maze(request.prompt.partition("ROBOT")[0]) == TRACK.maze
    assert "position: x=4.398 y=2.500" in request.prompt and request.prompt.endswith(real_time_pixels_prompt(RUN))


def test_paused_pixels_keeps_the_limits_and_the_last_reply():
    rulebook = Rulebook(mode=MODES["pixels", "paused"])
    turns = rulebook.start(TRACK)
    turns.take(Answer(text="t=0.5 throttle=1"))
    request = rulebook.request(turns)
    assert request.prompt.startswith(
        "NOW\nclock: 0.50 s of 63.17 s\nreplies: 1 used, 94 left\n\nLAST REPLY\ndrove 0.50 s"
    )
    assert request.images == (draw_frame(TRACK.maze, turns.drive.snapshot()),) and "paused" in request.system


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (Answer(text="Hmm."), "no readable segment"),
        (Answer(stop="length"), "token limit"),
        (Answer(stop="refusal"), "refusal"),
        (None, "timed out"),
    ],
)
def test_the_next_request_says_why_a_reply_was_unreadable(answer, why):
    assert f"{why}, so it drove nothing." in real_time_pixels_prompt(run_after(answer))


def test_the_readers_remarks_are_passed_on():
    seen = run_after(Answer(), read=lambda text: Reading(remarks=["A draft was set aside."]))
    assert real_time_pixels_prompt(seen).endswith("\nA draft was set aside.")


@pytest.mark.parametrize(("system", "limits"), SYSTEMS.values(), ids=SYSTEMS)
def test_every_example_is_read_as_written(system, limits):
    examples = re.findall(r"^(?:(?:t=.*|look|note: east.*)\n)+", system + "\n", re.MULTILINE)
    assert examples and "Final answer:" in system
    for example in examples:
        reading = read_answer(example, limits)
        assert len(reading.segments) == len(re.findall("^t=", example, re.MULTILINE))
        assert not (reading.clamped or reading.cut or reading.skipped)


def test_the_worked_figures_are_what_the_engine_does():
    system = SYSTEMS["real-time pixels"][0]
    moves = [(0, ahead, 0, lines) for ahead, lines in re.findall(r"^([\d.]+) ahead:\n(.*\n.*)", system, re.MULTILINE)]
    turns = re.findall(r"(\d+) degrees, ending (\S+) ahead and (\S+) to the right:\n(.*\n.*)", system)
    assert (len(moves), len(turns)) == (5, 3)
    for degrees, ahead, aside, lines in moves + turns:
        drive = TracedDrive(field("." * 9, 9))
        for steps, controls in read_answer(lines, REAL_TIME).segments:
            drive.hold(controls, steps)
        robot = drive.state
        assert (robot.x - 0.5, robot.y - 4.5) == pytest.approx((float(ahead), float(aside)), abs=0.015)
        assert (heading_of(robot), robot.speed) == (pytest.approx(float(degrees), abs=1), pytest.approx(0, abs=1e-9))


def test_the_figures_for_turning_on_the_move_are_what_the_engine_does():
    text = SYSTEMS["real-time text"][0].partition("Turning on the move")[2]
    speed, controls = re.search(r"At speed (\S+), (.*) gives radius 0.5", text).groups()
    corner, u_turn, back = re.findall(r"([\d.]+) s\b", text)
    s_bend = f"t={corner} {controls}\nt={back} {controls.replace('steer=', 'steer=-')}"
    for lines, heading, aside in (
        (f"t={corner} {controls}", 90, 0.5),
        (f"t={u_turn} {controls}", 180, 1),
        (s_bend, 0, 1),
    ):
        drive = TracedDrive(field("." * 9, 9))
        drive.state = drive.state._replace(speed=float(speed))
        for steps, held in read_answer(f"{lines}\nt=0.12 throttle=0.45", REAL_TIME).segments:
            drive.hold(held, steps)
        assert abs((heading_of(drive.state) - heading + 180) % 360 - 180) < 1
        assert drive.state.y - 4.5 == pytest.approx(aside, abs=0.07)


def test_the_pad_figures_are_what_the_engine_does():
    speed, cells = re.search(
        r"speed 1.2 to (\S+), and braking from that takes (\S+)", SYSTEMS["real-time text"][0]
    ).groups()
    drive = TracedDrive(field("..>....."))
    while drive.state.x < 3:
        drive.hold(Controls(100), 1)
    leaving = drive.state
    drive.hold(Controls(brake=True), 240)
    assert (leaving.speed, drive.state.x - leaving.x) == pytest.approx((float(speed), float(cells)), abs=0.015)


def test_the_first_latency_is_marked_as_not_counted():
    assert "latency: 0.75 s (before the clock started, so not counted)" in real_time_pixels_prompt(run_after(Answer()))


def test_the_stopping_figures_are_what_the_engine_does():
    stops = re.findall(r"from speed ([\d.]+), (\S+) s and (\S+) cells", SYSTEMS["paused pixels"][0])
    assert len(stops) == 3
    for speed, seconds, cells in stops:
        drive = TracedDrive(field("." * 9))
        drive.state = drive.state._replace(speed=float(speed))
        while drive.state.speed > 1e-9:
            drive.hold(Controls(brake=True), 1)
        assert (drive.steps / 120, drive.state.x - 0.5) == pytest.approx((float(seconds), float(cells)), abs=0.006)


def test_prompt_version_1_is_pinned():
    prompts = [
        real_time_text_prompt(RUN),
        real_time_text_prompt(run_after()),
        real_time_pixels_prompt(run_after(None)),
    ]
    texts = [*(system for system, _ in SYSTEMS.values()), *prompts]
    assert hashlib.sha256("".join(texts).encode()).hexdigest()[:16] == "ab863fc29ce4b408"
