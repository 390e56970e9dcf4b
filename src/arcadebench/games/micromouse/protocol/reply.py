"""Reads a model's reply into segments: it gathers them into groups, and picks those that were meant as the answer.

Stored runs verify with this, so what it gives may never change.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise, repeat, takewhile
from typing import Any, Literal

from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.games.micromouse.protocol.reading.line import PAUSED, Limits, Segment, Written, read_line
from arcadebench.games.micromouse.protocol.reading.scan import Piece, scan
from arcadebench.games.micromouse.protocol.reading.structures import (
    CONTROL_FIELD,
    Broken,
    Entry,
    Look,
    Note,
    with_plain_notes,
)
from arcadebench.reading import cues
from arcadebench.reading.reasoning import without_any_reasoning
from arcadebench.reading.tokens import without_thinking
from arcadebench.reading.wrapping import unwrapped

NOTE_CHARS = 500

DRAFT = "Earlier segments were taken as a draft, and were not driven."
LATER = "Segments after the answer were taken as a later turn or a comment, and were not driven."
MENTIONED = "Segments that were only supposed or rejected were not driven."
WORKING = "Times with no control were taken as working-out, and were not driven."
SEVERAL = "It held more than one set of segments, and did not say which was the answer."
PARTLY = "Only part of its segments could be read, so none was driven."
WITHDRAWN = "It took its segments back, and gave no readable ones in their place."

_ATTEMPT = re.compile(rf"\b(?:t|duration)\W{{0,2}}[=:] ?\S{{1,12}}\s\W{{0,4}}{CONTROL_FIELD.pattern}", re.IGNORECASE)

Role = Literal["adds", "replaces", "follows the answer", "rivals"]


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


@dataclass
class Group:
    """Segments with nothing between them."""

    lead: list[str]  # the prose since the group before
    mark: int  # how many marks of a final answer come before it
    inside: bool  # the last of those marks has not been closed
    entries: list[Entry] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)  # each with its place in the reply
    plain: bool = True  # one segment to a line
    sums: bool = False  # written like working-out, as in `t = 0.45 s`

    @property
    def segments(self) -> list[Segment]:
        return [entry.segment for entry in self.entries if isinstance(entry, Written)]

    @property
    def steps(self) -> int:
        return sum(segment.steps for segment in self.segments)

    @property
    def broken(self) -> bool:
        return Broken() in self.entries

    @property
    def controlled(self) -> bool:
        return self.broken or any(isinstance(entry, Written) and entry.controlled for entry in self.entries)

    @property
    def words(self) -> str:
        return "\n".join(self.lead)

    @property
    def last_sentence(self) -> str:
        return cues.sentences(self.words)[-1]


class Unclear(Exception):
    """Its argument is the remark that says why."""


# From the groups and the tail, those to drive. It adds remarks on what it sets aside, or raises `Unclear`.
Chooser = Callable[[list[Group], Group, Limits, list[str]], list[Group]]


def read_answer(text: str, limits: Limits = PAUSED) -> Reading:
    """Reader 3: the segments that the model meant as its answer, or none if that is unclear."""
    return read_groups(without_thinking(text), limits, answer_groups)


def read_groups(text: str, limits: Limits, chooser: Chooser) -> Reading:
    text = without_any_reasoning(text)
    lines = unwrapped(with_plain_notes(text) if limits.real_time else text).splitlines()
    plain: list[Any] = list(takewhile(bool, map(read_line, lines, repeat(limits))))
    if plain and len(plain) == len(lines):  # most replies hold only segments, and need no more reading
        return driven(plain, limits)
    pieces = scan(lines, limits)
    groups, tail = _grouped(pieces)
    remarks: list[str] = []
    try:
        if groups:
            _check_not_withdrawn(groups[-1], tail)
            groups = chooser(groups, tail, limits, remarks)
        entries = [entry for group in (*groups, tail) for entry in group.entries]
    except Unclear as unclear:  # nothing is driven, but the last group's note is kept
        groups, entries, remarks = groups[-1:], [], [str(unclear)]
    notes = [note for group in (*groups, tail) for note in group.notes]
    reading = driven((entry for entry in entries if isinstance(entry, Written)), limits)
    reading.skipped = [line for piece in pieces for line in piece.skipped]
    reading.remarks = list(dict.fromkeys(remarks))
    reading.note = max(notes)[1][:NOTE_CHARS] if notes else None
    steps = [entry for entry in entries if isinstance(entry, Written | Look)]
    if Look() in steps:
        reading.look = min(steps.index(Look()), len(reading.segments))
    return reading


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


def _grouped(pieces: list[Piece]) -> tuple[list[Group], Group]:
    """The groups, and a tail that has the prose after them and the notes that belong to none."""
    groups: list[Group] = []
    loose: list[tuple[int, str]] = []
    coming = Group([], 0, inside=False)  # gathers all that comes before its first segment
    adjoining = near = False  # nothing, or only gaps, since the last segment
    for place, piece in enumerate(pieces):
        if not piece.entries:
            adjoining = False
            if piece.kind != "gap":
                near = False
                loose += coming.notes
                coming.notes = []
                coming.lead += filter(None, [piece.words.strip()])
                coming.mark += piece.kind == "open"
                coming.inside = piece.kind == "open" or (coming.inside and piece.kind != "close")
            continue
        if not adjoining and any(isinstance(entry, Written | Broken) for entry in piece.entries):
            groups.append(coming)
            coming, adjoining, near = Group([], coming.mark, coming.inside), True, True
        owner = groups[-1] if near else coming
        owner.entries += piece.entries
        owner.notes += [(place, entry.text) for entry in piece.entries if isinstance(entry, Note)][-1:]
        owner.sums |= " =" in piece.words or piece.words.endswith("s")
        owner.plain &= piece.kind == "plain" or all(isinstance(entry, Look | Note) for entry in piece.entries)
    coming.notes += loose
    return groups, coming


def _check_not_withdrawn(last: Group, tail: Group) -> None:
    """Refuses a reply that ends by taking its segments back, or with a new answer that cannot be read."""
    words = tail.words
    figures = "throttle" in words and sum(line[:1].isdigit() for line in tail.lead) > 1
    if tail.mark > last.mark and tail.inside and (words.endswith(":") or CONTROL_FIELD.search(words) or figures):
        raise Unclear(WITHDRAWN)
    if correction := cues.CORRECTION.search(words):
        line, _, below = words[correction.start() :].lstrip().partition("\n")
        replaced = _ATTEMPT.search(line if "instead" in line else below) or words.endswith(":")
        if replaced or cues.RETRACTION.search(words):
            raise Unclear(WITHDRAWN)


def answer_groups(groups: list[Group], tail: Group, limits: Limits, remarks: list[str]) -> list[Group]:
    """Reader 3's choice among the groups. It reads them in order, and the words before each say what it is."""
    if cues.admits_mistake(tail.words):
        raise Unclear(WITHDRAWN)
    first, *others = _meant(groups, tail, limits, remarks)
    kept, before, steps, ended, rivalled = [first], first.segments, first.steps, False, False
    for group in others:
        role = _role(group, kept, before, steps, limits)
        if role == "replaces":
            remarks += [DRAFT] * (group.segments != before)
            kept, before, steps, ended, rivalled = [group], group.segments, group.steps, False, False
        elif ended or role == "follows the answer":
            remarks.append(LATER)
            ended = True
        else:
            kept.append(group)
            before += group.segments
            steps += group.steps
            rivalled |= role == "rivals"
    if any(group.broken for group in kept):
        raise Unclear(PARTLY)
    if rivalled:
        raise Unclear(SEVERAL)
    return kept


