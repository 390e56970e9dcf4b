"""Snake's rules and observation once more, for numba to compile. Tests hold them equal to engine.py and env.py.

Here a cell is 16 * y + x, with no border, and a set of cells is four 64-bit words of four rows each.
"""

from typing import Any, get_args

import numpy as np
from numba import int64
from numba.extending import intrinsic
from numpy.typing import NDArray

from arcadebench.games.snake.engine import MAX_STEPS, SIZE, STARVE_STEPS, STRIDE, End, State, mulberry32, position

Array = NDArray[Any]
Game = Any  # a record of GAME
Cells = tuple[Any, Any, Any, Any]

AREA = SIZE * SIZE
ENDS = (None, *get_args(End))
WALL, BODY, STARVED, STEPS, FULL = map(ENDS.index, ("wall", "body", "starved", "steps", "full"))
SNAKE_PLANE, HEAD_PLANE, NECK_PLANE, TAIL_PLANE, APPLE_PLANE = (plane * STRIDE * STRIDE for plane in range(1, 6))

GAME = np.dtype(
    [
        ("free", np.uint64, 4),
        ("seed", np.int64),
        ("random", np.int64),
        *((name, np.int16) for name in ("front", "length", "heading", "apple", "steps", "hungry", "end")),
        ("ring", np.uint8, AREA),  # the body, from the head at `front` onwards, wrapping round
    ],
    align=True,
)

FIRST_BODY = tuple(SIZE * y + x for x, y in map(position, State(0).body))
FIRST_HEADING = State(0).heading

# numba makes a float of an unsigned and a signed integer, so whatever meets a word is unsigned too.
NONE, ONE, ROW, THREE_ROWS = np.array([0, 1, SIZE, 3 * SIZE], np.uint64)
LEFT_COLUMN, RIGHT_COLUMN = np.array([0x0001000100010001, 0x8000800080008000], np.uint64)


def _population_count(context: Any, word: Any) -> Any:
    return int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


count_bits: Any = intrinsic(_population_count)  # one instruction, for which numba has no function


def size(cells: Cells) -> Any:
    return count_bits(cells[0]) + count_bits(cells[1]) + count_bits(cells[2]) + count_bits(cells[3])


def bit(cell: int) -> Any:
    return ONE << np.uint64(cell & 63)


def only(cell: int) -> Cells:
    word, one = cell >> 6, bit(cell)
    return (
        one if word == 0 else NONE,
        one if word == 1 else NONE,
        one if word == 2 else NONE,
        one if word == 3 else NONE,
    )


def both(a: Cells, b: Cells) -> Cells:
    return a[0] & b[0], a[1] & b[1], a[2] & b[2], a[3] & b[3]


def either(a: Cells, b: Cells) -> Cells:
    return a[0] | b[0], a[1] | b[1], a[2] | b[2], a[3] | b[3]


def moved_left(a: Cells) -> Cells:
    keep = ~RIGHT_COLUMN
    return a[0] >> ONE & keep, a[1] >> ONE & keep, a[2] >> ONE & keep, a[3] >> ONE & keep


def moved_right(a: Cells) -> Cells:
    keep = ~LEFT_COLUMN
    return a[0] << ONE & keep, a[1] << ONE & keep, a[2] << ONE & keep, a[3] << ONE & keep


def moved_up(a: Cells) -> Cells:
    far = THREE_ROWS
    return a[0] >> ROW | a[1] << far, a[1] >> ROW | a[2] << far, a[2] >> ROW | a[3] << far, a[3] >> ROW


def moved_down(a: Cells) -> Cells:
    far = THREE_ROWS
    return a[0] << ROW, a[1] << ROW | a[0] >> far, a[2] << ROW | a[1] >> far, a[3] << ROW | a[2] >> far


def regions(room: Cells) -> Any:
    """How many separate regions the snake leaves, with no flood fill.

    By Euler's formula, cells - adjacent pairs + 2 x 2 squares = regions - holes. The snake is in one piece, so it
    makes one hole, or none if it touches the wall.
    """
    pairs = both(room, moved_left(room))
    euler = size(room) - size(pairs) - size(both(room, moved_up(room))) + size(both(pairs, moved_up(pairs)))
    at_sides = ~(room[0] & room[1] & room[2] & room[3]) & (LEFT_COLUMN | RIGHT_COLUMN)
    return euler + ((at_sides | ~room[0] << THREE_ROWS | ~room[3] >> THREE_ROWS) == NONE)


def flood(cell: int, room: Cells) -> Cells:
    """The cells of `room` that are connected to this one."""
    region = only(cell)
    while True:
        wide = both(room, either(region, either(moved_left(region), moved_right(region))))
        grown = both(room, either(wide, either(moved_up(wide), moved_down(wide))))
        if grown == region:
            return region
        region = grown


def body(game: Game, place: int) -> Any:
    """The cell this many places behind the head."""
    return np.int64(game.ring[(game.front + place) & (AREA - 1)])


def ahead(cell: int, heading: int) -> int:
    """The next cell that way, or -1 for the wall."""
    x = (cell & (SIZE - 1)) + (heading == 1) - (heading == 3)
    y = (cell >> 4) + (heading == 2) - (heading == 0)
    return -1 if (x | y) & -SIZE else SIZE * y + x


def is_free(game: Game, cell: int) -> Any:
    return game.free[np.uint64(cell >> 6 & 3)] & bit(cell) != NONE


