"""Paused time and real time as pure state machines, in whole steps. Playing, verifying and showing all use them."""

import math
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import msgspec

from arcadebench.contract.player import Answer, Stop
from arcadebench.games.micromouse.engine import physics
from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.engine.tape import Controls, Drive, TracedDrive
from arcadebench.games.micromouse.mazes.catalog import Track
from arcadebench.games.micromouse.protocol.reading.line import Segment
from arcadebench.games.micromouse.protocol.reply import Reading, write_segment
from arcadebench.games.micromouse.protocol.system import CLOCK_FACTOR, COAST_STEPS, REAL_TIME_LIMIT, REQUEST_GAP

Reader = Callable[[str], Reading]
REPLIES_PER_SECOND = 1.5

End = Literal["dock", "clock", "replies", "driving"]

_WAITING = Controls(brake=True)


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


class TimedTurn(msgspec.Struct, frozen=True):
    """One request and its reply. Times are steps on the run's clock."""

    number: int
    step: int  # at which the request was sent
    steps: int  # from then up to the next request
    queue: tuple[Segment, ...]  # what was still to be driven when the request was sent
    latency: int
    arrived: int  # 0 for the first reply, which starts the clock
    started: int | None  # None if the reply was unreadable, or the run ended first
    stop: Stop | Literal["timeout"]
    reading: Reading
    waits: tuple[range, ...]  # the steps with nothing to drive, from this request up to the next
    wall_hits: int  # over the same time
    cells_gained: int

    @property
    def waited(self) -> int:
        return sum(map(len, self.waits))


def latency_steps(seconds: float) -> int:
    """Rounds up to whole steps. Error in the last bits, as in 8.3 x 120, is not a step."""
    return math.ceil(round(seconds * STEPS_PER_SECOND, 6))


def total_steps(segments: Iterable[Segment]) -> int:
    return sum(segment.steps for segment in segments)


def as_holds(segments: Iterable[Segment]) -> "array[int]":
    """As the physics takes them."""
    return array("q", [number for steps, c in segments for number in (steps, c.throttle, c.steer, c.switches)])


def write_timed_segment(segment: Segment) -> str:
    """A line that reads back as this segment in real time, where it must name a control."""
    return write_segment(segment) + " throttle=0" * (segment.controls == Controls())


class RealTime:
    """A run in real time, which is a function of its replies and their latencies.

    While `end` is None, `drive` stands at step `sent`, the moment that the pending request describes. `take`
    moves on to the next request. If the queue is bound to end the run, `take` drives it out, so that no request is
    sent whose reply could not matter: `drive.steps` is then the run's last step.

        run = rulebook.start(track)
        while not run.end:
            answer, seconds = ask(rulebook.request(run))
            run.take(answer, latency_steps(seconds))
    """

    def __init__(self, track: Track, drive: TracedDrive, read: Reader) -> None:
        self.drive = drive
        self.taken: list[TimedTurn] = []
        self.replies = 0
        self.waited = 0  # steps
        self._read = read
        self.allowance = clock_limit(track)  # steps left, with the queue already taken off
        self.queue: deque[Segment] = deque()
        self.note = ""

    @property
    def end(self) -> End | None:
        if self.drive.docked:
            return "dock"
        if self.drive.steps >= REAL_TIME_LIMIT:
            return "clock"
        return "driving" if self.allowance <= 0 else None

    @property
    def sent(self) -> int:
        """The step at which the pending request is sent."""
        return self.drive.steps

    def take(self, answer: Answer | None, latency: int) -> TimedTurn:
        """Plays the pending request's reply, which took `latency` steps. None is a request that timed out.

        A reply that was refused or cut off is unreadable, whatever it holds.
        """
        if self.end or latency < 0:
            raise ValueError("The run has ended." if self.end else "A latency cannot be negative.")
        sent, queue, hits_before = self.sent, tuple(self.queue), self.drive.wall_hits
        distance = self.drive.cells_to_dock
        reading = self._read(answer.text) if answer and answer.stop == "ok" else Reading()
        arrived = sent + latency if self.replies else 0
        self.replies += 1
        self.note = self.note if reading.note is None else reading.note

        before_arrival = self._advance(arrived)
        start = arrived + total_steps(self.queue)
        self.queue += _first_steps(reading.segments, self.allowance)
        self.allowance -= max(total_steps(reading.segments), REQUEST_GAP)
        look = start + total_steps(reading.segments[: reading.look]) if reading.segments else arrived
        before_look = self._advance(max(look, sent + REQUEST_GAP)) if self.allowance > 0 else range(0)
        if self.allowance <= 0 or self._queue_ends_the_run():
            self._advance(self.drive.steps + total_steps(self.queue))

        turn = TimedTurn(
            number=self.replies,
            step=sent,
            steps=self.drive.steps - sent,
            queue=queue,
            latency=latency,
            arrived=arrived,
            started=start if reading.segments and not (self.end and self.drive.steps <= start) else None,
            stop=answer.stop if answer else "timeout",
            reading=reading,
            waits=tuple(filter(None, (before_arrival, before_look))),
            wall_hits=self.drive.wall_hits - hits_before,
            cells_gained=distance - self.drive.cells_to_dock,
        )
        self.taken.append(turn)
        self.waited += turn.waited
        return turn

    def _advance(self, step: int) -> range:
        """Drives the queue and then brakes, up to this step or the run's end. Gives the steps spent braking."""
        drive, step = self.drive, min(step, REAL_TIME_LIMIT)
        while self.queue and drive.steps < step and not drive.docked:
            steps, controls = self.queue.popleft()
            if left := steps - drive.hold(controls, min(steps, step - drive.steps)):
                self.queue.appendleft(Segment(left, controls))
        idle_from = drive.steps
        drive.hold(_WAITING, step - drive.steps)
        return range(idle_from, drive.steps)

    def _queue_ends_the_run(self) -> bool:
        drive, maze = self.drive, self.drive.maze
        state, steps = physics.play(drive.state, maze.packed, maze.width, as_holds(self.queue))
        return physics.docked(state, maze.packed, maze.width) or drive.steps + steps >= REAL_TIME_LIMIT


def _first_steps(segments: Iterable[Segment], most: int) -> Iterator[Segment]:
    for steps, controls in segments:
        if most > 0:
            yield Segment(min(steps, most), controls)
        most -= steps
