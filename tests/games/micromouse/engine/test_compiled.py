import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import arcadebench
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.mazes.catalog import load_set
from tests.games.micromouse.driving import bits, end_state, tapes, with_random_floors

FIRST_SECOND = """
from arcadebench.games.micromouse.engine import tape
from arcadebench.games.micromouse.mazes import catalog
from numba.core.event import install_recorder
with install_recorder("numba:compile") as compiling:
    tape.Drive.compile()
    drive = tape.Drive(catalog.find_track("1-1").maze)
    drive.hold(tape.Controls(100), 120)
print(round(drive.state.speed, 3), "compiled" if compiling.buffer else "cached")
"""


@given(st.integers(0, 165), st.integers(0, 999), tapes)
def test_compiled_and_plain_give_the_same_bits(number, seed, tape):
    maze = with_random_floors(load_set()[number].maze, seed)
    (fast, fast_steps), (plain, plain_steps) = end_state(maze, tape), end_state(maze, tape, physics.play)
    assert (bits(fast), fast_steps) == (bits(plain), plain_steps)


@pytest.fixture
def installed(tmp_path):
    """The game's folder, in a copy of the package."""
    ignore = shutil.ignore_patterns("__pycache__")
    return (
        shutil.copytree(Path(arcadebench.__file__).parent, tmp_path / "arcadebench", ignore=ignore) / "games/micromouse"
    )


def first_second(tmp_path, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", FIRST_SECOND]
    return subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
    ).stdout.split()


@pytest.mark.slow
def test_the_cache_is_used_until_any_kernel_source_changes(installed, tmp_path):
    assert first_second(tmp_path) == ["0.8", "compiled"]
    assert first_second(tmp_path) == ["0.8", "cached"]
    source = (installed / "engine/constants.py").read_text("utf-8")
    (installed / "engine/constants.py").write_text(source.replace("ACCELERATION = 0.8", "ACCELERATION = 0.7"), "utf-8")
    assert first_second(tmp_path) == ["0.7", "compiled"]
    assert first_second(tmp_path) == ["0.7", "cached"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache folder cannot be moved")
def test_it_works_where_nothing_is_writable(installed, tmp_path):
    blocked = installed / "engine/__pycache__"
    blocked.touch()  # not even root can make a folder in a file
    assert first_second(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["0.8", "compiled"]
