import random
from collections import deque
from itertools import pairwise

import pytest

from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.engine.tape import Controls, Hold, tape_steps
from arcadebench.games.micromouse.mazes.catalog import Track, load_set
from arcadebench.games.micromouse.protocol.reading.line import Segment
from arcadebench.games.micromouse.protocol.turns import latency_steps, total_steps
from tests.games.micromouse.driving import field, real_time, replay

TEN_MINUTES = 72_000
QUEUED = "t=0.5 throttle=0.1\nlook\nt=2 throttle=0.2"  # looks at step 60, and the queue ends at 300


def started(*replies, cells=30, bot_steps=6000):
    run = real_time(Track("test", "custom", "Test", None, field("." * cells), bot_steps, 0, ()))
    for text in replies:
        say(run, text)
    return run


def say(run, text, latency=0, stop="ok"):
    return run.take(Answer(text=text, stop=stop), latency)


def go(steps, throttle):
    return Hold(steps, throttle, 0, 0)


def wait(steps):
    return Hold(steps, 0, 0, 4)


def test_the_clock_starts_when_the_first_reply_arrives():
    run = started()
    turn = say(run, "t=1 throttle=1", 100_000)
    assert (turn.step, turn.latency, turn.arrived, turn.started, turn.waited) == (0, 100_000, 0, 0, 0)
    assert (run.sent, run.drive.tape, run.end) == (120, (go(120, 100),), None)


def test_an_unreadable_first_reply_starts_the_clock_too():
    run = started()
    assert say(run, "Hmm.", 500).waits == (range(30),)
    assert say(run, "t=1 throttle=1", 500).started == 530


def test_the_robot_brakes_until_a_reply_arrives():
    run = started("t=1 throttle=1 steer=0.01 drift=1")
    turn = say(run, "t=1 throttle=0.5", 77)
    assert (turn.step, turn.arrived, turn.started, turn.waits, run.waited) == (120, 197, 197, (range(120, 197),), 77)
    assert run.drive.tape[1:] == (wait(77), go(120, 50))


@pytest.mark.parametrize(
    ("reply", "looks_after", "queued"),
    [
        ("look\nt=1 throttle=1\nt=2 throttle=0", 0, 360),
        ("t=1 throttle=1\nlook\nt=2 throttle=0", 120, 240),
        ("t=1 throttle=1\nt=2 throttle=0", 360, 0),
        ("t=1 throttle=1\nt=2 throttle=0\nlook", 360, 0),
        ("t=1 throttle=1\nlook\nt=2 throttle=0\nlook", 120, 240),
        ("t=5 throttle=0\nt=2 throttle=0\nt=1 throttle=1\nlook", 720, 0),
    ],
)
def test_look_says_when_the_next_request_is_sent(reply, looks_after, queued):
    run = started(QUEUED)
    say(run, reply, 10)
    assert (run.sent, total_steps(run.queue)) == (300 + looks_after, queued)


@pytest.mark.parametrize(("latency", "start"), [(0, 300), (239, 300), (240, 300), (241, 301)])
def test_a_reply_starts_when_it_arrives_or_when_the_queue_ends(latency, start):
    run = started(QUEUED)
    turn = say(run, "t=1 throttle=0.3", latency)
    assert (turn.step, turn.queue, turn.arrived) == (60, (Segment(240, Controls(20)),), 60 + latency)
    assert (turn.started, turn.waited) == (start, start - 300)
    assert run.drive.tape == (go(60, 10), go(240, 20), *[wait(1)] * (start - 300), go(120, 30))


def test_an_early_look_is_put_off():
    run = started("look\nt=1 throttle=1")
    assert (run.sent, run.queue) == (30, deque([Segment(90, Controls(100))]))
    run = started("t=1 throttle=1")
    turn = say(run, "t=0.05 throttle=1", 4)
    assert (run.sent, turn.waits, turn.waited) == (150, (range(120, 124), range(130, 150)), 24)


@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (Answer(text="look\nt=1"), "ok"),
        (Answer(text="t=1 throttle=1", stop="refusal"), "refusal"),
        (Answer(text="t=1 throttle=1", stop="length"), "length"),
        (None, "timeout"),
    ],
)
@pytest.mark.parametrize(("latency", "next_sent"), [(5, 90), (100, 160), (400, 460)])
def test_after_an_unreadable_reply_the_queue_drives_on_and_the_next_request_goes_out(answer, stop, latency, next_sent):
    run = started(QUEUED)
    turn = run.take(answer, latency)
    assert (turn.stop, turn.started, run.sent, run.replies, sum(not each.reading.segments for each in run.taken)) == (
        stop,
        None,
        next_sent,
        2,
        1,
    )
    assert (total_steps(run.queue), run.waited) == (max(300 - next_sent, 0), max(next_sent - 300, 0))
    assert run.allowance == 18_000 - 300 - 30
    assert say(run, "t=1 throttle=1").started == max(300, next_sent)


def test_a_note_stays_until_it_is_replaced():
    run, notes = started(), []
    for reply in "t=1 brake=1", "t=1 brake=1\nnote: east", "t=1 brake=1", "note: t=1 throttle=1":
        say(run, reply)
        notes.append(run.note)
    say(run, "note: cut sh", stop="length")
    assert [*notes, run.note] == ["", "east", "east", "t=1 throttle=1", "t=1 throttle=1"]
    assert run.drive.tape == (wait(420),)


def test_what_was_not_driven_as_written_is_counted():
    run = started("Go.\nt=5 throttle=2\nt=2 throttle=0 steer=-3", "Hmm.")
    counts = [sum(len(getattr(each.reading, kind)) for each in run.taken) for kind in ("clamped", "cut", "skipped")]
    assert (counts, sum(not each.reading.segments for each in run.taken)) == ([2, 1, 2], 1)


