"""Snake's reference players. Ties go to the first of left, straight and right, unless one says otherwise."""

from collections.abc import Callable, Iterator
from functools import lru_cache

from arcadebench.games.snake.engine import (
    BITS,
    DIRECTIONS,
    INSIDE,
    MOVES,
    OFFSETS,
    WORD,
    Move,
    State,
    distance,
    mulberry32,
    neighbours,
)
from arcadebench.games.snake.question import Outlook, board_rows, listed_outlooks, outlooks


def _survivable(state: State) -> list[Move]:
    return [move for move in MOVES if not state.crash(state.target(move))] or ["straight"]


def random_move(state: State) -> Move:
    """Seeded by the position itself, with its FNV-1a hash."""
    rows = "".join(row[1:-1] for row in board_rows(state)[1:-1]).replace("n", "o")
    hashed = 0x811C9DC5
    for byte in f"{rows}|{DIRECTIONS[state.heading]}|{state.steps}".encode():
        hashed = (hashed ^ byte) * 0x01000193 & WORD
    moves = _survivable(state)
    return moves[int(mulberry32(hashed)[1] * len(moves))]


def _nearest_first(state: State) -> list[Move]:
    """The deadly moves too."""
    return sorted(MOVES, key=lambda move: distance(state.target(move), state.apple))


def greedy_move(state: State) -> Move:
    return next((move for move in _nearest_first(state) if not state.crash(state.target(move))), "straight")


def leaves_room(state: State, move: Move) -> bool:
    """Whether the option would offer as many reachable cells as the snake is long. It floods no further than that."""
    head = state.target(move)
    if state.crash(head):
        return False
    eats = head == state.apple
    room = state.free if eats else state.free | 1 << state.body[-1]
    edge = 1 << head
    unseen = room ^ edge
    enough = unseen.bit_count() - len(state.body) - eats  # cells that may stay unseen
    while edge and unseen.bit_count() > enough:
        edge = neighbours(edge) & unseen
        unseen ^= edge
    return unseen.bit_count() <= enough


def flood_move(state: State) -> Move:
    for move in _nearest_first(state):
        if leaves_room(state, move):
            return move
    return max(outlooks(state, _survivable(state)), key=lambda outlook: outlook.reachable).move


def hinted_move(state: State) -> Move:
    """As `flood_move`, from what the options say alone. Ties go to the first one listed, and that order is shuffled."""

    def merit(option: Outlook) -> tuple[int, int]:
        if option.crash:
            return 0, 0
        return (2, -option.distance) if option.reachable >= option.length else (1, option.reachable)

    return max(listed_outlooks(state), key=merit).move


def _step_by_step(rule: Callable[[State], Move]) -> Callable[[State], Iterator[Move]]:
    return lambda state: iter(lambda: rule(state), None)


def planned_moves(state: State) -> Iterator[Move]:
    """`baseline/planner`: the shortest path to the apple that leaves a way to the tail.

    It sees the whole body, and so knows when each of its cells comes free. It never sees the coming apples.
    Each move must be played before the next is drawn.
    """
    while True:
        body = list(state.body)
        for cell in safe_path(body, state.apple) or [_stalling_cell(state, body)]:
            yield next(move for move in MOVES if state.target(move) == cell)


def _waves(body: list[int]) -> Iterator[int]:
    """The cells that the head can first reach after 1, 2, 3 ... steps, while the tail draws in."""
    unseen = INSIDE ^ _bits(body)
    wave = 1 << body[0]
    freeing = body[1:]
    while wave:
        if freeing:
            unseen |= 1 << freeing.pop()
        wave = neighbours(wave) & unseen
        unseen ^= wave
        yield wave


def _bits(cells: list[int]) -> int:
    return sum(map(BITS.__getitem__, cells))


def steps_to_own_track(body: list[int]) -> int | None:
    """Once the head is on a cell that the body has left, it can follow its tail for ever."""
    track = _bits(body)
    return next((steps for steps, wave in enumerate(_waves(body), 1) if wave & track), None)


def safe_path(body: list[int], apple: int) -> list[int] | None:
    waves = []
    for wave in _waves(body):
        if wave >> apple & 1:
            break
        waves.append(wave)
    else:
        return None
    for offsets in (OFFSETS, OFFSETS[::-1]):
        backwards = [apple]
        for wave in reversed(waves):
            backwards.append(next(backwards[-1] + offset for offset in offsets if wave >> backwards[-1] + offset & 1))
        grown = (backwards + body)[: len(body) + 1]
        if len(set(grown)) == len(grown) and steps_to_own_track(grown):
            return backwards[::-1]
    return None


def _stalling_cell(state: State, body: list[int]) -> int:
    """With no safe path, take the long way round: that packs the body and opens the board."""

    def merit(cell: int) -> tuple[int, int]:
        moved = [cell, *body] if cell == state.apple else [cell, *body[:-1]]
        return steps_to_own_track(moved) or 0, distance(cell, state.apple)

    cells = [cell for cell in map(state.target, MOVES) if not state.crash(cell)]
    return max(cells, key=merit, default=state.target("straight"))


# Each gives the moves for a state that the caller advances.
BASELINES = {
    "random": _step_by_step(random_move),
    "greedy": _step_by_step(greedy_move),
    "flood": _step_by_step(flood_move),
    "hints": _step_by_step(hinted_move),
    "planner": planned_moves,
}


def play_out(name: str, state: State) -> Iterator[Move]:
    """Plays a baseline to the game's end, and gives each move once it is played."""
    moves = BASELINES[name](state)
    while not state.end:
        state.step(move := next(moves))
        yield move


@lru_cache(maxsize=8)  # a game is verified as soon as it is played
def baseline_moves(name: str, engine: Callable[[int], State], seed: int) -> tuple[Move, ...]:
    return tuple(play_out(name, engine(seed)))
