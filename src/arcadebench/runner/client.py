"""One game's calls to the model: it times, meters, retries and saves them."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace

from arcadebench.contract.adapter import as_prompt, choice_schema, read_choice
from arcadebench.contract.player import (
    Answer,
    Failure,
    Fatal,
    Filtered,
    NewForm,
    Player,
    Prompt,
    Question,
    RateLimited,
    Request,
    Starting,
    Transient,
)
from arcadebench.contract.records import Spend
from arcadebench.contract.referee import A, Postponed, Stopped
from arcadebench.players.http.errors import image_refusal
from arcadebench.runner.budget import Meter
from arcadebench.store.journal import Journal, Line
from arcadebench.store.recordings import MAX_RECORDING_BYTES
from arcadebench.store.writer import RunFolder
from arcadebench.util.text import duration, excerpt, redact

_WAITS_S = {
    "timeout": (1, 2),
    "first contact": (0.25, 0.5, 1),  # more likely a wrong address than an outage
    "local outage": (0.5, 1, 2, 4, 8),
    "outage": (1, 2, 4, 8, 16, 30),
    "starting": (2,) * 150,
    "rate limit": (2, 4, 8, 16, 30, 60, 60, 60, 60, 60),
}
LONGEST_RETRY_AFTER_S = 600


class Backoff:
    """The waits between the tries of one request."""

    def __init__(self, *, has_answered: bool, local: bool) -> None:
        self._outage = "first contact" if not has_answered else "local outage" if local else "outage"
        self._waits = {kind: iter(waits) for kind, waits in _WAITS_S.items()}
        self._failures = 0

    def wait_s(self, failure: Transient | RateLimited | TimeoutError) -> float:
        """Raises `Stopped` when there is no try left."""
        self._failures += 1
        kinds = {TimeoutError: "timeout", RateLimited: "rate limit", Starting: "starting"}
        wait_s = next(self._waits[kinds.get(type(failure), self._outage)], None)
        if wait_s is None:
            raise Postponed(f"Gave up after {self._failures} tries: {failure}")
        if isinstance(failure, TimeoutError) or failure.retry_after_s is None:
            return wait_s
        if failure.retry_after_s > LONGEST_RETRY_AFTER_S:
            asked_s = min(failure.retry_after_s, 365 * 86400)
            resume = (datetime.now() + timedelta(seconds=asked_s)).astimezone()
            raise Postponed(
                f"{failure}\nIt asks for a wait of {duration(asked_s)}: resume after {resume:%Y-%m-%d %H:%M %Z}."
            )
        return failure.retry_after_s if isinstance(failure, RateLimited) else max(wait_s, failure.retry_after_s)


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
        answer = replace(filtered.paid or Answer(cost_usd=0.0), text=str(filtered), stop="refusal")
    except Failure as failure:
        if failure.paid:
            player.pricing.settle(failure.paid)
        raise image_refusal(sent, failure) or failure from None
    answer.latency_ms = round((time() - started) * 1000, 2)
    answer.text = redact(answer.text)
    answer.reasoning = answer.reasoning and redact(answer.reasoning)
    player.pricing.settle(answer)
    if isinstance(request, Question) and player.adapted:
        answer.choice = read_choice(request, answer, reader_version)
    return answer


# The rest of a recording, prompts and all, must fit beside the answers.
MAX_JOURNAL_BYTES = MAX_RECORDING_BYTES * 7 // 8
_FREE = Spend()
_MOST_UNSYNCED_MS = 1000  # of free answers in one game


@dataclass
class SharedClient:
    """What the clients of all of one player's games share."""

    player: Player
    folder: RunFolder
    meter: Meter
    timeout_s: float
    tell: Callable[[str], None]
    _alone: asyncio.Lock = field(default_factory=asyncio.Lock)
    _answered_when_paused: set[bool] = field(default_factory=set)
    _quiet_until: float = 0.0

    def __post_init__(self) -> None:
        if self.player.form is not None:
            self.player.form = dict(self.folder.manifest.form)

    async def in_turn(self, asking: Callable[[], Awaitable[Answer]], *, paused: bool) -> Answer:
        """Requests go one at a time until an answer shows the form that the server takes, paused and timed apart."""
        if self.player.form is not None and paused not in self._answered_when_paused:
            async with self._alone:
                if paused not in self._answered_when_paused:
                    answer = await asking()
                    self._answered_when_paused.add(paused)
                    return answer
        return await asking()

    def note_form(self) -> None:
        """After an answer, since a form that brought none must not outlast this command."""
        form, manifest = self.player.form, self.folder.manifest
        if form and form != manifest.form:
            manifest.form = dict(form)
            self.tell(f"To suit the server, requests go {self.player.describe_form()}.")

    def check_model(self, answer: Answer) -> None:
        manifest = self.folder.manifest
        manifest.model = manifest.model or answer.model
        if answer.model and manifest.model and answer.model.casefold() != manifest.model.casefold():
            raise Stopped(
                f"The model that answers has changed from {excerpt(manifest.model)} to {excerpt(answer.model)}, "
                "and two models cannot share a score. Use --fresh, or another --name, to start a run for the new one."
            )

    def tell_of_wait(self, wait_s: float, failure: Exception) -> None:
        """Once, however many games wait for the same reason."""
        now = asyncio.get_running_loop().time()
        if now >= self._quiet_until:
            self._quiet_until = now + wait_s
            self.tell(f"Trying again in {duration(wait_s)}: {failure}")


