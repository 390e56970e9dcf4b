"""One player's part in one command: its folder, its games left to play, and what became of each attempt."""

import asyncio
import heapq
from collections.abc import Collection, Iterator
from contextlib import AsyncExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from arcadebench.contract.framing import longest
from arcadebench.contract.player import Ready, Request
from arcadebench.contract.records import Identity, Slot, Versions
from arcadebench.contract.referee import Stopped
from arcadebench.runner.budget import Budget, CapReached, Meter
from arcadebench.runner.calls import Caller
from arcadebench.runner.choosing import choose_run
from arcadebench.runner.client import GameClient
from arcadebench.runner.entrants import Entrant
from arcadebench.runner.folders import Stored
from arcadebench.runner.forecast import Forecast
from arcadebench.runner.progress import Status, Watcher
from arcadebench.runner.same_model import Recognizer, Verdict
from arcadebench.runner.sitting import Sitting
from arcadebench.runner.timed import ClockedClient, Clocks
from arcadebench.store.journal import Journal
from arcadebench.store.load import run_from
from arcadebench.store.manifest import AttemptOutcome, Manifest
from arcadebench.store.medians import Scorers
from arcadebench.store.run import Run
from arcadebench.store.writer import RunFolder
from arcadebench.util.text import count, duration, redact

_FOUND = {
    "lost": "An open game's journal was removed. Its spend counts. It is played again, so this run will not rank.",
    "damaged": "A journal was damaged. Its game goes on from the part that can be read, and the run's row will say so.",
}


