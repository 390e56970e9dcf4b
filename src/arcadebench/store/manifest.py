"""`run.json`: whose run this is, which folder that gives it, and every attempt at each of its games."""

import hashlib
import re
from collections import Counter
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from arcadebench.contract.records import (
    FORMAT,
    MAX_NAME_CHARS,
    Count,
    Identity,
    Label,
    Moment,
    Name,
    Origin,
    Position,
    Repeat,
    Slot,
    Spend,
    Versions,
)
from arcadebench.errors import BadInput
from arcadebench.options import OPTIONS
from arcadebench.util.files import MB, read_stored
from arcadebench.util.text import excerpt, flag

MANIFEST = "run.json"
MAX_MANIFEST_BYTES = 32 * MB

# A paused game was cut short by the user or the cap, and goes on from its saved answers, if it has any. A lost
# one's journal was removed. A damaged one's had lines that could not be read, and it goes on from those before them.
AttemptOutcome = Literal["finished", "aborted", "paused", "warm-up", "lost", "damaged"]
_WORDS = {name: flag(name) for name in OPTIONS if name != "suite"} | {
    "player_hash": "the player's code, query or weights"
}


class Attempt(Struct, kw_only=True, omit_defaults=True):
    outcome: AttemptOutcome
    ended: Moment
    position: Position | None = None
    repeat: Repeat = 1
    board: Label | None = None
    sha256: Label | None = None  # of a finished game's recording, unpacked
    cause: str | None = None
    progress: Count = 0  # calls made
    spend: Spend = Spend()
    resumable: bool = False  # its journal lives on, and its spend is counted there
    journal: Label | None = None

    @property
    def slot(self) -> Slot | None:
        return None if self.position is None else Slot(self.repeat, self.position)


class OpenGame(Struct, frozen=True, omit_defaults=True):
    """What is known of a game under way, in case its journal is lost."""

    position: Position | None  # None for a warm-up
    lines: Count
    spend: Spend
    repeat: Repeat = 1

    @property
    def slot(self) -> Slot | None:
        return None if self.position is None else Slot(self.repeat, self.position)


class Sitting(Struct, kw_only=True):
    started: Moment
    ended: Moment | None = None  # None while it runs, and after a kill
    harness_version: Label
    options: dict[str, Any]
    hardware: Label | None = None
    cause: Label | None = None  # of its stopping with games unplayed, unless the user interrupted it


class Submission(Struct, omit_defaults=True):
    name: Name
    by: Name
    submitted: Moment
    url: Label | None = None
    trained: bool = False  # on this game


