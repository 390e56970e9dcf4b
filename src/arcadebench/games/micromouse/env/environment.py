"""Micro Mouse for Gymnasium. An action is throttle (below 0 reverses), steer, drift and brake, each from -1 to 1.

The reward is the cells gained towards the dock less the seconds spent, so the quickest run has the greatest return.
The environment, the batch and a policy's player all step `Episodes`.
"""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, cast

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import create_empty_array
from numpy.typing import ArrayLike

from arcadebench.contract.coach import named_state
from arcadebench.contract.player import Answer, Prompt
from arcadebench.errors import BadInput
from arcadebench.games.compiling import compiler
from arcadebench.games.environment import (
    FIRST_TRAINING_SEED,
    RENDER_MODES,
    Drawing,
    GameBatch,
    GameEnv,
    Info,
    Observation,
    Outcomes,
    Stepped,
    TextEnv,
    ended_already,
)
from arcadebench.games.micromouse.coach import state_text
from arcadebench.games.micromouse.engine import constants, physics
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.maze import MAX_SIDE, Maze
from arcadebench.games.micromouse.engine.physics import State, clamp
from arcadebench.games.micromouse.engine.tape import Controls, Snapshot, as_seconds, heading
from arcadebench.games.micromouse.env import kernels
from arcadebench.games.micromouse.env.boards import Board, Boards
from arcadebench.games.micromouse.env.kernels import CLOCK, DOCK, Array, observation_space
from arcadebench.games.micromouse.film import frame_image
from arcadebench.games.micromouse.mazes.catalog import fresh_track
from arcadebench.games.micromouse.mazes.text import draw_maze, parse_maze
from arcadebench.games.micromouse.protocol.reading.line import LONGEST_S, REPLY_STEPS, SHORTEST_S, SWITCH_ON, Segment
from arcadebench.games.micromouse.protocol.reply import write_segment
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.micromouse.scoring import maze_score

__all__ = ["MicroMouseEnv"]

DEFAULT_HOLD = 12
# Any action can be written as one segment of a reply.
_HOLDS = range(round(SHORTEST_S * STEPS_PER_SECOND), round(LONGEST_S * STEPS_PER_SECOND) + 1)
_SPACE = kernels.observation_space()

_compile = compiler(constants, physics, kernels)
_start_one, _step_all = _compile(kernels.start), _compile(kernels.step_all)

# Drawing a maze costs far more than a step, so a larger batch shares about this many drawn boards at a time.
BOARDS_IN_PLAY = 128

_NUMBER = r"-?\d+\.\d+"
_PROMPT = re.compile(
    rf"(?P<maze>MAZE.*?)\nROBOT\nposition: x=(?P<x>{_NUMBER}) y=(?P<y>{_NUMBER}), "
    r"in cell \((?P<column>\d+),(?P<row>\d+)\)"
    rf".*?\nheading: (?P<heading>{_NUMBER})\nspeed: (?P<speed>{_NUMBER}), slide to its right: (?P<slide>{_NUMBER})"
    rf".*?\nwheel: (?P<wheel>{_NUMBER})\ndrift charge: (?:full|(?P<charge>\d+)%(?: from turning (?P<side>\w+))?), "
    rf"boost left: (?P<boost>{_NUMBER}) s\nclock: [^\n]*\nreplies: (?P<rest>.*)",
    re.DOTALL,
)


def checked_hold(hold: int) -> int:
    if not isinstance(hold, int | np.integer) or hold not in _HOLDS:
        raise BadInput(f"hold is a whole number of steps from {_HOLDS[0]} to {_HOLDS[-1]}, not {hold!r:.40}.")
    return int(hold)


def action_row(action: ArrayLike) -> Array:
    try:
        throttle, steer, drift, brake = np.asarray(action).tolist()
        if math.isfinite(throttle + steer + drift + brake):
            return np.array([[throttle, steer, drift, brake]])
    except (TypeError, ValueError):
        pass
    raise BadInput(f"An action is four finite numbers (throttle, steer, drift and brake), not {action!r:.80}.")


