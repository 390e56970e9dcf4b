"""What the operator does with the database: see who has raced, freeze the medians, and remove an entry."""

import datetime
import itertools
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from arcadebench.errors import BadInput, Refused
from arcadebench.server.db.database import Database
from arcadebench.server.db.entries import EntryStore, Standings, Tries, open_entry_stores, standings
from arcadebench.server.db.people import Person
from arcadebench.store.medians import people_game
from arcadebench.util.files import write_whole
from arcadebench.util.text import count

_LARGEST_ID = 2**63 - 1


@dataclass(frozen=True)
class Progress:
    entry_store: EntryStore
    standings: Standings

    def document(self) -> dict[str, object]:
        board = self.standings
        return {
            "game": self.entry_store.game.name,
            "board": board.course.id,
            "benchmark": board.course.benchmark,
            "starters": board.starters,
            "finishers": len(board.bests),
            "median": board.median,
        }


def progress(database: Database, today: datetime.date, invited_only: bool) -> Iterator[Progress]:
    """Every benchmark course, and then the others that have been played."""
    entry_stores = open_entry_stores(database, invited_only=invited_only).values()
    for entry_store in entry_stores:
        yield from (
            Progress(entry_store, standings(entry_store, each))
            for each in entry_store.arena.courses(today)
            if each.benchmark
        )
    for entry_store in entry_stores:
        for course_id in sorted(entry_store.played_courses()):
            if (course := entry_store.arena.course(course_id, today)) and not course.benchmark:
                yield Progress(entry_store, standings(entry_store, course))


class Headway(NamedTuple):
    """One person's, over the benchmark's courses."""

    finished: int
    is_done: bool  # each is finished, or its tries are spent and over


def headway(boards: list[Progress], person: Person, now: float) -> Headway:
    tries = {store: store.tries(person.id, now) for store in {board.entry_store for board in boards}}
    finished, is_done = 0, True
    for board in boards:
        course = board.standings.course
        had = tries[board.entry_store].get(course.id, Tries())
        if any(entry.person == person.id for entry in board.standings.bests):
            finished += 1
        elif course.tries is None or had.ranked - had.waiting < course.tries or had.under_way:
            is_done = False
    return Headway(finished, is_done)


def benchmark_boards(database: Database, game: str | None, today: datetime.date, invited_only: bool) -> list[Progress]:
    """Those of one game, since a file of medians is one game's."""
    boards = [board for board in progress(database, today, invited_only) if board.standings.course.benchmark]
    games = list(dict.fromkeys(board.entry_store.game.name for board in boards))
    if game not in games and (game is not None or len(games) != 1):
        raise BadInput(f"Give --game one of the games that are scored against people: {', '.join(games)}.")
    return [board for board in boards if game in (None, board.entry_store.game.name)]


def freeze(
    boards: list[Progress], out: Path, min_people: int, today: datetime.date, *, allow_fewer: bool = False
) -> tuple[list[Progress], Path | None]:
    """Write the medians of those courses that enough people finished. Gives those, and where any lost ones went."""
    if out.suffix != ".json":
        raise BadInput(f"{out}: the medians' file must end in .json.")
    if out.exists() and people_game(out) is None:
        raise BadInput(f"{out}: is not a file of medians, so it is left alone. Give --out another name.")
    noun = boards[0].entry_store.arena.course_noun
    enough = [board for board in boards if len(board.standings.bests) >= min_people]
    if not enough:
        most = max((len(board.standings.bests) for board in boards), default=0)
        raise Refused(
            f"Nothing was written: a median needs {count(min_people, 'finisher')}, and the most on a {noun} is {most}. "
            + ("Have more people race, or lower --min-people." if most else "Have people race under `serve` first.")
        )
    entry_store, tables = enough[0].entry_store, [board.standings for board in enough]
    best = {table.course.id: [entry_store.inputs(entry) for entry in table.bests] for table in tables}
    document = entry_store.arena.freeze(best, {table.course.id: table.starters for table in tables}, today)
    kept = None
    if out.exists() and (lost := entry_store.arena.frozen_courses(out) - best.keys()):
        if not allow_fewer:
            raise Refused(
                f"Nothing was written: {count(len(lost), noun)} would lose the median that {out} has, and scores "
                "would no longer be against people. Have more people race, lower --min-people, or add --allow-fewer."
            )
        kept = next(path for number in itertools.count(1) if not (path := out.with_suffix(f".old-{number}")).exists())
        shutil.copy(out, kept)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, msgspec.json.encode(document) + b"\n")
    return enough, kept


def remove_entry(database: Database, number: int) -> dict[str, object]:
    """Its try stays spent. Gives what the entry was."""
    columns = ("nickname", "game", "course", "score")
    query = f"SELECT {', '.join(columns)} FROM entries JOIN people ON people.id = person WHERE entries.id = ?"
    with database.transaction():
        rows = database.run(query, number) if 0 < number <= _LARGEST_ID else []
        if not rows:
            raise BadInput(f"There is no entry {number}. An entry's number ends the address of its replay.")
        database.run("DELETE FROM entries WHERE id = ?", number)
    return dict(zip(("nickname", "game", "board", "score"), rows[0], strict=True))
