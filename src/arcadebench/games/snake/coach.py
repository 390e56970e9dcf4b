"""Snake's reward: what the planner thinks of the move that a reply chooses."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import msgspec

from arcadebench.contract.adapter import CHOICE_READERS, read_option
from arcadebench.contract.coach import Coach
from arcadebench.contract.player import Answer
from arcadebench.contract.replay import Replay
from arcadebench.games.snake.baselines import BASELINES, planned_moves, safe_path, steps_to_own_track
from arcadebench.games.snake.engine import CELLS, INSIDE, MOVES_TOWARDS, OFFSETS, Move, State
from arcadebench.games.snake.question import chosen_move
from arcadebench.games.snake.recording import SnakeRecording
from arcadebench.games.snake.scoring import SnakeResult
from arcadebench.games.snake.verification import walk

BEST, SAFE, TRAPPED, DEADLY, UNREADABLE = 1.0, 0.0, -0.5, -1.0, -2.0
_CELLS = frozenset(CELLS)


class _Place(msgspec.Struct, forbid_unknown_fields=True):
    """It leaves out the seed, since the planner never sees the coming apples."""

    body: list[int]
    apple: int


class SnakeCoach(Coach):
    teachers = tuple(BASELINES)

    def labels(self, replay: Replay[SnakeRecording, SnakeResult], teacher: str) -> Iterator[str]:
        return (state.direction(next(BASELINES[teacher](state))) for state, _ in walk(replay.recording))

    def states(self, replay: Replay[SnakeRecording, SnakeResult]) -> Iterator[str]:
        return (state_text(state) for state, _ in walk(replay.recording))

    def reward(self, state: str, reply: str) -> float:
        game = _read_state(state)
        move = read_move(game, reply)
        return UNREADABLE if move is None else judge(game, move)


def state_text(state: State) -> str:
    return msgspec.json.encode(_Place(list(state.body), state.apple)).decode()


def read_move(state: State, reply: str) -> Move | None:
    """The move that the benchmark would take from a chat model's reply."""
    return chosen_move(state, read_option(MOVES_TOWARDS[state.heading], Answer(text=reply), max(CHOICE_READERS)))


def judge(state: State, move: Move) -> float:
    cell, body = state.target(move), list(state.body)
    if state.crash(cell):
        return DEADLY
    if move == next(planned_moves(state)):
        return BEST
    eats = cell == state.apple
    moved = [cell, *body] if eats else [cell, *body[:-1]]
    if not steps_to_own_track(moved):
        return TRAPPED
    onwards = [] if eats else safe_path(moved, state.apple)
    planned = safe_path(body, state.apple)
    is_as_short = onwards is not None and (planned is None or len(onwards) < len(planned))
    return BEST if is_as_short else SAFE


def _read_state(text: str) -> State:
    place = msgspec.json.decode(text, type=_Place)
    body, cells = place.body, {*place.body, place.apple}
    joined = all(one - other in OFFSETS for one, other in pairwise(body))
    if len(body) < 3 or len(cells) <= len(body) or not cells <= _CELLS or not joined:
        raise ValueError("no play leads to this snake and apple")
    state = State(0)
    state.body, state.apple, state.heading = deque(body), place.apple, OFFSETS.index(body[0] - body[1])
    state.free = INSIDE ^ sum(1 << cell for cell in body)
    return state
