"""Episodes of Micro Mouse in arrays. The environment, the batch and a policy's player share them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from arcadebench.errors import BadInput
from arcadebench.games.compiling import compiler
from arcadebench.games.environment import Info, Observation, Picture
from arcadebench.games.micromouse.engine import constants, physics, render
from arcadebench.games.micromouse.engine.constants import BRAKE, DRIFT, REVERSE, STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.maze import MAX_SIDE, Maze
from arcadebench.games.micromouse.engine.tape import Controls
from arcadebench.games.micromouse.env import kernels, observation
from arcadebench.games.micromouse.env.boards import Board
from arcadebench.games.micromouse.env.observation import Array
from arcadebench.games.micromouse.mazes.text import draw_maze
from arcadebench.games.micromouse.protocol.reading.line import LONGEST_S, SHORTEST_S, SWITCH_ON
from arcadebench.games.micromouse.scoring import maze_score

DEFAULT_HOLD = 12
# Any action can be written as one segment of a reply.
_HOLDS = range(round(SHORTEST_S * STEPS_PER_SECOND), round(LONGEST_S * STEPS_PER_SECOND) + 1)

_compile = compiler(constants, physics, observation, kernels)
_start, _step_all = _compile(kernels.start), _compile(kernels.step_all)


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
    """As many episodes as the arrays of observations have rows. It keeps those up to date."""

    def __init__(self, arrays: Observation, hold: int) -> None:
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
        _start(*self._state, index)

    def step(self, actions: Array) -> Array:
        """Takes a row of four finite numbers for each episode, and gives the rewards. One that has ended stays put."""
        rewards = np.zeros(len(self._records))
        _step_all(*self._state, np.array(actions, np.float64, order="C"), self.hold, SWITCH_ON, rewards)
        return rewards

    def controls(self, index: int) -> Controls:
        """What the last action was taken to mean."""
        throttle, steer, switches = self._records[index].item()[-4:-1]
        return Controls(throttle, steer, bool(switches & REVERSE), bool(switches & DRIFT), bool(switches & BRAKE))

    def summary(self, index: int) -> Info:
        record, board = self._records[index], self._boards[index]
        end, steps, hits = kernels.ENDS[record["end"]], int(record["steps"]), int(record["wall_hits"])
        info = {"end": end, "time_s": steps / STEPS_PER_SECOND, "wall_hits": hits, "maze": board.text}
        if board.track:
            info |= board.info | {"score": maze_score(board.track.bot_steps, steps if end == "dock" else None)}
        return info

    def text(self, index: int) -> str:
        board = self._boards[index]
        return map_text(board.maze, self._robot(index), int(self._records[index]["steps"]), board.clock)

    def picture(self, index: int) -> Picture:
        return render.draw(self._boards[index].maze, self._robot(index))

    def _robot(self, index: int) -> physics.State:
        return physics.State(*self._records[index].item()[: len(physics.State._fields)])


def map_text(maze: Maze, state: physics.State, steps: int, clock: int) -> str:
    lines = draw_maze(maze).splitlines()
    row, column = 2 * int(state.y) + 1, 4 * int(state.x) + 2
    lines[row] = lines[row][:column] + "@" + lines[row][column + 1 :]
    heading = round(math.degrees(math.atan2(state.hy, state.hx))) % 360
    time = f"{steps / STEPS_PER_SECOND:.2f} s of {clock / STEPS_PER_SECOND:.2f} s"
    return "\n".join([*lines, f"{time}, x={state.x:.2f} y={state.y:.2f}, heading {heading}, speed {state.speed:z.2f}"])
