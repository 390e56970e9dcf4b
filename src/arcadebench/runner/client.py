"""One game's calls to the model: it times, meters, retries and saves them."""

import asyncio
import itertools
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec
from msgspec.structs import replace

from arcadebench.contract.adapter import as_prompt, choice_schema, read_option
from arcadebench.contract.framing import exchanged, framed
from arcadebench.contract.player import (
    OPEN_CALL,
    Answer,
    Exchanged,
    Failure,
    Fatal,
    Filtered,
    NewForm,
    OpenCall,
    Player,
    Prompt,
    Question,
    RateLimited,
    Request,
    Transient,
)
from arcadebench.contract.records import Spend
from arcadebench.contract.referee import A, Postponed, Stopped
from arcadebench.players.http.errors import image_refusal
from arcadebench.runner.retries import Backoff, Retried
from arcadebench.runner.shared_client import SharedClient, now_s
from arcadebench.store.journal import Journal, Line
from arcadebench.store.manifest import game_id
from arcadebench.store.recordings import MAX_RECORDING_BYTES
from arcadebench.util.text import duration, excerpt, redact

MOST_FAULTS_IN_A_ROW = 5
SLOW_START_S = 300
# The rest of a recording, prompts and all, must fit beside the answers.
MAX_JOURNAL_BYTES = MAX_RECORDING_BYTES * 7 // 8
_FREE = Spend()
_Purpose = Literal["answer", "step", "practice"]  # the client saves an answer, and the referee makes a step of it
_MOST_UNSYNCED_MS = 1000  # of free answers in one game


async def call(player: Player, request: Request, reader_version: int, *, paused: bool = False) -> Answer:
    """One attempt, timed, priced and read. Only the player's part of it counts as latency."""
    sent = request
    if isinstance(request, Question) and player.adapted:
        sent = replace(as_prompt(request), schema=choice_schema(request))
    if isinstance(sent, Prompt):
        sent = replace(sent, paused=paused)
    time = asyncio.get_running_loop().time
    started = time()
    try:
        answer = await (player.choose(sent) if isinstance(sent, Question) else player.reply(sent))
    except Filtered as filtered:
        answer = replace(filtered.paid or Answer(cost_usd=0.0), error=str(filtered), stop="refusal")
    except Failure as failure:
        if failure.paid:
            player.pricing.settle(failure.paid)
        raise image_refusal(sent, failure) or failure from None
    answer.latency_ms = round((time() - started) * 1000, 2)
    answer.text = redact(answer.text)
    answer.reasoning = answer.reasoning and redact(answer.reasoning)
    player.pricing.settle(answer)
    if isinstance(request, Question) and player.adapted:
        answer.choice = read_option(request.options, answer, reader_version)
    return answer


