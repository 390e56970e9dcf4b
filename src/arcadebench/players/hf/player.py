"""`hf:MODEL`: a Hugging Face checkpoint, played with transformers in a process of its own."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import msgspec

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.contract.player import Advice, Answer, Fatal, Player, Prompt, Question, Ready, Request, Traits
from arcadebench.errors import BadInput
from arcadebench.options import Named
from arcadebench.players.child.parent import Child
from arcadebench.players.pricing.prices import Prices

if TYPE_CHECKING:
    from arcadebench.players.hf.checkpoint import Checkpoint

DEFAULT_MAX_TOKENS = 1024
_NO_IMAGES = "This model has no processor for pictures, so it plays from text only. Leave out --view."


class CheckpointPlayer(Player):
    takes = "instructions", "history", "max_tokens", "temperature", "top_p"

    def __init__(self, named: Named, checkpoint: "Checkpoint | None" = None) -> None:
        _, target, options, call = named
        self._checkpoint = checkpoint = checkpoint or _found(target)
        spec = f"hf:{checkpoint.name}"
        if checkpoint.is_classifier and call == "reply":
            raise BadInput(f"{spec} is a classifier: it chooses among options, and this game needs written replies.")
        if checkpoint.is_classifier:
            options.allow_only(f"{spec}, which is sent only the options", ())
        elif call == "choose" and not checkpoint.template.thought_end:
            options.allow_only("hf: in this game", ("instructions", "history"))
        self.traits = Traits(
            spec=spec,
            fingerprint=checkpoint.revision,
            evidence="fingerprint",
            method=_method(checkpoint, named),
            batches=True,
            pricing=Prices(spec, options.prices),
            advice=Advice(leaks=None, no_images=None if checkpoint.processor else _NO_IMAGES),
        )
        self._setup = call, {"max_tokens": options.max_tokens or DEFAULT_MAX_TOKENS, **options.sampling}
        self._remembers = bool(options.history)
        self._child = Child("The model")
        self._numbers = itertools.count()

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        self._tell = tell
        tell(f"Loading {self._checkpoint.version}.")
        hardware = await self._start()
        tell(f"It plays by {self.traits.method}, on {hardware}.")
        return Ready(hardware)

    async def _start(self) -> str:
        settings = json.dumps(msgspec.to_builtins([self._checkpoint, self._setup]))
        return await self._child.start(self.traits.spec, "arcadebench.players.hf.host", settings)

    async def close(self) -> None:
        await self._child.stop()

    async def check(self, requests: Iterable[Request]) -> str:
        try:
            first, *_ = [await self._call(self._worded(request) | {"check_only": True}) for request in requests]
        except Fatal as failure:
            raise BadInput(f"{self.traits.spec} cannot play this game. {failure}") from None
        if first["joined"]:
            self._tell("It takes no system message, so the system text is joined to the user's.")
        return str(first["fed"])

    async def choose(self, question: Question) -> Answer:
        given = await self._call(self._worded(question))
        shares = dict(zip(question.options, (round(share, 6) for share in given.pop("probabilities")), strict=True))
        choice = max(shares, key=shares.__getitem__)
        text = as_reply(choice) if self._remembers else ""  # a turn with no text is left out of the history
        return Answer(**given, choice=choice, text=text, probabilities=shares, model=self._checkpoint.version)

    async def reply(self, prompt: Prompt) -> Answer:
        return Answer(**await self._call(self._worded(prompt)), model=self._checkpoint.version)

    def _worded(self, request: Request) -> dict[str, Any]:
        if isinstance(request, Prompt):
            images = request.base64_images()
            return {"system": request.system, "prompt": request.prompt, "history": request.history, "images": images}
        if self._checkpoint.is_classifier:
            return {"options": list(request.options.values())}
        return self._worded(as_prompt(request)) | {"options": list(map(as_reply, request.options))}

    async def _call(self, body: dict[str, Any]) -> Any:
        return json.loads(await self._child.call(next(self._numbers), body))


def _found(target: str) -> "Checkpoint":
    if not target or not target.isprintable():
        raise BadInput("hf: needs a model's name on Hugging Face, or a folder, as in hf:google/flan-t5-small.")
    if not all(map(find_spec, ("torch", "transformers", "peft"))):
        raise BadInput('hf: needs PyTorch, transformers and peft. In the arcadebench checkout: pip install ".[hf]"')
    from arcadebench.players.hf.checkpoint import find_checkpoint

    return find_checkpoint(target)


def _method(checkpoint: "Checkpoint", named: Named) -> str:
    """Part of a run's identity. So a change to what a model gets needs a new version, but only for those it touches."""
    template = checkpoint.template
    is_dated = "strftime_now" in template.text
    if checkpoint.is_classifier:
        return "option scores v1"
    if named.call == "reply":
        return "chat template v2" if is_dated or template.turn_end else "chat template v1"
    if template.thought_end:
        return "log-probabilities after reasoning v1"
    return "log-probabilities v2" if is_dated or named.options.history else "log-probabilities v1"
