"""Many games of Snake, stepped at once by compiled code. Of all Snake, only this and its kernels load numba."""

from collections import deque
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from arcadebench.errors import BadInput
from arcadebench.games.compiling import compiler
from arcadebench.games.environment import FIRST_TRAINING_SEED, Array, Drawing, GameBatch, Info, Outcomes
from arcadebench.games.snake import engine, env, kernels
from arcadebench.games.snake.engine import CELLS, MOVES, WORD, State

_compile = compiler(engine, kernels)
_start_all, _step_all = _compile(kernels.start_all), _compile(kernels.step_all)

_ENDS = np.array(kernels.ENDS, object)


class SnakeBatch(GameBatch):
    """`SnakeEnv`, `num_envs` times over. The infos are the same too, but have no `answers`."""

    metadata = env.SnakeEnv.metadata

    def __init__(
        self, num_envs: int = 1, copy: bool = True, render_mode: str | None = None, max_episode_steps: int | None = None
    ) -> None:
        super().__init__(
            num_envs, env.observation_space(), spaces.Discrete(len(MOVES)), copy, render_mode, max_episode_steps
        )
        walls = self._arrays["board"][:, 0]
        walls[:, [0, -1]] = walls[:, :, [0, -1]] = 1
        self._games = np.zeros(self.num_envs, kernels.GAME)
        self._seeds = np.empty(0, np.int64)  # drawn ahead, for the restarts to come

    def _start(self, boards: list[Any], reseeded: bool) -> Info:
        seeds = np.array([env.chosen_seed(board, self.np_random) for board in boards], np.int64)
        self._seeds = self._seeds[:0]
        _start_all(*self._state(), seeds)
        return {"board": seeds, "_board": np.ones(self.num_envs, bool)}

    def _advance(self, actions: ArrayLike) -> Outcomes:
        count, given = self.num_envs, self._action_array(actions, "iu", "whole numbers")
        turns = given.astype(np.uint64)  # a negative action becomes a huge one
        if turns[worst := turns.argmax()] >= len(MOVES):
            raise BadInput(
                f"An action is 0 (left), 1 (straight) or 2 (right), and environment {worst} got {given[worst]}."
            )
        if len(self._seeds) < count:
            self._seeds = np.append(self._seeds, self.np_random.integers(FIRST_TRAINING_SEED, WORD + 1, 4 * count))
        rewards, flags, numbers = np.zeros(count), np.zeros((4, count), bool), np.zeros((3, count), np.int64)
        used = _step_all(*self._state(), turns.view(np.int64), self._seeds, rewards, flags, numbers)
        self._seeds = self._seeds[used:]
        ended = flags[2]
        infos = {"board": numbers[2], "_board": flags[3], "score": numbers[1], "_score": ended}
        return rewards, flags[0], flags[1], infos | {"end": _ENDS.take(numbers[0]), "_end": ended}

    def _state(self) -> tuple[Array, ...]:
        arrays = self._arrays
        return self._games, arrays["board"].reshape(self.num_envs, -1), arrays["counters"], arrays["moves"]

    def _draw(self, index: int) -> Drawing:
        game, state = self._games[index], State(0)
        state.body = deque(CELLS[cell] for cell in np.roll(game["ring"], -game["front"])[: game["length"]])
        state.apple, state.steps, state.end = CELLS[game["apple"]], int(game["steps"]), kernels.ENDS[game["end"]]
        state.score = len(state.body) - len(kernels.FIRST_BODY)
        return env.draw(self.render_mode, state)
