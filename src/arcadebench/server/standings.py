"""A course's board: each person's best, the median, and the AI racers that the median leaves out."""

import statistics
from dataclasses import dataclass

from arcadebench import stats
from arcadebench.arena import Course
from arcadebench.server.ledger import Entry, Ledger


@dataclass(frozen=True)
class Line:
    name: str
    score: float
    replay: str  # an entry's number, or an AI racer's id
    person: str | None = None
    rank: str = ""
    tries: int = 0
    practice: int = 0


@dataclass(frozen=True)
class Standings:
    course: Course
    bests: list[Entry]
    starters: int  # people who were dealt a ranked try
    lines: list[Line]  # of people, best first

    @property
    def median(self) -> float | None:
        return statistics.median(entry.score for entry in self.bests) if self.bests else None


def standings(ledger: Ledger, course: Course) -> Standings:
    bests = ledger.bests(course.id)
    tries, practice = ledger.dealt(course.id, ranked=True), ledger.dealt(course.id, ranked=False)
    ranks = stats.tied_ranks(bests, lambda first, other: first.score == other.score)
    lines = [
        Line(best.nickname, best.score, str(best.id), best.person, rank, tries[best.person], practice[best.person])
        for best, rank in zip(bests, ranks, strict=True)
    ]
    return Standings(course, bests, len(tries), lines)