class JournalClient:
    """The `ModelClient` of one game. Each request is in the journal before it goes out, so a kill hides no cost."""

    def __init__(self, shared: SharedClient, journal: Journal) -> None:
        self._shared = shared
        self._journal = journal
        self._saved = iter(list(journal.answers))
        self._backoff: Backoff | None = None
        self._unsynced_ms = 0.0
        self.replaying = False

    @property
    def usual_cost(self) -> float | None:
        return self._shared.meter.usual_usd

    async def ask_once(self, request: Request) -> Answer:
        return await self._shared.in_turn(lambda: self._call(request, paused=False), paused=False)

    async def ask(self, request: Request) -> Answer:
        saved = next(self._saved, None)
        self.replaying = saved is not None
        if saved:
            return saved
        answer = await self._shared.in_turn(lambda: self._persist(request), paused=True)
        await self._secure(answer)
        return answer

    async def _persist(self, request: Request) -> Answer:
        while True:
            try:
                async with asyncio.timeout(self._shared.timeout_s):
                    return await self._call(request, paused=True)
            except TimeoutError:
                await self.wait_after(TimeoutError(f"No answer within the --timeout of {self._shared.timeout_s:g} s"))
            except (Transient, RateLimited) as failure:
                await self.wait_after(failure)

    async def _secure(self, answer: Answer) -> None:
        """Written, an answer outlasts a kill. One that cost money or time must outlast a power cut too."""
        self._unsynced_ms += answer.latency_ms
        if answer.cost_usd or self._shared.player.paid or self._unsynced_ms >= _MOST_UNSYNCED_MS:
            self._unsynced_ms = 0.0
            await self._shared.folder.save(self._journal)
        else:
            self._shared.folder.write(self._journal)
            await asyncio.sleep(0)  # a player that never waits must not starve the other games

    async def wait_after(self, failure: Transient | RateLimited | TimeoutError) -> None:
        shared = self._shared
        shared.folder.write(self._journal)
        if self._backoff is None:
            self._backoff = Backoff(has_answered=shared.meter.answered.calls > 0, local=shared.player.route == "local")
        wait_s = self._backoff.wait_s(failure)
        if wait_s >= 4:
            shared.tell_of_wait(wait_s, failure)
        await asyncio.sleep(wait_s)

    def keep(self, step: Answer) -> None:
        self._journal.add(Line(step=msgspec.Raw(msgspec.json.encode(step))))

    async def save(self, step: Answer) -> None:
        self.keep(step)
        await self._secure(step)

    def kept(self, kind: type[A]) -> list[A]:
        try:
            return [msgspec.json.decode(step, type=kind) for step in self._journal.steps]
        except msgspec.DecodeError as error:
            raise Stopped(f"{self._journal.path}: was edited ({excerpt(str(error))}). Use --fresh.") from None

    def go_back(self, length: int) -> None:
        self._journal.add(Line(keep=length))

    async def _call(self, request: Request, *, paused: bool) -> Answer:
        """One attempt, in as many forms as it takes."""
        if self._journal.size > MAX_JOURNAL_BYTES:
            raise Stopped(f"One game's answers passed the limit of {MAX_JOURNAL_BYTES // 10**6} MB. Make them shorter.")
        while True:
            try:
                answer = await self._paid_call(request, paused=paused)
            except Fatal as failure:
                raise Stopped(str(failure)) from None
            except NewForm:
                continue
            self._backoff = None
            self._shared.note_form()
            return answer

    async def _paid_call(self, request: Request, *, paused: bool) -> Answer:
        """Whatever becomes of the request, it is counted once."""
        shared, journal = self._shared, self._journal
        estimate_usd = shared.meter.send(request)
        journal.add(Line(sent=1, estimate_usd=estimate_usd))
        outcome, answered = Line(sent=-1, spend=_FREE), False
        try:
            shared.folder.write(journal)
            answer = await call(shared.player, request, shared.folder.manifest.reader_version, paused=paused)
            outcome.spend, answered = Spend.of_one(answer), True
            shared.check_model(answer)
            outcome.answer = answer if paused else None
            return answer
        except asyncio.CancelledError:  # providers bill a request that nobody waited for
            outcome.spend = Spend.abandoned(estimate_usd if self.usual_cost is None else self.usual_cost)
            raise
        except Failure as failure:
            outcome.spend = Spend.of_one(failure.paid) if failure.paid else _FREE
            raise
        finally:
            shared.meter.settle(estimate_usd, outcome.spend or _FREE, answered=answered)
            journal.add(Line(sent=-1, answer=outcome.answer) if outcome.answer else outcome)
