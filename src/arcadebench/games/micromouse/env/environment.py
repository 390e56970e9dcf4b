"""Micro Mouse for Gymnasium. An action is throttle (below 0 reverses), steer, drift and brake, each from -1 to 1.

The reward is the cells gained towards the dock less the seconds spent, so the quickest run has the greatest return.
"""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from arcadebench.contract.coach import named_state
from arcadebench.contract.player import Answer, Prompt
from arcadebench.errors import BadInput
from arcadebench.games.environment import (
    FIRST_TRAINING_SEED,
    RENDER_MODES,
    GameBatch,
    GameEnv,
    Info,
    Observation,
    Outcomes,
    Picture,
    Stepped,
    TextEnv,
    ended_already,
    zeros,
)
from arcadebench.games.micromouse.coach import state_text
from arcadebench.games.micromouse.engine import render
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Controls
from arcadebench.games.micromouse.env.boards import Boards
from arcadebench.games.micromouse.env.episodes import DEFAULT_HOLD, Episodes, action_row, map_text
from arcadebench.games.micromouse.env.kernels import CLOCK, DOCK
from arcadebench.games.micromouse.env.observation import observation_space
from arcadebench.games.micromouse.mazes.catalog import fresh_track
from arcadebench.games.micromouse.protocol.reading.line import REPLY_STEPS, Segment
from arcadebench.games.micromouse.protocol.reply import write_segment
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.micromouse.scoring import maze_score

__all__ = ["MicroMouseEnv"]
# Drawing a maze takes as long as thousands of steps, so a larger batch shares about this many drawn boards at a time.
BOARDS_IN_PLAY = 128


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
        actions, episodes = action_row(action), self._episodes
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


class MicroMouseTextEnv(TextEnv):
    """The dock terminates an episode, and is rewarded with the score. The clock or the last reply truncates it.

    The prompt gives the clock, which comes from the bot's time, so each drawn maze costs a search by the bot.
    """

    def __init__(self, render_mode: str | None = None, tier: str | None = None) -> None:
        super().__init__(render_mode)
        self._boards, self._rulebook = Boards(tier), Rulebook()

    def _begin(self, board: Any) -> str:
        if board is None:
            tier = self._boards.draw_tier(self.np_random)
            self._track = fresh_track(tier, int(self.np_random.integers(FIRST_TRAINING_SEED, 2**63)))
        else:
            self._track = self._boards.find_track(board)
        self._turns = self._rulebook.start_paused(self._track)
        return self._track.id

    def _request(self) -> Prompt:
        return self._rulebook.request(self._turns)

    def _take(self, reply: str) -> tuple[float, bool, bool]:
        self._turns.take(Answer(text=reply))
        return self._score(), self._turns.end == "dock", self._turns.end not in (None, "dock")

    def _score(self) -> float:
        drive = self._turns.drive
        return maze_score(self._track.bot_steps, drive.steps if drive.docked else None)

    def _state_text(self) -> str:
        return named_state("micromouse", state_text(self._turns.drive))

    def _summary(self) -> Info:
        drive = self._turns.drive
        ending = {"end": self._turns.end, "time_s": drive.steps / STEPS_PER_SECOND, "wall_hits": drive.wall_hits}
        return {"board": self._track.id, "score": self._score(), **ending}

    def _text(self) -> str:
        drive = self._turns.drive
        return map_text(drive.maze, drive.state, drive.steps, self._turns.clock_limit)

    def _picture(self) -> Picture:
        return render.draw(self._track.maze, self._turns.drive.state)


class MicroMouseBatch(GameBatch):
    """`MicroMouseEnv`, `num_envs` times over. The infos are the same too, but have no `answers`."""

    metadata = MicroMouseEnv.metadata

    def __init__(
        self,
        num_envs: int = 1,
        copy: bool = True,
        render_mode: str | None = None,
        tier: str | None = None,
        hold: int = DEFAULT_HOLD,
        max_episode_steps: int | None = None,
    ) -> None:
        super().__init__(num_envs, observation_space(), action_space(), copy, render_mode, max_episode_steps)
        self._boards = Boards(tier, repeats=math.ceil(num_envs / BOARDS_IN_PLAY))
        self._episodes = Episodes(self._arrays, hold)
        self.metadata = self.metadata | {"render_fps": STEPS_PER_SECOND / hold}

    def _start(self, boards: list[Any], reseeded: bool) -> Info:
        named = [None if name is None else self._boards.find(name) for name in boards]
        if reseeded:
            self._boards.forget_drawn()
        infos: Info = {}
        for index, found in enumerate(named):
            board = found or self._boards.draw(self.np_random)
            self._episodes.start(index, board)
            self._add_info(infos, board.info, index)
        return infos

    def _advance(self, actions: ArrayLike) -> Outcomes:
        given, episodes = self._action_array(actions, "biuf", "numbers"), self._episodes
        if not (finite := np.isfinite(given)).all():
            first = finite.all(axis=1).argmin()
            raise BadInput(f"An action is four finite numbers, and environment {first} got {given[first].tolist()}.")
        ended_before = episodes.ends.nonzero()[0].tolist()
        rewards = episodes.step(given)
        for index in ended_before:
            episodes.start(index, self._boards.draw(self.np_random))
        infos: Info = {}
        for index in episodes.ends.nonzero()[0].tolist():
            self._add_info(infos, episodes.summary(index), index)
        return rewards, episodes.ends == DOCK, episodes.ends == CLOCK, infos

    def _text(self, index: int) -> str:
        return self._episodes.text(index)

    def _picture(self, index: int) -> Picture:
        return self._episodes.picture(index)
