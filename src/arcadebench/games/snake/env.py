"""Snake for Gymnasium. Actions 0, 1 and 2 turn left, go straight and turn right, and an apple is rewarded with 1."""

from collections import deque
from collections.abc import Mapping
from numbers import Integral
from typing import Any, SupportsIndex

import numpy as np
from gymnasium import spaces

from arcadebench.contract.adapter import as_prompt
from arcadebench.contract.coach import named_state
from arcadebench.contract.player import Prompt
from arcadebench.errors import BadInput
from arcadebench.games.environment import (
    FIRST_TRAINING_SEED,
    RENDER_MODES,
    Drawing,
    GameEnv,
    Info,
    Observation,
    Stepped,
    TextEnv,
    ended_already,
)
from arcadebench.games.snake.coach import read_move, state_text
from arcadebench.games.snake.engine import (
    INSIDE,
    MAX_STEPS,
    MOVES,
    OFFSETS,
    SIZE,
    STARVE_STEPS,
    STRIDE,
    TICK_MS,
    WORD,
    Move,
    State,
)
from arcadebench.games.snake.film import board_picture
from arcadebench.games.snake.modes import ENGINES, QUESTIONS
from arcadebench.games.snake.question import board_rows, outlooks
from arcadebench.util.text import count

__all__ = ["SnakeEnv", "direction", "observe"]

_MOVES: dict[object, Move] = dict(enumerate(MOVES))
_AREA = STRIDE * STRIDE
_WALLS = INSIDE ^ (1 << _AREA) - 1
_PLANES = (6, STRIDE, STRIDE)
_BITS = _PLANES[0] * _AREA


class SnakeEnv(GameEnv[SupportsIndex]):
    """The step limit truncates an episode, and every other ending terminates it."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1000 / TICK_MS}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.action_space = spaces.Discrete(len(MOVES))
        self.observation_space = observation_space()  # type: ignore[assignment]

    def _start(self, board: Any, reseeded: bool) -> tuple[Observation, Info]:
        self._seed = chosen_seed(board, self.np_random)
        self._state = State(self._seed)
        self._answers: list[str] = []
        return _observation(self._state), {"board": self._seed}

    def step(self, action: SupportsIndex) -> Stepped:
        state, move = self._state, _move(action)
        if state.end:
            raise ended_already()
        score = state.score
        self._answers.append(state.direction(move))
        state.step(move)
        info: Info = {}
        if state.end:
            info = {"board": self._seed, "score": state.score, "end": state.end, "answers": self._answers}
        truncated = state.end == "steps"
        return _observation(state), float(state.score - score), bool(state.end) and not truncated, truncated, info

    def _draw(self) -> Drawing:
        return draw(self.render_mode, self._state)


def observation_space() -> spaces.Dict:
    return spaces.Dict(
        board=spaces.Box(0, 1, _PLANES, np.uint8),
        counters=spaces.Box(0, 1, (3,), np.float32),
        moves=spaces.Box(0, 1, (len(MOVES), 3), np.float32),
    )


def chosen_seed(board: Any, random: np.random.Generator) -> int:
    """The seed that was asked for, or else a drawn one."""
    if board is None:
        return int(random.integers(FIRST_TRAINING_SEED, WORD + 1))
    if not isinstance(board, Integral) or not 0 <= int(board) <= WORD:
        raise BadInput(f"A Snake board is a seed from 0 to {WORD}, not {board!r:.40}.")
    return int(board)


def draw(mode: str | None, state: State) -> Drawing:
    if mode == "rgb_array":
        return board_picture(state)
    ending = f", ended by {state.end}" if state.end else ""
    return "\n".join([*board_rows(state), f"Step {state.steps}, {count(state.score, 'apple')}{ending}"])


def observe(request: Mapping[str, Any]) -> Observation:
    """What the environment would show, from the request body that an endpoint or a `python:` player receives."""
    return _observation(_state_in(request))


def direction(request: Mapping[str, Any], action: SupportsIndex) -> str:
    """The answer to that request that plays this action."""
    return _state_in(request).direction(_move(action))


def _move(action: SupportsIndex) -> Move:
    try:
        return _MOVES[action.__index__()]
    except (AttributeError, KeyError, TypeError):
        raise BadInput(f"An action is 0 (left), 1 (straight) or 2 (right), not {action!r:.40}.") from None


def _state_in(request: Mapping[str, Any]) -> State:
    """A request does not show the order of the body's middle, and no observation depends on it."""
    state = State(0)
    try:
        described = request["state"]
        marks = "".join(described["board"])
        head, neck, tail, state.apple = map(marks.index, "HntA")
        state.heading = OFFSETS.index(head - neck)
        state.steps, state.steps_since_apple = described["step"], described["stepsSinceApple"]
    except (KeyError, TypeError, ValueError):
        raise BadInput("This is not a Snake request. Give the whole body, with its `state`.") from None
    state.body = deque([head, neck, *(cell for cell, mark in enumerate(marks) if mark == "o"), tail])
    state.free = INSIDE ^ sum(1 << cell for cell in state.body)
    return state


def _observation(state: State) -> Observation:
    body, free = state.body, state.free
    bits = 0
    for plane in (1 << state.apple & free, 1 << body[-1], 1 << body[1], 1 << body[0], INSIDE ^ free, _WALLS):
        bits = bits << _AREA | plane
    board = np.unpackbits(np.frombuffer(bits.to_bytes(_BITS // 8, "little"), np.uint8), bitorder="little")
    moves = [(move.crash is not None, move.distance / (2 * SIZE), move.reachable / SIZE**2) for move in outlooks(state)]
    counters = (len(body) / SIZE**2, state.steps_since_apple / STARVE_STEPS, state.steps / MAX_STEPS)
    return {
        "board": board.reshape(_PLANES),
        "counters": np.array(counters, np.float32),
        "moves": np.array(moves, np.float32),
    }


class SnakeTextEnv(TextEnv):
    """An apple is rewarded with 1. A reply that chooses no option gets the fallback move, as in the benchmark."""

    def _begin(self, board: Any) -> int:
        self._seed = chosen_seed(board, self.np_random)
        self._state = ENGINES[max(ENGINES)](self._seed)
        return self._seed

    def _request(self) -> Prompt:
        return as_prompt(QUESTIONS[max(QUESTIONS)](self._state))

    def _take(self, reply: str) -> tuple[float, bool, bool]:
        state, score = self._state, self._state.score
        state.step(read_move(state, reply) or state.fallback())
        return float(state.score - score), state.end not in (None, "steps"), state.end == "steps"

    def _state_text(self) -> str:
        return named_state("snake", state_text(self._state))

    def _summary(self) -> Info:
        return {"board": self._seed, "score": self._state.score, "end": self._state.end}

    def _draw(self) -> Drawing:
        return draw(self.render_mode, self._state)
