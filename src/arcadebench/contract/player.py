"""What a model gives the harness: one or both of two calls, *choose* and *reply*."""

import base64
import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from msgspec import Meta, Struct

Call = Literal["choose", "reply"]
Route = Literal["API", "CLI", "local"]
# What shows that it is still the model of a stored run: its `fingerprint`, the version that it reports, its answers to
# that run's requests, or those that it gives at temperature 0.
Evidence = Literal["fingerprint", "version", "answers", "greedy answers"]
Stop = Literal["ok", "length", "refusal"]
CostSource = Literal["list", "table", "reported", "estimated"]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
_CHARS_PER_TOKEN = 4


class Exchanged(NamedTuple):
    """An earlier request of the same game as a chat model got it, without any picture, and the reply."""

    prompt: str
    reply: str


def _history_field(history: Sequence[Exchanged]) -> dict[str, Any]:
    return {"history": [each._asdict() for each in history]} if history else {}


class Question(Struct, frozen=True):
    """A state and options in, one option out. The order of the options matters."""

    name: str
    state: dict[str, Any]
    instructions: str
    options: dict[str, str]
    history: tuple[Exchanged, ...] = ()

    def body(self) -> dict[str, Any]:
        """As an endpoint receives it."""
        question = {"type": "choice", "instructions": self.instructions, "criteria": self.options}
        return {"state": self.state, "questions": {self.name: question}} | _history_field(self.history)


class Prompt(Struct, frozen=True):
    """System text, a prompt and any images in, text out."""

    system: str
    prompt: str
    images: tuple[bytes, ...] = ()  # each a PNG
    schema: dict[str, Any] | None = None  # of the reply, for a player that can hold its model to one
    paused: bool = False  # no clock runs, so the reply may be long, and is best streamed
    history: tuple[Exchanged, ...] = ()  # for a player that takes messages
    greedy: bool = False  # only the start of the reply is wanted, at temperature 0, to know the model by

    def body(self) -> dict[str, Any]:
        """As an endpoint receives it."""
        images = [{"media_type": "image/png", "data": data} for data in self.base64_images()]
        more = ({"images": images} if images else {}) | _history_field(self.history)
        return {"system": self.system, "prompt": self.prompt} | more

    def messages(self) -> list[dict[str, str]]:
        """As a chat model receives its text."""
        texts = [*(text for earlier in self.history for text in earlier), self.prompt]
        turns = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(texts)]
        return [{"role": "system", "content": self.system}, *turns]

    def base64_images(self) -> list[str]:
        return [base64.b64encode(image).decode() for image in self.images]


Request = Question | Prompt