class Episodes:
    """As many episodes as the arrays of observations have rows, or else one. It keeps those up to date."""

    def __init__(self, hold: int, arrays: Observation | None = None) -> None:
        self._arrays = arrays = arrays or cast(Observation, create_empty_array(_SPACE, 1))
        self.hold = checked_hold(hold)
        count = len(arrays["robot"])
        self._records = np.zeros(count, kernels.EPISODE)
        self._charts = np.zeros((count, 3, MAX_SIDE**2), np.int16)
        self._state = self._records, self._charts, arrays["maze"], arrays["robot"], arrays["route"]
        self._boards: dict[int, Board] = {}

    @property
    def ends(self) -> Array:
        """For each episode, an index into `kernels.ENDS`."""
        return self._records["end"]

    def start(self, index: int, board: Board, robot: physics.State | None = None) -> None:
        maze = board.maze
        self._boards[index] = board
        self._charts[index, :, : board.chart.shape[1]] = board.chart
        self._records[index] = (*(robot or board.robot), maze.width, maze.height, board.clock, 0, 0, 0, 0, 0, 0.0)
        _start_one(*self._state, index)

    def step(self, actions: Array) -> Array:
        """Takes a row of four finite numbers for each episode, and gives the rewards. One that has ended stays put."""
        rewards = np.zeros(len(self._records))
        _step_all(*self._state, np.array(actions, np.float64, order="C"), self.hold, SWITCH_ON, rewards)
        return rewards

    def first_observation(self) -> Observation:
        return {key: array[0].copy() for key, array in self._arrays.items()}

    def controls(self, index: int) -> Controls:
        """What the last action was taken to mean."""
        return Controls.of(*self._records[index].item()[-4:-1])

    def summary(self, index: int) -> Info:
        record, board = self._records[index], self._boards[index]
        end, steps, hits = kernels.ENDS[record["end"]], int(record["steps"]), int(record["wall_hits"])
        info = {"end": end, "time_s": steps / STEPS_PER_SECOND, "wall_hits": hits, "maze": board.text}
        if board.track:
            info |= board.info | {"score": maze_score(board.track.bot_steps, steps if end == "dock" else None)}
        return info

    def draw(self, mode: str | None, index: int) -> Drawing:
        record, board = self._records[index], self._boards[index]
        robot = physics.State(*record.item()[: len(physics.State.__annotations__)])
        return draw(mode, board.maze, robot, int(record["steps"]), board.clock)


def draw(mode: str | None, maze: Maze, state: physics.State, steps: int, clock: int) -> Drawing:
    if mode == "rgb_array":
        return np.array(frame_image(maze, Snapshot(state, steps, ())).convert("RGB"))
    lines = draw_maze(maze).splitlines()
    row, column = 2 * int(state.y) + 1, 4 * int(state.x) + 2
    lines[row] = lines[row][:column] + "@" + lines[row][column + 1 :]
    degrees = round(heading(state)) % 360
    time = f"{as_seconds(steps)} of {as_seconds(clock)}"
    return "\n".join([*lines, f"{time}, x={state.x:.2f} y={state.y:.2f}, heading {degrees}, speed {state.speed:z.2f}"])


