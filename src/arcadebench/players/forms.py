"""The other forms that a request takes, for a server that refuses the usual one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from arcadebench.contract.adapter import Schema
from arcadebench.contract.player import Exchanged

DEFAULT_MAX_TOKENS = 64_000
GREEDY_TOKENS = 256  # at temperature 0 a reply may loop for ever, and its start is enough to know a model by


@dataclass(frozen=True)
class Shaped:
    """One request, in the form that the server takes."""

    system: str | None
    history: Sequence[Exchanged]
    parts: list[str | bytes]  # of the user's message: texts and PNGs
    options: Sequence[str]  # if it asks for a choice
    schema: Schema | None
    max_tokens: int | None
    greedy: bool
    limit_field: str
    stream: bool
    stream_options: bool
    summary: bool  # of the reasoning

    def earlier(self, own_role: str = "assistant") -> list[tuple[str, str]]:
        """The role and the text of each earlier message."""
        return [message for turn in self.history for message in (("user", turn.prompt), (own_role, turn.reply))]


class Way(NamedTuple):
    sent: str  # the part of a request that is changed
    complaint: str  # what the server says of it
    key: str  # in the run's form
    value: str
    words: str


ABOUT_LIMIT = r"max\w{0,12}.?tokens|(output|completion) tokens|context.(length|window|size)|too large|tokens per min"
_ABOUT_DEFAULT_LIMIT = ABOUT_LIMIT + "|handle the requested parameters"  # OpenRouter skips hosts that write less
_ABOUT_LIMIT_FIELD = (
    r"\b(use|with|by|try)\W+max_completion_tokens|(unsupported|unknown|unrecognized|unexpected)[^.]{0,40}max_tokens"
    r"|max_tokens\W+(\w+\W+){0,4}(not (supported|allowed|permitted)|unsupported|deprecated)"
)
_ABOUT_SCHEMA = r"response.?format|schema|(output.(config.)?|text.)format|structured.output|json.mode|grammar|guided"
_ABOUT_SYSTEM = (
    r"system\W*(role|message|prompt|instruction|is not|not )|role.{0,60}\bsystem\b|developer instruction"
    r"|must alternate|only \W?user\W? and \W?assistant|messages\W+0\W+role"
)
_ABOUT_STREAM = r"(?<![a-z])stream|\bSSE\b"

# The first that fits is taken.
WAYS = (
    Way("summary", r"summar(y|ies)|\Wreasoning['`]", "reasoning_summary", "none", "without a summary of the reasoning"),
    Way("schema", _ABOUT_SCHEMA, "schema", "none", "without a schema"),
    Way("limit field", _ABOUT_LIMIT_FIELD, "limit_field", "max_completion_tokens", "with max_completion_tokens"),
    Way("system", _ABOUT_SYSTEM, "system", "user", "with the system text in the user's message"),
    # A stream without its options has no usage, so they go only where the server insists on a stream.
    Way("stream", _ABOUT_STREAM + "|include_usage", "stream", "never", "unstreamed"),
    Way("no stream", _ABOUT_STREAM, "stream", "always", "streamed"),
    Way("stream options", "stream_options|include_usage", "stream_options", "none", "without stream_options"),
    Way(
        "default limit",
        _ABOUT_DEFAULT_LIMIT,
        "limit",
        "none",
        "with the server's own token limit (--max-tokens sets one)",
    ),
)


def way_for(complaint: str, sent: set[str]) -> Way | None:
    return next((way for way in WAYS if way.sent in sent and re.search(way.complaint, complaint, re.IGNORECASE)), None)


def describe(form: dict[str, str]) -> str:
    return " and ".join(way.words for way in WAYS if form.get(way.key) == way.value)
