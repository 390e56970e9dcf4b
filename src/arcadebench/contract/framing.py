"""What a run adds to its game's requests, in play and in a replay: the user's instructions, and earlier turns."""

import re
from collections.abc import Sequence
from itertools import islice

from msgspec.structs import replace

from arcadebench.contract.adapter import as_prompt
from arcadebench.contract.player import Answer, Exchanged, Question, Request
from arcadebench.contract.records import Identity
from arcadebench.reading.reasoning import without_any_reasoning
from arcadebench.reading.tokens import without_thinking
from arcadebench.util.text import count, is_shortened, shortened

MAX_CHOICE_CHARS = 30_000  # that are kept of each text in a choice, so that a thousand fit in a recording
_NO_MEMORY = re.compile(r"with no memory of earlier replies( except)?")  # as a game's system text may say

Turns = Sequence[Exchanged | None]  # None where no reply came


def framed_text(system: str, identity: Identity) -> str:
    """A system text or a question's instructions, as that run sends it."""
    if identity.history:
        memory = f"after your last {count(identity.history, 'turn')} as earlier messages, text only"
        system = _NO_MEMORY.sub(lambda said: memory + (", and with" if said[1] else ""), system)
    return f"{system}\n\n{identity.instructions}" if identity.instructions else system


def framed(request: Request, identity: Identity, earlier: Turns = ()) -> Request:
    if not (identity.instructions or identity.history):
        return request
    history = tuple(islice(filter(None, reversed(earlier)), identity.history))[::-1]
    if isinstance(request, Question):
        return replace(request, instructions=framed_text(request.instructions, identity), history=history)
    return replace(request, system=framed_text(request.system, identity), history=history)


def longest(request: Request, identity: Identity) -> Request:
    """As that run would send it late in a game."""
    return framed(request, identity, [exchanged(request, Answer(text="..."))] * identity.history)


def exchanged(request: Request, answer: Answer) -> Exchanged | None:
    """Servers refuse an empty message, so a turn with no reply is left out."""
    text = answer.text
    if isinstance(request, Question):
        request, text = as_prompt(request), text if is_shortened(text) else shortened(text, MAX_CHOICE_CHARS)
    reply = without_any_reasoning(without_thinking(text)).strip()
    return Exchanged(request.prompt, reply) if reply else None


def history_note(identity: Identity) -> str | None:
    """For a reader who is shown one request at a time."""
    turns = count(identity.history, "earlier request")
    note = f"Each request went after up to {turns} of its game and their replies, without reasoning or pictures."
    return note if identity.history else None