class PlayerRun:
    def __init__(self, entrant: Entrant, label: str, budget: Budget, watcher: Watcher, exits: AsyncExitStack) -> None:
        """`watcher` is this player's own. `exits` closes the player when the command ends."""
        self.entrant, self.label, self.tell = entrant, label, watcher.tell
        self.folder = RunFolder(entrant.folder, entrant.game, entrant.identity)
        self.meter = entrant.player and Meter(entrant.player, budget)
        self.waiting = list(entrant.slots)  # a heap
        self.playing: set[Slot] = set()
        self.parallel = 1
        self.stop: Stopped | None = None  # why its other games are not started
        self.is_open = False
        self._watcher, self._exits = watcher, exits
        self._ready: Ready | None = None
        self._reused = 0
        self._waves: dict[Slot, int] = {}  # for each game, how many had finished when it started
        self._sitting: Sitting | None = None
        self._clocks: Clocks | None = None

    async def open(self, stored: list[Stored]) -> None:
        """Opens whichever of these runs is this model's, or else a new one. What the check cost is noted there."""
        entrant, checks = self.entrant, Journal(Path(), None)
        try:
            path, run = await choose_run(entrant, stored, partial(self._verdict, checks), self._watcher)
        except BaseException:
            if checks.spend.known_usd:
                self._open_folder(stored[0].folder, stored[0].manifest.identity, checks, fresh=False).close()
            raise
        fresh = not run and (entrant.options.fresh or any(each.folder == path for each in stored))
        self.folder = self._open_folder(path, run.manifest.identity if run else entrant.identity, checks, fresh=fresh)
        self.is_open = True
        if self.meter:
            self.meter.go_on_from(self.folder.spend.beyond(checks.spend))
        self.waiting = [slot for slot in entrant.slots if slot not in self.folder.played]
        self._reused = len(entrant.slots) - len(self.waiting)
        self._forecast = Forecast(entrant, self.folder)
        if self.folder.journals:  # the games that finished beside them were the short ones
            self._waves = dict.fromkeys([*self.folder.played, *filter(None, self.folder.journals), Slot(1, 0)], -1)
        for notice in (*entrant.notices, *_what_was_found(entrant, self.folder, self._reused)):
            self.tell(notice)

    def _open_folder(self, path: Path, identity: Identity, checks: Journal, *, fresh: bool) -> RunFolder:
        folder = RunFolder(path, self.entrant.game, identity)
        folder.open(self.entrant.options.stored(), fresh=fresh)
        folder.note_spend(checks.spend)
        return folder

    async def _verdict(self, checks: Journal, run: Stored) -> Verdict:
        assert self.meter
        if self.meter.player.traits.evidence == "fingerprint":
            return "same"
        await self._connect(run.manifest)
        with self._recognizing(checks, run.manifest) as recognizer:
            return await recognizer.verdict(run.folder)

    @contextmanager
    def _recognizing(self, journal: Journal, manifest: Manifest) -> Iterator[Recognizer]:
        assert self.meter
        entrant = self.entrant
        with closing(
            Caller(self.meter, journal, manifest.reader_version, entrant.options.timeout, self.tell)
        ) as caller:
            yield Recognizer(caller, entrant.game.call, paused=not entrant.mode.timed)

    async def _connect(self, manifest: Manifest) -> Ready:
        assert self.meter
        if self._ready is None:
            self._exits.push_async_callback(self.meter.player.close)
            self._ready = await self.meter.player.open(self.tell, manifest.form)
        return self._ready

    async def get_ready(self) -> None:
        """Opens the player, and lets it refuse what it cannot take before anything is spent on a game."""
        assert self.meter
        player, manifest = self.meter.player, self.folder.manifest
        manifest.sittings[-1].hardware, manifest.ignored = await self._connect(manifest)
        if manifest.ignored:
            self.tell(f"This model ignores {' and '.join(manifest.ignored)}, and its row will say so.")
        self._sitting = Sitting(self.entrant, self.folder, self.meter, self.tell)
        self._referee = self._forecast.referee = self.entrant.game.referee(self._sitting)
        if fed := await player.check(self._sample_requests()):
            self.folder.keep_fed(fed)

    def _sample_requests(self) -> Iterator[Request]:
        return (longest(each, self.entrant.identity) for each in self._referee.sample_requests(self.entrant.boards))

    async def warm_up(self) -> None:
        sitting, folder, referee = self._sitting, self.folder, self._referee
        assert sitting
        journal = await folder.start(None)
        try:
            with closing(GameClient(sitting, journal)) as client:
                self.parallel = min(len(self.waiting), await referee.warm_up(client))
            with self._recognizing(journal, folder.manifest) as recognizer:
                folder.keep_sample(await recognizer.opening_sample(self._sample_requests()))
        finally:
            folder.end_attempt(journal, "warm-up")
        await folder.flush()
        if referee.timing:
            await sitting.player.keep_ready(self.parallel)
            self._clocks = Clocks(sitting.meter, referee.timing, self.parallel)
            self._exits.callback(self._clocks.lag.close)
        outlook = referee.outlook([self.entrant.boards[slot.position] for slot in self.waiting], self.parallel)
        self.tell(f"Playing {count(len(self.waiting), 'game')}, {self.parallel} at once. {outlook}".strip())

    async def wind_down(self) -> None:
        """After its last game: notes the answers by which the next command will know the model."""
        checks = Journal(Path(), None)
        try:
            with self._recognizing(checks, self.folder.manifest) as recognizer:
                if (sample := await recognizer.closing_sample(self.folder.path)) is not None:
                    self.folder.keep_sample(sample)
        finally:
            self.folder.note_spend(checks.spend)

    async def play_reference(self) -> None:
        """The next game that is waiting."""
        slot, entrant = heapq.heappop(self.waiting), self.entrant
        assert entrant.identity.reference
        game = entrant.identity.reference, entrant.boards[slot.position], self.folder.manifest.origin(slot)
        await self.folder.finish(await asyncio.to_thread(entrant.game.play_reference, *game))

    def start_game(self) -> asyncio.Task[None]:
        slot = heapq.heappop(self.waiting)
        self.playing.add(slot)
        self._waves.setdefault(slot, len(self.folder.played))
        return asyncio.create_task(self._play(slot))

    async def _play(self, slot: Slot) -> None:
        sitting, board = self._sitting, self.entrant.boards[slot.position]
        assert sitting
        try:
            journal = await self.folder.start(slot, self.entrant.game.stored_board(board))
            client = ClockedClient(sitting, journal, self._clocks) if self._clocks else GameClient(sitting, journal)
            with closing(client), self._forecast.timing(journal):
                recording = await client.playing(
                    partial(self._referee.play, board, client, self.folder.manifest.origin(slot))
                )
        except (CapReached, asyncio.CancelledError) as stop:
            cause = "the cap was reached" if isinstance(stop, CapReached) else "the run was interrupted"
            self._cut_short(slot, "paused", cause)
            raise
        except Stopped as stop:
            self._cut_short(slot, "paused" if self.entrant.mode.timed else "aborted", str(stop))
            raise
        else:
            await self.folder.finish(recording)
        finally:
            self.playing.remove(slot)

    def _cut_short(self, slot: Slot, outcome: AttemptOutcome, cause: str) -> None:
        heapq.heappush(self.waiting, slot)
        board = self.entrant.game.board_id(self.entrant.boards[slot.position])
        self.folder.end_attempt(self.folder.journal(slot), outcome, board, redact(cause)[:1000])

    def expected_cost(self, slots: Collection[Slot]) -> float | None:
        """What these games have still to spend, if calls have a price."""
        if not slots:
            return 0.0
        call_usd = self.folder.spend.mean_usd
        return None if call_usd is None else call_usd * sum(self._forecast.calls_left(slots))

    def cost_of_starting(self) -> float:
        """A warm-up and one game, if earlier warm-ups cost anything. Without one, every call is progress."""
        warm_ups = [
            attempt.spend.known_usd for attempt in self.folder.manifest.attempts if attempt.outcome == "warm-up"
        ]
        return max(warm_ups) + (self.expected_cost(self.waiting[:1]) or 0) if any(warm_ups) else 0.0

    def status(self, scorers: Scorers) -> Status:
        run = self.run(scorers)
        unfinished = [slot for slot in self.entrant.slots if slot not in self.folder.played]
        # Of games that start together the short ones finish first, so they count only once they all have.
        wave = self._waves.get(unfinished[0], -2) if unfinished else -2
        before = run.played[: self.entrant.slots.index(unfinished[0])] if unfinished else run.played
        settled = [game.result for game in before if self._waves.get(game.origin.slot) != wave]
        headline = run.scorer.columns()[0]
        figures = [f"{headline.heading} {headline.value_text(run.summarize(settled))}" if settled else ""]
        if self._sitting:
            figures += [self._open_games(), self._referee.live(), self._sitting.held.live()]
            if unfinished and (left_s := self._forecast.seconds_left(unfinished, self.parallel)) is not None:
                figures.append(f"{'about' if settled else 'up to'} {duration(left_s)} left")
        left = self.expected_cost(unfinished) if self._sitting else 0.0
        projected = None if left is None else (run.spend.usd or 0) + left
        return Status(
            self.label, len(run.played), len(self.entrant.slots), figures, run.spend, projected, bool(settled)
        )

    def _open_games(self) -> str:
        made = [journal.progress for slot, journal in self.folder.journals.items() if slot in self.playing]
        reached = " to ".join(dict.fromkeys(f"{each:,}" for each in (min(made, default=0), max(made, default=0))))
        return (
            f"{len(made)} open at {'step' if self.entrant.game.call == 'choose' else 'reply'} {reached}" if made else ""
        )

    def run(self, scorers: Scorers) -> Run:
        """The games that were asked for, as far as they are finished."""
        folder = self.folder
        games = [folder.played[slot] for slot in self.entrant.slots if slot in folder.played]
        run = run_from(folder.path, folder.manifest, games, folder.spend, scorers)
        run.reused = self._reused
        return run


