import io
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

from arcadebench.games.micromouse.engine.tape import Controls, Drive, TracedDrive
from arcadebench.games.micromouse.film import draw_frame
from arcadebench.games.micromouse.mazes.catalog import find_track
from tests.games.micromouse.driving import field, posed, wild_tape, with_random_floors

PINNED = Path(__file__).with_name("frame.png")
WALL, ROBOT, ARROW = (0x1C, 0x19, 0x27), (0xE0, 0x48, 0x0A), (0xB4, 0x00, 0xB4)
TRACK = find_track("night-shift-07")


def driven(drive, tape):
    for steps, throttle, steer, switches in tape:
        drive.hold(Controls(throttle, steer, *(bool(switches & bit) for bit in (1, 2, 4))), steps)
    return drive


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).astype(int)


def picture_of(maze, **robot):
    snapshot = TracedDrive(maze).snapshot()
    return pixels(draw_frame(maze, replace(snapshot, robot=posed(snapshot.robot, **robot), trail=())))


def where(picture, colour):
    rows, columns = np.nonzero((picture == colour).all(axis=2))
    return columns + 0.5 + 1j * (rows + 0.5)


def pinned_frame():
    """Write this to frame.png after a change that is meant, which also needs a new prompt version."""
    return draw_frame(TRACK.maze, driven(TracedDrive(TRACK.maze), TRACK.bot_tape[:40]).snapshot())


def test_the_picture_is_pinned():
    image = Image.open(io.BytesIO(pinned_frame()))
    assert (image.format, image.mode, image.size) == ("PNG", "P", (672, 672))
    # Means of 12 x 12 blocks forgive another Pillow's edges, and not a missing wall, pattern or word.
    difference = (pixels(pinned_frame()) - pixels(PINNED.read_bytes())).reshape(56, 12, 56, 12, 3).mean(axis=(1, 3))
    assert abs(difference).max() < 20 and abs(difference).mean() < 0.5


@pytest.mark.parametrize(("width", "height"), [(2, 1), (2, 32), (32, 1), (7, 5), (13, 13), (32, 32)])
def test_a_maze_of_any_shape_fits_and_the_robot_is_where_the_rulers_say(width, height):
    picture = picture_of(with_random_floors(field("." * width, height), 1), x=width - 1.4, y=height - 0.55, heading=200)
    walls = where(picture, WALL)
    first, last = complex(walls.real.min(), walls.imag.min()), complex(walls.real.max(), walls.imag.max())
    scale = min(576 // max(width, height), 96)
    assert abs((first + last) / 2 - (48 + 72j) - complex(width, height) * scale / 2) < 0.1
    robot = 48 + 72j + complex(width - 1.4, height - 0.55) * scale
    assert abs(where(picture, ROBOT) - robot).max() / scale == pytest.approx(0.17, abs=0.011)
    assert np.angle(where(picture, ARROW).mean() - robot, deg=True) % 360 == pytest.approx(200, abs=3)


@pytest.mark.parametrize("side", [2, 7, 8, 32])
def test_the_arrow_hides_no_wall_and_stays_in_the_picture(side):
    maze = field("." * side, side)
    walls = where(picture_of(maze), WALL)
    for heading in range(0, 360, 90):
        x, y = (side / 2 + (side / 2 - 0.18) * along(math.radians(heading)) for along in (math.cos, math.sin))
        picture = picture_of(maze, x=x, y=y, heading=heading)
        assert np.array_equal(where(picture, WALL), walls)
        arrow = where(picture, ARROW)
        assert len(arrow) > 20 and arrow.real.max() < 671 and arrow.imag.max() < 671 and arrow.imag.min() > 40


def test_each_floor_has_its_own_pattern():
    picture = picture_of(field("..im^>v<."))
    cells = [picture[78:130, 54 + 64 * x : 106 + 64 * x] for x in range(1, 9)]
    assert len({(cell != cell[0, 0]).any(axis=2).tobytes() for cell in cells}) == 8


def test_each_figure_shows_and_a_frame_leaves_nothing_on_the_next():
    start = TracedDrive(TRACK.maze).snapshot()
    first = draw_frame(TRACK.maze, start)
    robots = [{"speed": 0.01}, {"speed": -0.01}, {"wheel": 0.01}, {"charge": 0.5}, {"charge": -0.5}, {"boost": 12}]
    snapshots = [start, replace(start, steps=1), replace(start, robot=posed(start.robot, wall_hits=1))]
    snapshots += [replace(start, robot=posed(start.robot, **change)) for change in robots]
    assert len({pixels(draw_frame(TRACK.maze, each))[:44].tobytes() for each in snapshots}) == len(snapshots)
    assert draw_frame(TRACK.maze, start) == first


@pytest.mark.parametrize("tape", [wild_tape(1), (*TRACK.bot_tape, (50, 100, 0, 0))])
def test_a_traced_drive_is_the_same_drive_and_its_trail_follows_from_the_tape(tape):
    plain, traced = driven(Drive(TRACK.maze), tape), driven(TracedDrive(TRACK.maze), tape)
    assert (traced.state, traced.steps, traced.tape) == (plain.state, plain.steps, plain.tape)
    single_steps = [(1, *controls) for steps, *controls in tape for _ in range(steps)]
    assert driven(TracedDrive(TRACK.maze), single_steps).snapshot() == traced.snapshot()
    assert len(traced.snapshot().trail) > 100


def test_standing_still_adds_nothing_to_the_trail():
    assert len(driven(TracedDrive(TRACK.maze), [(1200, 0, 0, 4)]).snapshot().trail) == 1


def test_pillow_is_not_loaded_until_a_frame_is_drawn():
    code = "import sys, arcadebench.games.micromouse.game; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
