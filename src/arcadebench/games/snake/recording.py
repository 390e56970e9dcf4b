"""A recorded game of Snake."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from arcadebench.contract.player import Amount
from arcadebench.contract.records import UNFINISHED, Origin, Recording
from arcadebench.games.holds import TimedAnswer
from arcadebench.games.snake.engine import WORD, End, Move, State

# Only format 1 has late steps for a rate limit or a stall. Those now hold the clock.
Lateness = Literal["timeout", "invalid", "rate limit", "error", "stall", "unstated"]
Ending = Literal[End, "unfinished"]
Seed = Annotated[int, Meta(ge=0, le=WORD)]


class Step(TimedAnswer, kw_only=True, omit_defaults=True, gc=False):
    """The answer to one question, if one came, and the move that was played."""

    move: Move
    sent_ms: Amount  # after the first question
    late: Lateness | None = None  # why the fallback moved

    @property
    def billed(self) -> bool:
        """A failed request costs nothing, nor does one that a stall kept from being sent."""
        return self.late not in ("error", "rate limit") and (self.late != "stall" or self.latency_ms > 0)


class Claim(Struct, frozen=True):
    score: int
    steps: int
    end: Ending

    @classmethod
    def of(cls, state: State) -> "Claim":
        return cls(state.score, state.steps, state.end or UNFINISHED)


class SnakeRecording(Recording, kw_only=True):
    seed: Seed
    steps: list[Step]
    result: Claim
    elapsed_ms: Amount = 0.0  # real time from the first question to the end


def clock_of(origin: Origin) -> str:
    return origin.identity.settings["clock"]
