"""Reads a model's reply into segments. Stored runs verify with this, so what it gives may never change."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.protocol.reading.answer import answer_groups
from arcadebench.games.micromouse.protocol.reading.groups import Chooser, choose
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, Limits, Segment, Written, read_line
from arcadebench.games.micromouse.protocol.reading.scan import scan
from arcadebench.games.micromouse.protocol.reading.structures import Look, with_plain_notes
from arcadebench.reading.reasoning import without_any_reasoning
from arcadebench.reading.tokens import without_thinking
from arcadebench.reading.wrapping import unwrapped

NOTE_CHARS = 500


@dataclass
class Reading:
    """The lists hold one note for each value, segment and line that was not driven as written."""

    segments: list[Segment] = field(default_factory=list)
    clamped: list[str] = field(default_factory=list)
    cut: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # sentences on what was set aside, or why the reply was unclear
    look: int | None = None  # how many of the segments come before the first `look`
    note: str | None = None


def read_answer(text: str, limits: Limits = PAUSED) -> Reading:
    """Reader 3: the segments that the model meant as its answer, or none if that is unclear."""
    return read_groups(without_thinking(text), limits, answer_groups)


def read_groups(text: str, limits: Limits, chooser: Chooser) -> Reading:
    text = without_any_reasoning(text)
    lines = unwrapped(with_plain_notes(text) if limits.real_time else text).splitlines()
    if plain := _all_segments(lines, limits):
        return driven(plain, limits)
    pieces = scan(lines, limits)
    entries, note, remarks = choose(pieces, limits, chooser)
    reading = driven((entry for entry in entries if isinstance(entry, Written)), limits)
    reading.skipped = [line for piece in pieces for line in piece.skipped]
    reading.remarks = remarks
    reading.note = None if note is None else note[:NOTE_CHARS]
    steps = [entry for entry in entries if isinstance(entry, Written | Look)]
    if Look() in steps:
        reading.look = min(steps.index(Look()), len(reading.segments))
    return reading


def _all_segments(lines: list[str], limits: Limits) -> list[Written]:
    """The segments of a reply that holds nothing else. Most replies do, and need no more reading."""
    found = []
    for line in lines:
        if (written := read_line(line, limits)) is None:
            return []
        found.append(written)
    return found


def driven(segments: Iterable[Written], limits: Limits) -> Reading:
    """Takes segments in order, and cuts them at the reply's time."""
    reading, steps_left = Reading(), limits.steps
    for number, (segment, clamped, _) in enumerate(segments, 1):
        reading.clamped += clamped
        if segment.steps > steps_left:
            fate = f"shortened to {_seconds(steps_left)} s" if steps_left else "dropped"
            reading.cut.append(f"segment {number} {fate}")
            segment = Segment(steps_left, segment.controls)
        if steps_left:
            reading.segments.append(segment)
            steps_left -= segment.steps
    return reading


def write_segment(segment: Segment) -> str:
    """A line that reads back as this segment."""
    steps, controls = segment
    throttle = f" throttle={controls.throttle / 100:g}" if controls.throttle else ""
    steer = f" steer={controls.steer / 100:g}" if controls.steer else ""
    switches = " reverse=1" * controls.reverse + " drift=1" * controls.drift + " brake=1" * controls.brake
    return f"t={_seconds(steps)}{throttle}{steer}{switches}"


@cache  # a segment has one of a few hundred lengths
def _seconds(steps: int) -> str:
    return f"{round(steps / STEPS_PER_SECOND, 3):g}"
