"""Notices that a player's first answers are all unreadable, and finds out whether the set-up is the cause."""

from collections.abc import Sequence

from arcadebench.contract.player import Answer, Player, Prompt, Request
from arcadebench.contract.referee import RefereeContext, Stopped
from arcadebench.reading.reasoning import without_any_reasoning
from arcadebench.reading.tokens import without_thinking
from arcadebench.util.text import excerpt

FIRST_ANSWERS = 4
_MOST_CHARS_A_TOKEN = 4.5  # tokenizers take about 3 for these requests


def quote_answer(answer: Answer) -> str:
    if answer.error:
        return excerpt(answer.error, 400)
    cut = " (cut off by the token limit: raise --max-tokens)" if answer.stop == "length" else ""
    return (excerpt(answer.text if answer.choice is None else answer.choice) or "(nothing)") + cut


def set_up_fault(player: Player, exchanges: Sequence[tuple[Request, Answer]]) -> str | None:
    """What keeps all these answers from being read, and what to change, if it is not the model's own doing."""
    answers = [answer for _, answer in exchanges]
    if all(map(_is_only_reasoning, answers)):
        return f"The content is empty, and only reasoning came. {player.advice.only_reasoning}"
    sizes = [
        (len(request.system + request.prompt), player.pricing.tokens(answer)[0])
        for request, answer in exchanges
        if isinstance(request, Prompt)
    ]
    if sizes and all(tokens and tokens * _MOST_CHARS_A_TOKEN < chars for chars, tokens in sizes):
        chars, tokens = sizes[-1]
        counted = f"The server counts {tokens:,} tokens in a request of {chars:,} characters, so it cuts the prompt."
        return f"{counted} {player.advice.cut_prompt}"
    return None


def _is_only_reasoning(answer: Answer) -> bool:
    thought = answer.reasoning or answer.text.strip()
    said = without_any_reasoning(without_thinking(answer.text)).strip()
    return answer.stop == "ok" and bool(thought) and not answer.choice and not said


class FirstReplies:
    """Looks at a sitting's replies up to the first that can be read."""

    def __init__(self, context: RefereeContext) -> None:
        self._context = context
        self._unreadable: list[tuple[Request, Answer]] | None = []
        self._stop: Stopped | None = None

    def see(self, request: Request, answer: Answer, *, readable: bool) -> Stopped | None:
        """Gives the reason to stop, if there is one."""
        if readable:
            self._unreadable = self._stop = None
        elif self._unreadable is not None:
            self._unreadable.append((request, answer))
            if len(self._unreadable) == FIRST_ANSWERS:
                self._judge(self._unreadable)
                self._unreadable = None
        return self._stop

    def _judge(self, exchanges: Sequence[tuple[Request, Answer]]) -> None:
        player = self._context.player
        said = f"None of the first {FIRST_ANSWERS} replies could be read. One was: {quote_answer(exchanges[-1][1])}\n"
        fault = set_up_fault(player, exchanges)
        advice = player.advice.reply if isinstance(exchanges[-1][0], Prompt) else player.advice.choose
        if fault and not self._context.insist:
            self._stop = Stopped(f"{said}{fault} To play on as it is, add --insist.")
        else:
            self._context.tell(said + (fault or advice))
