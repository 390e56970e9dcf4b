"""The start and the step of an episode, for numba to compile. One environment is a batch of one."""

from math import floor
from typing import Any

import numpy as np

from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.physics import State, clamp, play
from arcadebench.games.micromouse.env.observation import CELLS, Array, cell_of, see_maze, see_robot

Episode = Any  # a record of EPISODE

ENDS = (None, "dock", "clock")
DOCK, CLOCK = 1, 2

EPISODE = np.dtype(
    [
        *State.__annotations__.items(),
        *((name, np.int64) for name in ("width", "height", "clock", "steps", "end", "throttle", "steer", "switches")),
        ("to_go", np.float64),
    ],
    align=True,
)


def state_of(e: Episode) -> State:
    return State(e.x, e.y, e.hx, e.hy, e.speed, e.slide, e.wheel, e.charge, e.boost, e.touching, e.wall_hits)


def keep_state(e: Episode, state: State) -> None:
    e.x, e.y, e.hx, e.hy, e.speed, e.slide, e.wheel, e.charge, e.boost, e.touching, e.wall_hits = state


def keep_controls(episode: Episode, action: Array, switch_on: float) -> None:
    """Values are clamped, and rounded to hundredths with halves up, as in a reply."""
    episode.throttle = floor(min(abs(action[0]), 1.0) * 100 + 0.5)
    episode.steer = floor(clamp(action[1], -1.0, 1.0) * 100 + 0.5)
    drift, brake = action[2] >= switch_on, action[3] >= switch_on
    episode.switches = c.REVERSE * (action[0] < 0) + c.DRIFT * drift + c.BRAKE * brake


def start(
    episodes: Array, charts: Array, mazes: Array, robots: Array, routes: Array, index: int, _sources: object = None
) -> None:
    """Writes the first observation of one episode."""
    episode, chart = episodes[index], charts[index]
    see_maze(state_of(episode), chart, episode.width, episode.height, mazes[index])
    episode.to_go = see_robot(state_of(episode), chart, episode.width, robots[index], routes[index])


def step_all(
    episodes: Array,
    charts: Array,
    mazes: Array,
    robots: Array,
    routes: Array,
    actions: Array,
    hold: int,
    switch_on: float,
    rewards: Array,
    _sources: object = None,
) -> None:
    """Steps each episode that has not ended, and writes its observation and reward."""
    for index in range(len(episodes)):
        episode, chart = episodes[index], charts[index]
        if episode.end:
            continue
        keep_controls(episode, actions[index], switch_on)
        held = min(hold, episode.clock - episode.steps), episode.throttle, episode.steer, episode.switches
        before, width = state_of(episode), episode.width
        state, steps = play(before, chart[CELLS], width, held)
        keep_state(episode, state)
        if cell_of(state, width) != cell_of(before, width):
            see_maze(state, chart, width, episode.height, mazes[index])
        to_go = see_robot(state, chart, width, robots[index], routes[index])
        rewards[index] = episode.to_go - to_go - steps / c.STEPS_PER_SECOND
        episode.to_go = to_go
        episode.steps += steps
        episode.end = DOCK if not to_go else CLOCK if episode.steps >= episode.clock else 0
