"""One game's calls to the model: it saves them, and stops the run where failures are not the model's own."""

import asyncio
import itertools
import math
from collections.abc import Awaitable, Callable, Iterable

import msgspec

from arcadebench.contract.framing import exchanged, framed
from arcadebench.contract.player import Answer, Exchanged, Fatal, OpenCall, RateLimited, Request, Transient
from arcadebench.contract.records import R
from arcadebench.contract.referee import Postponed, Stopped
from arcadebench.runner.calls import Caller
from arcadebench.runner.sitting import Sitting
from arcadebench.store.journal import Journal, Line
from arcadebench.store.manifest import game_id
from arcadebench.store.recordings import MAX_RECORDING_BYTES

MOST_FAULTS_IN_A_ROW = 5
# The rest of a recording, prompts and all, must fit beside the answers.
MAX_JOURNAL_BYTES = MAX_RECORDING_BYTES * 7 // 8
_MOST_UNSYNCED_MS = 1000  # of free answers in one game


class GameClient(Caller):
    """The `ModelClient` of one game. Each request is in the journal before it goes out, so a kill hides no cost."""

    def __init__(self, sitting: Sitting, journal: Journal) -> None:
        timeout_s = sitting.entrant.options.timeout
        super().__init__(sitting.meter, journal, sitting.versions.reader, timeout_s, sitting.tell_of_wait)
        self.sitting = sitting
        self.batched = sitting.games if sitting.player.traits.batches else 1
        self.replaying = False
        self.earlier: list[Exchanged | None] = []  # one for each saved answer or step, in a run with history
        self._saved, self._resumed_at = iter(list(journal.answers)), journal.progress
        self._identity = sitting.folder.manifest.identity
        self._game = game_id(sitting.folder.manifest.run_id, journal.slot)
        self._faults_in_a_row = 0
        self._unsynced_ms = 0.0

    async def ask(self, request: Request) -> Answer:
        self.sitting.answerable = self.sitting.answerable or (request, True)
        answer = next(self._saved, None)
        self.replaying = answer is not None
        if answer is None:
            async with self.sitting.in_turn(paused=True):
                answer = await self.until_answered(request, in_game=True, paused=True)
            await self.secure(answer)
        self.remember([request], [answer])
        return answer

    async def practise(self, request: Request, *, paused: bool) -> Answer:
        async with self.sitting.in_turn(paused=paused):
            return await self.until_answered(request, paused=paused)

    async def time_once(self, request: Request, limit_s: float) -> float:
        try:
            return (await self.once(request, limit_s, paused=False)).latency_ms
        except (TimeoutError, Transient, RateLimited):
            return math.inf

    def take_back(self, last: int | None = None) -> None:
        kept = self._resumed_at if last is None else self.journal.progress - last
        self.journal.add(Line(keep=kept))
        del self.earlier[kept:]

    async def playing(self, play: Callable[[], Awaitable[R]]) -> R:
        """A game that ends on requests which brought nothing counts only if the player still answers another."""
        recording = await play()
        if self.trailing(lambda answer: answer.server_fault) and self.sitting.answerable:
            request, paused = self.sitting.answerable
            while (await self.practise(request, paused=paused)).server_fault and not self.sitting.insists:
                pass
        return recording

    async def once(self, request: Request, limit_s: float, *, in_game: bool = False, **how: bool) -> Answer:
        sitting = self.sitting
        if self.journal.size > MAX_JOURNAL_BYTES:
            raise Stopped(f"One game's answers passed the limit of {MAX_JOURNAL_BYTES // 10**6} MB. Make them shorter.")
        if sitting.held.stop:
            raise sitting.held.stop
        sent = framed(request, self._identity, self.earlier if in_game else ())
        answer = await super().once(sent, limit_s, in_game=in_game, **how)
        if fault := answer.server_fault:
            sitting.answerable = sitting.answerable or (request, how["paused"])
            self._count_fault(fault)
        else:
            self._faults_in_a_row = sitting.faults_in_a_row = 0
            sitting.answerable = request, how["paused"]
            sitting.held.note_answer(answer)
        return answer

    def _count_fault(self, fault: str) -> None:
        """In a row means in this game, or in all the player's games together."""
        self._faults_in_a_row += 1
        self.sitting.faults_in_a_row += 1
        in_a_row = max(self._faults_in_a_row, self.sitting.faults_in_a_row)
        if in_a_row >= MOST_FAULTS_IN_A_ROW and not self.sitting.insists:
            said = f"{in_a_row} requests in a row brought no answer of the model's own. The last: {fault.rstrip('.')}."
            raise self.stopping(Postponed(f"{said} They do not count. To score them as they are, add --insist."))

    def opening(self, in_game: bool) -> OpenCall:
        return OpenCall(self._game, self.journal.progress) if in_game else OpenCall()

    def write(self) -> None:
        self.sitting.folder.write(self.journal)

    def note_answer(self, answer: Answer, reached: OpenCall, *, paused: bool) -> None:
        """On a running clock the referee saves a step in its place. Another model's answer is only paid for."""
        other_model = self.sitting.note_server(answer, reached.warning)
        if reached.game and paused and not other_model:
            self.journal.add(Line(sent=-1, answer=answer))
        else:
            super().note_answer(answer, reached, paused=paused)
        if other_model:
            raise Fatal(other_model)

    def stopping(self, stop: Stopped) -> Stopped:
        """The game will go on from before the requests that brought nothing."""
        self.take_back(self.trailing(lambda answer: answer.server_fault))
        return stop

    def trailing(self, is_counted: Callable[[Answer], object]) -> int:
        """How many of the last saved answers or steps are of this kind."""
        steps = (msgspec.json.decode(step, type=Answer) for step in reversed(self.journal.steps))
        return sum(1 for _ in itertools.takewhile(is_counted, itertools.chain(reversed(self.journal.answers), steps)))

    def remember(self, requests: Iterable[Request], answers: Iterable[Answer]) -> None:
        if self._identity.history:
            self.earlier += map(exchanged, requests, answers)

    async def secure(self, answer: Answer) -> None:
        """Written, an answer outlasts a kill. One that cost money or time must outlast a power cut too."""
        self._unsynced_ms += answer.latency_ms
        if self.meter.is_paid or self._unsynced_ms >= _MOST_UNSYNCED_MS:
            self._unsynced_ms = 0.0
            await self.sitting.folder.save(self.journal)
        else:
            self.write()
            await asyncio.sleep(0)  # a player that never waits must not starve the other games
