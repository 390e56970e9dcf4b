import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.mazes.text import MAX_FILE_BYTES, draw_maze, parse_maze, read_maze
from tests.games.micromouse.driving import field

TEXT = """\
+---+---+---+
| S  ice >>>|
+---+---+   +
| G  mud    |
+---+---+---+"""
MAZE = Maze(walls=("d53", "d56"), floors=(".i>", ".m."), start=(0, 0), docks=((0, 1),))


def test_the_drawing():
    assert draw_maze(MAZE) == TEXT
    assert draw_maze(MAZE, coordinates=True).splitlines()[:3] == [
        "     0   1   2",
        "   +---+---+---+",
        " 0 | S  ice >>>|",
    ]


@pytest.mark.parametrize("coordinates", [False, True])
def test_every_drawing_reads_back(coordinates):
    for maze in [track.maze for track in load_set()] + [field("." * 32, height=32)]:
        assert parse_maze(draw_maze(maze, coordinates=coordinates)) == maze


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("+", "o").encode(),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.replace("\n", " \t\n").encode(),
        TEXT.replace("\n", "\n\n").encode(),
        TEXT.replace("\n", "\n    ").encode(),
        TEXT.replace(" S ", "s  ").replace("ice", "ICE").replace(">>>", " > ").encode(),
        f"2019 final, S to G\n------\n\n{TEXT}\n\nG is the goal\n".encode(),
        f"op\xe9ra\n{TEXT}".encode("cp1252"),
        f"```\n{TEXT}\n```".encode(),
    ],
)
def test_how_a_file_is_saved_changes_nothing(saved, tmp_path):
    (tmp_path / "maze.txt").write_bytes(saved)
    assert read_maze(tmp_path / "maze.txt") == MAZE


def test_without_an_s_the_start_is_bottom_left():
    assert parse_maze(TEXT.replace("G", " ").replace("S", "G")).start == (0, 1)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "No maze was found"),
        (TEXT.replace("G", " "), "no goal"),
        (TEXT.replace("+   +", "+---+"), "no way"),
        ("Title\n\n" + TEXT.replace("mud ", "mud"), "Line 6 is 12 characters long"),
        (TEXT.replace("+   +", "+ - +"), "Line 3 should be posts"),
        (TEXT.replace("ice ", "ice!"), "Line 2 should be a row of cells"),
        (TEXT.replace("---", "   ", 1), "Line 1 should be an unbroken outer wall"),
        (TEXT.replace("mud", "\x1b[m"), r"Line 4 has '\\x1b\[m'"),
        (TEXT.replace("mud", " S "), "Line 4 has a second start"),
        (TEXT.rsplit("\n", 1)[0], "stops at line 4"),
        (f"{TEXT}\n{TEXT}", "Line 6 should be a row of cells"),
        ("+---" * 33 + "+", "Line 1 makes the maze wider than 32"),
        ("+---+\n|   |\n" * 33 + "+---+", "Line 66 makes the maze taller than 32"),
    ],
)
def test_a_bad_maze_is_refused_with_its_reason(text, reason):
    with pytest.raises(BadInput, match=reason):
        parse_maze(text)


def test_a_file_that_cannot_be_a_maze_is_refused(tmp_path):
    (tmp_path / "big.txt").write_bytes(b" " * (MAX_FILE_BYTES + 1))
    with pytest.raises(BadInput, match=r"limit of 0\.1 MB"):
        read_maze(tmp_path / "big.txt")
    with pytest.raises(BadInput, match="no such file"):
        read_maze(tmp_path)


@given(st.integers(0, len(TEXT)), st.integers(0, 5), st.text("+o-| SG\n>x1", max_size=5))
def test_a_damaged_file_is_refused_or_is_a_whole_maze(at, cut, typed):
    with contextlib.suppress(BadInput):
        maze = parse_maze(TEXT[:at] + typed + TEXT[at + cut :])
        assert parse_maze(draw_maze(maze)) == maze


@pytest.mark.parametrize(("name", "reason"), [("001.txt", "no way"), ("minimaze.txt", "no goal")])
def test_contest_files_that_cannot_be_driven(shared, name, reason):
    with pytest.raises(BadInput, match=f"{name}: The maze has {reason}"):
        read_maze(shared / "mazes" / name)
