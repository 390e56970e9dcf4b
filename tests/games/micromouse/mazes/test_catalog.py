import hashlib
import re
import subprocess
import sys
from collections import Counter
from statistics import mean

import pytest

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.drivers.pilot import drive_pilot
from arcadebench.games.micromouse.mazes.catalog import (
    CAMPAIGN_TIERS,
    SET_FILE,
    find_track,
    fresh_track,
    levels,
    load_set,
)
from arcadebench.games.micromouse.mazes.text import draw_maze
from tests.games.micromouse.driving import TapeResult, bits, end_state, replay, wild_tape, with_random_floors

PUBLISHED_BOT_TIMES = {"daily": 19.5, "workbench": 16.4, "cold-storage": 13.8, "fast-lane": 15.1, "night-shift": 27.0}


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def test_the_rules_version_is_pinned():
    """If this fails, old recordings no longer replay: that takes a new rules version, not a new digest."""
    wild = [end_state(with_random_floors(track.maze, n), wild_tape(n))[0] for n, track in enumerate(load_set())]
    assert {
        "set": digest(SET_FILE.read_bytes().splitlines()),
        "bot's tapes": digest([bits(end_state(track.maze, track.bot_tape)[0]) for track in load_set()]),
        "wild tapes": digest([bits(state) for state in wild]),
        "pilot": digest([list(hold) for hold in drive_pilot(load_set()[0].maze).tape]),
    } == {
        "set": "73b496a110353952",
        "bot's tapes": "4ae380bc98708f05",
        "wild tapes": "d30c6271378bfea2",
        "pilot": "23f09bc3c7de96ea",
    }


def test_the_order():
    tiers = [track.tier for track in load_set()]
    assert tiers == ["daily", *CAMPAIGN_TIERS] * 2 + ["daily"] * 4 + [*CAMPAIGN_TIERS] * 38
    assert CAMPAIGN_TIERS == ("workbench", "cold-storage", "fast-lane", "night-shift")


def test_ids_and_mazes_are_distinct_and_ids_are_safe():
    assert len({track.id for track in load_set()}) == len({track.maze.walls for track in load_set()}) == 166
    assert all(re.fullmatch("[a-z0-9-]+", track.id) for track in load_set())


def test_sizes():
    assert Counter((track.tier, track.maze.width) for track in load_set()) == {
        ("daily", 7): 6,
        ("workbench", 5): 1,
        ("workbench", 6): 39,
        ("cold-storage", 6): 40,
        ("fast-lane", 6): 40,
        ("night-shift", 8): 40,
    }


def test_every_bot_tape_is_clean_and_gives_the_stored_time():
    for track in load_set():
        assert replay(track.maze, track.bot_tape) == TapeResult(True, track.bot_steps, 0, False), track.id
        assert track.bot_wall_hits == 0


@pytest.mark.parametrize(("tier", "published"), PUBLISHED_BOT_TIMES.items())
def test_the_bot_is_near_the_published_times(tier, published):
    assert mean(track.bot_time_s for track in load_set() if track.tier == tier) == pytest.approx(published, rel=0.25)


def test_each_world_has_ten_levels_that_rise():
    assert [track.level for track in levels()] == [f"{world}-{n}" for world in range(1, 5) for n in range(1, 11)]
    for tier in CAMPAIGN_TIERS:
        times = [track.bot_steps for track in levels() if track.tier == tier]
        assert times == sorted(times)


def test_finding_a_track_of_the_set():
    assert find_track("2-3") is find_track(" Cold-Storage-03")
    assert find_track("daily-2026-12-01") is load_set()[0]


@pytest.mark.parametrize("name", ["daily-2028-02-29", "fast-lane-s7", "daily-s-1"])
def test_other_dates_and_seeds_give_new_clean_tracks(name):
    track = find_track(name)
    assert track.id == name
    assert track.maze not in {track.maze for track in load_set()}
    assert replay(track.maze, track.bot_tape) == TapeResult(True, track.bot_steps, 0, False)


def test_a_file_is_known_by_its_maze_and_not_its_name(tmp_path):
    original = find_track("3-2")
    for name in "a.txt", "b c.maz":
        (tmp_path / name).write_text(f"{name}\n{draw_maze(original.maze)}", "utf-8")
    first, second = find_track(str(tmp_path / "a.txt")), find_track(str(tmp_path / "b c.maz"))
    assert (first.id, first.tier, first.bot_tape) == (second.id, "custom", original.bot_tape)


@pytest.mark.parametrize(
    ("name", "reason"),
    [("workbench-41", "maze list"), ("", "maze list"), ("x" * 5000, "maze list"), ("daily-2027-02-29", "not a date")],
    ids=["unknown", "empty", "long", "date"],
)
def test_an_unknown_name_is_refused(name, reason):
    with pytest.raises(BadInput, match=reason):
        find_track(name)


def test_an_unknown_tier_is_refused():
    with pytest.raises(BadInput, match="The tiers are daily, workbench"):
        fresh_track("ice", 1)


def test_the_set_and_the_pilot_need_neither_numba_nor_numpy():
    script = """
import sys
from arcadebench.games.micromouse import commands
from arcadebench.games.micromouse.drivers import pilot
from arcadebench.games.micromouse.mazes import catalog
assert pilot.drive_pilot(catalog.find_track("1-1").maze).docked
print({"numba", "numpy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
