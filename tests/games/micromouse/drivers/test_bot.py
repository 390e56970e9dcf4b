import pytest

from arcadebench.errors import Refused
from arcadebench.games.micromouse.drivers import bot, racing_line
from arcadebench.games.micromouse.drivers.bot import SHAPES, STYLES, Shape, drive_bot
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.tape import Hold
from arcadebench.games.micromouse.mazes.catalog import RANKING_SIZE, find_track, load_set
from arcadebench.games.micromouse.mazes.text import parse_maze, read_maze
from tests.games.micromouse.driving import TapeResult, field, replay, with_random_floors, without

HAIRPIN = parse_maze("+---+---+\n| S  ice|\n+---+   +\n| G  <<<|\n+---+---+")
SAMPLE = load_set()[:RANKING_SIZE]


def test_there_are_192_styles():
    assert len(set(SHAPES)) * len(set(STYLES)) == 192


def test_on_a_straight_it_goes_flat_out():
    assert drive_bot(field("...")).tape == (Hold(240, 100, 0, 0),)


@pytest.mark.slow
def test_plain_python_finds_the_same_tape(monkeypatch):
    compiled = drive_bot(HAIRPIN)
    for kernel in ("relax", "measure", "follow"):
        monkeypatch.setattr(bot, f"_{kernel}", getattr(racing_line, kernel))
    assert drive_bot(HAIRPIN) == compiled


@pytest.mark.parametrize("threads", [1, 7])
def test_the_number_of_threads_changes_nothing(monkeypatch, threads):
    monkeypatch.setattr("os.cpu_count", lambda: threads)
    track = find_track("4-1")
    assert drive_bot(track.maze).tape == track.bot_tape


def test_it_is_slower_without_drifting(monkeypatch):
    monkeypatch.setattr(bot, "STYLES", [style for style in STYLES if style.drift_from == racing_line.NEVER])
    finishes = [drive_bot(track.maze) for track in SAMPLE]
    assert not any(hold.switches & c.DRIFT for finish in finishes for hold in finish.tape)
    assert sum(finish.steps for finish in finishes) >= 1.03 * sum(track.bot_steps for track in SAMPLE)


@pytest.mark.slow
@pytest.mark.parametrize(("floors", "least", "most"), [("i", 1.02, 1.2), ("m", 1.02, 1.2), ("^>v<", 0.8, 0.98)])
def test_ice_and_mud_cost_time_and_pads_save_it(floors, least, most):
    tracks = [track for track in SAMPLE if set(floors) & set("".join(track.maze.floors))]
    bare = sum(drive_bot(without(track.maze, floors)).steps for track in tracks)
    assert least < sum(track.bot_steps for track in tracks) / bare < most


def test_the_fastest_route_is_not_always_the_shortest():
    mazes = (track.maze for track in load_set())
    assert any(len(drive_bot(maze).route) - 1 > maze.distances[maze.start] for maze in mazes)


@pytest.mark.parametrize("seed", range(6))
def test_it_finishes_with_floors_anywhere(seed):
    maze = with_random_floors(SAMPLE[seed].maze, seed)
    finish = drive_bot(maze)
    assert replay(maze, finish.tape) == TapeResult(True, finish.steps, finish.wall_hits, False)


def test_with_no_clean_finish_it_keeps_the_fastest(monkeypatch):
    monkeypatch.setattr(bot, "SHAPES", (Shape(clearance=0.12, tension=6.0),))  # a line too close to the walls
    maze = find_track("1-1").maze
    finish = drive_bot(maze)
    assert finish.wall_hits > 0
    assert replay(maze, finish.tape) == TapeResult(True, finish.steps, finish.wall_hits, False)


def test_with_no_finish_the_maze_is_refused(monkeypatch):
    monkeypatch.setattr(bot, "STEPS_A_CELL", 10)
    with pytest.raises(Refused, match="cannot finish"):
        drive_bot(HAIRPIN)


@pytest.mark.parametrize("name", ["apec2019", "br2025-robochallenge-day1", "japan2011hef", "japan2019"])
@pytest.mark.slow
def test_it_drives_contest_mazes_cleanly(shared, name):
    maze = read_maze(shared / "mazes" / f"{name}.txt")
    finish = drive_bot(maze)
    assert replay(maze, finish.tape) == TapeResult(True, finish.steps, 0, False)
