"""What the operator does with the database: see who has raced, freeze the medians, and remove an entry."""

import itertools
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from arcadebench.errors import BadInput, Refused
from arcadebench.server.attempts import utc_date
from arcadebench.server.db.database import Database
from arcadebench.server.db.entries import Standings, Tries, open_entry_stores
from arcadebench.server.db.people import Person
from arcadebench.store.medians import people_game
from arcadebench.util.files import write_whole
from arcadebench.util.text import count

_LARGEST_ID = 2**63 - 1


def all_boards(database: Database, invited_only: bool) -> list[Standings]:
    """Every benchmark course, and then the others that have been played."""
    today, benchmark, others = utc_date(time.time()), list[Standings](), list[Standings]()
    for store in open_entry_stores(database, invited_only=invited_only).values():
        played = (store.arena.course(each, today) for each in sorted(store.played_courses()))
        benchmark += [Standings(store, course) for course in store.arena.courses(today) if course.benchmark]
        others += [Standings(store, course) for course in played if course and not course.benchmark]
    return benchmark + others


class Headway(NamedTuple):
    """How far one person has come on the benchmark's courses."""

    finished: int
    is_done: bool  # each is finished, or its tries are spent and over


def headway(boards: list[Standings], person: Person) -> Headway:
    tries = {store: store.tries(person.id, time.time()) for store in {board.entry_store for board in boards}}
    unfinished = [board for board in boards if all(entry.person != person.id for entry in board.bests)]
    had = [(board.course, tries[board.entry_store].get(board.course.id, Tries())) for board in unfinished]
    is_done = all(each.left(course) == 0 and not each.under_way for course, each in had)
    return Headway(len(boards) - len(unfinished), is_done)


def benchmark_boards(database: Database, game: str | None, invited_only: bool) -> list[Standings]:
    """Those of one game, since a file of medians is one game's."""
    boards = [board for board in all_boards(database, invited_only) if board.course.benchmark]
    games = list(dict.fromkeys(board.entry_store.game.name for board in boards))
    if game not in games and (game is not None or len(games) != 1):
        raise BadInput(f"Give --game one of the games that are scored against people: {', '.join(games)}.")
    return [board for board in boards if game in (None, board.entry_store.game.name)]


def freeze(
    boards: list[Standings], out: Path, min_people: int, *, allow_fewer: bool
) -> tuple[list[Standings], Path | None]:
    """Writes the medians of the courses that enough people finished. Gives those, and any copy of the old file."""
    if out.suffix != ".json":
        raise BadInput(f"{out}: the medians' file must end in .json.")
    if out.exists() and people_game(out) is None:
        raise BadInput(f"{out}: is not a file of medians, so it is left alone. Give --out another name.")
    noun = boards[0].entry_store.arena.course_noun
    enough = [board for board in boards if len(board.bests) >= min_people]
    if not enough:
        most = max((len(board.bests) for board in boards), default=0)
        raise Refused(
            f"Nothing was written: a median needs {count(min_people, 'finisher')}, and the most on a {noun} is {most}. "
            + ("Have more people race, or lower --min-people." if most else "Have people race under `serve` first.")
        )
    entry_store, starters = enough[0].entry_store, {board.course.id: board.starters for board in enough}
    best = {board.course.id: list(map(entry_store.inputs, board.bests)) for board in enough}
    document = entry_store.arena.freeze(best, starters, utc_date(time.time()))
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
    """Gives what the entry was. Its try stays spent."""
    columns = ("nickname", "game", "course", "score")
    query = f"SELECT {', '.join(columns)} FROM entries JOIN people ON people.id = person WHERE entries.id = ?"
    with database.transaction():
        rows = database.run(query, number) if 0 < number <= _LARGEST_ID else []
        if not rows:
            raise BadInput(f"There is no entry {number}. An entry's number ends the address of its replay.")
        database.run("DELETE FROM entries WHERE id = ?", number)
    return dict(zip(("nickname", "game", "board", "score"), rows[0], strict=True))
