"""Tracks: mazes with the bot's time on them. Set v1 is read from the package; any other track costs a bot search."""

import datetime
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec.structs import replace

from arcadebench.errors import BadInput
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.tape import Tape
from arcadebench.games.micromouse.mazes.generator import TIERS, Dice, candidates
from arcadebench.games.micromouse.mazes.text import parse_maze, read_maze
from arcadebench.util.text import excerpt, printable

DAILY = "daily"
CUSTOM = "custom"  # the tier of a maze file
CAMPAIGN_TIERS = tuple(tier for tier in TIERS if tier != DAILY)  # worlds 1 to 4
RANKING_SIZE = 14  # the first tracks of the set

SET_FILE = files("arcadebench.games.micromouse.mazes") / "sets" / "v1.jsonl"

DAYS = [datetime.date(2026, 12, day) for day in range(1, 7)]
TIER_SIZE = 40
LEVELS = 10
OPENING_ROUNDS = 2

FIRST_LEVEL = """
+---+---+---+---+---+
|                   |
+   +---+---+---+   +
|   |           |   |
+   +   +---+   +   +
|   |   | G |       |
+   +   +   +---+   +
|   |   |           |
+   +   +   +---+   +
| S |               |
+---+---+---+---+---+
"""


class Track(msgspec.Struct, frozen=True):
    id: str  # lower-case letters, digits and hyphens
    tier: str
    name: str
    level: str | None  # such as "1-1", for the campaign's levels
    maze: Maze
    bot_steps: int
    bot_wall_hits: int
    bot_tape: Tape

    @property
    def bot_time_s(self) -> float:
        return self.bot_steps / STEPS_PER_SECOND


@cache
def load_set() -> tuple[Track, ...]:
    """Set v1, in the order in which every player meets it."""
    return tuple(msgspec.json.Decoder(Track).decode_lines(SET_FILE.read_bytes()))


def set_track(track_id: str) -> Track | None:
    return next((track for track in load_set() if track.id == track_id), None)


def levels() -> list[Track]:
    """The campaign, from 1-1 to 4-10."""
    tracks = (track for track in load_set() if track.level)
    return sorted(tracks, key=lambda track: (CAMPAIGN_TIERS.index(track.tier), track.id))


def find_track(name: str) -> Track:
    """By id (workbench-07), level (1-7), date (daily-2027-01-31), tier and seed (workbench-s123), or file name."""
    wanted = name.strip().lower()
    if track := next((track for track in load_set() if wanted in (track.id, track.level)), None):
        return track
    if match := re.fullmatch(r"daily-(\d{4}-\d\d-\d\d)", wanted):
        try:
            day = datetime.date.fromisoformat(match[1])
        except ValueError as error:
            raise BadInput(f"{match[1]} is not a date: {error}.") from error
        return draw_daily(day)
    if match := re.fullmatch(rf"({'|'.join(TIERS)})-s(-?\d{{1,40}})", wanted):
        return fresh_track(match[1], int(match[2]))
    if os.path.exists(name):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return custom_track(read_maze(Path(name)), printable(Path(name).name))
    raise BadInput(f"'{excerpt(name)}' is neither a maze id nor a file. `arcadebench maze list` shows the ids.")


def check_tier(tier: str) -> None:
    if tier not in TIERS:
        raise BadInput(f"There is no tier '{excerpt(tier)}'. The tiers are {', '.join(TIERS)}.")


def draw_daily(day: datetime.date) -> Track:
    """The maze of a UTC date."""
    return first_clean(candidates(DAILY, f"date/{day}"), f"{DAILY}-{day}", DAILY, f"Daily maze {day}")


def fresh_track(tier: str, seed: int) -> Track:
    """A track like the set's, for training or a private suite. No seed here is one of the set's seeds."""
    check_tier(tier)
    return first_clean(candidates(tier, seed), f"{tier}-s{seed}", tier, f"{TIERS[tier].name}, seed {seed}")


def custom_track(maze: Maze, name: str) -> Track:
    """The id stands for the maze itself, whatever its file is called."""
    return _timed(maze, f"{CUSTOM}-{hashlib.sha256(msgspec.json.encode(maze)).hexdigest()[:12]}", CUSTOM, name)


def first_clean(mazes: Iterable[Maze], track_id: str, tier: str, name: str) -> Track:
    """A maze is kept only if the bot drives it without touching a wall."""
    tracks = (_timed(maze, track_id, tier, name) for maze in mazes)
    return next(track for track in tracks if not track.bot_wall_hits)


def _timed(maze: Maze, track_id: str, tier: str, name: str) -> Track:
    from arcadebench.games.micromouse.drivers.bot import drive_bot

    finish = drive_bot(maze)
    return Track(track_id, tier, name, None, maze, finish.steps, finish.wall_hits, finish.tape)


def recipes() -> list[Callable[[], Track]]:
    """What builds each track of set v1, in its fixed order. They give the same bytes on every machine."""
    daily: list[Callable[[], Track]] = [partial(draw_daily, day) for day in DAYS]
    numbers = {tier: Dice(f"v1/order/{tier}").shuffled(range(1, TIER_SIZE + 1)) for tier in CAMPAIGN_TIERS}
    order: list[Callable[[], Track]] = []
    for turn in range(TIER_SIZE):
        if turn < OPENING_ROUNDS:
            order.append(daily[turn])
        elif turn == OPENING_ROUNDS:
            order += daily[turn:]
        order += [partial(_campaign_track, tier, numbers[tier][turn]) for tier in CAMPAIGN_TIERS]
    return order


def encode_set(tracks: Iterable[Track]) -> bytes:
    return msgspec.json.Encoder().encode_lines(tracks)


def _campaign_track(tier: str, number: int) -> Track:
    level = f"{CAMPAIGN_TIERS.index(tier) + 1}-{number}" if number <= LEVELS else None
    track = _world(tier)[number - 1] if level else _drawn(tier, number)
    return replace(track, id=f"{tier}-{number:02}", name=f"{TIERS[tier].name} {level or number}", level=level)


@cache
def _world(tier: str) -> list[Track]:
    """A world's levels rise in the bot's time."""
    authored = [first_clean([parse_maze(FIRST_LEVEL)], "", tier, "")] if tier == CAMPAIGN_TIERS[0] else []
    drawn = [_drawn(tier, number) for number in range(len(authored) + 1, LEVELS + 1)]
    return authored + sorted(drawn, key=lambda track: track.bot_steps)


def _drawn(tier: str, number: int) -> Track:
    return first_clean(candidates(tier, f"v1/{number}"), "", tier, "")