def _what_was_found(entrant: Entrant, folder: RunFolder, reused: int) -> Iterator[str]:
    """In the folder that was just opened."""
    manifest = folder.manifest
    if folder.moved_aside:
        yield f"The old run was moved to {folder.moved_aside}, and no longer counts."
    if reused:
        first = min(played.origin.started for played in folder.played.values()).astimezone()
        model = f" by {manifest.model}" if manifest.model else ""
        yield f"Reused {count(reused, 'game')} in {folder.path}, played from {first:%Y-%m-%d %H:%M}{model}."
    versions = zip(Versions._fields, manifest.versions, folder.newest, strict=True)
    older = [f"{kind} version {theirs} (the newest is {ours})" for kind, theirs, ours in versions if theirs < ours]
    if older and entrant.player:
        yield f"This run goes on under {' and '.join(older)}. --fresh starts one under the newest."
    if saved := sum(journal.progress for journal in folder.journals.values()):
        yield f"Going on from {count(saved, 'saved answer')} in {count(len(folder.journals), 'open game')}."
    if any(slot in manifest.finished and slot not in folder.played for slot in entrant.slots):
        yield "A finished game's recording was removed. It is played again, so this run will not rank."
    yield from (_FOUND[outcome] for outcome in _FOUND.keys() & folder.mended)
