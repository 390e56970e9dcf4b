"""The append-only record of one game under way: each request as it goes out, what it cost, and what was played."""

import os
import re
import secrets
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from arcadebench.contract.player import Amount, Answer
from arcadebench.contract.records import Count, Slot, Spend
from arcadebench.errors import BadInput
from arcadebench.store.recordings import JOURNAL_SUFFIX, MAX_RECORDING_BYTES, own_files
from arcadebench.util.files import read_bounded

_WARM_UP = "warm-up"
_NOTHING = msgspec.Raw()
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


class Line(msgspec.Struct, omit_defaults=True, gc=False):
    """One line of a journal, as JSON."""

    board: msgspec.Raw = _NOTHING  # as `Game.stored_board` gives it. Before format 3, no journal has one
    sent: int = 0  # 1 as a request goes out, and -1 once its cost is known
    estimate_usd: Amount | None = None  # what that request costs if nothing more is heard of it
    answer: Answer | None = None  # of paused play, with its cost
    spend: Spend | None = None  # of any other call
    step: msgspec.Raw = _NOTHING  # of timed play, in the game's own form
    keep: Count | None = None  # the game goes back to this many answers or steps
    held: Count = 0  # requests that the player's own failure held at this step
    outage: str = ""  # which held them
    waits: bool = False  # for a server that failed, before the next try


_encode, _decode = msgspec.json.Encoder().encode, msgspec.json.Decoder(Line).decode


class Journal:
    """`add` changes it in memory, and `write` hands that to the system, where it outlasts a kill."""

    def __init__(self, path: Path, slot: Slot | None) -> None:
        self.path = path
        self.slot = slot  # None for a warm-up
        self.board = _NOTHING
        self.answers: list[Answer] = []
        self.steps: list[msgspec.Raw] = []
        self.spend = Spend()
        self.holds: Counter[str] = Counter()  # by outage
        self._held_at: list[tuple[int, int, str]] = []  # the step, how many, and the outage
        self.lines = self.size = 0  # of what is written and sound
        self.damaged_lines = 0  # from the first that cannot be read, a torn last one apart
        self.damaged_spend = Spend()  # as far as those lines still tell
        self.is_waiting = False  # since a failure, nothing has been answered
        self._unwritten: list[bytes] = []
        self._unheard: list[float | None] = []  # an estimate for each request that is out

    @classmethod
    def start(cls, folder: Path, slot: Slot | None) -> "Journal":
        label = _WARM_UP if slot is None else f"{slot.position + 1:03d}{slot.suffix}"
        return cls(folder / f"{label}.{secrets.token_hex(4)}{JOURNAL_SUFFIX}", slot)

    @classmethod
    def unread(cls, path: Path) -> "Journal":
        label = re.match(r"(\d+)(?:-r(\d+))?\.", path.name)
        return cls(path, Slot(int(label[2] or 1), int(label[1]) - 1) if label else None)

    @classmethod
    def read(cls, path: Path) -> "Journal":
        """Its sound part. A request that was still out is charged at its estimate."""
        journal = cls.unread(path)
        journal._take_in(read_bounded(path, MAX_RECORDING_BYTES))
        for estimate_usd in list(journal._unheard):
            journal.add(Line(sent=-1, spend=Spend.abandoned(estimate_usd)))
        return journal

    def follow(self) -> None:
        """Takes in what another process has written since."""
        with self.path.open("rb") as file:
            file.seek(self.size)
            self._take_in(file.read(MAX_RECORDING_BYTES))

    def _take_in(self, content: bytes) -> None:
        *whole_lines, _torn = content.split(b"\n")
        rest, self.damaged_lines = Journal(self.path, None), 0
        for place, text in enumerate(whole_lines):
            try:
                (rest if self.damaged_lines else self)._apply(_decode(text))
            except (ValueError, RecursionError):
                self.damaged_lines = self.damaged_lines or len(whole_lines) - place
            if not self.damaged_lines:
                self.lines, self.size = self.lines + 1, self.size + len(text) + 1
        self.damaged_spend = rest.spend

    @property
    def progress(self) -> int:
        """The answers or steps that its game goes on from."""
        return len(self.answers) + len(self.steps)

    @property
    def held(self) -> tuple[int, str | None]:
        """The requests that were held since the last step, and the last outage to hold one."""
        since = [(held, outage) for step, held, outage in self._held_at if step == len(self.steps)]
        return (sum(held for held, _ in since), since[-1][1]) if since else (0, None)

    @property
    def is_resumable(self) -> bool:
        """Whether its game must go on from here, and cannot start again."""
        return bool(self.progress or self.holds)

    def mend(self) -> None:
        """Cuts the file back to its sound part. If more than a torn last line goes, a copy stays beside it."""
        if self.damaged_lines:
            shutil.copy(self.path, self.path.with_suffix(".damaged"))
        os.truncate(self.path, self.size)

    def add(self, line: Line) -> None:
        self._apply(line)
        self._unwritten.append(_encode(line) + b"\n")

    def write(self) -> None:
        content = b"".join(self._unwritten)
        file = os.open(self.path, _APPEND, 0o666)
        try:
            written = 0
            while written < len(content):
                written += os.write(file, content[written:])
        except OSError:
            with suppress(OSError):
                os.ftruncate(file, self.size)  # a full disk may have taken half a line
            raise
        finally:
            os.close(file)
        self.lines, self.size = self.lines + len(self._unwritten), self.size + len(content)
        self._unwritten.clear()

    def sync(self) -> None:
        """Waits for the disk itself, so that what is written outlasts a power cut too."""
        with self.path.open("ab") as file:
            os.fsync(file.fileno())

    def _apply(self, line: Line) -> None:
        self.board = line.board or self.board
        if line.sent > 0:
            self._unheard.append(line.estimate_usd)
        elif line.sent < 0 and self._unheard:
            self._unheard.pop()
        if line.answer:
            self.answers.append(line.answer)
        if spend := Spend.of([line.answer]) if line.answer else line.spend:
            self.spend += spend
        self.is_waiting = line.waits or (self.is_waiting and not (spend and spend.calls))
        if line.step:
            self.steps.append(line.step)
        if line.keep is not None:
            del self.answers[line.keep :], self.steps[line.keep :]
            self._held_at = [(min(step, line.keep), held, outage) for step, held, outage in self._held_at]
        if line.held:
            self.holds[line.outage] += line.held
            self._held_at.append((len(self.steps), line.held, line.outage))


def read_journals(folder: Path) -> list[Journal]:
    journals = []
    for path in sorted(own_files(folder, JOURNAL_SUFFIX)):
        try:
            journals.append(Journal.read(path))
        except BadInput:
            if path.exists():  # or else a run under way has just finished that game
                raise
    return journals
