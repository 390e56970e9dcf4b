"""Micro Mouse for Gymnasium. An action is throttle (below 0 reverses), steer, drift and brake, each from -1 to 1.

The reward is the cells gained towards the dock less the seconds spent, so the quickest run has the greatest return.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from arcadebench.errors import BadInput
from arcadebench.games.environment import (
    RENDER_MODES,
    GameEnv,
    Info,
    Observation,
    Picture,
    Stepped,
    ended_already,
    zeros,
)
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Controls
from arcadebench.games.micromouse.env.episodes import DEFAULT_HOLD, Boards, Episodes
from arcadebench.games.micromouse.env.kernels import CLOCK, DOCK
from arcadebench.games.micromouse.env.observation import Array, observation_space
from arcadebench.games.micromouse.protocol.reading.line import REPLY_STEPS, Segment
from arcadebench.games.micromouse.protocol.reply import write_segment

__all__ = ["MicroMouseEnv"]


class MicroMouseEnv(GameEnv[ArrayLike]):
    """The dock terminates an episode, and the clock truncates it. Each action is held for `hold` steps of physics."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": STEPS_PER_SECOND / DEFAULT_HOLD}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, tier: str | None = None, hold: int = DEFAULT_HOLD) -> None:
        super().__init__(render_mode)
        self.action_space = action_space()
        self.observation_space = observation_space()  # type: ignore[assignment]
        self._arrays = zeros(observation_space(), 1)
        self._boards, self._episodes = Boards(tier), Episodes(self._arrays, hold)
        self.metadata = self.metadata | {"render_fps": STEPS_PER_SECOND / hold}

    def _start(self, board: Any, reseeded: bool) -> tuple[Observation, Info]:
        if reseeded:
            self._boards.forget_drawn()
        chosen = self._boards.draw(self.np_random) if board is None else self._boards.find(board)
        self._episodes.start(0, chosen)
        self._actions: list[Controls] = []
        return self._observation(), chosen.info

    def step(self, action: ArrayLike) -> Stepped:
        actions, episodes = _row(action), self._episodes
        if episodes.ends[0]:
            raise ended_already()
        reward = episodes.step(actions).item()
        self._actions.append(episodes.controls(0))
        end = episodes.ends.item()
        info = episodes.summary(0) | {"answers": self._answers()} if end else {}
        return self._observation(), reward, end == DOCK, end == CLOCK, info

    def _observation(self) -> Observation:
        return {key: array[0].copy() for key, array in self._arrays.items()}

    def _answers(self) -> list[str]:
        hold = self._episodes.hold
        lines = {controls: write_segment(Segment(hold, controls)) for controls in set(self._actions)}
        each = REPLY_STEPS // hold
        replies = (self._actions[first : first + each] for first in range(0, len(self._actions), each))
        return ["\n".join(lines[controls] for controls in reply) for reply in replies]

    def _text(self) -> str:
        return self._episodes.text(0)

    def _picture(self) -> Picture:
        return self._episodes.picture(0)


def action_space() -> spaces.Box:
    return spaces.Box(-1, 1, (4,), np.float32)


def _row(action: ArrayLike) -> Array:
    try:
        throttle, steer, drift, brake = np.asarray(action).tolist()
        if math.isfinite(throttle + steer + drift + brake):
            return np.array([[throttle, steer, drift, brake]])
    except (TypeError, ValueError):
        pass
    raise BadInput(f"An action is four finite numbers (throttle, steer, drift and brake), not {action!r:.80}.")
