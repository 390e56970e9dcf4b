"""A run's folder while it is being written.

A game is noted in the manifest before its first request, and is finished once its recording is there. The manifest
follows, and then the game's journal goes. Whatever a crash leaves between those steps, `_settle` puts right.
"""

import asyncio
import itertools
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import filelock
import msgspec
from msgspec.structs import replace

from arcadebench.contract.game import AnyGame
from arcadebench.contract.records import FORMAT, Identity, Recording, Slot, Spend, Versions
from arcadebench.contract.referee import Postponed, Stopped
from arcadebench.errors import BadInput
from arcadebench.store.journal import Journal, Line, read_journals
from arcadebench.store.load import verified_games
from arcadebench.store.manifest import (
    MANIFEST,
    Attempt,
    AttemptOutcome,
    Manifest,
    OpenGame,
    Sitting,
    differences,
    harness_version,
    holds_play,
    new_manifest,
    now,
    read_manifest,
    slot_fields,
)
from arcadebench.store.recordings import Played, check_recording, game_of, played_game, recording_name, sha256
from arcadebench.store.sample import FED, SAMPLE, Sample, write_sample
from arcadebench.util.files import PARTIAL_SUFFIX, pretty_json, write_whole

T = TypeVar("T")
LOCK = ".lock"
_PATIENCE_S = 0.2  # whoever only looks, as the live page does, holds the lock for a moment
BEING_PLAYED = "another process is running this run. Wait for it, or stop it."


def is_being_played(folder: Path, patience_s: float = _PATIENCE_S) -> bool:
    if not (folder / LOCK).exists():
        return False
    try:
        with _lock_of(folder, patience_s):
            return False
    except OSError as error:  # or else a folder that we may only read
        return isinstance(error, filelock.Timeout)


def _lock_of(folder: Path, patience_s: float = _PATIENCE_S) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / LOCK, patience_s, thread_local=False)


