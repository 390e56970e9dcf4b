"""Finds out whether the set-up, and not the model, is why a player's answers cannot be read."""

import re
from collections.abc import Sequence

from arcadebench.contract.player import Answer, Player, Prompt, Request
from arcadebench.contract.referee import ModelClient, RefereeContext, Stopped
from arcadebench.reading.reasoning import without_any_reasoning
from arcadebench.reading.tokens import without_thinking
from arcadebench.util.text import excerpt

FIRST_ANSWERS = 4
_TEMPLATE_TOKEN = re.compile(r"<[|\uff5c][\w\u2581/:.-]{1,40}[|\uff5c]?>|</?[\w:.-]{1,40}\|>")
_MOST_CHARS_A_TOKEN = 4.5  # tokenizers take about 3 for these requests


def quote_answer(answer: Answer) -> str:
    if answer.error:
        return excerpt(answer.error, 400)
    cut = " (cut off by the token limit: raise --max-tokens)" if answer.stop == "length" else ""
    return (excerpt(answer.text if answer.choice is None else answer.choice) or "(nothing)") + cut


def set_up_fault(player: Player, exchanges: Sequence[tuple[Request, Answer]]) -> str | None:
    """What keeps all these answers from being read, and what to change, if it is not the model's own doing."""
    answers = [answer for _, answer in exchanges]
    if leak := _leak(player, answers[-1]):
        return leak
    if all(map(_is_only_reasoning, answers)):
        return f"The content is empty, and only reasoning came. {player.traits.advice.only_reasoning}"
    sizes = [
        (len(request.system + request.prompt), player.traits.pricing.tokens(answer)[0])
        for request, answer in exchanges
        if isinstance(request, Prompt)
    ]
    if sizes and all(tokens and tokens * _MOST_CHARS_A_TOKEN < chars for chars, tokens in sizes):
        chars, tokens = sizes[-1]
        counted = f"The server counts {tokens:,} tokens in a request of {chars:,} characters, so it cuts the prompt."
        return f"{counted} {player.traits.advice.cut_prompt}"
    return None


def _is_only_reasoning(answer: Answer) -> bool:
    thought = answer.reasoning or answer.text.strip()
    said = without_any_reasoning(without_thinking(answer.text)).strip()
    return answer.stop == "ok" and bool(thought) and not answer.choice and not said


def _leak(player: Player, answer: Answer) -> str | None:
    """A template's tokens in a reply show that the server did not parse it."""
    advice = player.traits.advice.leaks
    token = advice and answer.stop == "ok" and _TEMPLATE_TOKEN.search(answer.text)
    return f"Its chat template's tokens, such as {token[0]}, reach the reply. {advice}" if token else None


class Unreadable:
    """Stops a run whose answers cannot be read through a fault of its set-up, and takes those answers back."""

    def __init__(self, context: RefereeContext) -> None:
        self._context = context
        self._first: list[tuple[Request, Answer]] | None = []  # None once one could be read
        self._fault: str | None = None

    def see_leak(self, client: ModelClient, answer: Answer) -> None:
        """For any answer that could not be read."""
        if not client.replaying and (leak := _leak(self._context.player, answer)):
            self._object(client, f"A reply could not be read. {leak}", last=1)

    def see_first(self, client: ModelClient, request: Request, answer: Answer, *, readable: bool) -> None:
        """Looks at the answers of all the player's games, up to the first that can be read."""
        if readable:
            self._first = self._fault = None
        if client.replaying:
            return
        if self._first is not None:
            self._first.append((request, answer))
            if len(self._first) == FIRST_ANSWERS:
                self._fault, self._first = self._judge(self._first), None
        if self._fault:
            self._object(client, self._fault, last=None)

    def _judge(self, exchanges: Sequence[tuple[Request, Answer]]) -> str | None:
        player, (request, answer) = self._context.player, exchanges[-1]
        said = f"None of the first {FIRST_ANSWERS} replies could be read. One was: {quote_answer(answer)}\n"
        if fault := set_up_fault(player, exchanges):
            return said + fault
        self._context.tell(
            said + (player.traits.advice.reply if isinstance(request, Prompt) else player.traits.advice.choose)
        )
        return None

    def _object(self, client: ModelClient, fault: str, last: int | None) -> None:
        try:
            self._context.object_to(fault)
        except Stopped:
            client.take_back(last)
            raise
