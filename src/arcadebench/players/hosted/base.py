"""What the hosted chat models share: a request in one or more hops, and its bill."""

from collections.abc import Callable, Mapping
from functools import reduce
from pkgutil import resolve_name
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.player import Answer, Failure, Ready, Transient
from arcadebench.options import Named
from arcadebench.players.api_base import ChatApi
from arcadebench.players.forms import DEFAULT_MAX_TOKENS, Shaped
from arcadebench.players.http.address import Address
from arcadebench.players.http.client import Response
from arcadebench.players.http.credentials import Service
from arcadebench.players.http.errors import raise_if_error
from arcadebench.players.http.parsing import billed, dig, end_answer, reported_cost, version
from arcadebench.players.http.streams import Fold

Body = dict[str, Any]
_MOST_HOPS = 16


class Hosted(ChatApi):
    service: Service
    efforts: tuple[str, ...]
    fold: Fold
    version_path = ""  # with which its routes start, so that a base URL need not

    def __init__(self, named: Named) -> None:
        named.options.check_effort(f"{named.kind}:", self.efforts)
        super().__init__(named, self.service)
        self.kind, self.effort = named.kind, named.options.effort
        self.traits = replace(self.traits, caches_system=self.traits.caches_system or named.kind == "anthropic")

    def base_of(self, given: Address) -> Address:
        suffix = self.version_path
        return given.with_path(given.path.removesuffix(suffix)) if suffix else super().base_of(given)

    async def open(self, tell: Callable[[str], None], form: Mapping[str, str]) -> Ready:
        known = resolve_name(f"pydantic_ai.profiles.{self.kind}:{self.kind}_model_profile")  # slow to import
        self.profile: Mapping[str, Any] = known(self.model) or {}
        self._takes_schema &= bool(self.profile.get("supports_json_schema_output"))
        return await super().open(tell, form)

    def route(self, shaped: Shaped) -> str:
        raise NotImplementedError

    def headers(self) -> dict[str, str]:
        return {}

    def body(self, shaped: Shaped) -> Body:
        """A field that is None is not sent."""
        raise NotImplementedError

    def stop_reason(self, whole: Any) -> Any:
        """None if the answer is unfinished."""
        return dig(whole, "stop_reason")

    def written(self, whole: Any) -> tuple[str, str]:
        """The reply and the reasoning."""
        raise NotImplementedError

    def continuation(self, whole: Any) -> Body | None:
        """What to add to the request to get the rest of this answer, if there is more."""
        return None

    async def request(self, shaped: Shaped) -> tuple[Answer, Response]:
        body = self.with_sampling(shaped, _without_gaps(self.body(shaped)))
        hops: list[Response] = []  # Gemini sends a long answer in several, each a request of its own
        try:
            await self._hop(shaped, body, hops)
            while (more := self.continuation(hops[-1].document)) and self._has_room(shaped, hops):
                await self._hop(shaped, body | more, hops)
        except Failure as failure:
            raise failure.billing(_paid(hops) or failure.paid) from None
        last, written = hops[-1].document, [self.written(hop.document) for hop in hops]
        answer = _paid(hops) or Answer(model=version(last))
        answer.text = "".join(text for text, _ in written)
        answer.reasoning = "".join(reasoning for _, reasoning in written) or None
        return end_answer(answer, self.stop_reason(last)), hops[-1]

    async def _hop(self, shaped: Shaped, body: dict[str, Any], hops: list[Response]) -> None:
        """Adds its response to `hops` even if that is an error, since it may be billed."""
        where = self.base.shown
        hops.append(await self.connection.post(body, self.route(shaped), headers=self.headers(), fold=self.fold))
        raise_if_error(where, hops[-1].document, self.access.key_hint)
        if not self.stop_reason(hops[-1].document):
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
