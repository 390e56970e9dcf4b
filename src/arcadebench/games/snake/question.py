"""The question for one step. Its text is the prompt version, and endpoints parse the options, so it is fixed."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TypeVar

from arcadebench.contract.player import Question
from arcadebench.games.snake.engine import (
    INSIDE,
    MAX_STEPS,
    MOVES,
    MOVES_TOWARDS,
    SIZE,
    STARVE_STEPS,
    STRIDE,
    TICK_MS,
    WORD,
    End,
    Move,
    State,
    distance,
    position,
)

RULES = (
    f"You are playing Snake on a board of {SIZE} by {SIZE} cells. Choose the direction of the head's next step. "
    "The board's rows run from top to bottom: # is the wall, H the head, n the cell behind the head, o the body, "
    "t the tail, A the apple and . an empty cell. "
    "Each step moves the head one cell up, down, left or right as the board is drawn, and never back. "
    "An apple scores 1 and makes the snake one cell longer, and the next appears at once on a random free cell. "
    "Score as many apples as you can. "
    "Moving into the wall or the snake ends the game, but the tail's cell is free, because the tail moves on. "
    f"The game also ends after {STARVE_STEPS} steps without an apple, after {MAX_STEPS} steps in all, "
    "or when the board is full. "
    f"A step is played every {TICK_MS} ms. If your answer is late or is not an option, the snake goes straight, "
    "or if that is deadly turns to its left, or else to its right."
)
INSTRUCTIONS = (
    f"{RULES} Distances count steps along rows and columns, ignoring the snake. "
    "Reachable cells are the free cells connected to the head after the move."
)

T = TypeVar("T")
_EMPTY_BOARD = bytes(ord("." if INSIDE >> cell & 1 else "#") for cell in range(STRIDE * STRIDE))
_CRASHES = {"wall": "the wall", "body": "the snake's body"}


class Outlook(NamedTuple):
    """What an option says about a move. A deadly one has no figures."""

    move: Move
    crash: End | None
    distance: int = 0
    reachable: int = 0
    length: int = 0


def outlooks(state: State, moves: Iterable[Move] = MOVES) -> Iterator[Outlook]:
    """Moves mostly lead into one and the same region, which is then flooded only once."""
    flooded_room = region = 0
    for move in moves:
        head = state.target(move)
        if crash := state.crash(head):
            yield Outlook(move, crash)
            continue
        eats = head == state.apple
        room = state.free if eats else state.free | 1 << state.body[-1]
        if room != flooded_room or not region >> head & 1:
            flooded_room, region = room, _region(head, room)
        yield Outlook(move, None, distance(head, state.apple), region.bit_count() - 1, len(state.body) + eats)


def _region(head: int, room: int) -> int:
    """The cells of `room` that are connected to the head, its own included."""
    edge = 1 << head
    unseen = room ^ edge
    while edge:
        edge = (edge << 1 | edge >> 1 | edge << STRIDE | edge >> STRIDE) & unseen
        unseen ^= edge
    return room ^ unseen


def board_rows(state: State) -> list[str]:
    board = bytearray(_EMPTY_BOARD)
    board[state.apple] = ord("A")
    body_mark = ord("o")
    for cell in islice(state.body, 2, None):
        board[cell] = body_mark
    board[state.body[0]], board[state.body[1]], board[state.body[-1]] = b"Hnt"
    text = board.decode()
    return [text[start : start + STRIDE] for start in range(0, len(text), STRIDE)]


def _apple_words(state: State) -> str:
    (head_x, head_y), (apple_x, apple_y) = position(state.body[0]), position(state.apple)
    axes = ((apple_y - head_y, "up", "down"), (apple_x - head_x, "left", "right"))
    parts = [f"{abs(gap)} {less if gap < 0 else more}" for gap, less, more in axes if gap]
    return " and ".join(parts) + " of the head"


def _option_text(state: State, outlook: Outlook) -> str:
    start = f"Go {state.direction(outlook.move)}: Next cell:"
    if outlook.crash:
        return f"{start} {_CRASHES[outlook.crash]}. The game ends."
    taken = {state.body[-1]: "the tail, which moves on this step", state.apple: "the apple"}
    what = taken.get(state.target(outlook.move), "empty")
    return (
        f"{start} {what}. Distance to the apple after the move: {outlook.distance}. "
        f"Cells reachable from there: {outlook.reachable} (the snake is {outlook.length} long after the move)."
    )


def listed_outlooks(state: State) -> list[Outlook]:
    return _shuffled(state, list(outlooks(state)))


def _shuffled(state: State, options: list[T]) -> list[T]:
    """Models favour the first option, so the order changes from step to step."""
    head, apple = (SIZE * y + x + 1 for x, y in (position(state.body[0]), position(state.apple)))
    mixed = ((state.steps + 1) * 0x9E3779B1 ^ head * 0x85EBCA6B ^ apple * 0xC2B2AE35) & WORD
    for last in (2, 1):
        mixed = (mixed * 1103515245 + 12345) & WORD
        other = (mixed >> 16) % (last + 1)
        options[last], options[other] = options[other], options[last]
    return options


def _described(state: State, **hints: str) -> dict[str, object]:
    counters = {"stepsSinceApple": state.steps_since_apple, "step": state.steps}
    return {"board": board_rows(state), "length": len(state.body), **hints, **counters}


def build_question(state: State) -> Question:
    options = {state.direction(option.move): _option_text(state, option) for option in listed_outlooks(state)}
    return Question("snake", _described(state, apple=_apple_words(state)), INSTRUCTIONS, options)


def build_bare_question(state: State) -> Question:
    """Without hints: the model has to read the board."""
    directions = [state.direction(move) for move in _shuffled(state, list(MOVES))]
    return Question("snake", _described(state), RULES, {direction: f"Go {direction}." for direction in directions})


def chosen_move(state: State, choice: str | None) -> Move | None:
    """Letter case and surrounding space are forgiven. Anything else that is not an option is no move."""
    return MOVES_TOWARDS[state.heading].get(choice.strip().lower()) if choice else None
