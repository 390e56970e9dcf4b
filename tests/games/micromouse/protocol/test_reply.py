import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcadebench.games.micromouse.engine.tape import Controls
from arcadebench.games.micromouse.protocol.old_reply import read_1
from arcadebench.games.micromouse.protocol.reading.line import Segment
from arcadebench.games.micromouse.protocol.reply import write_segment

PLAIN = "t=0.30 throttle=1 steer=-0.4 drift=1\nt=0.20 brake=1"
SEGMENTS = [Segment(36, Controls(100, -40, drift=True)), Segment(24, Controls(brake=True))]


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.upper(),
        PLAIN.replace("\n", "\r\n\r\n"),
        PLAIN.replace(" ", "\u00a0\t"),
        PLAIN.replace("=", " = "),
        PLAIN.replace(" ", ", "),
        PLAIN.replace(" ", ","),
        PLAIN.replace("=", ": "),
        PLAIN.replace("t=0", "duration=0"),
        PLAIN.replace("-", "\u2212"),
        "drift=1 steer=-0.4 throttle=1 t=0.3\nbrake=1 t=0.2",
        "t=0.3s throttle=+1.0 steer=-.4 drift\nt=.2 s brake",
        "t=0.3 drift steer=-0.4 throttle=1 brake=false\nt=2e-1 brake=true reverse=0.49",
        "- t=0.3 throttle=1 steer=-0.4 drift=0.5\n* t=0.2 brake=1.",
        "1. t=0.3 throttle=1 steer=-0.4 drift=1\n2) t=0.2 brake=1",
        "\u2022 **t=0.3 throttle=1 steer=-0.4 drift=1**\n> `t=0.2 brake=1`",
        "**1.** **t**=0.3 *throttle*=1 steer=**-0.4** __drift__\n```t=0.2 brake=1```",
        "t=0.3 throttle=1 steer=-0.4 drift=1 # then t=0.1 steer=1\nt=0.2 brake=1 // stop",
        "t=0.3 throttle=1 steer=-0.4 drift=1 (turn left)\nt=0.2 brake=1",
        '{"t": 0.3, "throttle": 1, "steer": -0.4, "drift": true},\n{"duration":0.2,"brake":true,"drift":false}',
        f"```text\n{PLAIN}\n```",
        f"<think>\nt=0.5 steer=1\n</think>\n{PLAIN}",
        f"t=0.5 steer=1\n</think>{PLAIN}",
        f"{PLAIN}\n<think>\nt=0.5 steer=1",
    ],
)
def test_every_form_reads_like_the_plain_one(text):
    reading = read_1(text)
    assert reading.segments == SEGMENTS
    assert reading.clamped == reading.cut == reading.skipped == []


@pytest.mark.parametrize(
    "line",
    [
        "I will use t=0.3 here",
        "t=0.3 should be enough",
        "throttle=1 steer=0.2",
        "t=0.3 gas=1",
        "t=0.3 t=0.2",
        "t=0.3 duration=0.3",
        "t=0.3 drift drift=0",
        "t=NaN throttle=1",
        "t=0.3 throttle=inf",
        "t=0.3 steer=1e999",
        "t=0.3 steer=left",
        "t=0.3 steer=",
        "t=0.3 throttle",
        "t=0.3 throttle=true",
        "t=0.3 throttle=1s",
        "t=0,3 throttle=1",
        "t=300ms throttle=1",
        "t=0.1*3 throttle=1",
        "t=0.3 throttle=50%",
        "t=0.3 throttle=1 (steer=0.5)",
        "t=0.3 throttle=1 (drift)",
        "# t=0.3 throttle=1",
        '{"t": 0.3, "steer": null}',
        '{"t": 0.3}, {"t": 0.2}',
    ],
)
def test_a_control_is_never_guessed(line):
    reading = read_1(line)
    assert (reading.segments, reading.skipped) == ([], [line])


def test_each_value_out_of_range_is_clamped():
    reading = read_1("t=2 throttle=7 steer=-3\nt=0 throttle=-1 drift=2")
    assert reading.segments == [Segment(60, Controls(100, -100)), Segment(6, Controls(drift=True))]
    assert len(reading.clamped) == 6


def test_each_segment_past_the_second_is_cut():
    reading = read_1("t=0.4\nt=0.4\nt=0.4\nt=0.4")
    assert [segment.steps for segment in reading.segments] == [48, 48, 24]
    assert reading.cut == ["segment 3 shortened to 0.2 s", "segment 4 dropped"]


def test_halves_round_up_as_written():
    assert read_1("t=0.0875 throttle=0.285 steer=-0.125").segments == [Segment(11, Controls(29, -12))]


@pytest.mark.parametrize("filler", ["word ", "a line\n", "t=", "(", "1.", "<think></think>", "- ", "9"])
def test_a_megabyte_of_text_hides_no_segment(filler):
    assert read_1("t=" + filler * (10**6 // len(filler)) + "\n" + PLAIN).segments == SEGMENTS


PIECES = [
    "t=",
    "duration:",
    "steer=",
    "throttle=",
    "drift",
    "0.5",
    "-",
    "1e9",
    "9" * 400,
    ".",
    " ",
    "\n",
    "*",
    "{",
    "}",
    "</think>",
]


@given(st.text() | st.lists(st.sampled_from([*PIECES, "t=0.5\n", "t=0.07 "])).map("".join))
def test_no_text_crashes_the_reader_or_drives_past_the_second(text):
    segments = read_1(text).segments
    assert sum(segment.steps for segment in segments) <= 120
    assert all(
        steps > 0 and 0 <= controls.throttle <= 100 and abs(controls.steer) <= 100 for steps, controls in segments
    )


@given(st.integers(6, 60), st.builds(Controls, st.integers(0, 100), st.integers(-100, 100), *[st.booleans()] * 3))
def test_a_written_segment_reads_back(steps, controls):
    assert read_1(write_segment(Segment(steps, controls))).segments == [(steps, controls)]
