"""A maze: walls, floors, a start and a dock. Cells are (x, y), with x to the right and y downwards from 0."""

from array import array
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import pairwise

import msgspec

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine import constants as c

Cell = tuple[int, int]

MAX_SIDE = 32

UP, RIGHT, DOWN, LEFT = (0, -1), (1, 0), (0, 1), (-1, 0)
WALL_BITS = {UP: c.WALL_UP, RIGHT: c.WALL_RIGHT, DOWN: c.WALL_DOWN, LEFT: c.WALL_LEFT}

_UPPER_LEFT, _LOWER_RIGHT = c.WALL_UP | c.WALL_LEFT, c.WALL_DOWN | c.WALL_RIGHT

PLAIN, ICE, MUD = ".", "i", "m"
PADS = {UP: "^", RIGHT: ">", DOWN: "v", LEFT: "<"}
FLOOR_NAMES = {
    PLAIN: "plain",
    ICE: "ice",
    MUD: "mud",
    "^": "pad up",
    ">": "pad right",
    "v": "pad down",
    "<": "pad left",
}
_FLOOR_BITS = {PLAIN: 0, ICE: c.ICE, MUD: c.MUD, "^": c.PAD_UP, ">": c.PAD_RIGHT, "v": c.PAD_DOWN, "<": c.PAD_LEFT}


def beside(cell: Cell, side: Cell) -> Cell:
    return cell[0] + side[0], cell[1] + side[1]


def side_towards(cell: Cell, neighbour: Cell) -> Cell:
    return neighbour[0] - cell[0], neighbour[1] - cell[1]


@cache  # mazes are drawn by the thousand for training
def _open_neighbours(cell: Cell, walls: str) -> tuple[Cell, ...]:
    return tuple(beside(cell, side) for side, bit in WALL_BITS.items() if not int(walls, 16) & bit)


@cache
def _cells(width: int, height: int) -> tuple[Cell, ...]:
    return tuple((x, y) for y in range(height) for x in range(width))


def distances_from(sources: Iterable[Cell], neighbours: Callable[[Cell], Iterable[Cell]]) -> dict[Cell, int]:
    """Moves from the nearest source, to every cell that can be reached."""
    distances = dict.fromkeys(sources, 0)
    queue = list(distances)
    for cell in queue:
        for neighbour in neighbours(cell):
            if neighbour not in distances:
                distances[neighbour] = distances[cell] + 1
                queue.append(neighbour)
    return distances


class Maze(msgspec.Struct, frozen=True, dict=True):
    """Making or decoding one raises BadInput unless it is closed, consistent and has a way to its dock."""

    walls: tuple[str, ...]  # for each row, a hex digit for each cell: 1 up + 2 right + 4 down + 8 left
    floors: tuple[str, ...]  # for each row, a key of FLOOR_NAMES for each cell
    start: Cell
    docks: tuple[Cell, ...]  # entering any of them ends the run

    def __post_init__(self) -> None:
        self._check_rows()
        self._check_walls()
        self._check_ends()

    @property
    def width(self) -> int:
        return len(self.walls[0])

    @property
    def height(self) -> int:
        return len(self.walls)

    @cached_property
    def heading(self) -> Cell:
        """The side that the robot starts out facing: the first, clockwise from up, that begins a shortest route."""
        return side_towards(self.start, min(self.neighbours(self.start), key=self.distances.__getitem__))

    @cached_property
    def distances(self) -> dict[Cell, int]:
        """Moves to the nearest dock, from every cell that has a way there."""
        return distances_from(self.docks, self.neighbours)

    @cached_property
    def packed(self) -> "array[int]":
        """The cells row by row, each as the bits that the physics reads."""
        rows, width = [[int(digit, 16) for digit in row] for row in self.walls], self.width
        # A wall ends at each post on the edge, and at an inner one if either of two cells that meet there says so.
        posts = [[True] * (width + 1)] * (self.height + 1)
        for y, (above, below) in enumerate(pairwise(rows), 1):
            inner = [
                bool(one & _LOWER_RIGHT or other & _UPPER_LEFT) for one, other in zip(above, below[1:], strict=False)
            ]
            posts[y] = [True, *inner, True]
        packed = array("q")
        for walls, floors, top, bottom in zip(rows, self.floors, posts, posts[1:], strict=False):
            packed.extend(
                walls[x]
                | _FLOOR_BITS[floors[x]]
                | c.POST_UP_LEFT * (top[x] + 2 * top[x + 1] + 4 * bottom[x] + 8 * bottom[x + 1])
                for x in range(width)
            )
        for x, y in self.docks:
            packed[y * self.width + x] |= c.DOCK
        return packed

    def cells(self) -> tuple[Cell, ...]:
        return _cells(self.width, self.height)

    def has_wall(self, cell: Cell, side: Cell) -> bool:
        return bool(int(self.walls[cell[1]][cell[0]], 16) & WALL_BITS[side])

    def floor(self, cell: Cell) -> str:
        """A key of FLOOR_NAMES."""
        return self.floors[cell[1]][cell[0]]

    def neighbours(self, cell: Cell) -> tuple[Cell, ...]:
        """The cells one move away, clockwise from up."""
        return _open_neighbours(cell, self.walls[cell[1]][cell[0]])

    def _check_rows(self) -> None:
        if not (1 <= self.height <= MAX_SIDE and 1 <= self.width <= MAX_SIDE):
            raise BadInput(f"A maze must be 1 to {MAX_SIDE} cells each way.")
        for name, rows, letters in ("walls", self.walls, "0123456789abcdef"), ("floors", self.floors, _FLOOR_BITS):
            if len(rows) != self.height or any(len(row) != self.width for row in rows):
                raise BadInput(f"The maze's {name} are not {self.height} rows of {self.width} cells.")
            if not set("".join(rows)) <= set(letters):
                raise BadInput(f"The maze's {name} may hold only the letters {''.join(letters)}")

    def _check_walls(self) -> None:
        ways = {cell: self.neighbours(cell) for cell in self.cells()}
        for cell, others in ways.items():
            for other in others:
                if other not in ways:
                    raise BadInput(f"The maze's outer wall is open at cell {cell}.")
                if cell not in ways[other]:
                    raise BadInput(f"The maze's cells {cell} and {other} disagree about the wall between them.")

    def _check_ends(self) -> None:
        if not self.docks:
            raise BadInput("The maze has no goal. Mark at least one cell with G.")
        ends = (self.start, *self.docks)
        if len(ends) > self.width * self.height or len(set(ends)) < len(ends):
            raise BadInput("The maze's start and goals must all be different cells.")
        for cell in ends:
            if cell not in self.cells() or self.floor(cell) != PLAIN:
                raise BadInput(f"The maze's start and goals must be plain cells inside it, and {cell} is not.")
        if self.start not in self.distances:
            raise BadInput("The maze has no way from its start to its goal.")
