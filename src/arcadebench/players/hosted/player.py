"""`openai:`, `anthropic:` and `google:`: hosted chat models."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.player import Answer, Failure, Ready, Transient
from arcadebench.options import Named
from arcadebench.players.api_base import ChatApi
from arcadebench.players.forms import DEFAULT_MAX_TOKENS, Shaped
from arcadebench.players.hosted.providers import PROVIDERS
from arcadebench.players.http.address import Address
from arcadebench.players.http.client import Response
from arcadebench.players.http.errors import raise_if_error
from arcadebench.players.http.parsing import billed, dig, end_answer, reported_cost, version

_MOST_HOPS = 16


class Hosted(ChatApi):
    def __init__(self, named: Named) -> None:
        self._provider = provider = PROVIDERS[named.kind](named.kind, named.target, named.options.effort)
        named.options.check_effort(f"{named.kind}:", provider.efforts)
        self.key_header, self.always_streams = provider.key_header, provider.always_streams
        super().__init__(named, provider.service)
        self.traits = replace(self.traits, caches_system=self.traits.caches_system or named.kind == "anthropic")

    def base_of(self, given: Address) -> Address:
        suffix = self._provider.version_path
        return given.with_path(given.path.removesuffix(suffix)) if suffix else super().base_of(given)

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        self._takes_schema &= bool(self._provider.profile.get("supports_json_schema_output"))
        if self._provider.summarises() and dig(self._extra, "reasoning", "summary") is None:
            self.optional_parts = frozenset({"summary"})
        return await super().open(tell, form)

    async def request(self, shaped: Shaped) -> tuple[Answer, Response]:
        provider = self._provider
        shaped = dataclasses.replace(shaped, summary=shaped.summary and "summary" in self.optional_parts)
        body = self.with_sampling(
            shaped, _without_gaps(provider.body(shaped, cache=self.traits.caches_system)), provider.sampling_fields
        )
        hops: list[Response] = []  # Gemini sends a long answer in several, each a request of its own
        try:
            await self._hop(shaped, body, hops)
            while (more := provider.continuation(hops[-1].document)) and self._has_room(shaped, hops):
                await self._hop(shaped, body | more, hops)
        except Failure as failure:
            raise failure.billing(_paid(hops) or failure.paid) from None
        last, written = hops[-1].document, [provider.written(hop.document) for hop in hops]
        answer = _paid(hops) or Answer(model=version(last))
        answer.text = "".join(text for text, _ in written)
        answer.reasoning = "".join(reasoning for _, reasoning in written) or None
        return end_answer(answer, provider.stop_reason(last)), hops[-1]

    async def _hop(self, shaped: Shaped, body: dict[str, Any], hops: list[Response]) -> None:
        """Adds its response to `hops` even if that is an error, since it may be billed."""
        provider, where = self._provider, self.base.shown
        headers = provider.headers(is_own_address=self.access.service is not None)
        hops.append(await self.connection.post(body, provider.route(shaped), headers=headers, fold=provider.fold))
        raise_if_error(where, hops[-1].document, self.access.key_hint)
        if not provider.stop_reason(hops[-1].document):
            raise Transient(f"{where} broke off its answer, or sent one that cannot be read")

    def _has_room(self, shaped: Shaped, hops: list[Response]) -> bool:
        _, written = self.pricing.tokens(_paid(hops) or Answer())
        return len(hops) < _MOST_HOPS and written < (shaped.max_tokens or DEFAULT_MAX_TOKENS)


def _without_gaps(body: dict[str, Any]) -> dict[str, Any]:
    """Leaves out each field that is None, and each object that is then empty."""
    kept = {name: _without_gaps(value) if isinstance(value, dict) else value for name, value in body.items()}
    return {name: value for name, value in kept.items() if value not in (None, {})}


def _paid(hops: list[Response]) -> Answer | None:
    bills = [bill for hop in hops if (bill := billed(hop.document))]
    if not bills:
        return None
    usage = reduce(_added, (bill.usage or {} for bill in bills))
    return Answer(model=bills[-1].model, usage=usage or None, cost_usd=reported_cost(usage, hops[-1].headers))


def _added(usage: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    sums = {name: usage[name] + count for name, count in more.items() if type(usage.get(name)) is type(count) is int}
    return usage | more | sums