class Answer(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What one call returned. An answer that the game cannot use is still an answer: it is kept and paid for."""

    choice: str | None = None  # as the model gave it; the game decides whether it is an option
    text: str = ""  # the reply, or what came in place of a choice
    reasoning: str | None = None
    stop: Stop = "ok"
    error: str | None = None  # what the server said, where the answer or its ending is not the model's own
    probabilities: dict[str, float] | None = None
    model: str | None = None  # the version that answered
    host: str | None = None  # who served it, where a router says so
    usage: dict[str, Any] | None = None  # raw, as the provider sent it
    cost_usd: Amount | None = None
    cost_source: CostSource | None = None
    latency_ms: Amount = 0.0  # set by the harness

    def is_by(self, model: str | None) -> bool:
        """Whether it reports that version, or like it none."""
        return (self.model or "").casefold() == (model or "").casefold()

    @property
    def server_fault(self) -> str | None:
        """What came, unless the model wrote it. Reasoning is the model's own, and so is a cut at the token limit."""
        said = self.choice or self.text
        if self.error or (said and not said.isspace()) or self.stop == "length" or (self.reasoning or "").strip():
            return self.error
        return "A refusal with no text" if self.stop == "refusal" else "A blank answer"


class OpenCall(Struct, gc=False):
    """The call under way in this task. A player notes here how far it got, which outlasts its being cancelled."""

    game: str | None = None  # opaque, and None for a request that is no part of a game
    turn: int | None = None  # from 0
    warning: str | None = None  # about an answer that was used all the same
    began: bool = False  # the server began to answer, and so bills it
    written_chars: int = 0  # of a streamed answer


OPEN_CALL: ContextVar[OpenCall] = ContextVar("open_call")


class Failure(Exception):
    """A call that brought no answer. The message names the cause and holds no secret."""

    paid: Answer | None = None  # the usage that came with it all the same
    retry_after_s: float | None = None  # the wait that the server asked for
    complaint = ""  # the server's words, where it turned down something in the request

    def billing(self, paid: Answer | None) -> Self:
        self.paid = paid
        return self

    def complaining(self, complaint: str) -> Self:
        self.complaint = complaint
        return self


class Transient(Failure):
    """An outage or a server error, which may pass."""


class Starting(Transient):
    """The server says that it is still loading its model."""


class NewForm(Transient):
    """The server does not take the request as it was put. `Player.form` has changed, so ask again at once."""


class Filtered(Failure):
    """A content filter turned down this one prompt. The client makes a refusal of it."""


class RateLimited(Failure):
    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


class Fatal(Failure):
    """Asking again will not help: a rejected key, spent credit, a usage limit, a wrong address."""


class Advice(Struct, frozen=True):
    """What to tell the user when a player's answers cannot be read. Each is one or more whole sentences."""

    choose: str = "The model has to answer with one of the options, as the prompt shows."
    reply: str = "The model has to answer in the form that the prompt shows."
    only_reasoning: str = "The model has to write its answer after its reasoning. Try a lower --effort."
    cut_prompt: str = "Give the model a longer context."
    leaks: str | None = "Turn on the server's reasoning parser for this model, and check its chat template."
    no_images: str | None = None  # what to do instead, if this player can never be sent a picture


class Pricing:
    """What a player's calls cost. This one knows no price."""

    def price(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        """What one call of this size would cost in dollars, if that is known."""
        return None

    def most(self, input_tokens: int, output_tokens: int) -> float | None:
        """The most that a call of this size can cost."""
        return None

    def settle(self, answer: Answer) -> None:
        """Set the answer's cost and its source. The cost comes in as what the server reported, if anything."""

    def tokens(self, answer: Answer) -> tuple[int, int]:
        """In and out, as the server counted them, with the cached ones and the reasoning. 0 where it did not."""
        return 0, 0

    def entry(self) -> str:
        """An entry for the user's price table, ready to fill in."""
        return ""


class Traits(Struct, frozen=True, kw_only=True):
    """Who a player is, and what it can do."""

    spec: str  # as the user named it, less any credentials
    route: Route = "local"
    base_url: str | None = None
    fingerprint: str | None = None  # of whatever else decides who answers, such as a python: file
    evidence: Evidence = "answers"
    method: str | None = None  # how it puts a request to its model, with a version, if that is the player's own doing
    adapted: bool = False  # a chat model that chooses: it gets each question as a prompt, and its reply is read
    batches: bool = False  # open games share its model, so in paused time many at once are faster than one
    pricing: Pricing = Pricing()
    paid: bool = False  # it costs money or quota, even if no price is known
    may_report_cost: bool = False  # its answers may carry a cost although `pricing` knows none
    may_drop_images: bool = False  # its server may answer as if none had been sent
    caches_system: bool = False  # its server is asked to cache the system text
    max_tokens: int | None = None  # the most that one answer can hold, if that is known
    image_tokens: int = 576  # for one 672 px image. Where no figure is published: one for each patch of 28 px
    advice: Advice = Advice()

    def input_tokens(self, request: Request) -> int:
        """Roughly, by the request's length."""
        if isinstance(request, Question):
            return rough_tokens(len(json.dumps(request.body())))
        text = rough_tokens(sum(len(message["content"]) for message in request.messages()))
        return text + self.image_tokens * len(request.images)


class Ready(NamedTuple):
    """What a player knows once it is open."""

    hardware: str | None = None  # that its model runs on
    ignored: tuple[str, ...] = ()  # the sampling options that its model is known to ignore


class Player:
    """A way to reach a model: `choose`, `reply` or both. Making one contacts nothing; slow imports belong in `open`.

    A call is one try: it never retries, sets no deadline of its own, and cleans up when it is cancelled.
    """

    takes: ClassVar[Collection[str]] = ()  # the options that reach its model. Any other such option is refused
    traits: Traits
    form: dict[str, str] | None = None  # how it has come to change its requests for its server. None if it never does
    blocked_s = 0.0  # how long its own code has kept the event loop busy

    async def choose(self, question: Question) -> Answer:
        raise NotImplementedError

    async def reply(self, prompt: Prompt) -> Answer:
        raise NotImplementedError

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        """Get ready, before any clock starts. `tell` takes a line for the user, and `form` is the run's so far."""
        return Ready()

    async def close(self) -> None:
        """Release every connection and process. Also called when `open` failed."""

    async def check(self, requests: Iterable[Request]) -> str | None:
        """Raise `BadInput` if it can tell that it cannot take one of these. Gives the first as its model is fed it."""
        return None

    async def keep_ready(self, games: int) -> None:
        """This many timed games are about to play at once."""


def rough_tokens(chars: int) -> int:
    return chars // _CHARS_PER_TOKEN
