"""Gathers a reply's segments into groups, each with the words before it, for a reader to choose among."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from arcadebench.games.micromouse.protocol.reading.line import Limits, Segment, Written
from arcadebench.games.micromouse.protocol.reading.scan import Piece
from arcadebench.games.micromouse.protocol.reading.structures import CONTROL_FIELD, Broken, Entry, Look, Note
from arcadebench.reading import cues

DRAFT = "Earlier segments were taken as a draft, and were not driven."
LATER = "Segments after the answer were taken as a later turn or a comment, and were not driven."
MENTIONED = "Segments that were only supposed or rejected were not driven."
WORKING = "Times with no control were taken as working-out, and were not driven."
SEVERAL = "It held more than one set of segments, and did not say which was the answer."
PARTLY = "Only part of its segments could be read, so none was driven."
WITHDRAWN = "It took its segments back, and gave no readable ones in their place."

_ATTEMPT = re.compile(rf"\b(?:t|duration)\W{{0,2}}[=:] ?\S{{1,12}}\s\W{{0,4}}{CONTROL_FIELD.pattern}", re.IGNORECASE)


class Chosen(NamedTuple):
    entries: list[Entry]
    note: str | None
    remarks: list[str]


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


def choose(pieces: list[Piece], limits: Limits, chooser: Chooser) -> Chosen:
    """The entries to drive, the note to keep, and what to tell the model about the rest."""
    groups, tail = _grouped(pieces)
    remarks: list[str] = []
    if not groups:
        return Chosen(tail.entries, _note([tail]), remarks)
    try:
        _check_not_withdrawn(groups[-1], tail)
        groups = chooser(groups, tail, limits, remarks)
    except Unclear as unclear:
        return Chosen([], _note([groups[-1], tail]), [str(unclear)])
    entries = [entry for group in (*groups, tail) for entry in group.entries]
    return Chosen(entries, _note([*groups, tail]), list(dict.fromkeys(remarks)))


def _note(groups: list[Group]) -> str | None:
    return max((note for group in groups for note in group.notes), default=(0, None))[1]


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
