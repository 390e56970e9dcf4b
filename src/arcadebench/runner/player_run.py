"""One player's part in one command: its folder, its games left to play, and what became of each attempt."""

import asyncio
import heapq
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, closing
from typing import Any

from arcadebench.contract.framing import exchanged, framed
from arcadebench.contract.player import Answer, Player
from arcadebench.contract.records import Slot, Versions
from arcadebench.contract.referee import Aborted, Referee, RefereeContext, Stopped
from arcadebench.runner.budget import Budget, CapReached, Meter
from arcadebench.runner.client import JournalClient
from arcadebench.runner.entrants import PlannedRun
from arcadebench.runner.forecast import RunForecast
from arcadebench.runner.held import HeldShare
from arcadebench.runner.progress import Status
from arcadebench.runner.shared_client import SharedClient
from arcadebench.store.load import run_from
from arcadebench.store.manifest import AttemptOutcome, now
from arcadebench.store.medians import Scorers
from arcadebench.store.run import Run
from arcadebench.store.writer import RunFolder
from arcadebench.util.text import count, duration, excerpt, redact

MOST_ABORTS = 3
_FOUND = {
    "lost": "An open game's journal was removed. Its spend counts. It is played again, so this run will not rank.",
    "damaged": "A journal was damaged. Its game goes on from the part that can be read, and the run's row will say so.",
}


