"""`openai:`, `anthropic:` and `google:`: hosted chat models, through pydantic-ai."""

import json
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, cast

import httpx2

from arcadebench.contract.player import Answer, Failure, Fatal, Transient
from arcadebench.options import RunOptions
from arcadebench.players.api_base import ChatApi
from arcadebench.players.forms import DEFAULT_MAX_TOKENS, Shaped
from arcadebench.players.hosted.providers import PROVIDERS
from arcadebench.players.http.address import Address
from arcadebench.players.http.client import Response
from arcadebench.players.http.errors import raise_if_error
from arcadebench.players.http.parsing import billed, dig, end_answer, objects, reported_cost, storable, version
from arcadebench.players.pricing.prices import count_tokens
from arcadebench.util.text import excerpt

_NO_DEADLINE_S = 7 * 24 * 3600  # the SDKs take None to mean ten minutes
if TYPE_CHECKING:
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model

_MOST_HOPS = 16
_KEY_HEADERS = {"authorization", "x-api-key", "x-goog-api-key"}
_CONNECTION_HEADERS = {"host", "connection", "content-length", "accept", "accept-encoding"}
_PROTOCOL_HEADERS = {"anthropic-version", "anthropic-beta"}


@dataclass
class Exchange:
    """One call. The SDKs wrap or swallow what is raised beneath them, so a failure is kept here."""

    send: Callable[[httpx2.Request, list[Response]], Awaitable[Any]]  # adds its response, and returns the SDK's
    responses: list[Response] = field(default_factory=list)  # Gemini may answer in several hops
    failure: Failure | None = None


current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")


class RelayClient(httpx2.AsyncClient):
    """An SDK asks for a whole answer and gets one, whether or not it travelled as a stream."""

    def __init__(self) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), timeout=_NO_DEADLINE_S, trust_env=False)

    async def send(self, request: httpx2.Request, **settings: Any) -> httpx2.Response:
        exchange = current_exchange.get()
        if exchange.failure:
            raise exchange.failure
        try:
            content = json.dumps(await exchange.send(request, exchange.responses))
        except Failure as failure:
            exchange.failure = failure
            raise
        return httpx2.Response(200, content=content, headers={"content-type": "application/json"}, request=request)


