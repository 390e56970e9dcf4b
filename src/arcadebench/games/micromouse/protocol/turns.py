"""Paused time as a pure state machine: playing, verifying and showing a run all step through it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from arcadebench.contract.player import Answer, Stop
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Controls, Drive
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.protocol.reading.line import Segment
from arcadebench.games.micromouse.protocol.reply import Reading
from arcadebench.games.micromouse.protocol.system import CLOCK_FACTOR, COAST_STEPS

End = Literal["dock", "clock", "replies"]
Reader = Callable[[str], Reading]
REPLIES_PER_SECOND = 1.5


def clock_limit(track: Track) -> int:
    """In steps."""
    return CLOCK_FACTOR * track.bot_steps


def reply_limit(track: Track) -> int:
    return math.ceil(clock_limit(track) * REPLIES_PER_SECOND / STEPS_PER_SECOND)


@dataclass(frozen=True)
class Turn:
    """What came of one reply."""

    number: int  # a reply and its retry share one
    retry: bool
    stop: Stop
    reading: Reading
    step: int  # at which it was asked for
    steps: int = 0  # driven
    hit_segments: tuple[int, ...] = ()  # for each wall hit, the segment in which it came
    cells_gained: int = 0

    @property
    def wall_hits(self) -> int:
        return len(self.hit_segments)

    @property
    def coasted(self) -> bool:
        return self.retry and not self.reading.segments


class Turns:
    """A reply drives up to a second. An unreadable one gets a retry, and the two count as one reply."""

    def __init__(self, track: Track, drive: Drive, read: Reader) -> None:
        self.drive = drive
        self.replies = 0
        self.taken: list[Turn] = []
        self.retrying = False
        self.clock_limit, self.reply_limit = clock_limit(track), reply_limit(track)
        self._read = read

    @property
    def end(self) -> End | None:
        if self.drive.docked:
            return "dock"
        if self.drive.steps >= self.clock_limit:
            return "clock"
        return "replies" if self.replies >= self.reply_limit else None

    def take(self, answer: Answer) -> Turn:
        """A reply that was refused or cut off is unreadable, whatever it holds."""
        drive, retry, number = self.drive, self.retrying, self.replies + 1
        reading = self._read(answer.text) if answer.stop == "ok" else Reading()
        step, distance = drive.steps, drive.cells_to_dock
        self.retrying = not reading.segments and not retry
        hit_segments: list[int] = []
        if not self.retrying:
            self.replies += 1
            for segment, (steps, controls) in enumerate(reading.segments or [Segment(COAST_STEPS, Controls())], 1):
                hits_before = drive.wall_hits
                drive.hold(controls, min(steps, self.clock_limit - drive.steps))
                hit_segments += [segment] * (drive.wall_hits - hits_before)
        driven = drive.steps - step, tuple(hit_segments), distance - drive.cells_to_dock
        self.taken.append(Turn(number, retry, answer.stop, reading, step, *driven))
        return self.taken[-1]
