import msgspec
import numpy as np
import pytest
from hypothesis import given

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.tape import MAX_TAPE_STEPS, Controls, Drive, Hold, Tape
from arcadebench.games.micromouse.mazes.catalog import find_track
from arcadebench.util.stats import round_half_up
from tests.games.micromouse.driving import TapeResult, bits, end_state, field, replay, tapes


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        (239, TapeResult(False, 239, 0, False)),
        (240, TapeResult(True, 240, 0, False)),
        (241, TapeResult(True, 240, 0, True)),
    ],
)
def test_the_time_is_the_step_that_enters_the_dock(steps, outcome):
    # 1.5 s to reach the top speed covers 0.9 cells, and the other 0.6 take 0.5 s.
    assert replay(field("..."), (Hold(steps, 100, 0, 0),)) == outcome
    assert end_state(field("..."), (Hold(steps, 100, 0, 0),), physics.play)[1] == outcome.steps


def test_an_empty_tape_goes_nowhere():
    assert replay(field("..."), ()) == TapeResult(False, 0, 0, False)


@pytest.mark.parametrize(
    ("hold", "reason"),
    [
        ((0, 0, 0, 0), "1 or more"),
        ((1, 0, 0), "steps .* throttle, steer and switches"),
        ((1, 101, 0, 0), "throttle value outside 0 to 100"),
        ((1, -1, 0, 0), "throttle"),
        ((1, 0, -101, 0), "steer value outside -100 to 100"),
        ((1, 0, 2**70, 0), "steer"),
        ((1, 0, 0, 8), "switches value outside 0 to 7"),
    ],
)
def test_inputs_out_of_range_are_refused(hold, reason):
    with pytest.raises(BadInput, match=reason):
        replay(field("..."), (Hold(5, 0, 0, 0), hold))


@pytest.mark.parametrize("tape", [(Hold(2**70, 0, 0, 0),), (Hold(MAX_TAPE_STEPS, 0, 0, 0), Hold(1, 0, 0, 0))])
def test_a_tape_that_is_too_long_is_refused(tape):
    with pytest.raises(BadInput, match="longer than the limit"):
        replay(field("..."), tape)


def test_a_drive_joins_equal_inputs_and_stops_at_the_dock():
    drive = Drive(field("..."))
    plan = [(Controls(100), 100), (Controls(brake=True), 0), (Controls(np.int64(100)), 500), (Controls(), 9)]
    assert [drive.hold(*part) for part in plan] == [100, 0, 140, 0]
    assert drive.docked
    assert msgspec.json.encode(drive.tape) == b"[[240,100,0,0]]"
    assert msgspec.json.decode(b"[[240,100,0,0]]", type=Tape) == drive.tape


def test_a_drive_refuses_controls_that_no_tape_can_hold():
    with pytest.raises(BadInput, match="steer value outside"):
        Drive(field("...")).hold(Controls(steer=101), 1)


@given(tapes)
def test_a_drive_ends_where_its_tape_does(tape):
    drive = Drive(find_track("3-1").maze)
    for steps, throttle, steer, switches in tape:
        drive.hold(Controls(throttle, steer, bool(switches & 1), bool(switches & 2), bool(switches & 4)), steps)
    state, steps = end_state(drive.maze, drive.tape)
    assert (bits(state), steps) == (bits(drive.state), drive.steps)
    assert bits(state) == bits(end_state(drive.maze, tape)[0])


def test_halves_round_up():
    assert [round_half_up(value) for value in (0.5, 1.5, 2.5, -0.5, -1.5, -1.6)] == [1, 2, 3, 0, -1, -2]
