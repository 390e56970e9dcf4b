from statistics import mean

import pytest

from arcadebench.games.micromouse.drivers.pilot import Pilot, drive_pilot
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.tape import Controls, Drive
from arcadebench.games.micromouse.mazes.catalog import DAILY, find_track, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS
from tests.games.micromouse.driving import TapeResult, replay


@pytest.mark.parametrize(
    "tier", [pytest.param(tier, marks=() if tier == DAILY else pytest.mark.slow) for tier in TIERS]
)
def test_it_reaches_every_dock_on_a_keyboard_at_about_half_the_pace(tier):
    scores = []
    for track in (track for track in load_set() if track.tier == tier):
        drive = drive_pilot(track.maze, 3 * track.bot_steps)
        tape = drive.tape
        assert replay(track.maze, tape) == TapeResult(True, drive.steps, drive.wall_hits, False), track.id
        assert all(hold.throttle in (0, 100) and hold.steer in (-100, 0, 100) for hold in tape)
        assert any(hold.switches & c.DRIFT for hold in tape)
        scores.append(100 * track.bot_steps / drive.steps)
    assert 40 <= mean(scores) <= 60


@pytest.mark.parametrize("level", ["1-1", "2-1", "3-1"])
def test_it_backs_out_when_stuck(level):
    drive = Drive(find_track(level).maze)
    drive.hold(Controls(100), 1200)
    assert drive.state.touching
    pilot = Pilot(drive.maze)
    while not drive.docked and drive.steps < 9000:
        drive.hold(pilot.controls(drive.state), 1)
    assert drive.docked
    assert any(hold.switches & c.REVERSE for hold in drive.tape)


def test_it_stops_at_the_limit():
    assert drive_pilot(find_track("1-1").maze, 100).steps == 100
