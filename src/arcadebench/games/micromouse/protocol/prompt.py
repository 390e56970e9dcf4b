"""The prompt of one request in each mode. The maze comes first, since it never changes and can be cached."""

import math
from functools import lru_cache

from arcadebench.games.micromouse.engine.maze import FLOOR_NAMES, Cell, Maze
from arcadebench.games.micromouse.engine.physics import State
from arcadebench.games.micromouse.engine.tape import Drive, as_seconds, heading
from arcadebench.games.micromouse.mazes.text import draw_maze
from arcadebench.games.micromouse.protocol.reply import Reading, write_segment
from arcadebench.games.micromouse.protocol.system import COAST_STEPS
from arcadebench.games.micromouse.protocol.turns import RealTime, TimedTurn, Turns, total_steps, write_timed_segment
from arcadebench.util.text import count, printable

_LEAST_SLIDE = 0.005
_MOST_NOTES = 8
_MOST_QUOTED_CHARS = 50
_UNREADABLE = {
    "ok": "had no readable segment",
    "length": "was cut off by the token limit",
    "refusal": "was a refusal",
    "timeout": "timed out",
}


def prompt_text(turns: Turns) -> str:
    """Paused time, from text."""
    return f"{_maze_and_robot(turns.drive, _limits(turns))}\n\n{_last_reply(turns)}"


def paused_pixels_prompt(turns: Turns) -> str:
    return "\n".join(["NOW", *_limits(turns), "", _last_reply(turns)])


def real_time_text_prompt(run: RealTime) -> str:
    return f"{_maze_and_robot(run.drive, [])}\n\n{real_time_pixels_prompt(run)}"


def real_time_pixels_prompt(run: RealTime) -> str:
    queue = f"{as_seconds(total_steps(run.queue))}: {'; '.join(map(write_timed_segment, run.queue))}"
    return f"""\
NOW
clock: {as_seconds(run.sent)}
allowance left: {as_seconds(run.allowance)}
queue: {queue if run.queue else "empty"}
note: {printable(run.note) or "(none)"}

LAST REPLY
{_last_turn(run.taken[-1] if run.taken else None, run.drive.state.touching)}"""


def _maze_and_robot(drive: Drive, limits: list[str]) -> str:
    maze, robot = drive.maze, drive.state
    floor = FLOOR_NAMES[maze.floor(robot.cell)]
    lines = [
        f"position: x={robot.x:.3f} y={robot.y:.3f}, in cell {_cell(robot.cell)}, on {floor}",
        f"heading: {_degrees(heading(robot))}",
        f"speed: {robot.speed:z.3f}, slide to its right: {robot.slide:z.3f}{_travel(robot)}",
        f"wheel: {robot.wheel:z.2f}",
        f"drift charge: {_charge(robot.charge)}, boost left: {as_seconds(robot.boost)}",
        *limits,
        f"shortest route from this cell to the dock: {count(maze.distances[robot.cell], 'cell')}",
    ]
    return "\n".join([_maze_text(maze), "", "ROBOT", *lines])


def _limits(turns: Turns) -> list[str]:
    return [
        f"clock: {as_seconds(turns.drive.steps)} of {as_seconds(turns.clock_limit)}",
        f"replies: {turns.replies} used, {turns.reply_limit - turns.replies} left",
    ]


@lru_cache(maxsize=256)
def _maze_text(maze: Maze) -> str:
    return (
        f"MAZE ({maze.width} x {maze.height}; x above each column, y before each row)\n"
        f"{draw_maze(maze, coordinates=True)}\n"
        f"dock: {' '.join(map(_cell, maze.docks))}"
    )


def _charge(charge: float) -> str:
    if abs(charge) >= 1:
        return "full"
    return f"{math.floor(abs(charge) * 100)}%" + (
        f" from turning {'left' if charge < 0 else 'right'}" if charge else ""
    )


def _travel(robot: State) -> str:
    if abs(robot.slide) < _LEAST_SLIDE:
        return ""
    direction = heading(robot) + math.degrees(math.atan2(robot.slide, robot.speed))
    return f" (in all {math.sqrt(robot.speed**2 + robot.slide**2):.3f}, towards {_degrees(direction)})"


def _last_reply(turns: Turns) -> str:
    if not turns.taken:
        return "LAST REPLY\nNone yet."
    last, touching = turns.taken[-1], turns.drive.state.touching
    reading = last.reading
    where = f" (in segment {', '.join(map(str, last.hit_segments))})" if last.hit_segments and reading.segments else ""
    hits = f"wall hits: {len(last.hit_segments)}{where}" + (", and touching a wall now" if touching else "")
    if reading.segments:
        steps = total_steps(reading.segments)
        lines = [f"drove {as_seconds(steps)}: {'; '.join(map(write_segment, reading.segments))}", hits]
    elif last.coasted:
        lines = [f"Its retry {_UNREADABLE[last.stop]} too, so the robot coasted for {as_seconds(COAST_STEPS)}.", hits]
    else:
        lines = [f"It {_UNREADABLE[last.stop]}, so nothing was driven. This is your one retry: write segments only."]
    return "\n".join(["LAST REPLY", *lines, *_about_the_reading(reading)])


def _last_turn(last: TimedTurn | None, touching: bool) -> str:
    if last is None:
        return "None yet. The clock starts when this reply arrives."
    reading = last.reading
    if reading.segments:
        read = f"read: {count(len(reading.segments), 'segment')}, {as_seconds(total_steps(reading.segments))}"
    else:
        read = f"It {_UNREADABLE[last.stop]}, so it drove nothing."
    lines = [
        f"latency: {as_seconds(last.latency)}" + ("" if last.step else " (before the clock started, so not counted)"),
        read,
        f"waited: {as_seconds(last.waited)}",
        f"wall hits: {last.wall_hits}" + (", and touching a wall now" if touching else ""),
        *_about_the_reading(reading),
    ]
    return "\n".join(lines)


def _about_the_reading(reading: Reading) -> list[str]:
    notes = {"clamped": reading.clamped, "cut": reading.cut, "skipped": reading.skipped}
    return [*(_notes(kind, items) for kind, items in notes.items()), *reading.remarks]


def _notes(kind: str, items: list[str]) -> str:
    """A reply may be a megabyte of prose, and the next request must not be."""
    quoted = [item[:_MOST_QUOTED_CHARS] + "..." * (len(item) > _MOST_QUOTED_CHARS) for item in items[:_MOST_NOTES]]
    shown = [f'"{printable(item)}"' if kind == "skipped" else item for item in quoted]
    more = [f"and {len(items) - _MOST_NOTES} more"] if len(items) > _MOST_NOTES else []
    return f"{kind}: {len(items)}" + (f" ({'; '.join(shown + more)})" if items else "")


def _cell(cell: Cell) -> str:
    return f"({cell[0]},{cell[1]})"


def _degrees(angle: float) -> str:
    return f"{round(angle, 1) % 360:.1f}"
