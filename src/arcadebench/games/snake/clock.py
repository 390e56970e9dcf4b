"""The three clocks. Step n, from 0, is played at (n + 1) ticks after the first question went out."""

from collections.abc import Sequence

from msgspec.structs import asdict

from arcadebench.contract.framing import MAX_CHOICE_CHARS
from arcadebench.contract.player import Answer
from arcadebench.contract.referee import Timed
from arcadebench.games.snake.engine import TICK_MS, State
from arcadebench.games.snake.question import chosen_move
from arcadebench.games.snake.recording import Step
from arcadebench.util.text import shortened

ERRORS_THAT_HOLD = 3  # in a row


def earliest_ms(step: int, before_ms: float) -> float:
    """When a question goes out, given when the move before it was decided."""
    return max((step - 1) * TICK_MS, before_ms)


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


def timed_step(state: State, timed: Timed, sent_ms: float) -> Step:
    if timed.late:
        step = Step(**asdict(timed.answer), move=state.fallback(), sent_ms=sent_ms, late=timed.late)
    else:
        step = answered_step(state, timed.answer, sent_ms)
    step.held, step.outage = timed.held, timed.outage
    return step