def _meant(groups: list[Group], tail: Group, limits: Limits, remarks: list[str]) -> list[Group]:
    """Drops working-out, and groups that are only supposed, unless nothing else is left. Their words pass on."""
    fits = sum(group.steps for group in groups) <= limits.steps
    coasting = (fits and not any(cues.replaces(group.words) for group in groups[1:])) or not any(
        group.controlled for group in groups
    )
    meant, lead, notes = [], [], []
    for group, after in pairwise([*groups, tail]):
        lead += group.lead
        answers = after is tail and (group.inside or (not group.sums and cues.replaces(group.words)))
        if cues.only_mentions(group.last_sentence, after.words):
            notes.append(MENTIONED)
        elif not (group.controlled or coasting or answers):
            notes.append(WORKING)
        else:
            meant.append(replace(group, lead=lead))
            lead = []
    remarks += notes if meant else []
    return meant or groups


def _role(group: Group, kept: list[Group], before: list[Segment], steps: int, limits: Limits) -> Role:
    """`before` and `steps` are the kept groups' segments and their length."""
    full, overflows = steps >= limits.steps, steps + group.steps > limits.steps
    words, sentence, marked = group.words, group.last_sentence, kept[0].inside
    goes_on = cues.goes_on(sentence)
    restates = group.segments == before and (full or (len(before) > 1 and not (group.plain and kept[0].plain)))
    after_draft = words and cues.DRAFT.fullmatch(kept[0].last_sentence)
    after_fragment = len(kept) == 1 and kept[0].broken and group.steps >= limits.steps and not group.broken

    if (group.inside and group.mark != kept[0].mark) or after_fragment or ((restates or after_draft) and not goes_on):
        return "replaces"
    if cues.NEXT_REPLY.match(sentence) or (overflows and cues.OPENS_LATER.match(sentence)):
        return "follows the answer"
    if marked and (not group.inside or cues.COMMENT.search(words)) and not cues.corrects(words):
        return "follows the answer"
    if cues.replaces(words) or (full and not goes_on and cues.PREFERS.search(sentence)):
        return "rivals" if cues.LATER.search(sentence) and sentence.endswith(":") else "replaces"
    if full and (goes_on or cues.LATER.search(sentence)):
        return "follows the answer"
    if cues.offers(words) and not goes_on:
        return "follows the answer" if marked else "rivals"
    spaced_out = len(kept) > 1 and not words and steps + group.steps < 2 * limits.steps  # one list, with blank lines
    return "rivals" if full and not spaced_out else "adds"
