"""The SQLite file that holds everything: its schema, its version, and transactions that survive a crash."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from arcadebench.errors import BadInput

FILE_NAME = "people.sqlite"

_FIRST_SCHEMA = """
CREATE TABLE secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE people (
    id TEXT PRIMARY KEY,
    nickname TEXT NOT NULL,
    folded TEXT NOT NULL UNIQUE,
    invitation TEXT UNIQUE,
    joined REAL NOT NULL
);
CREATE TABLE deals (
    id TEXT PRIMARY KEY,
    person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    request TEXT NOT NULL,
    game TEXT NOT NULL,
    rules_version INTEGER NOT NULL,
    course TEXT NOT NULL,
    board TEXT NOT NULL,
    opponent TEXT NOT NULL,
    ranked INTEGER NOT NULL,
    dealt REAL NOT NULL,
    expires REAL NOT NULL,
    closed INTEGER NOT NULL,
    UNIQUE (person, request)
);
CREATE INDEX deals_by_course ON deals (game, rules_version, course, ranked, person);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    deal TEXT NOT NULL UNIQUE REFERENCES deals ON DELETE CASCADE,
    person TEXT NOT NULL,
    game TEXT NOT NULL,
    rules_version INTEGER NOT NULL,
    course TEXT NOT NULL,
    board TEXT NOT NULL,
    ranked INTEGER NOT NULL,
    score REAL NOT NULL,
    taken REAL NOT NULL,
    inputs TEXT NOT NULL
);
CREATE INDEX entries_by_course ON entries (game, rules_version, course, ranked, person, score);
CREATE INDEX entries_by_person ON entries (person)
"""
# Each leads from one version to the next, and a new file takes them all.
_MIGRATIONS = (
    _FIRST_SCHEMA,
    "ALTER TABLE deals ADD COLUMN started INTEGER NOT NULL DEFAULT 1",
    "ALTER TABLE people ADD COLUMN invited_as TEXT; UPDATE people SET invited_as = nickname WHERE invitation NOT NULL",
)
SCHEMA_VERSION = len(_MIGRATIONS)
_WAIT_S = 10


class Unavailable(BadInput):
    """The file is damaged, locked for too long, or on a full disk."""


class Locked(Unavailable):
    """Another program is writing to it."""


class Database:
    """Threads may share one. Other processes may have the file open too."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.path = folder / FILE_NAME
        self.is_new = not self.path.is_file()
        if create:
            folder.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)  # it holds the key that signs cookies
        elif self.is_new:
            raise BadInput(f"{self.path}: there is no such file. Give --data the folder that `serve` was given.")
        self._lock = threading.RLock()
        with self._guarded():
            self._connection = sqlite3.connect(
                self.path, timeout=_WAIT_S, isolation_level=None, check_same_thread=False
            )
        try:
            self._prepare()
        except BaseException:
            self._connection.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._connection.close()

    def run(self, statement: str, *values: object) -> list[Any]:
        """Outside `transaction`, a change is on the disk when this returns."""
        with self._guarded():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """No other thread or process writes between what is read and what is written inside it."""
        with self._guarded(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def never_wait(self) -> None:
        """Raise `Locked` at once from now on. A thread that waited would keep all the others from reading."""
        self.run("PRAGMA busy_timeout = 0")

    def wipe_log(self) -> bool:
        """The write-ahead log still holds what was deleted. Gives False if another program holds on to it."""
        return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")

    def back_up(self, path: Path) -> int:
        """Writes everything, the log's part too, to a new file that only the user can read. Gives its entries."""
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            raise BadInput(f"{path}: is there already, so it is left alone. Give the backup another name.") from None
        try:
            with self._lock, closing(sqlite3.connect(path)) as copy:
                self._connection.backup(copy)
                return int(copy.execute("SELECT count(*) FROM entries").fetchone()[0])
        except sqlite3.DatabaseError as error:
            path.unlink()
            raise Unavailable(f"{path}: the backup could not be written ({error}).") from None

    @property
    def cookie_key(self) -> str:
        return str(self.value("SELECT value FROM secrets WHERE name = 'cookies'"))

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY:
                raise Locked(f"{self.path}: another program has locked it. Close that, and try again.") from None
            raise Unavailable(f"{self.path}: cannot be used as people's database ({error}).") from None

    def _prepare(self) -> None:
        for setting in ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON"):
            self.run(f"PRAGMA {setting}")
        if self.value("PRAGMA user_version") != SCHEMA_VERSION:  # a command that only reads must take no lock
            self._migrate()
        self.run("PRAGMA journal_mode = WAL")

    def _migrate(self) -> None:
        with self.transaction():
            version = max(self.value("PRAGMA user_version"), 0)
            if version > SCHEMA_VERSION:
                raise BadInput(
                    f"{self.path}: has schema {version}, and this version reads up to {SCHEMA_VERSION}. "
                    "Upgrade arcadebench."
                )
            if not version and self.value("SELECT count(*) FROM sqlite_master"):
                raise BadInput(f"{self.path}: is not arcadebench's database. Give --data another folder.")
            for statement in ";".join(_MIGRATIONS[version:]).split(";"):
                self.run(statement)
            self.run("INSERT OR IGNORE INTO secrets VALUES ('cookies', ?)", secrets.token_hex(32))
            self.run(f"PRAGMA user_version = {SCHEMA_VERSION}")
