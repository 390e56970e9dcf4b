"""The three clocks. Step n, from 0, is played at (n + 1) ticks after the first question went out."""

import asyncio
import math
from collections.abc import Sequence

from msgspec.structs import asdict

from arcadebench.contract.framing import MAX_CHOICE_CHARS
from arcadebench.contract.player import Answer, Question, RateLimited, Transient
from arcadebench.contract.referee import ModelClient
from arcadebench.games.realtime.holds import LAG_LIMIT_S
from arcadebench.games.snake.engine import TICK_MS, State
from arcadebench.games.snake.question import chosen_move
from arcadebench.games.snake.recording import Step
from arcadebench.util.text import excerpt, shortened

ERRORS_THAT_HOLD = 3  # in a row


def earliest_ms(step: int, before_ms: float) -> float:
    """When a question goes out, given when the move before it was decided."""
    opens_ms = (step - 1) * TICK_MS
    return opens_ms if opens_ms > before_ms else before_ms  # `max` would take a tenth of a replay's time


def decided_ms(steps: Sequence[Step]) -> float:
    """When the last of these steps was decided."""
    return round(steps[-1].sent_ms + steps[-1].latency_ms, 2) if steps else 0.0


def deadline_ms(step: int) -> float:
    return (step + 1) * TICK_MS


def answered_step(state: State, answer: Answer, sent_ms: float) -> Step:
    move = chosen_move(state, answer.choice)
    step = Step(**asdict(answer), move=move or state.fallback(), sent_ms=sent_ms, late=None if move else "invalid")
    step.text = shortened(step.text, MAX_CHOICE_CHARS)
    step.reasoning = step.reasoning and shortened(step.reasoning, MAX_CHOICE_CHARS)
    step.choice = step.choice and shortened(step.choice.strip(), MAX_CHOICE_CHARS)
    return step


class PausedClock:
    """No deadline. Its time is the sum of the latencies, so a resumed game reads like an unbroken one."""

    def __init__(self, client: ModelClient) -> None:
        self._client = client
        self.elapsed_ms = 0.0

    async def decide(self, state: State, question: Question) -> Step:
        step = answered_step(state, await self._client.ask(question), self.elapsed_ms)
        self.elapsed_ms = round(self.elapsed_ms + step.latency_ms, 2)
        return step


class TickingClock:
    """The wall clock, or with `skip_idle` the fast one. It stands still for as long as the harness is late."""

    def __init__(self, client: ModelClient, *, skip_idle: bool) -> None:
        self._client = client
        self._skip_idle = skip_idle
        self._time = asyncio.get_running_loop().time
        self._zero = -math.inf  # on the loop's clock
        self.sent_at = 0.0  # the last question, on the loop's clock

    async def decide(
        self, state: State, question: Question, sent_ms: float
    ) -> tuple[Step, Transient | RateLimited | None]:
        """Asks when the game's time is `sent_ms`, and gives the step with the failure that made it late, if any."""
        if self._skip_idle:
            await asyncio.sleep(0)
        # A coarse system timer wakes early.
        while (early_s := self._zero + sent_ms / 1000 - self._time()) > 5e-6 and not self._skip_idle:  # noqa: ASYNC110
            await asyncio.sleep(early_s)
        self.sent_at = self._time()
        if early_s < -LAG_LIMIT_S:
            self._zero = self.sent_at - sent_ms / 1000
        allowed_ms = round(deadline_ms(state.steps) - sent_ms, 2)
        answer = failure = None
        try:
            async with asyncio.timeout(allowed_ms / 1000):
                answer = await self._client.ask_once(question)
            if answer.latency_ms <= allowed_ms:
                return answered_step(state, answer, sent_ms), None
        except TimeoutError:
            pass
        except (Transient, RateLimited) as error:
            failure = error
        step = Step(move=state.fallback(), sent_ms=sent_ms, late="timeout", latency_ms=allowed_ms)
        if failure:
            step.late, step.error = "error", excerpt(str(failure), 400)
            step.latency_ms = min(allowed_ms, round((self._time() - self.sent_at) * 1000, 2))
        elif answer:
            step.usage, step.cost_usd, step.cost_source = answer.usage, answer.cost_usd, answer.cost_source
        elif (cost := self._client.abandoned_cost) is not None:
            step.cost_usd, step.cost_source = cost, "estimated"
        return step, failure
