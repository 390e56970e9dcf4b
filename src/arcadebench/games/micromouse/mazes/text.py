"""Mazes as text, in the format of micromouse contests, with floors added.

+---+---+---+
| S  ice >>>|
+---+---+   +
| G  mud    |
+---+---+---+
"""

import re
from operator import add
from pathlib import Path

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine.maze import (
    DOWN,
    ICE,
    MAX_SIDE,
    MUD,
    PADS,
    PLAIN,
    RIGHT,
    UP,
    WALL_BITS,
    Cell,
    Maze,
)
from arcadebench.util.files import read_bounded
from arcadebench.util.text import excerpt

MAX_FILE_BYTES = 100_000

FLOOR_MARKS = {PLAIN: "   ", ICE: "ice", MUD: "mud"} | {arrow: arrow * 3 for arrow in PADS.values()}
_FLOORS_BY_MARK = {mark.strip(): floor for floor, mark in FLOOR_MARKS.items()} | {
    **{arrow: arrow for arrow in PADS.values()},
    "s": PLAIN,
    "g": PLAIN,
}
_MARGIN = re.compile(r"\s*(\d+\s+)?")  # an indent, and the row number that `draw_maze` may put there
_PART_OF_A_MAZE = re.compile(r"\||[oO+](-+| {3})[oO+]")

Line = tuple[int, str]  # its number in the file, and its text


def _drawn(side: Cell, wall: str, gap: str) -> dict[int, str]:
    """What to draw on that side for each digit of `Maze.walls`."""
    return {ord(f"{walls:x}"): wall if walls & WALL_BITS[side] else gap for walls in range(16)}


_POSTS = {side: _drawn(side, "---+", "   +") for side in (UP, DOWN)}
_BARS = _drawn(RIGHT, "|", " ")


def draw_maze(maze: Maze, *, coordinates: bool = False) -> str:
    """Text that `parse_maze` reads back. With coordinates, x stands above each column and y before each row."""
    marks = [list(map(FLOOR_MARKS.__getitem__, row)) for row in maze.floors]
    for (x, y), mark in (maze.start, " S "), *((dock, " G ") for dock in maze.docks):
        marks[y][x] = mark
    corner = "   +" if coordinates else "+"
    lines = ["  " + "".join(f"{x:4}" for x in range(maze.width))] if coordinates else []
    lines.append(corner + maze.walls[0].translate(_POSTS[UP]))
    for y, walls in enumerate(maze.walls):
        lines.append((f"{y:2} |" if coordinates else "|") + "".join(map(add, marks[y], walls.translate(_BARS))))
        lines.append(corner + walls.translate(_POSTS[DOWN]))
    return "\n".join(lines)


def read_maze(path: Path) -> Maze:
    data = read_bounded(path, MAX_FILE_BYTES)
    try:
        return parse_maze(data.decode("utf-8-sig", errors="replace"))
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def parse_maze(text: str) -> Maze:
    """Blank lines, and text above or below the drawing, are ignored."""
    lines = _drawing(text)
    _check_shape(lines)
    width, height = len(lines[0][1]) // 4, len(lines) // 2
    marks = {(x, y): _mark(lines[2 * y + 1], x) for y in range(height) for x in range(width)}
    starts = [cell for cell, mark in marks.items() if mark == "s"]
    if len(starts) > 1:
        raise BadInput(f"Line {lines[2 * starts[1][1] + 1][0]} has a second start. Keep one S.")
    return Maze(
        walls=tuple("".join(_wall_digit(lines, x, y) for x in range(width)) for y in range(height)),
        floors=tuple("".join(_FLOORS_BY_MARK[marks[x, y]] for x in range(width)) for y in range(height)),
        start=starts[0] if starts else (0, height - 1),
        docks=tuple(cell for cell, mark in marks.items() if mark == "g"),
    )


def _drawing(text: str) -> list[Line]:
    lines = [(number, _MARGIN.sub("", line, 1).rstrip()) for number, line in enumerate(text.splitlines(), 1)]
    drawn = [number for number, line in lines if _PART_OF_A_MAZE.match(line)]
    if not drawn:
        raise BadInput("No maze was found. It should be UTF-8 text, with a top wall such as o---o---o or +---+---+.")
    return [(number, line) for number, line in lines[drawn[0] - 1 : drawn[-1]] if line]


def _check_shape(lines: list[Line]) -> None:
    top, length = lines[0][0], len(lines[0][1])
    if length > 4 * MAX_SIDE + 1:
        raise BadInput(f"Line {top} makes the maze wider than {MAX_SIDE} cells, which is the limit.")
    for position, (number, line) in enumerate(lines):
        if position > 2 * MAX_SIDE:
            raise BadInput(f"Line {number} makes the maze taller than {MAX_SIDE} cells, which is the limit.")
        if len(line) != length:
            raise BadInput(f"Line {number} is {len(line)} characters long, but the top wall (line {top}) is {length}.")
        if position % 2:
            pattern, expected = r"\|(...[| ])*...\|", "a row of cells, each 3 wide, with | at both ends"
        elif position in (0, len(lines) - 1):
            pattern, expected = r"[oO+](---[oO+])+", "an unbroken outer wall, such as o---o---o"
        else:
            pattern, expected = r"[oO+]((---| {3})[oO+])+", "posts (o or +) with --- or 3 spaces between them"
        if not re.fullmatch(pattern, line):
            raise BadInput(f"Line {number} should be {expected}.")
    if len(lines) < 3 or len(lines) % 2 == 0:
        raise BadInput(f"The maze stops at line {lines[-1][0]}, without its bottom wall.")


def _mark(line: Line, x: int) -> str:
    number, text = line
    mark = text[4 * x + 1 : 4 * x + 4].strip()
    if mark.lower() not in _FLOORS_BY_MARK:
        raise BadInput(f"Line {number} has '{excerpt(mark)}' in a cell. Use S, G, ice, mud, ^^^, >>>, vvv or <<<.")
    return mark.lower()


def _wall_digit(lines: list[Line], x: int, y: int) -> str:
    row, column = 2 * y + 1, 4 * x + 2
    bits = sum(bit for (dx, dy), bit in WALL_BITS.items() if lines[row + dy][1][column + 2 * dx] != " ")
    return f"{bits:x}"
