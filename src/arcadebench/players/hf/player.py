"""`hf:MODEL`: a Hugging Face checkpoint, played with transformers in a process of its own."""

import itertools
import json
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from typing import Any

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.contract.player import Advice, Answer, Fatal, Player, Prompt, Question, Ready, Request, Traits
from arcadebench.errors import BadInput
from arcadebench.options import Named
from arcadebench.players.child.parent import Child
from arcadebench.players.pricing.prices import Prices

DEFAULT_MAX_TOKENS = 1024
# Each is part of a run's identity. Whatever changes the text that a method gives a model needs a new version.
OPTION_SCORES, LOG_PROBABILITIES, CHAT_TEMPLATE = "option scores v1", "log-probabilities v1", "chat template v1"
_ADVICE = Advice(
    leaks=None,
    no_images="hf: plays from text only. For screenshots, serve the model with vLLM or llama.cpp, and use chat:.",
)


class CheckpointPlayer(Player):
    takes = "instructions", "history", "max_tokens", "temperature", "top_p"

    def __init__(self, named: Named) -> None:
        _, target, options, call = named
        if not target or not target.isprintable():
            raise BadInput("hf: needs a model's name on Hugging Face, or a folder, as in hf:google/flan-t5-small.")
        if not (find_spec("torch") and find_spec("transformers")):
            raise BadInput('hf: needs PyTorch and transformers. In the arcadebench checkout, run: pip install ".[hf]"')
        if call == "choose":
            options.allow_only("hf: in this game", ("instructions", "history"))
        from arcadebench.players.hf.checkpoint import find_checkpoint

        checkpoint = find_checkpoint(target)
        spec = f"hf:{checkpoint.name}"
        if checkpoint.is_classifier:
            options.allow_only(f"{spec}, which is sent only the options", ())
        if checkpoint.is_classifier and call == "reply":
            raise BadInput(f"{spec} is a classifier: it chooses among options, and this game needs written replies.")
        self.traits = Traits(
            spec=spec,
            fingerprint=checkpoint.revision,
            evidence="fingerprint",
            method=CHAT_TEMPLATE
            if call == "reply"
            else OPTION_SCORES
            if checkpoint.is_classifier
            else LOG_PROBABILITIES,
            batches=True,
            pricing=Prices(spec, options.prices),
            advice=_ADVICE,
        )
        self._model = checkpoint.version
        self._settings = {
            "source": checkpoint.source,
            "revision": checkpoint.revision,
            "is_classifier": checkpoint.is_classifier,
            "writing": {"max_tokens": options.max_tokens or DEFAULT_MAX_TOKENS, **options.sampling}
            if call == "reply"
            else None,
        }
        self._child = Child("The model")
        self._numbers = itertools.count()

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        tell(f"Loading {self._model}.")
        hardware = await self._child.start(self.traits.spec, "arcadebench.players.hf.host", json.dumps(self._settings))
        tell(f"It plays by {self.traits.method}, on {hardware}.")
        return Ready(hardware)

    async def close(self) -> None:
        await self._child.stop()

    async def check(self, requests: Iterable[Request]) -> None:
        try:
            for request in requests:
                await self._call(self._worded(request) | {"check_only": True})
        except Fatal as failure:
            raise BadInput(f"{self.traits.spec} cannot play this game. {failure}") from None

    async def choose(self, question: Question) -> Answer:
        given = await self._call(self._worded(question))
        shares = {
            option: round(share, 6) for option, share in zip(question.options, given["probabilities"], strict=True)
        }
        return Answer(
            choice=max(shares, key=shares.__getitem__),
            probabilities=shares,
            model=self._model,
            usage=given["usage"],
        )

    async def reply(self, prompt: Prompt) -> Answer:
        return Answer(**await self._call(self._worded(prompt)), model=self._model)

    def _worded(self, request: Request) -> dict[str, Any]:
        if isinstance(request, Prompt):
            return {"system": request.system, "prompt": request.prompt, "history": request.history}
        if self.traits.method == OPTION_SCORES:
            return {"options": list(request.options.values())}
        return self._worded(as_prompt(request)) | {"options": list(map(as_reply, request.options))}

    async def _call(self, body: dict[str, Any]) -> Any:
        return json.loads(await self._child.call(next(self._numbers), body))