class JournalClient:
    """The `ModelClient` of one game. Each request is in the journal before it goes out, so a kill hides no cost."""

    def __init__(self, shared: SharedClient, journal: Journal) -> None:
        self._shared = shared
        self._context = shared.context
        self._journal = journal
        self._saved = iter(list(journal.answers))
        self._identity = shared.folder.manifest.identity
        self._game = game_id(shared.folder.manifest.run_id, journal.slot)
        self._earlier: list[Exchanged | None] = []  # one for each saved answer or step, in a run with history
        self._asked: Request | None = None
        self._backoff: Backoff | None = None
        self._faults_in_a_row = 0
        self._has_clock = False
        self._unsynced_ms = 0.0
        self._broken: list[tuple[float | None, Request, OpenCall]] = []  # to be charged once an answer shows a price
        self.replaying = False
        self.abandoned_cost: float | None = None

    @property
    def usual_cost(self) -> float | None:
        return self._shared.meter.usual_usd

    @property
    def held(self) -> tuple[int, str | None]:
        return self._journal.held

    async def ask_once(self, request: Request) -> Answer:
        purpose: _Purpose = "step" if self._journal.slot else "practice"
        self._asked = request
        return await self._shared.in_turn(lambda: self._call(request, purpose, paused=False), paused=False)

    async def practise(self, request: Request, *, paused: bool) -> Answer:
        return await self._shared.in_turn(lambda: self._persist(request, "practice", paused=paused), paused=paused)

    async def ask(self, request: Request) -> Answer:
        self._shared.probe = self._shared.probe or (request, True)
        answer = next(self._saved, None)
        self.replaying = answer is not None
        if answer is None:
            answer = await self._shared.in_turn(lambda: self._persist(request, "answer", paused=True), paused=True)
            await self._secure(answer)
        self._remember([request], [answer])
        return answer

    def _remember(self, requests: Iterable[Request | None], answers: Iterable[Answer]) -> None:
        if self._identity.history:
            pairs = zip(requests, answers, strict=True)
            self._earlier += (exchanged(request, answer) if request else None for request, answer in pairs)

    async def confirm_ending(self) -> None:
        """A game that ends on requests which brought nothing counts only if the player still answers another."""
        if self._unanswered() and self._shared.probe:
            request, paused = self._shared.probe
            while (await self.practise(request, paused=paused)).server_fault and not self._context.insist:
                pass

    async def _persist(self, request: Request, purpose: _Purpose, *, paused: bool) -> Answer:
        limit_s = self._context.timeout_s if paused else min(self._context.timeout_s, SLOW_START_S)
        while True:
            try:
                async with asyncio.timeout(limit_s):
                    return await self._call(request, purpose, paused=paused)
            except TimeoutError:
                if not paused:
                    raise self._its_fault(Postponed(f"No answer came in {duration(limit_s)}. Is it stuck?")) from None
                await self.wait_after(TimeoutError(f"No answer within the --timeout of {limit_s:g} s"))
            except (Transient, RateLimited) as failure:
                await self.wait_after(failure)

    async def wait_after(self, failure: Retried) -> None:
        shared = self._shared
        shared.folder.write(self._journal)
        self._backoff = self._backoff or Backoff(shared.tell_of_wait, has_answered=shared.meter.answered.calls > 0)
        try:
            await self._backoff.wait(failure)
        except Postponed as stop:
            raise self._its_fault(stop) from None

    def hold(self, failure: Exception, steps_back: int = 0) -> None:
        if held := steps_back + (not self.held[0]):
            self.go_back(self._journal.progress - steps_back)
            self._journal.add(Line(held=held, outage=self._shared.outage()))
            self._shared.folder.write(self._journal)
            self._shared.held.review(str(failure))

    def _its_fault(self, stop: Stopped) -> Stopped:
        """The game will go on from before the requests that brought nothing. On a running clock they are held."""
        if self._has_clock:
            self.hold(stop, self._unanswered())
        else:
            self.go_back(self._journal.progress - self._unanswered())
        return stop

    def _unanswered(self) -> int:
        """How many of the last saved answers or steps hold nothing that the model wrote."""
        steps = (msgspec.json.decode(step, type=Answer) for step in reversed(self._journal.steps))
        saved = itertools.chain(reversed(self._journal.answers), steps)
        return sum(1 for _ in itertools.takewhile(lambda answer: answer.server_fault, saved))

    def keep(self, step: Answer) -> None:
        self._journal.add(Line(step=msgspec.Raw(msgspec.json.encode(step))))
        self._remember([self._asked], [step])

    async def save(self, step: Answer) -> None:
        self.keep(step)
        await self._secure(step)

    async def _secure(self, answer: Answer) -> None:
        """Written, an answer outlasts a kill. One that cost money or time must outlast a power cut too."""
        self._unsynced_ms += answer.latency_ms
        if answer.cost_usd or self._context.player.paid or self._unsynced_ms >= _MOST_UNSYNCED_MS:
            self._unsynced_ms = 0.0
            await self._shared.folder.save(self._journal)
        else:
            self._shared.folder.write(self._journal)
            await asyncio.sleep(0)  # a player that never waits must not starve the other games

    def kept(self, kind: type[A], asked: Callable[[list[A]], Iterable[Request]] | None = None) -> list[A]:
        self._has_clock = True
        try:
            steps = [msgspec.json.decode(step, type=kind) for step in self._journal.steps]
        except msgspec.DecodeError as error:
            raise Stopped(f"{self._journal.path}: was edited ({excerpt(str(error))}). Use --fresh.") from None
        self._remember(asked(steps) if asked else [None] * len(steps), steps)
        return steps

    def go_back(self, length: int) -> None:
        self._journal.add(Line(keep=length))
        del self._earlier[length:]

    async def _call(self, request: Request, purpose: _Purpose, *, paused: bool) -> Answer:
        """One attempt, in as many forms as it takes."""
        if self._journal.size > MAX_JOURNAL_BYTES:
            raise Stopped(f"One game's answers passed the limit of {MAX_JOURNAL_BYTES // 10**6} MB. Make them shorter.")
        if self._shared.held.stop:
            raise self._shared.held.stop
        while True:
            try:
                answer = await self._paid_call(request, purpose, paused=paused)
            except Fatal as failure:
                raise self._its_fault(Stopped(str(failure))) from None
            except NewForm:
                continue
            self._backoff = None
            self._charge_broken()
            if fault := answer.server_fault:
                self._count_fault(fault)
                self._shared.probe = self._shared.probe or (request, paused)
            else:
                self._faults_in_a_row = 0
                self._shared.note_own_answer(request, answer, paused=paused)
            return answer

    def _count_fault(self, fault: str) -> None:
        """In a row means in this game, or in all the player's games together."""
        self._faults_in_a_row += 1
        self._shared.faults_in_a_row += 1
        in_a_row = max(self._faults_in_a_row, self._shared.faults_in_a_row)
        if in_a_row >= MOST_FAULTS_IN_A_ROW and not self._context.insist:
            said = f"{in_a_row} requests in a row brought no answer of the model's own. The last: {fault.rstrip('.')}."
            raise self._its_fault(Postponed(f"{said} They do not count. To score them as they are, add --insist."))

    async def _paid_call(self, request: Request, purpose: _Purpose, *, paused: bool) -> Answer:
        """Whatever becomes of the request, it is counted once."""
        shared, journal, meter = self._shared, self._journal, self._shared.meter
        reached = OpenCall() if purpose == "practice" else OpenCall(self._game, journal.progress)
        request = framed(request, self._identity, () if purpose == "practice" else self._earlier)
        estimate_usd, sent_at = meter.send(request), now_s()
        journal.add(Line(sent=1, estimate_usd=estimate_usd))
        OPEN_CALL.set(reached)
        try:
            shared.folder.write(journal)
            answer = await call(self._context.player, request, shared.folder.manifest.reader_version, paused=paused)
            shared.note_server(answer, reached.warning)
        except asyncio.CancelledError:  # providers bill a request that nobody waited for
            self.abandoned_cost = meter.estimate(request, reached.written_chars, now_s() - sent_at)
            self._settle(estimate_usd, Spend.abandoned(self.abandoned_cost))
            raise
        except BaseException as error:
            paid = error.paid if isinstance(error, Failure) else None
            if paid and not (reached.began and meter.lacks_output(paid)):
                self._settle(estimate_usd, Spend.of_one(paid))
            elif reached.began:
                self._broken.append((estimate_usd, request, reached))
                if meter.usual_usd is not None:
                    self._charge_broken()
            else:
                self._settle(estimate_usd, _FREE)
            raise
        meter.count_answer(request, answer, estimate_usd)
        journal.add(Line(sent=-1, answer=answer) if purpose == "answer" else Line(sent=-1, spend=Spend.of_one(answer)))
        return answer

    def close(self) -> None:
        self._charge_broken()

    def _charge_broken(self) -> None:
        """For the answers that the server began and did not end. Until then they count as in flight."""
        for estimate_usd, request, reached in self._broken:
            self._settle(estimate_usd, Spend.abandoned(self._shared.meter.estimate(request, reached.written_chars)))
        self._broken = []

    def _settle(self, estimate_usd: float | None, spend: Spend) -> None:
        self._shared.meter.settle(estimate_usd, spend)
        self._journal.add(Line(sent=-1, spend=spend))
