"""What players behind a model API share: a model's name, an address, a key, a price and a request's form."""

import re
from collections.abc import Callable
from typing import Any

from arcadebench.contract.player import Advice, Answer, Failure, NewForm, Prompt, RateLimited, Transient, rough_tokens
from arcadebench.options import RunOptions
from arcadebench.options.extra_body import merged, sets_the_format
from arcadebench.players import forms
from arcadebench.players.forms import DEFAULT_MAX_TOKENS, Shaped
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
    route_path = ""  # follows the base
    key_header = "authorization"

    def __init__(self, kind: str, model: str, options: RunOptions, usual: Service | None) -> None:
        self.spec, self.model, self.options = f"{kind}:{model}", model, options
        self.access = find_access(kind, usual, options)
        self.base = self.base_of(self.access.base)
        service = self.access.service
        self.base_url = None if usual and self.base.shown == usual.url else self.base.shown
        self.fingerprint = self.base.fingerprint
        self.route = "local" if self.base.is_local and not service else "API"
        self.paid = bool(service) or (self.route == "API" and bool(self.access.key or options.header))
        self.pricing: Prices = Prices(self.spec, options.prices, model, service.price_list if service else None)
        self.connection = Connection(
            self.base, self.access.key, self.access.key_hint, self.key_header, named_headers(options)
        )
        self.may_report_cost = any(known.reports_cost for known in (service, usual) if known)

    def base_of(self, given: Address) -> Address:
        """One base for all the ways in which people write it, so that they name one run."""
        return given.with_path(given.path.removesuffix(self.route_path) or "/v1")


class ChatApi(ApiPlayer):
    """A chat model. Its requests give way to the server, but never in what the user asked for."""

    form: dict[str, str]
    optional_parts: frozenset[str] = frozenset()  # of the table of forms, those that only some protocols send
    always_streams = False
    takes_history = True

    def __init__(self, kind: str, model: str, options: RunOptions, usual: Service | None) -> None:
        super().__init__(kind, model, options, usual)
        self.form = {}
        self.max_tokens = options.max_tokens or DEFAULT_MAX_TOKENS
        makers = (kind, model.partition("/")[0], self.pricing.price_list)
        self.image_tokens = next((IMAGE_TOKENS[maker] for maker in makers if maker in IMAGE_TOKENS), self.image_tokens)
        self.advice = _OWN_SERVER_ADVICE if kind == "chat" else _HOSTED_ADVICE
        self._sampling = options.sampling
        self._extra: dict[str, Any] = self._sampling.pop("extra_body", {})
        self._takes_schema = not sets_the_format(self._extra)
        self._schema_has_worked = False

    async def open(self) -> None:
        await super().open()
        name, asked = self.model.rpartition("/")[2], list(self._sampling)
        if asked and name.startswith("gemini"):
            from pydantic_ai.profiles.google import google_model_profile

            self.ignored = asked if (google_model_profile(name) or {}).get("google_ignores_sampling_params") else ()

    async def request(self, shaped: Shaped) -> tuple[Answer, Response]:
        raise NotImplementedError

    def describe_form(self) -> str:
        return forms.describe(self.form)

    def with_sampling(
        self, body: dict[str, Any], spelling: Callable[[dict[str, Any]], dict[str, Any]] = dict
    ) -> dict[str, Any]:
        """`spelling` turns the sampling options, by their own names, into the provider's fields."""
        return merged(merged(body, spelling(self._sampling) if self._sampling else {}), self._extra)

    async def reply(self, prompt: Prompt) -> Answer:
        shaped, insists_on_stream = self._shape(prompt), self.form.get("stream") == "always"
        try:
            answer, response = await self.request(shaped)
        except Failure as failure:
            sent, complaint = self._can_give_way(shaped, insists_on_stream), failure.complaint
            # OpenAI counts the token limit against a rate limit, as if all of it were used.
            if isinstance(failure, RateLimited) and "(TPM)" in str(failure):
                sent, complaint = sent & {"default limit"}, str(failure)
            if way := forms.way_for(complaint, sent):
                raise self._give_way(way.key, way.value, str(failure)).billing(failure.paid) from None
            if re.search(forms.ABOUT_LIMIT, failure.complaint, re.IGNORECASE):
                failure.args = (f"{failure} Try a lower --max-tokens, or give the server a longer context.",)
            raise
        if len(answer.text) + len(answer.reasoning or "") > MAX_ANSWER_BYTES:
            raise Transient(f"{self.base.shown} {TOO_LARGE}").billing(answer)
        if shaped.schema and answer.stop == "ok" and not self._schema_has_worked:
            if answer.reasoning and not answer.text.strip():
                raise self._give_way("schema", "none", "With a schema, only reasoning came.").billing(answer)
            self._schema_has_worked = True
        if response.streamed and answer.usage is None and answer.cost_usd is None:
            self._make_up_for_usage(prompt, answer, response)
        return answer

    def _shape(self, prompt: Prompt) -> Shaped:
        """Every route has one order: the system text, which can be cached, then earlier turns, images and prompt."""
        form = self.form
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
            max_tokens=self.options.max_tokens or (None if "limit" in form else DEFAULT_MAX_TOKENS),
            limit_field="max_completion_tokens" if "limit_field" in form else "max_tokens",
            stream=form["stream"] == "always" if "stream" in form else prompt.paused or self.always_streams,
            stream_options="stream_options" not in form,
            summary="reasoning_summary" not in form,
        )

    def _can_give_way(self, sent: Shaped, insists_on_stream: bool) -> set[str]:
        usual = {
            "schema": sent.schema,
            "system": sent.system is not None,
            "stream": sent.stream and not insists_on_stream,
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

    def _give_way(self, key: str, value: str, why: str) -> NewForm:
        self.form[key] = value
        return NewForm(f"{why} The next request goes {self.describe_form()}.")

    def _make_up_for_usage(self, prompt: Prompt, answer: Answer, response: Response) -> None:
        """Some servers count tokens only when they do not stream. Where money depends on it, they are not asked to."""
        answer.cost_usd = self.price(
            self.input_tokens(prompt), rough_tokens(len(answer.text + (answer.reasoning or "")))
        )
        answer.cost_source = None if answer.cost_usd is None else "estimated"
        if (answer.cost_usd or self.may_report_cost) and not response.broke_off:
            self.form.setdefault("stream", "never")
