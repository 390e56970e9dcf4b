"""`chat:` and `openrouter:`: servers that speak OpenAI's chat completions."""

import base64
import math
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.adapter import CHOICE_READERS, read_option
from arcadebench.contract.player import Answer, Ready, Transient
from arcadebench.errors import BadInput
from arcadebench.options import EFFORTS, Named
from arcadebench.players.api_base import ChatApi
from arcadebench.players.forms import Shaped
from arcadebench.players.hosted.providers import EXPLICIT
from arcadebench.players.http.client import Response
from arcadebench.players.http.credentials import OPENROUTER, Service
from arcadebench.players.http.errors import raise_if_error
from arcadebench.players.http.parsing import (
    billed,
    dig,
    end_answer,
    model_or_none,
    objects,
    quoted,
    text_or_none,
    version,
)
from arcadebench.players.http.streams import content_text, fold_completion, reasoning_text
from arcadebench.players.ollama import OllamaContext
from arcadebench.util.text import excerpt

_BROKEN_OFF = ("error", "abort", "insufficient_system_resource", "network_error")


class ChatServer(ChatApi):
    route_path = "/chat/completions"
    optional_parts = frozenset({"limit field", "stream options"})
    _stream_has_worked = False

    def __init__(self, named: Named, usual: Service | None = None) -> None:
        named.options.check_effort(f"{named.kind}:", EFFORTS)
        super().__init__(named, usual)
        self._has_breakpoint = self.traits.caches_system
        is_claude = usual is OPENROUTER and self.model.removeprefix("~").startswith("anthropic/")
        self.traits = replace(self.traits, may_drop_images=True, caches_system=self._has_breakpoint or is_claude)
        self._ollama = OllamaContext(self.connection, self.model)

    def own_fields(self) -> dict[str, Any]:
        return {"reasoning_effort": self.options.effort}

    async def request(self, shaped: Shaped) -> tuple[Answer, Response]:
        content = shaped.parts[0] if len(shaped.parts) == 1 else [_part(part) for part in shaped.parts]
        mark = (
            {"prompt_cache_breakpoint": EXPLICIT} if self._has_breakpoint else {"cache_control": {"type": "ephemeral"}}
        )
        cached = [{"type": "text", "text": shaped.system, **mark}]
        system = [{"role": "system", "content": cached if self.traits.caches_system else shaped.system}]
        earlier = [{"role": role, "content": text} for role, text in shaped.earlier()]
        schema = {"name": "choice", "schema": shaped.schema, "strict": True}
        body = {
            "model": self.model,
            "messages": [
                *(system if shaped.system is not None else ()),
                *earlier,
                {"role": "user", "content": content},
            ],
            "stream": shaped.stream,
            "stream_options": {"include_usage": True} if shaped.stream and shaped.stream_options else None,
            shaped.limit_field: shaped.max_tokens,
            "response_format": shaped.schema and {"type": "json_schema", "json_schema": schema},
            "prompt_cache_options": EXPLICIT if self._has_breakpoint else None,
            **self.own_fields(),
        }
        body = self.with_sampling(shaped, {name: value for name, value in body.items() if value is not None})
        response = await self.connection.post(body, self.route_path, fold=fold_completion)
        try:
            answer = read_completion(self.base.shown, response.document, self.access.key_hint)
        except Transient as failure:
            if not self._stream_has_worked and _ends_without_a_reason(response):
                failure.complaint = "Its stream does not say whether the reply is whole"
            raise
        self._stream_has_worked |= response.streamed
        answer.cost_usd = response.reported_cost
        await self._ollama.check(shaped, answer, response.document)
        if shaped.options and (tokens := objects(dig(objects(response.document["choices"])[0], "logprobs", "content"))):
            answer.probabilities = choice_probabilities(tokens, shaped.options, answer)
        return answer, response


class OpenRouter(ChatServer):
    def __init__(self, named: Named) -> None:
        if "/" not in named.target:
            raise BadInput(f"OpenRouter's models start with their maker. Write openrouter:MAKER/{named.target}.")
        super().__init__(named, OPENROUTER)

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        from pydantic_ai.providers.openrouter import OpenRouterProvider

        profile = OpenRouterProvider.model_profile(self.model) or {}
        self._takes_schema &= bool(profile.get("supports_json_schema_output"))
        return await super().open(tell, form)

    def own_fields(self) -> dict[str, Any]:
        """Unless they are required, a host ignores the options that it lacks."""
        effort = self.options.effort
        return {
            "reasoning": {"effort": effort} if effort else None,
            "provider": {"require_parameters": True} if effort or self.options.sampling else None,
        }


def read_completion(where: str, document: Any, key_hint: str) -> Answer:
    first = next(iter(objects(dig(document, "choices"))), {})
    raise_if_error(where, document | {"error": first["error"]} if first.get("error") else document, key_hint)
    message, finish = first.get("message"), text_or_none(first.get("finish_reason")) or ""
    answer = billed(document)
    if finish in _BROKEN_OFF or not (isinstance(message, dict) or end_answer(Answer(), finish).stop != "ok"):
        said = f"{where} answered without a finished chat message: {excerpt(quoted(document))}"
        raise Transient(said).billing(answer)
    answer = answer or Answer(model=version(document))
    refusal = text_or_none(dig(message, "refusal"))
    answer.text = content_text(dig(message, "content")) or refusal or ""
    answer.reasoning, answer.host = reasoning_text(message) or None, model_or_none(dig(document, "provider"))
    return end_answer(answer, finish, refused=bool(refusal))


def choice_probabilities(
    tokens: list[dict[str, Any]], options: Sequence[str], answer: Answer
) -> dict[str, float] | None:
    """From the alternatives to the token that begins the choice. An option that is not among them gets 0."""
    choice = read_option(options, answer, max(CHOICE_READERS))
    texts = [text_or_none(token.get("token")) or "" for token in tokens]
    word, whole = rf"\b({re.escape(choice or '')})\b", "".join(texts)
    # Some servers count the thinking too, and a reason may follow the choice.
    named = [*re.finditer(rf"choice\W+{word}", whole, re.IGNORECASE)] or [*re.finditer(word, whole, re.IGNORECASE)]
    if not (choice and named):
        return None
    token = tokens[bisect_right(list(accumulate(map(len, texts))), named[-1].start(1))]
    shares = dict.fromkeys(options, 0.0)
    for other in objects(token.get("top_logprobs")):
        start, logprob = re.sub(r"^\W+|\W+$", "", text_or_none(other.get("token")) or "").lower(), other.get("logprob")
        meant = [option for option in options if option.lower().startswith(start)]
        if start and len(meant) == 1 and isinstance(logprob, int | float) and logprob <= 0:
            shares[meant[0]] += math.exp(max(logprob, -100))
    return {option: round(share, 6) for option, share in shares.items()} if 0 < sum(shares.values()) < 1.01 else None


def _ends_without_a_reason(response: Response) -> bool:
    whole = response.document
    if not (response.streamed and whole.get("done")):
        return False
    return not (whole.get("error") or whole["choices"][0].keys() & {"finish_reason", "error"})


def _part(part: str | bytes) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{base64.b64encode(part).decode()}"}}
