"""Money: what each player has spent, what its games may still cost, and the cap that they share."""

import asyncio
import math
from collections import deque
from statistics import fmean

from arcadebench.contract.player import Answer, Player, Prompt, Question, Request, Traits, rough_tokens
from arcadebench.contract.records import Spend
from arcadebench.contract.referee import Stopped
from arcadebench.util.text import dollars

_GUESSED_OUTPUT_TOKENS = {Question: 20, Prompt: 1000}  # for as long as no answer shows what is usual
MOST_TOKENS_FACTOR = 4  # on a rough count of a request's tokens, which makes it one for each character
_MOST_GROWTH = 100  # on the dearest answer so far, where no price and token limit bound the next
_NOTHING_USD = 1e-9
_LEAST_TIMED_S = 0.1  # a quicker answer says nothing of how fast the model writes


class CapReached(Stopped):
    """`Budget.in_words` makes a sentence of it."""


class Unpriced(Stopped):
    """A cap cannot be held without a price."""

    exit_status = 2

    def __init__(self, traits: Traits) -> None:
        super().__init__(
            f"--max-cost needs a price, and none is known for {traits.spec}. Fill in this entry, in dollars for "
            f"a million tokens, save it as prices.json and add --prices prices.json:\n{traits.pricing.entry()}"
        )


class Budget:
    """A request goes out only if the cap is not reached even when all the open ones cost the most that they can."""

    def __init__(self, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        self.open_usd: list[float] = []  # the most that each request that is out can cost
        self._settled = asyncio.Event()

    def covers(self, more_usd: float) -> bool:
        return self.cap_usd is None or self.spent_usd + more_usd <= self.cap_usd + 1e-12

    async def wait_for_room(self) -> None:
        while self.open_usd and not self.covers(sum(self.open_usd) + _NOTHING_USD):
            self._settled.clear()
            await self._settled.wait()

    def check(self) -> None:
        if not self.covers(_NOTHING_USD):
            raise CapReached("is reached")

    def release(self, most_usd: float) -> None:
        if self.cap_usd is not None:
            self.open_usd.remove(most_usd)
            self._settled.set()

    def in_words(self, stop: CapReached) -> CapReached:
        """Once no request is out, so that the sum is the final one."""
        spent = f"{dollars(self.spent_usd)} is spent"
        return CapReached(f"The cap of {dollars(self.cap_usd)} {stop}: {spent}. Raise --max-cost to go on.")


class Meter:
    """Counts one player's calls in this command against the cap."""

    def __init__(self, player: Player, budget: Budget) -> None:
        self.player, self.traits, self.budget = player, player.traits, budget
        self._is_billed = self.traits.paid or bool(self.traits.pricing.price(1, 1))
        self.answered = self._earlier = Spend()
        self._dearest_usd: float | None = None
        self.latest: deque[Answer] = deque(maxlen=20)

    def go_on_from(self, earlier: Spend) -> None:
        """What its run has spent before. It takes the place of any that was given already."""
        self.budget.spent_usd += earlier.filled_in().known_usd - self._earlier.filled_in().known_usd
        self._earlier = earlier

    @property
    def usual_usd(self) -> float | None:
        mean = self.answered.mean_usd
        return self._earlier.mean_usd if mean is None else mean

    @property
    def is_paid(self) -> bool:
        return self._is_billed or bool(self.usual_usd)

    def send(self, request: Request) -> float:
        """Raises `Stopped` unless the cap allows the request. Gives what is set aside for it, to `release` later."""
        if self.budget.cap_usd is None:
            return 0.0
        self.budget.check()
        priced = sum(spend.calls - spend.unpriced_calls for spend in (self.answered, self._earlier))
        if self.answered.unpriced_calls > priced:
            if self.traits.pricing.price(1, 1) is None:
                raise Unpriced(self.traits)
            raise Stopped(
                "The answers cannot be priced, so --max-cost cannot be held: they give no token usage, "
                "or come from a model that has no listed price. Mend that, or go on without the cap."
            )
        self.budget.open_usd.append(most_usd := self._most_usd(request))
        return most_usd

    def _most_usd(self, request: Request) -> float:
        dearest = self._dearest_usd
        given = self.traits.input_tokens(request) * MOST_TOKENS_FACTOR
        if self.traits.max_tokens and (most := self.traits.pricing.most(given, self.traits.max_tokens)) is not None:
            return max(most, dearest or 0.0)
        return math.inf if dearest is None else dearest * _MOST_GROWTH

    def charge(self, spend: Spend) -> None:
        self.budget.spent_usd += spend.known_usd + spend.unpriced_calls * (self.usual_usd or 0.0)

    def count_answer(self, request: Request, answer: Answer) -> None:
        if answer.cost_source == "estimated" and self.usual_usd is not None:  # a better guess than the player's own
            answer.cost_usd = self.estimate(request, len(answer.text + (answer.reasoning or "")))
        if answer.cost_usd is not None:
            self._dearest_usd = max(answer.cost_usd, self._dearest_usd or 0.0)
        self.charge(spend := Spend.of([answer]))
        self.answered += spend
        self.latest.append(answer)

    def lacks_output(self, paid: Answer) -> bool:
        """A stream may open with a usage that counts only its input."""
        return paid.cost_source != "reported" and self.traits.pricing.tokens(paid)[1] <= 1

    def estimate(self, request: Request, written_chars: int, waited_s: float = 0.0) -> float | None:
        """For a request with no usage: the usual cost, and more if it wrote or ran for longer than is usual."""
        usual_usd, written = self.usual_usd, float(rough_tokens(written_chars))
        if usual_usd is None:
            guess = max(_GUESSED_OUTPUT_TOKENS[type(request)], int(written))
            return self.traits.pricing.price(self.traits.input_tokens(request), guess)
        counted = [(*self.traits.pricing.tokens(answer), answer.latency_ms / 1000) for answer in self.latest]
        if not (counted := [each for each in counted if each[1]]):
            return usual_usd
        given, output, seconds = map(fmean, zip(*counted, strict=True))
        if seconds >= _LEAST_TIMED_S:
            written = max(written, output * waited_s / seconds)
        token_usd = (self.traits.pricing.price(1, 1000) or 0) / 1000 or usual_usd / (given + output)
        return usual_usd + token_usd * max(0.0, min(written, self.traits.max_tokens or written) - output)
