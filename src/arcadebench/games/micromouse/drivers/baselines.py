"""Micro Mouse's reference players, as tapes or as replies."""

import random
from collections.abc import Iterator
from functools import lru_cache

from arcadebench.games.micromouse.drivers.pilot import drive_pilot
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Controls, Drive, Tape
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.protocol.reading.line import LONGEST_S, REPLY_STEPS, SHORTEST_S, Segment
from arcadebench.games.micromouse.protocol.reply import write_segment
from arcadebench.games.micromouse.protocol.turns import clock_limit, write_timed_segment
from arcadebench.util.stats import round_half_up

BASELINES = ("bot", "teacher", "pilot", "random")
STEER_EVERY_STEP = ("bot", "pilot")
_DRIFT_SHARE = 0.2


@lru_cache(maxsize=64)  # a game is verified as soon as it is played
def reference_tape(name: str, track: Track) -> Tape:
    return track.bot_tape if name == "bot" else drive_pilot(track.maze, clock_limit(track)).tape


def reference_replies(name: str, track: Track, drive: Drive, *, timed: bool = False) -> Iterator[str]:
    """Each reply must be driven before the next is drawn."""
    if name != "teacher":
        return random_replies(track)
    from arcadebench.games.micromouse.drivers.teacher import teacher_reply

    return iter(lambda: teacher_reply(track.maze, drive.state, write_timed_segment if timed else write_segment), None)


def random_replies(track: Track) -> Iterator[str]:
    return ("\n".join(map(write_segment, segments)) for segments in random_segments(track))


def random_segments(track: Track) -> Iterator[list[Segment]]:
    """Seeded by the maze's id. Only `random()` is used, whose sequence Python promises to keep."""
    draw = random.Random(track.id).random
    while True:
        segments, steps_left = [], REPLY_STEPS
        while (
            steps := round_half_up((SHORTEST_S + draw() * (LONGEST_S - SHORTEST_S)) * STEPS_PER_SECOND)
        ) <= steps_left:
            throttle, steer = round_half_up(draw() * 100), round_half_up(draw() * 200) - 100
            segments.append(Segment(steps, Controls(throttle, steer, drift=draw() < _DRIFT_SHARE)))
            steps_left -= steps
        yield segments