class RunFolder:
    """The event loop changes its state and appends to journals. All that waits for the disk is on one other thread."""

    def __init__(self, path: Path, game: AnyGame, identity: Identity) -> None:
        """Until it is opened, it is a run with nothing in it, and no file is touched."""
        self.path = path
        self.manifest = new_manifest(uuid.uuid4().hex, identity)
        self.played: dict[Slot, Played] = {}
        self.journals: dict[Slot | None, Journal] = {}
        self.moved_aside: Path | None = None
        self.mended: set[str] = set()  # the outcomes of attempts that were noted only on opening it
        self._game = game
        self._is_made_here = False
        self._lock = _lock_of(path)
        self._disk = ThreadPoolExecutor(1)
        self._closed_journals: list[Journal] = []
        self._listed: object = None
        self._failure: Stopped | None = None

    def open(self, options: dict[str, Any], *, fresh: bool) -> None:
        with self._disk_errors():
            self._take_lock()
            try:
                if fresh and (self.path / MANIFEST).exists():
                    self._move_aside()
                self.manifest = self._read_or_start()
                self._settle("the run was killed")
                if not self.manifest.finished and not self.journals:
                    self.manifest.model, self.manifest.reader_version = None, self.newest.reader
                self.manifest.sittings.append(
                    Sitting(started=now(), harness_version=harness_version(), options=options)
                )
                self._pending_writes()()
            except BaseException:
                self._lock.release()
                raise

    def close(self) -> None:
        try:
            self._disk.shutdown()
            with self._disk_errors():
                for journal in self.journals.values():
                    journal.write()
                self._pending_writes()()
                self._settle("the run was interrupted")
                self.manifest.sittings[-1].ended = now()
                self._pending_writes()()
        finally:
            self._lock.release()
        if not holds_play(self.path, self.manifest):
            self._undo_start()

    def _undo_start(self) -> None:
        """A start that brought no answer leaves no run behind, and sets none aside."""
        with suppress(OSError):
            for name in (MANIFEST, SAMPLE, FED, LOCK):
                (self.path / name).unlink(missing_ok=True)
            if self._is_made_here or self.moved_aside:
                self.path.rmdir()
            if self.moved_aside:
                self.moved_aside.rename(self.path)

    def note_spend(self, spend: Spend) -> None:
        """Of requests that were no part of a game, and have no journal."""
        if spend.calls:
            self._note_attempt("warm-up", None, spend)

    def keep_fed(self, text: str) -> None:
        with self._disk_errors():
            write_whole(self.path / FED, text.encode())

    def keep_sample(self, sample: Sample | None) -> None:
        with self._disk_errors():
            write_sample(self.path, sample)

    @property
    def newest(self) -> Versions:
        """The versions under which a new run would start."""
        return self._game.mode_of(self.manifest.identity).newest(adapted=self.manifest.identity.adapted)

    @property
    def spend(self) -> Spend:
        return sum((journal.spend for journal in self.journals.values()), self.manifest.closed_spend)

    def journal(self, slot: Slot | None) -> Journal:
        if slot not in self.journals:
            self.journals[slot] = Journal.start(self.path, slot)
        return self.journals[slot]

    async def start(self, slot: Slot | None, board: object = None) -> Journal:
        """That game's journal, once it is on the disk and the manifest knows of it."""
        self.manifest.format = FORMAT  # a run that is only reused stays as it was
        journal = self.journal(slot)
        if slot and not journal.board:
            journal.add(Line(board=msgspec.Raw(msgspec.json.encode(board))))
        self.write(journal)
        await asyncio.sleep(0)  # games that start together are noted together
        await (self._on_disk(lambda: None) if journal.path.name in self.manifest.open_games else self.flush())
        return journal

    async def finish(self, recording: Recording) -> None:
        if journal := self.journals.get(recording.origin.slot):
            self.write(journal)  # so that a game that ends as the disk fills is not played again
        played = await self._on_disk(lambda: self._write_recording(recording))
        self.played[played.origin.slot] = played
        self._list_finished(played)

    def end_attempt(
        self, journal: Journal, outcome: AttemptOutcome, board: str | None = None, cause: str | None = None
    ) -> None:
        """A journal with saved answers stays, for the next attempt to go on from."""
        resumable = journal.is_resumable and outcome != "finished"
        attempt = Attempt(
            outcome=outcome,
            ended=now(),
            **slot_fields(journal.slot),
            board=board,
            cause=cause,
            progress=journal.spend.calls,
            spend=journal.spend,
            resumable=resumable,
            journal=journal.path.name,
        )
        self.manifest.attempts.append(attempt)
        if not resumable:
            self._closed_journals.append(self.journals.pop(journal.slot))

    def write(self, journal: Journal) -> None:
        """Once any write has failed, every game stops here, before it pays for more."""
        if self._failure:
            raise self._failure
        try:
            journal.write()
        except OSError as error:
            raise self._fail(error) from None

    async def save(self, journal: Journal) -> None:
        self.write(journal)
        await self._on_disk(journal.sync)

    async def flush(self) -> None:
        await self._on_disk(self._pending_writes())

    def _take_lock(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise BadInput(f"{self.path}: is a file, and a run needs a folder.")
        if not (self.path / MANIFEST).exists() and any(self.path.glob("[!.]*")):
            raise BadInput(f"{self.path}: holds other files and is not a run. Give --out a new or empty folder.")
        self._is_made_here = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise BadInput(f"{self.path}: {BEING_PLAYED}") from None

    def _move_aside(self) -> None:
        folder = self.path.resolve()
        places = (folder.with_name(f"{folder.name}-old-{number}") for number in itertools.count(1))
        self.moved_aside = next(place for place in places if not place.exists())
        self._lock.release()  # Windows cannot rename a folder that holds an open file
        folder.rename(self.moved_aside)
        folder.mkdir(exist_ok=True)
        self._take_lock()

    def _read_or_start(self) -> Manifest:
        wanted = self.manifest.identity
        if (self.path / MANIFEST).exists():
            manifest = read_manifest(self.path)
            if manifest.submission:
                raise BadInput(
                    f"{self.path}: is a submitted copy, which cannot go on. Resume the run that it came from."
                )
            if manifest.identity == wanted:
                game_of(self.path, manifest.identity, manifest.versions)
                return manifest
            if holds_play(self.path, manifest):
                is_other_model = replace(manifest.identity, player_hash=wanted.player_hash) == wanted
                other = "another model's run" if is_other_model else "another run"
                found = "; ".join(differences(manifest.identity, wanted))
                raise BadInput(f"{self.path}: holds {other}: {found}. Use another --out, or --fresh to set it aside.")
        return self.manifest

    def _settle(self, cause: str) -> None:
        """Bring the manifest level with the files."""
        for partial in self.path.glob(f".*{PARTIAL_SUFFIX}"):
            partial.unlink()
        closed, expected = self.manifest.closed_journals, self.manifest.expected_journals
        self.journals = {}
        for journal in read_journals(self.path):
            if journal.path.name in closed:
                self._closed_journals.append(journal)
            else:
                self._take_up(journal, expected.pop(journal.path.name, None))
        for name, noted in expected.items():
            self._note_attempt("warm-up" if noted.slot is None else "lost", noted.slot, noted.spend, name)
        listed = self.manifest.finished
        for played in verified_games(self.path, self.manifest, known=self.played.values()):
            self.played[played.origin.slot] = played
            if played.origin.slot not in listed or listed[played.origin.slot].sha256 != played.sha256:
                self._list_finished(played)
        for journal in [journal for journal in self.journals.values() if not journal.is_resumable]:
            # Format 1 saved no step of a real-time game, which then starts again.
            is_dropped = journal.spend.calls and journal.path.name not in self.manifest.open_games
            outcome: AttemptOutcome = "warm-up" if journal.slot is None else "aborted" if is_dropped else "paused"
            self.end_attempt(journal, outcome, cause=cause)

    def _take_up(self, journal: Journal, noted: OpenGame | None) -> None:
        """Goes on from the lines that can be read. What the others cost is noted, so that it still counts."""
        noted = noted or OpenGame(None, 0, Spend())
        missing = noted.spend.beyond(journal.spend)
        missing += journal.damaged_spend.beyond(missing)
        if journal.slot is not None and (journal.damaged_lines or noted.lines > journal.lines + 1):
            self._note_attempt("damaged", journal.slot, missing)
        elif missing.calls:
            self._note_attempt("paused", journal.slot, missing)
        self.manifest.model = self.manifest.model or next((answer.model for answer in journal.answers), None)
        journal.mend()
        journal.write()
        self.journals[journal.slot] = journal

    def _note_attempt(self, outcome: AttemptOutcome, slot: Slot | None, spend: Spend, name: str | None = None) -> None:
        self.mended.add(outcome)
        self.manifest.attempts.append(
            Attempt(outcome=outcome, ended=now(), progress=spend.calls, spend=spend, journal=name, **slot_fields(slot))
        )

    def _list_finished(self, played: Played) -> None:
        self.end_attempt(self.journal(played.origin.slot), "finished", played.result.board)
        self.manifest.attempts[-1].sha256 = played.sha256

    def _write_recording(self, recording: Recording) -> Played:
        replay = check_recording(self._game, recording)
        path = self.path / recording_name(recording.origin.slot, replay.result.board)
        content = msgspec.json.encode(recording)
        write_whole(path, content)
        return played_game(self._game, replay, path, sha256(content))

    def _pending_writes(self) -> Callable[[], None]:
        """The work of writing the manifest as it is now, for any thread to do. It is skipped if nothing has changed."""
        closed, manifest = self._closed_journals, self.manifest
        manifest.open_games = {
            each.path.name: OpenGame(lines=each.lines, spend=each.spend, **slot_fields(each.slot))
            for each in self.journals.values()
        }
        served = manifest.model, manifest.form, manifest.hosts
        state = len(manifest.attempts), served, manifest.sittings[-1].ended, manifest.open_games
        manifest.updated = now()
        listing = pretty_json(manifest) if state != self._listed else None

        def write() -> None:
            if listing:
                write_whole(self.path / MANIFEST, listing)
                self._listed = state
            for journal in closed:
                journal.path.unlink(missing_ok=True)

        self._closed_journals = []
        return write

    async def _on_disk(self, work: Callable[[], T]) -> T:
        with self._disk_errors():
            return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._disk, work))

    @contextmanager
    def _disk_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self._fail(error) from None

    def _fail(self, error: OSError) -> Stopped:
        self._failure = Postponed(f"Cannot write to {self.path}: {error.strerror}. What was saved before is safe.")
        return self._failure