class Manifest(Struct, kw_only=True, omit_defaults=True):
    format: int
    run_id: Label
    identity: Identity
    created: Moment
    updated: Moment
    harness_version: Label
    reader_version: int = 1
    model: Label | None = None  # the version that answered
    hosts: tuple[Label, ...] = ()  # that served it, where a router names them
    ignored: tuple[Label, ...] = ()  # the sampling options that it is known to ignore
    form: dict[str, str] = {}  # how requests differ from the usual ones, since the server refused those
    submission: Submission | None = None
    sittings: list[Sitting]
    attempts: list[Attempt]
    open_games: dict[str, OpenGame] = {}  # by the journal's name

    @property
    def versions(self) -> Versions:
        return Versions(self.identity.rules_version, self.identity.prompt_version, self.reader_version)

    def origin(self, slot: Slot) -> Origin:
        return Origin(self.run_id, self.identity, slot.position, now(), self.reader_version, slot.repeat)

    @property
    def finished(self) -> dict[Slot | None, Attempt]:
        """The latest finished attempt in each slot."""
        return {attempt.slot: attempt for attempt in self.attempts if attempt.outcome == "finished"}

    @property
    def replayed(self) -> bool:
        """Whether a finished game was removed and played again."""
        times = Counter(attempt.slot for attempt in self.attempts if attempt.outcome == "finished")
        return max(times.values(), default=0) > 1

    @property
    def closed_journals(self) -> set[str | None]:
        return {attempt.journal for attempt in self.attempts if not attempt.resumable}

    @property
    def expected_journals(self) -> dict[str, OpenGame]:
        """Those that should be in the folder. Format 1 notes a game only when it is cut short."""
        if self.submission:
            return {}
        finished, closed = self.finished, self.closed_journals
        cut_short = {
            attempt.journal: OpenGame(attempt.position, 0, attempt.spend, attempt.repeat)
            for attempt in self.attempts
            if attempt.journal and attempt.journal not in closed and attempt.slot not in finished
        }
        return cut_short | self.open_games

    @property
    def hardware(self) -> str | None:
        return "; ".join(dict.fromkeys(filter(None, (sitting.hardware for sitting in self.sittings)))) or None

    @property
    def aborted(self) -> int:
        return sum(attempt.outcome == "aborted" for attempt in self.attempts)

    @property
    def closed_spend(self) -> Spend:
        """All that was spent but for what open journals hold."""
        return sum((attempt.spend for attempt in self.attempts if not attempt.resumable), Spend())

    @property
    def spend(self) -> Spend:
        """As far as it was noted here, without reading a journal."""
        return sum((game.spend for game in self.expected_journals.values()), self.closed_spend)

    @property
    def is_open(self) -> bool:
        """A recording is written before it is listed here, so an open run may hold one that is not listed yet."""
        return self.submission is None and bool(self.sittings) and self.sittings[-1].ended is None


@cache
def harness_version() -> str:
    return version("arcadebench")


def new_manifest(run_id: str, identity: Identity, submission: Submission | None = None) -> Manifest:
    """With nothing played. Games that no `run.json` lists, such as a single recording, get one too."""
    return Manifest(
        format=FORMAT,
        run_id=run_id,
        identity=identity,
        created=now(),
        updated=now(),
        harness_version=harness_version(),
        submission=submission,
        sittings=[],
        attempts=[],
    )


def slot_fields(slot: Slot | None) -> dict[str, Any]:
    """As an `Attempt` or an `OpenGame` stores it."""
    return slot._asdict() if slot else {"position": None}


def holds_play(folder: Path, manifest: Manifest) -> bool:
    """Whether anything in this run was played or paid for."""
    has_games = any(folder.glob("[0-9]*"))
    return bool(manifest.finished or manifest.expected_journals or manifest.closed_spend.known_usd or has_games)


def game_id(run_id: str, slot: Slot | None) -> str:
    """It tells one game from every other, and gives away no board."""
    return hashlib.sha256(f"{run_id} {slot}".encode()).hexdigest()[:16]


def now() -> datetime:
    return datetime.now(UTC)


def read_manifest(folder: Path) -> Manifest:
    return read_stored(folder / MANIFEST, Manifest, "a run's manifest", MAX_MANIFEST_BYTES, FORMAT)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-")


def checked_name(option: str, name: str) -> str:
    name = name.strip()
    if not 1 <= len(name) <= MAX_NAME_CHARS or re.search("[\ud800-\udfff]", name):
        raise BadInput(f"{option} must be 1 to {MAX_NAME_CHARS} characters of valid text.")
    return name


def default_folder(identity: Identity) -> Path:
    digest = hashlib.sha256(msgspec.json.encode(identity, order="sorted")).hexdigest()[:8]
    return Path("runs", identity.game, f"{slug(identity.label.removeprefix('http://')) or 'run'}-{digest}")


def differences(stored: Identity, wanted: Identity) -> list[str]:
    there, here = (
        {**msgspec.structs.asdict(identity), **identity.settings, **identity.sampling} for identity in (stored, wanted)
    )
    return [
        f"{_WORDS.get(key, key.replace('_', ' '))} is {excerpt(str(there.get(key)), 80)} there "
        f"and {excerpt(str(here.get(key)), 80)} here"
        for key in dict.fromkeys([*there, *here])
        if key not in ("settings", "sampling") and there.get(key) != here.get(key)
    ]
