"""Money: what each player has spent, what its games may still cost, and the cap that they share."""

from collections import deque
from statistics import fmean

from arcadebench.contract.player import Answer, Player, Prompt, Question, Request, rough_tokens
from arcadebench.contract.records import Spend
from arcadebench.contract.referee import Stopped
from arcadebench.util.text import dollars

_GUESSED_OUTPUT_TOKENS = {Question: 20, Prompt: 1000}  # for as long as no answer shows what is usual
_LEAST_TIMED_S = 0.1  # a quicker answer says nothing of how fast the model writes


class CapReached(Stopped):
    pass


class Unpriced(Stopped):
    """A cap cannot be held without a price."""

    exit_status = 2

    def __init__(self, player: Player) -> None:
        super().__init__(
            f"--max-cost needs a price, and none is known for {player.spec}. Fill in this entry, in dollars for "
            f"a million tokens, save it as prices.json and add --prices prices.json:\n{player.pricing.entry()}"
        )


class Budget:
    def __init__(self, cap_usd: float | None) -> None:
        self.cap_usd = cap_usd
        self.spent_usd = 0.0
        self.in_flight_usd = 0.0  # an estimate, of the requests that are out

    def covers(self, more_usd: float) -> bool:
        return self.cap_usd is None or self.spent_usd + more_usd <= self.cap_usd + 1e-12

    def check(self) -> None:
        if self.cap_usd is not None and self.spent_usd + self.in_flight_usd >= self.cap_usd - 1e-9:
            raise self.reached("is reached")

    def reached(self, how: str) -> CapReached:
        spent = f"{dollars(self.spent_usd + max(0, self.in_flight_usd))} is spent"
        return CapReached(f"The cap of {dollars(self.cap_usd)} {how}: {spent}. Raise --max-cost to go on.")


class Meter:
    """Counts one player's calls in this sitting against the cap."""

    def __init__(self, player: Player, budget: Budget, earlier: Spend) -> None:
        self.answered = Spend()
        self._earlier = earlier
        self._player = player
        self._budget = budget
        self._sample: deque[Answer] = deque(maxlen=20)  # the latest answers

    @property
    def usual_usd(self) -> float | None:
        mean = self.answered.mean_usd
        return self._earlier.mean_usd if mean is None else mean

    def send(self, request: Request) -> float | None:
        """Raises `Stopped` unless the cap allows the request. Gives what it may cost."""
        self._budget.check()
        if self._budget.cap_usd is not None and self.answered.unpriced_calls > self._priced_calls():
            if self._player.price(1, 1) is None:
                raise Unpriced(self._player)
            raise Stopped(
                "The answers cannot be priced, so --max-cost cannot be held: they give no token usage, "
                "or come from a model that has no listed price. Mend that, or go on without the cap."
            )
        estimate_usd = self.usual_usd
        if estimate_usd is None and self._player.paid:
            estimate_usd = self._player.estimate(request, _GUESSED_OUTPUT_TOKENS[type(request)])
        self._budget.in_flight_usd += estimate_usd or 0.0
        return estimate_usd

    def _priced_calls(self) -> int:
        return sum(spend.calls - spend.unpriced_calls for spend in (self.answered, self._earlier))

    def settle(self, estimate_usd: float | None, spend: Spend) -> None:
        """The request that `send` allowed has cost this."""
        self._budget.in_flight_usd -= estimate_usd or 0.0
        self._budget.spent_usd += spend.known_usd + spend.unpriced_calls * (self.usual_usd or 0.0)

    def count_answer(self, request: Request, answer: Answer, estimate_usd: float | None) -> None:
        if answer.cost_source == "estimated" and self.usual_usd is not None:  # a better guess than the player's own
            answer.cost_usd = self.estimate(request, len(answer.text + (answer.reasoning or "")))
        self.settle(estimate_usd, spend := Spend.of_one(answer))
        self.answered += spend
        self._sample.append(answer)

    def lacks_output(self, paid: Answer) -> bool:
        """A stream may open with a usage that counts only its input."""
        return paid.cost_source != "reported" and self._player.pricing.tokens(paid)[1] <= 1

    def estimate(self, request: Request, written_chars: int, waited_s: float = 0.0) -> float | None:
        """For a request with no usage: the usual cost, and more if it wrote or ran for longer than is usual."""
        player, usual_usd, written = self._player, self.usual_usd, float(rough_tokens(written_chars))
        if usual_usd is None:
            guess = max(_GUESSED_OUTPUT_TOKENS[type(request)], int(written))
            return player.estimate(request, guess) if player.paid else None
        counted = [(*player.pricing.tokens(answer), answer.latency_ms / 1000) for answer in self._sample]
        if not (counted := [each for each in counted if each[1]]):
            return usual_usd
        given, output, seconds = map(fmean, zip(*counted, strict=True))
        if seconds >= _LEAST_TIMED_S:
            written = max(written, output * waited_s / seconds)
        token_usd = (player.price(1, 1000) or 0) / 1000 or usual_usd / (given + output)
        return usual_usd + token_usd * max(0.0, min(written, player.max_tokens or written) - output)
