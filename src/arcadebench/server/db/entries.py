"""One game's deals and entries. Those of another rules version stay in the file, and count for nothing here."""

import statistics
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import msgspec

from arcadebench.contract.arena import Arena, Course
from arcadebench.contract.game import AnyGame, installed_games, optional_part
from arcadebench.server.db.database import Database
from arcadebench.util import stats

DealState = Literal["started", "closed"]


class Deal(NamedTuple):
    id: str
    person: str
    request: str  # the page's name for its asking, so that asking again deals nothing more
    game: str
    rules_version: int
    course: str
    board: str
    opponent: str
    ranked: bool
    dealt: float
    expires: float
    closed: bool  # handed in, or given up
    started: bool  # on the person's screen. Until then it is theirs to pick up, by asking again


class Entry(NamedTuple):
    id: int
    person: str
    nickname: str
    course: str
    board: str
    ranked: bool
    score: float


class Tries(NamedTuple):
    """One person's ranked deals on one course."""

    ranked: int = 0
    under_way: int = 0
    waiting: int = 0  # dealt, and never started

    def left(self, course: Course) -> int | None:
        """None where there is no limit. A try that never started is still the person's."""
        return None if course.tries is None else max(course.tries - self.ranked + self.waiting, 0)


_ENTRY = (
    "SELECT entries.id, person, nickname, course, board, ranked, score FROM entries JOIN people ON people.id = person"
)
_OURS = "game = ? AND rules_version = ?"
_WAITING = "ranked AND NOT (started OR closed)"


class EntryStore:
    def __init__(self, database: Database, game: AnyGame, arena: Arena, invited_only: bool = False) -> None:
        """With `invited_only`, the boards leave out whoever joined without an invitation."""
        self._listed = "person IN (SELECT id FROM people WHERE invitation IS NOT NULL)" if invited_only else "1"
        self.database, self.game, self.arena = database, game, arena
        self.rules_version = game.mode({}).newest().rules  # a new prompt or reader starts nobody afresh
        self._ours = game.name, self.rules_version
        self._better = "ASC" if arena.lower_is_better else "DESC"

    def add_deal(self, deal: Deal) -> None:
        self.database.run(f"INSERT INTO deals VALUES ({', '.join('?' * len(deal))})", *deal)

    def deal(self, person: str, column: str, value: str) -> Deal | None:
        rows = self.database.run(f"SELECT * FROM deals WHERE person = ? AND {column} = ?", person, value)
        return Deal(*rows[0]) if rows else None

    def mark(self, deal: Deal, state: DealState) -> None:
        self.database.run(f"UPDATE deals SET {state} = 1 WHERE id = ?", deal.id)

    def deal_again(self, deal: Deal) -> None:
        self.database.run("UPDATE deals SET dealt = ?, expires = ? WHERE id = ?", deal.dealt, deal.expires, deal.id)

    def waiting(self, person: str, course: str) -> list[Deal]:
        query = f"SELECT * FROM deals WHERE person = ? AND +{_OURS} AND course = ? AND {_WAITING}"
        return [Deal(*row) for row in self.database.run(query, person, *self._ours, course)]

    def tries(self, person: str, now: float) -> dict[str, Tries]:
        """That person's, by course."""
        counts = f"sum(ranked), sum(ranked AND NOT closed AND expires >= ?), sum({_WAITING})"
        # The + keeps SQLite on the person's index: a person has few deals, and a game has many.
        query = f"SELECT course, {counts} FROM deals WHERE person = ? AND +{_OURS} GROUP BY course"
        return {course: Tries(*row) for course, *row in self.database.run(query, now, person, *self._ours)}

    def dealt(self, course: str, *, ranked: bool) -> Counter[str]:
        """How many games each person has begun."""
        begun = f"{_OURS} AND course = ? AND ranked = ? AND (started OR closed) AND {self._listed}"
        query = f"SELECT person, count(*) FROM deals WHERE {begun} GROUP BY person"
        return Counter(dict(self.database.run(query, *self._ours, course, ranked)))

    def add_entry(self, deal: Deal, score: float, inputs: object, now: float) -> None:
        values = (deal.id, deal.person, *self._ours, deal.course, deal.board, deal.ranked, score, now)
        self.database.run(
            f"INSERT INTO entries VALUES (NULL, {'?, ' * len(values)}?)", *values, msgspec.json.encode(inputs).decode()
        )

    def entry(self, column: str, value: object) -> Entry | None:
        return next(iter(self._entries(f"{_OURS} AND entries.{column} = ?", *self._ours, value)), None)

    def inputs(self, entry: Entry) -> Any:
        stored = self.database.value("SELECT inputs FROM entries WHERE id = ?", entry.id)
        return stored and msgspec.json.decode(stored, type=self.arena.inputs_type)

    def entries_of(self, person: str) -> list[Entry]:
        """Best first, practice included."""
        return self._entries(f"person = ? AND +{_OURS}", person, *self._ours)

    def bests(self, course: str) -> list[Entry]:
        """Each finisher's best ranked entry, best first. Of equal ones, the earlier leads."""
        # Beside min() or max(), SQLite gives the id of the row that has it.
        best = f"id, {'min' if self.arena.lower_is_better else 'max'}(score)"
        ranked = f"{_OURS} AND course = ? AND ranked = 1 AND {self._listed}"
        bests = f"SELECT {best} FROM entries WHERE {ranked} GROUP BY person"
        return self._entries(f"entries.id IN (SELECT id FROM ({bests}))", *self._ours, course)

    def played_courses(self) -> list[str]:
        query = f"SELECT DISTINCT course FROM deals WHERE {_OURS} ORDER BY course DESC"
        return [course for (course,) in self.database.run(query, *self._ours)]

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        rows = self.database.run(f"{_ENTRY} WHERE {condition} ORDER BY score {self._better}, entries.id", *values)
        return [Entry(*row) for row in rows]


def open_entry_stores(database: Database, *, invited_only: bool = False) -> dict[str, EntryStore]:
    """One for each installed game that people can play."""
    arenas = {game: optional_part(game, "arena") for game in installed_games().values()}
    return {game.name: EntryStore(database, game, arena, invited_only) for game, arena in arenas.items() if arena}


@dataclass(frozen=True)
class Placing:
    name: str
    score: float
    replay: str  # an entry's number, or an AI racer's id
    person: str | None = None
    rank: str = ""
    tries: int = 0
    practice: int = 0


class Standings:
    """One course's board of people, best first."""

    def __init__(self, entry_store: EntryStore, course: Course) -> None:
        self.entry_store, self.course, self.bests = entry_store, course, entry_store.bests(course.id)
        tries, practice = entry_store.dealt(course.id, ranked=True), entry_store.dealt(course.id, ranked=False)
        self.starters = len(tries)
        ranks = stats.tied_ranks(self.bests, lambda first, other: first.score == other.score)
        self.lines = [
            Placing(one.nickname, one.score, str(one.id), one.person, rank, tries[one.person], practice[one.person])
            for one, rank in zip(self.bests, ranks, strict=True)
        ]

    @property
    def median(self) -> float | None:
        return statistics.median(entry.score for entry in self.bests) if self.bests else None

    def document(self) -> dict[str, object]:
        return {
            "game": self.entry_store.game.name,
            "board": self.course.id,
            "benchmark": self.course.benchmark,
            "starters": self.starters,
            "finishers": len(self.bests),
            "median": self.median,
        }
