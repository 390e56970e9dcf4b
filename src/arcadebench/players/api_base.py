"""What players behind a model API share: a model's name, an address, a key, a price and a request's form."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar

from msgspec.structs import replace

from arcadebench.contract.player import (
    Advice,
    Answer,
    Evidence,
    Failure,
    NewForm,
    Prompt,
    RateLimited,
    Ready,
    Traits,
    Transient,
    rough_tokens,
)
from arcadebench.options import SAMPLING, Named
from arcadebench.options.extra_body import merged, sets_the_format
from arcadebench.players import forms
from arcadebench.players.forms import DEFAULT_MAX_TOKENS, GREEDY_TOKENS, Shaped
from arcadebench.players.http.address import Address
from arcadebench.players.http.client import Connection, HttpPlayer, Response
from arcadebench.players.http.credentials import Service, find_access, named_headers
from arcadebench.players.http.parsing import MAX_ANSWER_BYTES, TOO_LARGE, dig
from arcadebench.players.pricing.prices import IMAGE_TOKENS, Prices

_OWN_SERVER_ADVICE = Advice(
    only_reasoning="Check the server's reasoning parser and chat template, raise --max-tokens, or turn thinking down "
    "with --effort or --extra-body.",
    cut_prompt="Give the server a longer context: OLLAMA_CONTEXT_LENGTH=32768 for Ollama, --ctx-size for llama.cpp, "
    "--max-model-len for vLLM.",
)
_HOSTED_ADVICE = Advice(
    only_reasoning="Raise --max-tokens, or lower --effort.", cut_prompt="Choose a model with a longer context."
)


class ApiPlayer(HttpPlayer):
    takes: ClassVar[Collection[str]] = "instructions", "base_url", "api_key_env", "header"
    own_evidence: Evidence = "answers"  # where the server is the user's own
    route_path = ""  # follows the base
    key_header = "authorization"

    def __init__(self, named: Named, usual: Service | None) -> None:
        kind, self.model, self.options, _ = named
        self.access = find_access(kind, usual, self.options)
        self.base = self.base_of(self.access.base)
        spec, service, key = f"{kind}:{self.model}", self.access.service, self.access.key
        self.pricing = Prices(spec, self.options.prices, self.model, service.price_list if service else None)
        self.connection = Connection(self.base, key, self.access.key_hint, self.key_header, named_headers(self.options))
        is_own = not service and (self.base.is_local or not usual)
        self.traits = Traits(
            spec=spec,
            route="local" if self.base.is_local and not service else "API",
            base_url=None if usual and self.base.shown == usual.url else self.base.shown,
            fingerprint=self.base.fingerprint,
            evidence=self.own_evidence if is_own else "version",
            pricing=self.pricing,
            paid=bool(service or (not self.base.is_local and (key or self.options.header))),
            may_report_cost=any(known.reports_cost for known in (service, usual) if known),
        )

    def base_of(self, given: Address) -> Address:
        """One base for all the ways in which people write it, so that they name one run."""
        return given.with_path(given.path.removesuffix(self.route_path) or "/v1")


class ChatApi(ApiPlayer):
    """A chat model. It changes the form of its requests to suit the server, but never what the user asked for."""

    takes = *ApiPlayer.takes, "history", "effort", "max_tokens", *SAMPLING
    own_evidence = "greedy answers"
    form: dict[str, str]
    optional_parts: frozenset[str] = frozenset()  # of the table of forms, those that only some protocols send
    always_streams = False

    def __init__(self, named: Named, usual: Service | None) -> None:
        super().__init__(named, usual)
        makers = (named.kind, self.model.partition("/")[0], self.pricing.price_list)
        self.traits = replace(
            self.traits,
            adapted=named.call == "choose",
            caches_system=self.access.takes_cache_breakpoint(self.model),
            max_tokens=self.options.max_tokens or DEFAULT_MAX_TOKENS,
            image_tokens=next(
                (IMAGE_TOKENS[each] for each in makers if each in IMAGE_TOKENS), self.traits.image_tokens
            ),
            advice=_OWN_SERVER_ADVICE if named.kind == "chat" else _HOSTED_ADVICE,
        )
        self.form = {}
        self._sampling = self.options.sampling
        self._extra: dict[str, Any] = self._sampling.pop("extra_body", {})
        self._takes_schema = not sets_the_format(self._extra)
        self._schema_has_worked = False

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        await super().open(tell, form)
        self.form = dict(form)
        name = self.model.rpartition("/")[2]
        if self._sampling and name.startswith("gemini"):
            from pydantic_ai.profiles.google import google_model_profile

            if (google_model_profile(name) or {}).get("google_ignores_sampling_params"):
                return Ready(ignored=tuple(self._sampling))
        return Ready()

    async def request(self, shaped: Shaped) -> tuple[Answer, Response]:
        raise NotImplementedError

    def spelled(self, sampling: dict[str, Any]) -> dict[str, Any]:
        """The sampling options, in the provider's own fields."""
        return sampling

    def with_sampling(self, shaped: Shaped, body: dict[str, Any]) -> dict[str, Any]:
        body = merged(merged(body, self.spelled(self._sampling) if self._sampling else {}), self._extra)
        return merged(body, self.spelled({"temperature": 0})) if shaped.greedy else body

    async def reply(self, prompt: Prompt) -> Answer:
        shaped, must_stream = self._shape(prompt), self.form.get("stream") == "always"
        try:
            answer, response = await self.request(shaped)
        except Failure as failure:
            sent, complaint = self._changeable_parts(shaped, must_stream), failure.complaint
            # OpenAI counts the token limit against a rate limit, as if all of it were used.
            if isinstance(failure, RateLimited) and "(TPM)" in str(failure):
                sent, complaint = sent & {"default limit"}, str(failure)
            if way := forms.way_for(complaint, sent):
                raise self._change_form(way.key, way.value, str(failure)).billing(failure.paid) from None
            if re.search(forms.ABOUT_LIMIT, failure.complaint, re.IGNORECASE):
                failure.args = (f"{failure} Try a lower --max-tokens, or give the server a longer context.",)
            raise
        if len(answer.text) + len(answer.reasoning or "") > MAX_ANSWER_BYTES:
            raise Transient(f"{self.base.shown} {TOO_LARGE}").billing(answer)
        if shaped.schema and answer.stop == "ok" and not self._schema_has_worked:
            if answer.reasoning and not answer.text.strip():
                raise self._change_form("schema", "none", "With a schema, only reasoning came.").billing(answer)
            self._schema_has_worked = True
        if response.streamed and answer.usage is None and answer.cost_usd is None:
            self._make_up_for_usage(prompt, answer, response)
        return answer

    def _shape(self, prompt: Prompt) -> Shaped:
        """Every route has one order: the system text, which can be cached, then earlier turns, images and prompt."""
        form, limit = self.form, self.options.max_tokens or (None if "limit" in self.form else DEFAULT_MAX_TOKENS)
        inline = form.get("system") == "user"
        parts: list[str | bytes] = [*prompt.images, prompt.prompt]
        history = prompt.history
        if inline and history:
            history = (history[0]._replace(prompt=f"{prompt.system}\n\n{history[0].prompt}"), *history[1:])
        elif inline:
            parts = [prompt.system, *parts] if prompt.images else [f"{prompt.system}\n\n{prompt.prompt}"]
        return Shaped(
            system=None if inline else prompt.system,
            history=history,
            parts=parts,
            options=dig(prompt.schema, "properties", "choice", "enum") or (),
            schema=prompt.schema if self._takes_schema and "schema" not in form else None,
            max_tokens=min(limit or GREEDY_TOKENS, GREEDY_TOKENS) if prompt.greedy else limit,
            greedy=prompt.greedy,
            limit_field="max_completion_tokens" if "limit_field" in form else "max_tokens",
            stream=form["stream"] == "always" if "stream" in form else prompt.paused or self.always_streams,
            stream_options="stream_options" not in form,
            summary="reasoning_summary" not in form,
        )

    def _changeable_parts(self, sent: Shaped, must_stream: bool) -> set[str]:
        """Those parts of a request that was sent which could go in another form, by their names in `forms.WAYS`."""
        usual = {
            "schema": sent.schema,
            "system": sent.system is not None,
            "stream": sent.stream and not must_stream,
            "no stream": not sent.stream,
            "default limit": sent.max_tokens and self.options.max_tokens is None,
        }
        optional = {
            "summary": sent.summary,
            "limit field": sent.max_tokens and sent.limit_field == "max_tokens",
            "stream options": sent.stream and sent.stream_options,
        }
        parts = usual | {part: optional[part] for part in self.optional_parts}
        return {part for part, was_sent in parts.items() if was_sent}

    def _change_form(self, key: str, value: str, why: str) -> NewForm:
        self.form[key] = value
        return NewForm(f"{why} The next request goes {forms.describe(self.form)}.")

    def _make_up_for_usage(self, prompt: Prompt, answer: Answer, response: Response) -> None:
        """Some servers count tokens only when they do not stream. Where money depends on it, they are not asked to."""
        answer.cost_usd = self.pricing.price(
            self.traits.input_tokens(prompt), rough_tokens(len(answer.text + (answer.reasoning or "")))
        )
        answer.cost_source = None if answer.cost_usd is None else "estimated"
        if (answer.cost_usd or self.traits.may_report_cost) and not response.broke_off:
            self.form.setdefault("stream", "never")
