"""`hf:MODEL`: a Hugging Face checkpoint, played with transformers in a process of its own."""

import itertools
import json
from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.contract.player import Advice, Answer, Call, Fatal, Player, Prompt, Question, Request
from arcadebench.errors import BadInput
from arcadebench.options import SAMPLING, RunOptions
from arcadebench.players.child.parent import Child
from arcadebench.players.pricing.prices import Prices

DEFAULT_MAX_TOKENS = 1024
# Each is part of a run's identity. Whatever changes the text that a method gives a model needs a new version.
OPTION_SCORES, LOG_PROBABILITIES, CHAT_TEMPLATE = "option scores v1", "log-probabilities v1", "chat template v1"


class CheckpointPlayer(Player):
    route = "local"
    evidence = "fingerprint"
    advice = Advice(
        leaks=None,
        no_images="hf: plays from text only. For screenshots, serve the model with vLLM or llama.cpp, and use chat:.",
    )

    def __init__(self, target: str, options: RunOptions, call: Call) -> None:
        if not target or not target.isprintable():
            raise BadInput("hf: needs a model's name on Hugging Face, or a folder, as in hf:google/flan-t5-small.")
        if not (find_spec("torch") and find_spec("transformers")):
            raise BadInput('hf: needs PyTorch and transformers. In the arcadebench checkout, run: pip install ".[hf]"')
        options.refuse("hf:", "base_url", "api_key_env", "header", "effort", "extra_body")
        if call == "choose":
            options.refuse("hf: in this game, where it scores the options", "max_tokens", *SAMPLING)
        from arcadebench.players.hf.checkpoint import find_checkpoint

        checkpoint = find_checkpoint(target)
        self.spec, self.fingerprint = f"hf:{checkpoint.name}", checkpoint.revision
        if checkpoint.is_classifier and call == "reply":
            raise BadInput(
                f"{self.spec} is a classifier: it chooses among options, and this game needs written replies."
            )
        self.method = (
            CHAT_TEMPLATE if call == "reply" else OPTION_SCORES if checkpoint.is_classifier else LOG_PROBABILITIES
        )
        self.takes_instructions = self.takes_history = self.method != OPTION_SCORES
        self.pricing = Prices(self.spec, options.prices)
        self._model = f"{checkpoint.name}@{checkpoint.revision[:12]}"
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

    async def open(self) -> None:
        await super().open()
        self.tell(f"Loading {self._model}.")
        self.hardware = await self._child.start(self.spec, "arcadebench.players.hf.host", json.dumps(self._settings))
        self.tell(f"It plays by {self.method}, on {self.hardware}.")

    async def close(self) -> None:
        await self._child.stop()

    async def check(self, requests: Iterable[Request]) -> None:
        try:
            for request in requests:
                await self._call(self._worded(request) | {"check_only": True})
        except Fatal as failure:
            raise BadInput(f"{self.spec} cannot play this game. {failure}") from None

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
        if self.method == OPTION_SCORES:
            return {"options": list(request.options.values())}
        return self._worded(as_prompt(request)) | {"options": list(map(as_reply, request.options))}

    async def _call(self, body: dict[str, Any]) -> Any:
        return json.loads(await self._child.call(next(self._numbers), body))
