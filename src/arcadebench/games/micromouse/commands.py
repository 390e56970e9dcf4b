"""`arcadebench maze ...`."""

from pathlib import Path
from typing import Annotated

import typer

from arcadebench.errors import BadInput, Refused
from arcadebench.games.micromouse.mazes.catalog import (
    SET_FILE,
    Track,
    check_tier,
    encode_set,
    find_track,
    load_set,
    recipes,
)
from arcadebench.games.micromouse.mazes.text import draw_maze
from arcadebench.util.terminal import print_json, print_table, remark, say
from arcadebench.util.text import count, excerpt

app = typer.Typer(help="Micro Mouse's mazes: list, draw and time them.", no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
MazeName = Annotated[
    str,
    typer.Argument(
        metavar="MAZE",
        help="An id (workbench-07), a level (1-7), a date (daily-2027-01-31), a seed (workbench-s123) or a maze file.",
    ),
]


@app.command("list")
def list_mazes(
    tier: Annotated[str | None, typer.Option(help="Only this tier's mazes.")] = None, as_json: AsJson = False
) -> None:
    """List set v1 in the order in which it is played. The first 14 are the ranking set."""
    if tier is not None:
        check_tier(tier)
    listed = [(place, track) for place, track in enumerate(load_set(), 1) if tier in (None, track.tier)]
    if as_json:
        print_json({"mazes": [{"place": place, **_facts(track)} for place, track in listed]})
        return
    rows = [
        (str(place), track.id, track.name, _size(track), str(_route_length(track)), f"{track.bot_time_s:.2f} s")
        for place, track in listed
    ]
    print_table(("#", "Maze", "Name", "Size", "Route", "Bot"), rows, left=(1, 2))


@app.command("show")
def show_maze(maze: MazeName, as_json: AsJson = False) -> None:
    """Draw a maze. Saved to a file, the output reads back as the same maze."""
    track = find_track(maze)
    if as_json:
        print_json({**_facts(track), "layout": track.maze, "text": draw_maze(track.maze)})
    else:
        say(f"Maze {track.id}: {_size(track)}, {count(_route_length(track), 'move')} from S to G")
        say(draw_maze(track.maze))


@app.command("time")
def time_maze(maze: MazeName, as_json: AsJson = False) -> None:
    """Print the bot's time on a maze, which runs on it are scored against."""
    track = find_track(maze)
    if as_json:
        print_json(_facts(track))
    else:
        say(f"{track.name}: the bot docks in {track.bot_time_s:.2f} s, with {count(track.bot_wall_hits, 'wall hit')}.")


@app.command("build-set")
def build_set(
    out: Annotated[Path | None, typer.Option(help="Also write the rebuilt set to this file.")] = None,
    first: Annotated[int | None, typer.Option(min=1, help="Rebuild only the first N mazes.", metavar="N")] = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild set v1 from its seeds, and check that it is the installed set, byte for byte."""
    if out and (out.is_dir() or not out.parent.is_dir()):
        raise BadInput(f"Cannot write {out}. Give --out a file in a folder that exists.")
    wanted = recipes()[:first]
    remark(f"Building {count(len(wanted), 'maze')}...")
    tracks = [build() for build in wanted]
    installed = set(enumerate(SET_FILE.read_bytes().splitlines()))
    different = [track.id for place, track in enumerate(tracks) if (place, encode_set([track])[:-1]) not in installed]
    if out:
        try:
            out.write_bytes(encode_set(tracks))
        except OSError as error:
            raise BadInput(f"Cannot write {out}: {error.strerror}.") from error
    if as_json:
        print_json({"mazes": len(tracks), "identical": not different, "different": different, "out": out})
    elif not different:
        say(f"Rebuilt {count(len(tracks), 'maze')}, identical to the installed set.")
    if different:
        raise Refused(f"The installed set differs in {count(len(different), 'maze')}: {excerpt(', '.join(different))}")


def _size(track: Track) -> str:
    return f"{track.maze.width} x {track.maze.height}"


def _route_length(track: Track) -> int:
    return track.maze.distances[track.maze.start]


def _facts(track: Track) -> dict[str, object]:
    return {
        "maze": track.id,
        "tier": track.tier,
        "name": track.name,
        "level": track.level,
        "width": track.maze.width,
        "height": track.maze.height,
        "route_length": _route_length(track),
        "bot_time_s": track.bot_time_s,
        "wall_hits": track.bot_wall_hits,
    }