def test_the_allowance_counts_driving_or_a_quarter_second_and_never_waiting():
    run, left = started(bot_steps=100), []
    for reply in "t=1 throttle=0.1", "t=0.05 throttle=0.1", "no":
        say(run, reply, 5000)
        left.append(run.allowance)
    assert (left, run.end) == ([180, 150, 120], None)
    turn = say(run, "look\nt=0.5 throttle=0.2\nt=3 throttle=0.3\nt=1 throttle=0.4", 5000)
    assert (run.end, run.drive.tape[-2:], run.drive.steps) == ("driving", (go(60, 20), go(60, 30)), turn.started + 120)


def test_unreadable_replies_use_up_the_allowance_and_the_queue_is_still_driven():
    run = started(QUEUED, "no", bot_steps=120)
    assert not run.end
    say(run, "no")
    assert (run.end, run.drive.tape) == ("driving", (go(60, 10), go(240, 20)))


@pytest.mark.parametrize(("spare", "end"), [(0, "dock"), (-1, "driving")])
def test_the_dock_counts_on_the_last_step_of_the_allowance(spare, end):
    needed = started("t=6 throttle=1", cells=2).drive.steps
    run = started("t=0.25 brake=1", cells=2, bot_steps=100)
    run.take(Answer(text=f"t={(270 - needed - spare) / 120} brake=1\nt=3 throttle=1"), 0)
    assert (run.end, run.drive.steps) == (end, 300)


@pytest.mark.parametrize("reply", ["t=2 throttle=1", "look\nt=2 throttle=1"])
def test_ten_minutes_cut_a_segment_whether_or_not_it_is_queued(reply):
    run = started("t=1 brake=1")
    say(run, reply, TEN_MINUTES - 120 - 50)
    assert (run.end, run.drive.tape) == ("clock", (wait(TEN_MINUTES - 50), go(50, 100)))


def test_a_reply_that_comes_after_ten_minutes_is_not_driven():
    run = started("t=1 throttle=0")
    turn = say(run, "t=1 throttle=1", 10**12)
    assert (run.end, turn.started, run.drive.steps, run.waited) == ("clock", None, TEN_MINUTES, TEN_MINUTES - 120)


@pytest.mark.parametrize("reply", ["t=3 throttle=1\nlook\nt=1 brake=1", "t=0.5 throttle=1\nlook\nt=3 throttle=1"])
def test_no_request_is_sent_once_the_dock_is_certain(reply):
    run = started(reply, cells=2)
    assert (run.end, run.replies, run.drive.tape, run.waited) == ("dock", 1, (go(134, 100),), 0)
    with pytest.raises(ValueError, match="ended"):
        say(run, "t=1 throttle=1")


def test_the_robot_may_roll_into_the_dock_while_a_request_is_in_flight():
    late, prompt = (started("t=1 throttle=1", cells=2) for _ in range(2))
    assert not late.end
    turn = say(late, "t=1 reverse=1 throttle=1", 240)
    assert (late.end, turn.started, late.drive.tape) == ("dock", None, (go(120, 100), wait(turn.waited)))
    assert 0 < turn.waited < 60 and say(prompt, "t=1 throttle=1").started == 120


def test_a_negative_latency_is_refused():
    with pytest.raises(ValueError, match="negative"):
        say(started(), "t=1 throttle=1", -1)


def test_latency_is_rounded_up():
    assert [latency_steps(seconds) for seconds in (0, 1e-6, 0.2, 0.2001, 8.3)] == [0, 1, 24, 25, 996]


def random_reply(dice):
    lines = [
        f"t={dice.uniform(0.05, 1.2):.2f} throttle={dice.random():.2f} steer={dice.uniform(-1, 1):.2f}"
        for _ in range(dice.randint(1, 5))
    ]
    lines.insert(dice.randint(0, len(lines)), "look")
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(8))
def test_replies_that_come_in_time_drive_the_same_tape_under_any_jitter(seed):
    def play(latency):
        run, dice, looks = real_time(load_set()[seed]), random.Random(seed), []
        while not run.end:
            looks.append(run.drive.snapshot())
            say(run, random_reply(dice), latency(total_steps(run.queue)))
        return run.drive.tape, run.end, looks

    jitter = random.Random(-seed)
    assert play(lambda queue: 0) == play(lambda queue: queue) == play(lambda queue: jitter.randint(0, queue))


@pytest.mark.parametrize("seed", range(12))
def test_the_tape_replays_to_the_same_time_and_the_turns_account_for_it(seed):
    dice, turns = random.Random(seed), []
    run = real_time(load_set()[seed]) if seed % 2 else started(cells=4, bot_steps=2000)
    while not run.end:
        turns.append(say(run, random_reply(dice) if dice.random() < 0.8 else "no", dice.choice([0, 9, 100, 400])))
    tape = run.drive.tape
    result = replay(run.drive.maze, tape)
    assert (result.reached, result.steps, result.overrun) == (run.end == "dock", run.drive.steps, False)
    assert result.wall_hits == sum(turn.wall_hits for turn in turns)
    braking = [hold.switches == 4 for hold in tape for _ in range(hold.steps)]
    waiting = [step for turn in turns for steps in turn.waits for step in steps]
    assert waiting == [step for step in range(tape_steps(tape)) if braking[step]] and len(waiting) == run.waited
    assert all(later.step >= max(turn.step + 30, turn.arrived) for turn, later in pairwise(turns))
