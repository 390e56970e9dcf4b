"""The prompt of one request: the maze first, since it never changes, then the robot and what the last reply did."""

from dataclasses import dataclass
from functools import lru_cache

from arcadebench.games.micromouse.briefing import COAST_STEPS
from arcadebench.games.micromouse.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.maze import Cell, Maze
from arcadebench.games.micromouse.mazefile import draw_maze
from arcadebench.games.micromouse.reply import Reading, write_segment
from arcadebench.games.micromouse.tape import Drive
from arcadebench.player import Stop
from arcadebench.text import count, printable

_MOST_NOTES = 8
_MOST_QUOTED_CHARS = 50
_UNREADABLE = {"ok": "had no readable segment", "length": "was cut off by the token limit", "refusal": "was a refusal"}


@dataclass(frozen=True)
class LastReply:
    reading: Reading
    stop: Stop
    wall_hits: int = 0
    coasted: bool = False


def prompt_text(drive: Drive, clock_limit: int, replies: int, reply_limit: int, last: LastReply | None) -> str:
    robot, maze = drive.robot, drive.maze
    charge = f"{abs(robot.charge):.0%}" + (" left" if robot.charge < 0 else " right" if robot.charge > 0 else "")
    return f"""\
{_maze_text(maze)}

ROBOT
position: x={robot.x:.3f} y={robot.y:.3f}, in cell {_cell(robot.cell)}, on {robot.floor}
heading: {round(robot.heading, 1) % 360:.1f}
speed: {robot.speed:z.3f}, slide to its right: {robot.slide:z.3f}
wheel: {robot.wheel:z.2f}
drift charge: {charge}, boost left: {robot.boost:.2f} s
clock: {_seconds(drive.steps)} of {_seconds(clock_limit)}
replies: {replies} used, {reply_limit - replies} left
shortest route from this cell to the dock: {count(maze.distances[robot.cell], "cell")}

LAST REPLY
{_last_reply(last, robot.touching)}"""


@lru_cache(maxsize=256)
def _maze_text(maze: Maze) -> str:
    return (
        f"MAZE ({maze.width} x {maze.height}; x above each column, y before each row)\n"
        f"{draw_maze(maze, coordinates=True)}\n"
        f"dock: {' '.join(map(_cell, maze.docks))}"
    )


def _last_reply(last: LastReply | None, touching: bool) -> str:
    if last is None:
        return "None yet."
    reading = last.reading
    hits = f"wall hits: {last.wall_hits}" + (", and touching a wall now" if touching else "")
    if reading.segments:
        steps = sum(segment.steps for segment in reading.segments)
        lines = [f"drove {_seconds(steps)}: {'; '.join(map(write_segment, reading.segments))}", hits]
    elif last.coasted:
        lines = [f"Its retry {_UNREADABLE[last.stop]} too, so the robot coasted for {_seconds(COAST_STEPS)}.", hits]
    else:
        lines = [f"It {_UNREADABLE[last.stop]}, so nothing was driven. This is your one retry: write segments only."]
    notes = {"clamped": reading.clamped, "cut": reading.cut, "skipped": reading.skipped}
    return "\n".join([*lines, *(_notes(kind, items) for kind, items in notes.items())])


def _notes(kind: str, items: list[str]) -> str:
    """A reply may be a megabyte of prose, and the next request must not be."""
    quoted = [item[:_MOST_QUOTED_CHARS] + "..." * (len(item) > _MOST_QUOTED_CHARS) for item in items[:_MOST_NOTES]]
    shown = [f'"{printable(item)}"' if kind == "skipped" else item for item in quoted]
    more = [f"and {len(items) - _MOST_NOTES} more"] if len(items) > _MOST_NOTES else []
    return f"{kind}: {len(items)}" + (f" ({'; '.join(shown + more)})" if items else "")


def _cell(cell: Cell) -> str:
    return f"({cell[0]},{cell[1]})"


def _seconds(steps: int) -> str:
    return f"{steps / STEPS_PER_SECOND:.2f} s"
