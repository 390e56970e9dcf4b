"""Snake's reference players. Ties go to the first of left, straight and right."""

from collections.abc import Callable, Iterator

from arcadebench.games.snake.engine import DIRECTIONS, MOVES, WORD, Move, State, distance, mulberry32
from arcadebench.games.snake.planner import planned_moves
from arcadebench.games.snake.question import board_rows, outlooks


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
    return sorted(_survivable(state), key=lambda move: distance(state.target(move), state.apple))


def greedy_move(state: State) -> Move:
    return _nearest_first(state)[0]


def flood_move(state: State) -> Move:
    for outlook in outlooks(state, _nearest_first(state)):
        if outlook.reachable >= outlook.length:
            return outlook.move
    return max(outlooks(state, _survivable(state)), key=lambda outlook: outlook.reachable).move


def _step_by_step(rule: Callable[[State], Move]) -> Callable[[State], Iterator[Move]]:
    return lambda state: iter(lambda: rule(state), None)


# Each gives the moves for a state that the caller advances.
BASELINES = {
    "random": _step_by_step(random_move),
    "greedy": _step_by_step(greedy_move),
    "flood": _step_by_step(flood_move),
    "planner": planned_moves,
}