class Hosted(ChatApi):
    def __init__(self, kind: str, model: str, options: RunOptions) -> None:
        self._provider = provider = PROVIDERS[kind]
        options.check_effort(f"{kind}:", provider.efforts)
        self.key_header, self.always_streams = provider.key_header, provider.always_streams
        super().__init__(kind, model, options, provider.service)
        self._is_openai, self.caches_system = kind == "openai", kind == "anthropic"
        self._llm: Model | None = None

    def base_of(self, given: Address) -> Address:
        suffix = self._provider.own_suffix
        return given.with_path(given.path.removesuffix(suffix)) if suffix else super().base_of(given)

    async def open(self) -> None:
        import pydantic_ai.direct  # noqa: F401

        await super().open()
        # The connection has the address, so the SDK only adds the route to this one.
        self._llm = self._provider.connect(self.model, "https://relay.invalid", RelayClient())
        self._takes_schema &= bool(self._llm.profile.get("supports_json_schema_output"))
        effort = self.options.effort
        reasons = effort != "none" if effort else self._llm.profile.get("openai_supports_reasoning")
        if self._is_openai and reasons and dig(self._extra, "reasoning", "summary") is None:
            self.optional_parts = frozenset({"summary"})

    async def request(self, shaped: Shaped) -> tuple[Answer, Response]:
        exchange = Exchange(partial(self._send, shaped))
        token = current_exchange.set(exchange)
        outcome: ModelResponse | Exception
        try:
            outcome = await self._ask(shaped)
        except Exception as error:  # three SDKs raise errors of their own, and the exchange knows better
            outcome = error
        finally:
            current_exchange.reset(token)
        paid = _paid(exchange.responses)
        if exchange.failure:
            raise exchange.failure.billing(paid or exchange.failure.paid)
        if not exchange.responses:
            raise Fatal(f"The request for {self.spec} could not be made: {excerpt(str(outcome), 400)}")
        last = exchange.responses[-1]
        return self._read(outcome, last.document, paid), last

    async def _ask(self, shaped: Shaped) -> "ModelResponse":
        from pydantic_ai.direct import model_request
        from pydantic_ai.messages import BinaryContent, ModelRequest, ModelResponse, TextPart, UserPromptPart
        from pydantic_ai.models import ModelRequestParameters
        from pydantic_ai.output import OutputObjectDefinition

        assert self._llm
        limit = shaped.max_tokens or self._provider.fallback_limit
        settings: dict[str, Any] = {"max_retries": 0} | ({"max_tokens": limit} if limit else {})
        if self.options.effort:
            settings |= self._provider.effort_settings(self.options.effort, self._llm.profile)
        if self._is_openai:
            settings["openai_store"] = False  # or it would keep a private suite's prompts
        if self.caches_system:
            settings["anthropic_cache_instructions"] = True
        if shaped.summary and "summary" in self.optional_parts:
            settings["openai_reasoning_summary"] = "auto"
        parameters = None
        if shaped.schema:
            shape = OutputObjectDefinition(shaped.schema, name="choice", strict=True)
            parameters = ModelRequestParameters(output_mode="native", output_object=shape)
        image = partial(BinaryContent, media_type="image/png", vendor_metadata=self._provider.image_settings)
        parts = [part if isinstance(part, str) else image(part) for part in shaped.parts]
        content = UserPromptPart(parts[0] if len(parts) == 1 and isinstance(parts[0], str) else parts)
        messages: list[Any] = []
        for turn in shaped.history:
            messages += ModelRequest([UserPromptPart(turn.prompt)]), ModelResponse([TextPart(turn.reply)])
        messages.append(ModelRequest([content], instructions=shaped.system))
        return await model_request(
            self._llm, messages, model_settings=cast(Any, settings), model_request_parameters=parameters
        )

    async def _send(self, shaped: Shaped, request: httpx2.Request, responses: list[Response]) -> Any:
        provider, where = self._provider, self.base.shown
        if responses and provider.stop_reason(responses[-1].document) != "CONTINUATION":
            raise Transient(f"{where} did not finish its answer in one request")
        body = self.with_sampling(json.loads(await request.aread()), provider.sampling_fields)
        self._check_sent(body)
        route = request.url.raw_path.decode()
        if shaped.stream and provider.streamed_route:
            route = provider.streamed_route(route)
        elif shaped.stream:
            body["stream"] = True
        # The SDKs add tokens and account ids from the environment. Only a provider's own address gets the ids.
        names = set(request.headers) - _KEY_HEADERS - _CONNECTION_HEADERS if self.access.service else _PROTOCOL_HEADERS
        headers = {name: value for name, value in request.headers.items() if name in names}
        response = await self.connection.post(body, route, headers=headers, fold=provider.fold)
        responses.append(response)
        raise_if_error(where, response.document, self.access.key_hint)
        if not provider.stop_reason(response.document):
            raise Transient(f"{where} broke off its answer, or sent one that cannot be read")
        tokens = count_tokens((_paid(responses) or Answer()).usage)
        if len(responses) == _MOST_HOPS or (
            tokens and (tokens.output or 0) >= (shaped.max_tokens or DEFAULT_MAX_TOKENS)
        ):
            for candidate in objects(response.document.get("candidates")):
                candidate.pop("continuationToken", None)  # with which Gemini's SDK would go on past the limit
        return response.document

    def _check_sent(self, body: Any) -> None:
        """A run records these options, so a request that lost or changed one must not go out."""
        for flag, wanted, path in (
            ("--effort", self.options.effort, self._provider.effort_path),
            ("--max-tokens", self.options.max_tokens, self._provider.cap_path),
        ):
            sent = dig(body, *path.split("."))
            if wanted is not None and str(sent).lower() != str(wanted):
                instead = "left out" if sent is None else f"sent as {sent}"
                raise Fatal(f"{self.spec} does not take {flag} {wanted}: it would be {instead}. Change or drop it.")

    def _read(self, outcome: "ModelResponse | Exception", document: Any, paid: Answer | None) -> Answer:
        answer, reason = paid or Answer(model=version(document)), self._provider.stop_reason(document)
        if isinstance(outcome, Exception):  # as an SDK raises for a prompt that was blocked
            if end_answer(answer, reason, refused=bool(dig(document, "promptFeedback", "blockReason"))).stop == "ok":
                said_of_it = f"{self.base.shown} sent an answer that cannot be read: {excerpt(str(outcome))}"
                raise Transient(said_of_it).billing(paid)
            return answer
        said = [part.content for part in outcome.parts if part.part_kind == "text" and not _is_commentary(part)]
        answer.text, answer.reasoning = storable("".join(said)), storable(outcome.thinking or "") or None
        return end_answer(answer, reason, refused=outcome.finish_reason == "content_filter")


def _is_commentary(part: Any) -> bool:
    return bool(dig(part.provider_details, "phase") == "commentary")


def _paid(responses: list[Response]) -> Answer | None:
    """Each hop is a request of its own, and is billed as one."""
    hops = [hop for response in responses if (hop := billed(response.document))]
    if not hops:
        return None
    usage = reduce(_added, (hop.usage or {} for hop in hops))
    return Answer(model=hops[-1].model, usage=usage or None, cost_usd=reported_cost(usage, responses[-1].headers))


def _added(usage: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    sums = {name: usage[name] + count for name, count in more.items() if type(usage.get(name)) is type(count) is int}
    return usage | more | sums