class PlayerRun:
    def __init__(self, planned: PlannedRun, label: str, scorers: Scorers, tell: Callable[[str], None]) -> None:
        self.game = planned.game
        self.label = label
        self.planned = planned
        self.folder = RunFolder(
            planned.folder, planned.game, planned.identity, planned.player.fingerprint if planned.player else None
        )
        self.waiting: list[Slot] = []  # a heap of slots
        self.playing: set[Slot] = set()
        self.parallel = 1
        self.stop: Stopped | None = None  # why its other games are not started
        self.tell = tell
        self._boards = planned.boards
        self._options = planned.options
        self._scorers = scorers
        self._forecast = RunForecast(planned, self.folder)
        self._reused = 0
        self._aborts = 0
        self._waves: dict[Slot, int] = {}  # for each game, how many had finished when it started
        self._shared: SharedClient | None = None
        self._referee: Referee[Any, Any] | None = None

    def open(self) -> None:
        folder, opened = self.folder, now()
        folder.open(self._options.stored(), fresh=self._options.fresh)
        self.waiting = [slot for slot in self.planned.slots if slot not in folder.played]
        self._reused = len(self.planned.slots) - len(self.waiting)
        for notice in self.planned.notices:
            self.tell(notice)
        if folder.moved_aside:
            self.tell(f"The old run was moved to {folder.moved_aside}.")
        if self._reused:
            first = min(played.origin.started for played in folder.played.values()).astimezone()
            model = f" by {folder.manifest.model}" if folder.manifest.model else ""
            advice = " If the model has changed since, use --fresh." if self.planned.player else ""
            self.tell(f"Reused {count(self._reused, 'game')}, played from {first:%Y-%m-%d %H:%M}{model}.{advice}")
        if self.planned.player:
            self._tell_of_changes(self.planned.player)
        if saved := sum(journal.progress for journal in folder.journals.values()):
            self.tell(f"Going on from {count(saved, 'saved answer')} in {count(len(folder.journals), 'open game')}.")
        if folder.manifest.finished.keys() & set(self.waiting):
            self.tell("A finished game's recording was removed. It is played again, so this run will not rank.")
        found = {attempt.outcome for attempt in folder.manifest.attempts if attempt.ended >= opened}
        for outcome in found & _FOUND.keys():
            self.tell(_FOUND[outcome])
        if folder.journals:  # the games that finished beside them were the short ones
            self._waves = dict.fromkeys([*folder.played, *filter(None, folder.journals), Slot(1, 0)], -1)

    def _tell_of_changes(self, player: Player) -> None:
        manifest = self.folder.manifest
        versions = zip(Versions._fields, manifest.versions, self.folder.newest, strict=True)
        if older := [
            f"{kind} version {theirs} (the newest is {ours})" for kind, theirs, ours in versions if theirs < ours
        ]:
            self.tell(f"This run goes on under {' and '.join(older)}. --fresh starts one under the newest.")
        if manifest.identity.player_hash != player.fingerprint:
            self.tell(
                f"The run in {self.folder.path} was stored by an older release, which did not tell this player from "
                "others that differ only in their arguments or query. If it is another's, use --fresh."
            )
        if manifest.attributes is None or not (manifest.finished or self.folder.journals):
            manifest.attributes = dict(player.attributes) or None
        # One that only playing sets is missing from a new object.
        if changed := [
            name for name, old in (manifest.attributes or {}).items() if player.attributes.get(name, old) != old
        ]:
            self.tell(
                f"This player differs from the one that began the run in {excerpt(', '.join(changed))}. "
                "If that makes it another player, use --fresh or another --name."
            )

    @asynccontextmanager
    async def connected(self, budget: Budget) -> AsyncIterator[None]:
        player, options = self.planned.player, self._options
        assert player
        manifest, mode = self.folder.manifest, self.planned.mode
        asked = len(self.waiting), options.parallel, options.timeout
        is_resumed = bool(self.folder.played or self.folder.journals)
        context = RefereeContext(
            player, mode, manifest.versions, options.game, *asked, self.tell, options.insist, is_resumed
        )
        held = HeldShare(self.planned, self.folder, self.game.scorer(mode), self.tell)
        self._shared = SharedClient(context, self.folder, Meter(player, budget, self.folder.spend), held)
        try:
            player.tell = self.tell
            await player.open()
            manifest.sittings[-1].hardware, manifest.ignored = player.hardware, tuple(player.ignored)
            if player.ignored:
                self.tell(f"This model ignores {' and '.join(player.ignored)}, and its row will say so.")
            self._referee = self.game.referee(context)
            await player.check(
                framed(request, manifest.identity, [exchanged(request, Answer(text="..."))] * manifest.identity.history)
                for request in self._referee.long_requests(self._boards)
            )
            yield
        finally:
            if self._referee:
                self._referee.close()
            await player.close()

    async def warm_up(self) -> None:
        assert self._referee and self._shared
        journal = await self.folder.start(None)
        try:
            with closing(JournalClient(self._shared, journal)) as client:
                self.parallel = min(len(self.waiting), await self._referee.warm_up(client))
        finally:
            self.folder.end_attempt(journal, "warm-up")
        await self.folder.flush()
        outlook = self._referee.outlook([self._boards[slot.position] for slot in self.waiting], self.parallel)
        self.tell(f"Playing {count(len(self.waiting), 'game')}, {self.parallel} at once. {outlook}".strip())

    async def play_reference(self) -> None:
        """The next game that is waiting."""
        slot, name = heapq.heappop(self.waiting), self.planned.identity.reference
        assert name
        origin = self.folder.manifest.origin(slot)
        await self.folder.finish(
            await asyncio.to_thread(self.game.play_reference, name, self._boards[slot.position], origin)
        )

    def start_game(self) -> asyncio.Task[None]:
        slot = heapq.heappop(self.waiting)
        self.playing.add(slot)
        self._waves.setdefault(slot, len(self.folder.played))
        return asyncio.create_task(self._play(slot))

    async def _play(self, slot: Slot) -> None:
        assert self._referee and self._shared
        aborts_before, board = self._aborts, self._boards[slot.position]
        try:
            journal = await self.folder.start(slot, self.game.stored_board(board))
            with closing(JournalClient(self._shared, journal)) as client, self._forecast.timing(journal):
                recording = await self._referee.play(board, client, self.folder.manifest.origin(slot))
                await client.confirm_ending()
        except Aborted as abort:
            self._cut_short(slot, "aborted", str(abort))
            # Games that were open together fail together, and count as one abort.
            if aborts_before == self._aborts:
                self._answer_abort(abort)
        except (CapReached, asyncio.CancelledError) as stop:
            cause = "the cap was reached" if isinstance(stop, CapReached) else "the run was interrupted"
            self._cut_short(slot, "paused", cause)
            raise
        except Stopped as stop:
            self._cut_short(slot, "paused" if self.planned.mode.timed else "aborted", str(stop))
            raise
        else:
            await self.folder.finish(recording)
        finally:
            self.playing.remove(slot)

    def _cut_short(self, slot: Slot, outcome: AttemptOutcome, cause: str) -> None:
        heapq.heappush(self.waiting, slot)
        board = self.game.board_id(self._boards[slot.position])
        self.folder.end_attempt(self.folder.journal(slot), outcome, board, redact(cause)[:1000])

    def _answer_abort(self, abort: Aborted) -> None:
        self._aborts += 1
        if self._aborts >= MOST_ABORTS:
            advice = " Try a lower --parallel, on a quieter machine." if abort.crowded else ""
            raise Stopped(f"Games were aborted {MOST_ABORTS} times. In the last, {abort}.{advice}")
        if abort.crowded:
            self.parallel = max(1, min(self.parallel, len(self.playing)) // 2)
        self.tell(f"A game was aborted and does not count: {abort}. It is played again, {self.parallel} at once.")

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

    def status(self) -> Status:
        run = self.run()
        unfinished = [slot for slot in self.planned.slots if slot not in self.folder.played]
        # Of games that start together the short ones finish first, so they count only once they all have.
        wave = self._waves.get(unfinished[0], -2) if unfinished else -2
        before = run.played[: self.planned.slots.index(unfinished[0])] if unfinished else run.played
        settled = [game.result for game in before if self._waves.get(game.origin.slot) != wave]
        headline = run.scorer.columns()[0]
        figures = [f"{headline.heading} {headline.value_text(run.summarize(settled))}" if settled else ""]
        if self._referee and self._shared:
            figures += [self._open_games(), self._referee.live(), self._shared.held.live()]
            if unfinished and (left_s := self._forecast.seconds_left(unfinished, self.parallel)) is not None:
                figures.append(f"{'about' if settled else 'up to'} {duration(left_s)} left")
        left = self.expected_cost(unfinished) if self.planned.player else 0.0
        projected = None if left is None else (run.spend.usd or 0) + left
        return Status(
            self.label, len(run.played), len(self.planned.slots), figures, run.spend, projected, bool(settled)
        )

    def _open_games(self) -> str:
        made = [journal.progress for slot, journal in self.folder.journals.items() if slot in self.playing]
        reached = " to ".join(dict.fromkeys(f"{each:,}" for each in (min(made, default=0), max(made, default=0))))
        return f"{len(made)} open at {'step' if self.game.call == 'choose' else 'reply'} {reached}" if made else ""

    def run(self) -> Run:
        """The games that were asked for, as far as they are finished."""
        folder = self.folder
        games = [folder.played[slot] for slot in self.planned.slots if slot in folder.played]
        run = run_from(folder.path, folder.manifest, games, folder.spend, self._scorers)
        run.reused = self._reused
        return run
