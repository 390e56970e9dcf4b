"""A call to a player: timed, priced, counted against the cap, and tried again where that may help."""

import asyncio
from collections.abc import Callable

from msgspec.structs import replace

from arcadebench.contract.adapter import as_prompt, choice_schema, read_option
from arcadebench.contract.player import (
    OPEN_CALL,
    Answer,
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
from arcadebench.contract.referee import Postponed, Stopped
from arcadebench.players.http.errors import image_refusal
from arcadebench.runner.budget import Meter
from arcadebench.runner.retries import Backoff, Retried
from arcadebench.store.journal import Journal, Line
from arcadebench.util.clock import now, time_limit
from arcadebench.util.text import duration, redact

SLOW_START_S = 300


async def call(player: Player, request: Request, reader_version: int, **how: bool) -> Answer:
    """One try. Only the player's part of it counts as latency. `how` sets a prompt's `paused` and `greedy`."""
    sent = request
    if isinstance(request, Question) and player.traits.adapted:
        sent = replace(as_prompt(request), schema=choice_schema(request))
    if isinstance(sent, Prompt):
        sent = replace(sent, **how)
    started = now()
    try:
        answer = await (player.choose(sent) if isinstance(sent, Question) else player.reply(sent))
    except Filtered as filtered:
        answer = replace(filtered.paid or Answer(cost_usd=0.0), error=str(filtered), stop="refusal")
    except Failure as failure:
        if failure.paid:
            player.traits.pricing.settle(failure.paid)
        raise image_refusal(sent, failure) or failure from None
    answer.latency_ms = round((now() - started) * 1000, 2)
    answer.text = redact(answer.text)
    answer.reasoning = answer.reasoning and redact(answer.reasoning)
    player.traits.pricing.settle(answer)
    if isinstance(request, Question) and player.traits.adapted:
        answer.choice = read_option(request.options, answer, reader_version)
    return answer


class Caller:
    """Makes one call after another, and notes in a journal what each cost, whatever became of it."""

    def __init__(
        self, meter: Meter, journal: Journal, reader_version: int, timeout_s: float, tell: Callable[[str], None]
    ) -> None:
        self.meter, self.journal, self.timeout_s = meter, journal, timeout_s
        self.batched = 1  # requests that a model may work on together, so that each takes as long as all
        self.abandoned_usd: float | None = None  # what the last request that was cancelled is charged
        self._reader_version, self._tell = reader_version, tell
        self._backoff: Backoff | None = None
        self._broken: list[tuple[Request, OpenCall, float]] = []  # with the guess that the cap counts for now

    async def until_answered(
        self, request: Request, *, in_game: bool = False, paused: bool, greedy: bool = False
    ) -> Answer:
        limit_s = self.timeout_s * self.batched if paused else min(self.timeout_s, SLOW_START_S)
        while True:
            try:
                return await self.once(request, limit_s, in_game=in_game, paused=paused, greedy=greedy)
            except TimeoutError:
                if not paused:
                    raise self.stopping(Postponed(f"No answer came in {duration(limit_s)}. Is it stuck?")) from None
                await self.wait_after(TimeoutError(f"No answer within the --timeout of {limit_s:g} s"))
            except (Transient, RateLimited) as failure:
                await self.wait_after(failure)

    async def wait_after(self, failure: Retried) -> None:
        self.journal.add(Line(waits=True))
        self.write()
        self._backoff = self._backoff or Backoff(self._tell, has_answered=self.meter.answered.calls > 0)
        try:
            await self._backoff.wait(failure)
        except Postponed as stop:
            raise self.stopping(stop) from None

    async def once(self, request: Request, limit_s: float, *, in_game: bool = False, **how: bool) -> Answer:
        """One try, in as many forms as the server makes it take. It may raise `TimeoutError` or a passing failure."""
        await self.meter.budget.wait_for_room()
        async with time_limit(limit_s):
            while True:
                try:
                    answer = await self._counted(request, in_game, how)
                except Fatal as failure:
                    raise self.stopping(Stopped(str(failure))) from None
                except NewForm:
                    continue
                self._backoff = None
                self.close()
                return answer

    def close(self) -> None:
        """Charges the answers that the server began and did not end. A whole one shows best what they cost."""
        while self._broken:
            request, reached, guess_usd = self._broken.pop()
            self.meter.budget.spent_usd -= guess_usd
            self._charge(Spend.abandoned(self.meter.estimate(request, reached.written_chars)))

    # What a game's client adds

    def opening(self, in_game: bool) -> OpenCall:
        return OpenCall()

    def write(self) -> None:
        """Hands the journal to the system."""

    def note_answer(self, answer: Answer, reached: OpenCall, *, paused: bool) -> None:
        self.journal.add(Line(sent=-1, spend=Spend.of([answer])))

    def stopping(self, stop: Stopped) -> Stopped:
        """The player's own failure is about to stop the run."""
        return stop

    async def _counted(self, request: Request, in_game: bool, how: dict[str, bool]) -> Answer:
        meter, reached = self.meter, self.opening(in_game)
        most_usd, sent_at = meter.send(request), now()
        self.journal.add(Line(sent=1, estimate_usd=meter.estimate(request, 0) if meter.is_paid else meter.usual_usd))
        OPEN_CALL.set(reached)
        try:
            self.write()
            answer = await call(meter.player, request, self._reader_version, **how)
        except asyncio.CancelledError:  # providers bill a request that nobody waited for
            self.abandoned_usd = meter.estimate(request, reached.written_chars, now() - sent_at)
            self._charge(Spend.abandoned(self.abandoned_usd))
            raise
        except BaseException as error:
            self._charge_failure(request, reached, error.paid if isinstance(error, Failure) else None)
            raise
        finally:
            meter.budget.release(most_usd)
        meter.count_answer(request, answer)
        self.note_answer(answer, reached, paused=how["paused"])
        return answer

    def _charge_failure(self, request: Request, reached: OpenCall, paid: Answer | None) -> None:
        if paid and not (reached.began and self.meter.lacks_output(paid)):
            self._charge(Spend.of([paid]))
        elif reached.began:
            guess_usd = self.meter.estimate(request, reached.written_chars) or 0.0
            self.meter.budget.spent_usd += guess_usd
            self._broken.append((request, reached, guess_usd))
        else:
            self._charge(Spend())

    def _charge(self, spend: Spend) -> None:
        self.meter.charge(spend)
        self.journal.add(Line(sent=-1, spend=spend))