def flip(game: Game, board: Array, cell: int, taken: int) -> None:
    game.free[np.uint64(cell >> 6)] ^= bit(cell)
    mark(board, SNAKE_PLANE, cell, taken)


def mark(board: Array, plane: int, cell: int, value: int) -> None:
    board[np.uint64(plane + STRIDE + 1 + cell + 2 * (cell >> 4))] = value


def mark_ends(game: Game, board: Array, value: int) -> None:
    mark(board, HEAD_PLANE, body(game, 0), value)
    mark(board, NECK_PLANE, body(game, 1), value)
    mark(board, TAIL_PLANE, body(game, game.length - 1), value)


def place_apple(game: Game, board: Array) -> None:
    mark(board, APPLE_PLANE, game.apple, 0)
    if game.length == AREA:
        return
    game.random, draw = mulberry32(game.random)
    index, word = int(draw * (AREA - game.length)), 0
    while index >= count_bits(game.free[word]):
        index -= count_bits(game.free[word])
        word += 1
    place = 0
    for span in (32, 16, 8, 4, 2, 1):  # the last place with no more than `index` free cells before it
        place += span * (count_bits(game.free[word] & (bit(place + span) - ONE)) <= index)
    game.apple = 64 * word + place
    mark(board, APPLE_PLANE, game.apple, 1)


def restart(game: Game, board: Array, seed: int) -> None:
    mark_ends(game, board, 0)
    for place in range(game.length):
        mark(board, SNAKE_PLANE, body(game, place), 0)
    for word in range(4):
        game.free[word] = ~NONE
    for place, cell in enumerate(FIRST_BODY):
        game.ring[place] = cell
        flip(game, board, cell, 1)
    game.seed = game.random = seed
    game.length, game.heading = len(FIRST_BODY), FIRST_HEADING
    game.front = game.steps = game.hungry = game.end = 0
    mark_ends(game, board, 1)
    place_apple(game, board)


def move(game: Game, board: Array, action: int) -> bool:
    """Plays one step. Tells whether it ate the apple."""
    game.heading = (game.heading + action - 1) & 3
    game.steps += 1
    head, tail = ahead(body(game, 0), game.heading), body(game, game.length - 1)
    if head < 0 or not (is_free(game, head) or head == tail):
        game.end = WALL if head < 0 else BODY
        return False
    eats: bool = head == game.apple
    mark_ends(game, board, 0)
    if not eats:
        flip(game, board, tail, 0)
    flip(game, board, head, 1)
    game.front = (game.front - 1) & (AREA - 1)
    game.ring[game.front] = head
    game.length += eats
    game.hungry = 0 if eats else game.hungry + 1
    mark_ends(game, board, 1)
    if eats:
        place_apple(game, board)
    if game.length == AREA:
        game.end = FULL
    elif game.hungry >= STARVE_STEPS:
        game.end = STARVED
    elif game.steps >= MAX_STEPS:
        game.end = STEPS
    return eats


def observe(game: Game, counters: Array, moves: Array) -> None:
    """Writes the figures. It floods only where the snake has split the board, and then each region once."""
    counters[0], counters[1], counters[2] = game.length / AREA, game.hungry / STARVE_STEPS, game.steps / MAX_STEPS
    free = game.free[0], game.free[1], game.free[2], game.free[3]
    head, tail, apple = body(game, 0), body(game, game.length - 1), game.apple
    room = either(free, only(tail))
    region = room if regions(room) == 1 else (NONE, NONE, NONE, NONE)
    whole = size(region)
    for action in range(3):
        cell = ahead(head, (game.heading + action - 1) & 3)
        safe = (cell >= 0) & (is_free(game, cell) | (cell == tail))
        reachable = whole
        if cell == apple:  # the tail then stays where it is
            reachable = size(free if regions(free) == 1 else flood(cell, free))
        elif not whole and safe:
            if not size(both(region, only(cell))):
                region = flood(cell, room)
            reachable = size(region)
        distance = abs((cell & (SIZE - 1)) - (apple & (SIZE - 1))) + abs((cell >> 4) - (apple >> 4))
        moves[action, 0] = not safe
        moves[action, 1] = safe * distance / (2 * SIZE)
        moves[action, 2] = safe * (reachable - 1) / AREA


def start_all(
    games: Array, boards: Array, counters: Array, moves: Array, seeds: Array, _sources: object = None
) -> None:
    for index in range(len(games)):
        restart(games[index], boards[index], seeds[index])
        observe(games[index], counters[index], moves[index])


def step_all(
    games: Array,
    boards: Array,
    counters: Array,
    moves: Array,
    actions: Array,
    seeds: Array,
    rewards: Array,
    flags: Array,
    numbers: Array,
    _sources: object = None,
) -> int:
    """Steps each game, or restarts it on the next of `seeds`. Gives how many seeds it used.

    The last three come as zeros. The rows of `flags` are terminated, truncated, ended, and ended or restarted.
    Those of `numbers` are the end, the score and the seed.
    """
    used = 0
    for index in range(len(games)):
        game = games[index]
        if game.end:
            restart(game, boards[index], seeds[used])
            flags[3, index], numbers[2, index] = True, game.seed
            used += 1
            continue
        if move(game, boards[index], actions[index]):
            rewards[index] = 1.0
        if game.end:
            flags[int(game.end == STEPS), index] = flags[2, index] = flags[3, index] = True
            numbers[0, index], numbers[1, index], numbers[2, index] = game.end, game.length - len(FIRST_BODY), game.seed
    for index in range(len(games)):
        observe(games[index], counters[index], moves[index])
    return used
