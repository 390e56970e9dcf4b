"""What the games' Gymnasium environments have in common: single ones, text ones and native batches."""

import string
from abc import ABC, abstractmethod
from typing import Any, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, create_empty_array
from numpy.typing import ArrayLike, NDArray

from arcadebench.contract.player import Prompt
from arcadebench.errors import BadInput

Action = TypeVar("Action")
Observation = dict[str, NDArray[Any]]
Info = dict[str, Any]
Stepped = tuple[Observation, float, bool, bool, Info]
Picture = NDArray[np.uint8]
Drawing = str | Picture  # as the render mode asks

FIRST_TRAINING_SEED = 2**31  # public and private suites have only 31-bit seeds
RENDER_MODES = ["rgb_array", "ansi"]
Texts = dict[str, Any]
Array = NDArray[Any]
Outcomes = tuple[Array, Array, Array, Info]  # rewards, terminations, truncations and infos


class GameEnv(gymnasium.Env[Observation, Action], ABC):
    """`reset(options={"board": ...})` plays that board, and any other reset draws one outside the benchmark.

    An episode's last info says how it ended, and has the `answers` with which a player would repeat it.
    """

    def __init__(self, render_mode: str | None) -> None:
        self.render_mode = checked_render_mode(render_mode)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        board = chosen_board(options)
        super().reset(seed=seed)
        return self._start(board, reseeded=seed is not None)

    def render(self) -> Any:
        return None if self.render_mode is None else self._draw()

    @abstractmethod
    def _start(self, board: Any, reseeded: bool) -> tuple[Observation, Info]: ...

    @abstractmethod
    def _draw(self) -> Drawing: ...


def checked_render_mode(mode: str | None) -> str | None:
    if mode not in (None, *RENDER_MODES):
        raise BadInput(f"There is no render mode {mode!r}. The modes are {' and '.join(RENDER_MODES)}.")
    return mode


def chosen_board(options: dict[str, Any] | None) -> Any:
    """The board that the options of `reset` ask for, or None."""
    options = options or {}
    if unknown := options.keys() - {"board"}:
        raise BadInput(f"There is no option {unknown.pop()!r}. To choose a board, give options={{'board': ...}}.")
    return options.get("board")


def ended_already() -> Exception:
    return gymnasium.error.ResetNeeded("The episode has ended. Call reset() before the next step.")


class AnyText(spaces.Space[str]):
    """Gymnasium's `Text` needs a list of every character, but a reply may hold any, and a prompt may quote it."""

    is_np_flattenable = False

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return "".join(self.np_random.choice(list(string.printable), 20))

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"


class TextEnv(GameEnv[str]):
    """An episode's return is its score in the benchmark. Every info but the last has the `state` for `reply_reward`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode)
        self.action_space = AnyText()
        self.observation_space = spaces.Dict(system=AnyText(), prompt=AnyText())  # type: ignore[assignment]
        self._answers: list[str] = []
        self._ended = True

    def _start(self, board: Any, reseeded: bool) -> tuple[Texts, Info]:
        name = self._begin(board)
        self._answers, self._ended = [], False
        return self._observation(), {"board": name, "state": self._state_text()}

    def step(self, action: str) -> tuple[Texts, float, bool, bool, Info]:
        if not isinstance(action, str):
            raise BadInput(f"An action is the model's reply, as text, not {action!r:.40}.")
        if self._ended:
            raise ended_already()
        self._answers.append(action)
        reward, terminated, truncated = self._take(action)
        self._ended = terminated or truncated
        info = self._summary() | {"answers": self._answers} if self._ended else {"state": self._state_text()}
        return self._observation(), reward, terminated, truncated, info

    def _observation(self) -> Texts:
        request = self._request()
        return {"system": request.system, "prompt": request.prompt}

    @abstractmethod
    def _begin(self, board: Any) -> int | str:
        """Starts on that board, or on a drawn one. Gives the name by which `arcadebench run` knows it."""

    @abstractmethod
    def _request(self) -> Prompt: ...

    @abstractmethod
    def _take(self, reply: str) -> tuple[float, bool, bool]:
        """Plays a reply. Gives the reward, and whether the episode is terminated or truncated."""

    @abstractmethod
    def _state_text(self) -> str: ...

    @abstractmethod
    def _summary(self) -> Info: ...


class GameBatch(VectorEnv[Observation, Any, Array], ABC):
    """Many games that one compiled call steps. A game that ends restarts at the next step, which ignores its action.

    A step rewrites only what changed in the observations. So with `copy=False`, which hands out those very arrays,
    they are read-only.
    """

    def __init__(
        self,
        num_envs: int,
        observations: spaces.Dict,
        actions: spaces.Space[Any],
        copy: bool,
        render_mode: str | None,
        max_episode_steps: int | None,
    ) -> None:
        if max_episode_steps is not None:
            raise BadInput(
                "A batch takes no max_episode_steps: its games end by the benchmark's own limits. "
                "For shorter episodes, give it to make_vec with a single environment's name."
            )
        if not isinstance(num_envs, int | np.integer) or num_envs < 1:
            raise BadInput(f"num_envs is a whole number from 1 up, not {num_envs!r:.40}.")
        self.num_envs = int(num_envs)
        self.copy = copy
        self.render_mode = checked_render_mode(render_mode)
        self.metadata = self.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = observations, actions
        self.observation_space = batch_space(observations, self.num_envs)
        self.action_space = batch_space(actions, self.num_envs)
        self._arrays: Any = create_empty_array(observations, self.num_envs)
        self._started = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        """`options={"board": ...}` gives one board for every game's next episode, or a list with a board for each."""
        board = chosen_board(options)
        boards = list(board) if isinstance(board, list | tuple | range | np.ndarray) else [board] * self.num_envs
        if len(boards) != self.num_envs:
            raise BadInput(f"Give one board, or one for each of the {self.num_envs} environments, not {len(boards)}.")
        super().reset(seed=seed)
        infos = self._start(boards, reseeded=seed is not None)
        self._started = True
        return self._observations(), infos

    def step(self, actions: ArrayLike) -> tuple[Observation, Array, Array, Array, Info]:
        self._check_started()
        outcomes = self._advance(actions)
        return self._observations(), *outcomes

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        self._check_started()
        return tuple(map(self._draw, range(self.num_envs)))

    def _check_started(self) -> None:
        if not self._started:
            raise gymnasium.error.ResetNeeded("No episode has started. Call reset() first.")

    def _observations(self) -> Observation:
        return {key: array.copy() if self.copy else _read_only(array) for key, array in self._arrays.items()}

    def _action_array(self, actions: ArrayLike, kinds: str, meaning: str) -> Array:
        """The actions, if they have the action space's shape and one of these kinds of numpy type."""
        try:
            array = np.asarray(actions)
        except ValueError:
            found = "rows of unequal length"
        else:
            if array.shape == self.action_space.shape and array.dtype.kind in kinds:
                return array
            found = f"{array.dtype} of shape {array.shape}"
        raise BadInput(f"The actions must be {meaning} of shape {self.action_space.shape}, not {found}.")

    @abstractmethod
    def _start(self, boards: list[Any], reseeded: bool) -> Info:
        """Starts every game, on a drawn board where the list has None. A bad board must leave the games as they are."""

    @abstractmethod
    def _advance(self, actions: ArrayLike) -> Outcomes:
        """Steps every game. A bad action must leave them all as they are."""

    @abstractmethod
    def _draw(self, index: int) -> Drawing: ...


def _read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view
