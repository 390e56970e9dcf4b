"""Micro Mouse's reward: the seconds that a reply gains or loses, by the quick estimate of the time to go."""

import math
from collections.abc import Iterator
from functools import lru_cache

import msgspec

from arcadebench.contract.coach import Coach, NoReward
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.physics import State, cell_at, docked, keep_clear
from arcadebench.games.micromouse.engine.tape import Drive
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from arcadebench.games.micromouse.protocol.turns import REPLIES_PER_SECOND, Turn, as_holds
from arcadebench.games.micromouse.review import MouseReplay

UNREADABLE = -10.0
WORST_READABLE = -9.0
_MAZES_KEPT = 2048


class _Place(msgspec.Struct, forbid_unknown_fields=True):
    maze: msgspec.Raw  # left as text, so that each maze is checked only once
    robot: State


class MouseCoach(Coach):
    teachers = ("teacher",)

    def labels(self, replay: MouseReplay, teacher: str) -> Iterator[str]:
        from arcadebench.games.micromouse.drivers.teacher import teacher_reply

        return (teacher_reply(drive.maze, drive.state) for drive in _before_each_reply(replay))

    def states(self, replay: MouseReplay) -> Iterator[str]:
        return map(state_text, _before_each_reply(replay))

    def reward(self, state: str, reply: str) -> float:
        from arcadebench.games.micromouse.drivers.teacher import time_to_go
        from arcadebench.games.micromouse.engine.compiled import play

        maze, robot = _read_state(state)
        segments = Rulebook().read(reply).segments
        if not segments:
            return UNREADABLE
        after, driven = play(robot, maze.packed, maze.width, as_holds(segments))
        # The replies run out too, so each one before the dock spends at least its share of the clock.
        least_s = 0.0 if docked(after, maze.packed, maze.width) else 1 / REPLIES_PER_SECOND
        gained: float = time_to_go(maze, robot) - time_to_go(maze, after) - max(driven / c.STEPS_PER_SECOND, least_s)
        return max(gained, WORST_READABLE)


def _before_each_reply(replay: MouseReplay) -> Iterator[Drive]:
    if not all(isinstance(turn, Turn) for turn in replay.turns):
        raise NoReward("was played in real time, where a reply has no reward or label of its own. Use a paused run.")
    turns = Rulebook(replay.recording.origin.versions).start_paused(replay.recording.track)
    for exchange in replay.recording.replies:
        yield turns.drive
        turns.take(exchange)


def state_text(drive: Drive) -> str:
    return msgspec.json.encode({"maze": drive.maze, "robot": drive.state}).decode()


def _read_state(text: str) -> tuple[Maze, State]:
    """Compiled code checks no bounds, so the robot must be one that the walls will keep inside."""
    place = msgspec.json.decode(text, type=_Place)
    maze, robot = _read_maze(bytes(place.maze)), place.robot
    x, y = robot.x, robot.y
    if not (0 < x < maze.width and 0 < y < maze.height and robot.cell in maze.distances):
        raise ValueError("the robot has no way to the dock")
    if (
        keep_clear(x, y, cell_at(maze.packed, maze.width, x, y), c.RADIUS / 2) != (x, y)
        or not math.isclose(math.hypot(robot.hx, robot.hy), 1, abs_tol=1e-6)
        or math.hypot(robot.speed, robot.slide) > 2 * c.PAD_TOP_SPEED
        or max(abs(robot.wheel), abs(robot.charge)) > 1
        or not (0 <= robot.boost <= c.BOOST_STEPS and 0 <= robot.wall_hits < 2**31)
    ):
        raise ValueError("no driving leads to this robot")
    return maze, robot


@lru_cache(_MAZES_KEPT)
def _read_maze(text: bytes) -> Maze:
    return msgspec.json.decode(text, type=Maze)
