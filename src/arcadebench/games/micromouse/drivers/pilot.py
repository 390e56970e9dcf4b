"""The test pilot: a careful keyboard driver. Every control is full or none, and it looks again at every step."""

from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import ICE, Maze
from arcadebench.games.micromouse.engine.physics import State
from arcadebench.games.micromouse.engine.tape import MAX_TAPE_STEPS, Controls, Drive
from arcadebench.games.micromouse.mazes.routes import Route, shortest_route

CRUISE = 0.5 * c.TOP_SPEED  # its caution: the most that it asks for
ICE_CRUISE = 0.3 * c.TOP_SPEED  # on ice, and just before it
SPEED_SLACK = 0.05  # cells/s between pressing the throttle and letting it go
LOOK_AHEAD = 0.6  # cells along the middle of the route, to the point that it steers for
WHEEL_SLACK = 0.15  # locks
DRIFT_LOCK = 0.5  # it drifts while it wants more of the wheel than this
STUCK_SPEED = 0.05  # cells/s
STUCK_STEPS = 40  # against a wall and slower than that, before it backs out
BACKING_STEPS = 100


class Pilot:
    """Follows the shortest route from wherever the robot is."""

    def __init__(self, maze: Maze) -> None:
        self._maze = maze
        self._route: Route = shortest_route(maze)
        self._pressing = False
        self._steer = 0
        self._stuck = 0
        self._backing = 0

    def controls(self, state: State) -> Controls:
        if (cell := state.cell) != self._route[0]:
            self._route = self._route[1:] if cell == self._route[1] else shortest_route(self._maze, cell)
        lock = self._lock(state)
        self._stuck = self._stuck + 1 if state.touching and abs(state.speed) < STUCK_SPEED else 0
        if self._stuck >= STUCK_STEPS:
            self._stuck, self._backing = 0, 0 if self._backing else BACKING_STEPS
        if self._backing:
            self._backing -= 1
            return Controls(100, -100 if lock > 0 else 100, reverse=True)

        cruise = ICE_CRUISE if ICE in map(self._maze.floor, self._route[:2]) else CRUISE
        self._pressing = state.speed < (cruise if self._pressing else cruise - SPEED_SLACK)
        self._steer = self._key(lock, state.wheel)
        brake = state.speed > cruise + 2 * SPEED_SLACK
        return Controls(100 * self._pressing, self._steer, drift=abs(lock) > DRIFT_LOCK, brake=brake)

    def _key(self, lock: float, wheel: float) -> int:
        """It taps: a key goes down when the wheel is well short of the lock, and up when it is well past."""
        side = 1 if lock > 0 else -1
        slack = -WHEEL_SLACK if self._steer == 100 * side else WHEEL_SLACK
        return 100 * side if abs(lock) > max(wheel * side, 0) + slack else 0

    def _lock(self, state: State) -> float:
        """The wheel that would take the robot through its aim, or round towards an aim behind it."""
        aim_x, aim_y = self._aim(state)
        dx, dy = aim_x - state.x, aim_y - state.y
        ahead, right = dx * state.hx + dy * state.hy, dy * state.hx - dx * state.hy
        if ahead <= 0:
            return 2.0 if right > 0 else -2.0
        return 2 * right / (dx * dx + dy * dy) * c.TURN_RADIUS

    def _aim(self, state: State) -> tuple[float, float]:
        (x, y), (next_x, next_y) = self._route[:2]
        along = (state.x - x - 0.5) * (next_x - x) + (state.y - y - 0.5) * (next_y - y) + LOOK_AHEAD
        if along > 1 and len(self._route) > 2:
            x, y, (next_x, next_y), along = next_x, next_y, self._route[2], along - 1
        return x + 0.5 + along * (next_x - x), y + 0.5 + along * (next_y - y)


def drive_pilot(maze: Maze, max_steps: int = MAX_TAPE_STEPS) -> Drive:
    """The pilot's run, up to the dock or the limit."""
    drive, pilot = Drive(maze), Pilot(maze)
    while not drive.docked and drive.steps < max_steps:
        drive.hold(pilot.controls(drive.state), 1)
    return drive