class MicroMouseEnv(GameEnv[ArrayLike]):
    """The dock terminates an episode, and the clock truncates it. Each action is held for `hold` steps of physics."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": STEPS_PER_SECOND / DEFAULT_HOLD}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, tier: str | None = None, hold: int = DEFAULT_HOLD) -> None:
        super().__init__(render_mode)
        self.action_space = action_space()
        self.observation_space = observation_space()  # type: ignore[assignment]
        self._boards, self._episodes = Boards(tier), Episodes(hold)
        self.metadata = self.metadata | {"render_fps": STEPS_PER_SECOND / hold}

    def _start(self, board: Any, reseeded: bool) -> tuple[Observation, Info]:
        if reseeded:
            self._boards.forget_drawn()
        chosen = self._boards.draw(self.np_random) if board is None else self._boards.find(board)
        self._episodes.start(0, chosen)
        self._actions: list[Controls] = []
        return self._episodes.first_observation(), chosen.info

    def step(self, action: ArrayLike) -> Stepped:
        actions, episodes = action_row(action), self._episodes
        if episodes.ends[0]:
            raise ended_already()
        reward = episodes.step(actions).item()
        self._actions.append(episodes.controls(0))
        end = episodes.ends.item()
        info = episodes.summary(0) | {"answers": self._answers()} if end else {}
        return episodes.first_observation(), reward, end == DOCK, end == CLOCK, info

    def _answers(self) -> list[str]:
        hold = self._episodes.hold
        lines = {controls: write_segment(Segment(hold, controls)) for controls in set(self._actions)}
        each = REPLY_STEPS // hold
        replies = (self._actions[first : first + each] for first in range(0, len(self._actions), each))
        return ["\n".join(lines[controls] for controls in reply) for reply in replies]

    def _draw(self) -> Drawing:
        return self._episodes.draw(self.render_mode, 0)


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

    def _draw(self) -> Drawing:
        drive = self._turns.drive
        return draw(self.render_mode, drive.maze, drive.state, drive.steps, self._turns.clock_limit)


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
        self._episodes = Episodes(hold, self._arrays)
        self.metadata = self.metadata | {"render_fps": STEPS_PER_SECOND / hold}

    def _start(self, boards: list[Any], reseeded: bool) -> Info:
        named = [None if name is None else self._boards.find(name) for name in boards]
        if reseeded:
            self._boards.forget_drawn()
        for index, found in enumerate(named):
            self._episodes.start(index, found or self._boards.draw(self.np_random))
        return self._infos({index: found.info for index, found in enumerate(named) if found})

    def _advance(self, actions: ArrayLike) -> Outcomes:
        given, episodes = self._action_array(actions, "biuf", "numbers"), self._episodes
        if not (finite := np.isfinite(given)).all():
            first = finite.all(axis=1).argmin()
            raise BadInput(f"An action is four finite numbers, and environment {first} got {given[first].tolist()}.")
        ended_before = episodes.ends.nonzero()[0].tolist()
        rewards = episodes.step(given)
        for index in ended_before:
            episodes.start(index, self._boards.draw(self.np_random))
        infos = self._infos({index: episodes.summary(index) for index in episodes.ends.nonzero()[0].tolist()})
        return rewards, episodes.ends == DOCK, episodes.ends == CLOCK, infos

    def _infos(self, by_index: dict[int, Info]) -> Info:
        """Gymnasium's form: an array for each key, and under `_KEY` a mask of the games that have it."""
        infos: Info = {}
        for index, info in by_index.items():
            for key, value in info.items():
                if key not in infos:
                    infos[key] = np.full(self.num_envs, None if isinstance(value, str) else type(value)())
                    infos[f"_{key}"] = np.zeros(self.num_envs, bool)
                infos[key][index], infos[f"_{key}"][index] = value, True
        return infos

    def _draw(self, index: int) -> Drawing:
        return self._episodes.draw(self.render_mode, index)


def as_player(
    policy: Callable[[Observation], ArrayLike], hold: int = DEFAULT_HOLD
) -> Callable[[Mapping[str, Any]], str]:
    """A `python:` player for paused text. `policy` turns an observation into an action, held for `hold` steps.

    It rebuilds the robot from the request's text, plays the policy ahead in the physics for a reply's time, and
    answers with those segments.
    """
    hold = checked_hold(hold)

    def play(request: Mapping[str, Any]) -> str:
        seen = _PROMPT.match(str(request.get("prompt")))
        if seen is None:
            raise BadInput("A policy plays only Micro Mouse in paused time, from text.")
        episodes, segments = Episodes(hold), list[Segment]()
        episodes.start(0, _board(seen["maze"]), _robot(seen))
        while len(segments) < REPLY_STEPS // hold and not episodes.ends[0]:
            episodes.step(action_row(policy(episodes.first_observation())))
            segments.append(Segment(hold, episodes.controls(0)))
        return "\n".join(map(write_segment, segments))

    return play


@lru_cache(maxsize=256)
def _board(text: str) -> Board:
    board = Board.of(parse_maze(text))
    board.clock = REPLY_STEPS  # its episodes are one reply long
    return board


def _robot(seen: re.Match[str]) -> State:
    """Rounding must not carry the robot into the next cell. A full charge has no side, so the wheel's stands in."""
    x, y = (
        clamp(float(seen[at]), int(seen[cell]), int(seen[cell]) + 0.9999)
        for at, cell in (("x", "column"), ("y", "row"))
    )
    angle, wheel = math.radians(float(seen["heading"])), float(seen["wheel"])
    sides = {"left": -1, "right": 1, None: 0}
    charge = (
        math.copysign(1, wheel) if seen["charge"] is None else sides[seen["side"]] * (int(seen["charge"]) + 0.5) / 100
    )
    motion = math.cos(angle), math.sin(angle), float(seen["speed"]), float(seen["slide"])
    boost = round(float(seen["boost"]) * STEPS_PER_SECOND)
    return State(x, y, *motion, wheel, charge, boost, "touching a wall now" in seen["rest"], 0)
