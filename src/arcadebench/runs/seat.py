"""One game's line to the model: it times, meters, retries and saves."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from arcadebench.player import Answer, Fatal, Player, Question, RateLimited, Request, Transient
from arcadebench.referee import Stopped
from arcadebench.runs.folder import RunFolder
from arcadebench.runs.journal import Journal
from arcadebench.runs.meter import Meter
from arcadebench.runs.recordings import MAX_RECORDING_BYTES
from arcadebench.runs.retries import Backoff
from arcadebench.text import duration, excerpt, redact

# The rest of a recording, prompts and all, must fit beside the answers.
MAX_JOURNAL_BYTES = MAX_RECORDING_BYTES * 7 // 8


@dataclass(frozen=True)
class Line:
    """What all of one player's seats share."""

    player: Player
    folder: RunFolder
    meter: Meter
    timeout_s: float
    tell: Callable[[str], None]


class JournalSeat:
    def __init__(self, line: Line, journal: Journal) -> None:
        self._line = line
        self._journal = journal
        self._saved = iter(list(journal.answers))
        self.replaying = False

    @property
    def usual_cost(self) -> float | None:
        return self._line.meter.answered.mean_usd

    async def ask_once(self, request: Request) -> Answer:
        self._line.meter.before_call()
        try:
            answer = await self._call(request)
        except asyncio.CancelledError:
            if self._line.meter.answered.calls:
                self._journal.charge(self._line.meter.count(self.usual_cost, answered=False))
            raise
        self._journal.charge(self._line.meter.count(answer.cost_usd, answered=True))
        self._check_model(answer)
        return answer

    async def ask(self, request: Request) -> Answer:
        saved = next(self._saved, None)
        self.replaying = saved is not None
        if saved:
            return saved
        if self._journal.size > MAX_JOURNAL_BYTES:
            raise Stopped(f"One game's answers passed the limit of {MAX_JOURNAL_BYTES // 10**6} MB. Make them shorter.")
        answer = await self._call_patiently(request)
        spend = self._line.meter.count(answer.cost_usd, answered=True)
        try:
            is_first_sight = self._check_model(answer)
        except Stopped:
            self._journal.charge(spend)
            raise
        self._journal.save(answer)
        await (self._line.folder.flush() if is_first_sight else self._line.folder.save(self._journal))
        return answer

    async def _call_patiently(self, request: Request) -> Answer:
        line = self._line
        backoff = Backoff(has_answered=line.meter.answered.calls > 0, local=line.player.route == "local")
        while True:
            line.meter.before_call()
            failure: Transient | RateLimited | TimeoutError
            try:
                async with asyncio.timeout(line.timeout_s):
                    return await self._call(request)
            except TimeoutError:
                failure = TimeoutError(f"No answer within the --timeout of {line.timeout_s:g} s")
            except (Transient, RateLimited) as error:
                failure = error
            wait_s = backoff.wait_s(failure)
            if wait_s >= 4:
                line.tell(f"Trying again in {duration(wait_s)}: {failure}")
            await asyncio.sleep(wait_s)

    async def _call(self, request: Request) -> Answer:
        player, time = self._line.player, asyncio.get_running_loop().time
        started = time()
        try:
            answer = await (player.choose(request) if isinstance(request, Question) else player.reply(request))
        except Fatal as failure:
            raise Stopped(str(failure)) from None
        answer.latency_ms = round((time() - started) * 1000, 2)
        answer.text = redact(answer.text)
        answer.reasoning = answer.reasoning and redact(answer.reasoning)
        return answer

    def _check_model(self, answer: Answer) -> bool:
        """Returns whether this is the first time that the model named itself."""
        manifest = self._line.folder.manifest
        if answer.model is None or answer.model == manifest.model:
            return False
        if manifest.model is not None:
            raise Stopped(
                f"The model that answers has changed from {excerpt(manifest.model)} to {excerpt(answer.model)}, "
                "and two models cannot share a score. Use --fresh, or another --name, to start a run for the new one."
            )
        manifest.model = answer.model
        return True
