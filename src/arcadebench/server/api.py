"""What the pages post: joining, asking for a deal, and handing in a game. These routes are internal."""

import asyncio
from functools import partial
from http import HTTPStatus
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web
from msgspec import Meta, Struct

from arcadebench.server import limits
from arcadebench.server.attempts import Order
from arcadebench.server.context import Context, in_lane
from arcadebench.server.db.entries import DealState
from arcadebench.server.db.people import Person
from arcadebench.server.limits import Allowance, Declined, Uninvited
from arcadebench.server.security import client_address
from arcadebench.util.text import excerpt

T = TypeVar("T")
NO_INVITATION = "This invitation is not known here. Check that the link is whole, or ask for a new one."


class _Joining(Struct, forbid_unknown_fields=True):
    nickname: str = ""
    invitation: str | None = None
    request: Annotated[str, Meta(min_length=20, max_length=64)] | None = None


class _Renaming(Struct, forbid_unknown_fields=True):
    nickname: str


class _Game(Struct, forbid_unknown_fields=True):
    inputs: msgspec.Raw


class Api:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._joins = Allowance(limits.JOINS_BY_ADDRESS, "new people from this address", context.clock)
        self._deals = Allowance(limits.DEALS_BY_PERSON, "games were started", context.clock)
        self._starts = Allowance(limits.ENTRIES_BY_PERSON, "games were started", context.clock)
        self._renames = Allowance(limits.RENAMES_BY_PERSON, "new nicknames", context.clock)
        self._entries = Allowance(limits.ENTRIES_BY_PERSON, "games were handed in", context.clock)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/play/api/join", self.join, name="join"),
            web.post("/play/api/rename", self.rename),
            web.post("/play/api/sign-out", self.sign_out),
            web.post("/play/api/{game}/deal/{course}", self.deal),
            web.post("/play/api/{game}/start/{deal}", partial(self.mark, "started", self._starts)),
            web.post("/play/api/{game}/finish/{deal}", self.finish),
            web.post("/play/api/{game}/give-up/{deal}", partial(self.mark, "closed", self._entries)),
        ]

    async def join(self, request: web.Request) -> web.Response:
        context, joining = self._context, await _read(request, _Joining)
        if joining.invitation is None:
            self._joins.spend(client_address(request, context.access))
        person = await in_lane(context.deal_lane, lambda: self._join(request, joining))
        response = _answer({"nickname": person.nickname})
        context.cookies.give(request, response, person.id)
        return response

    async def rename(self, request: web.Request) -> web.Response:
        context, wanted = self._context, (await _read(request, _Renaming)).nickname
        self._spend(self._renames, request)
        person = await in_lane(context.deal_lane, lambda: context.people_store.rename(context.player(request), wanted))
        return _answer({"nickname": person.nickname})

    async def sign_out(self, request: web.Request) -> web.Response:
        response = _answer({})
        self._context.cookies.give(request, response, None)
        return response

    async def deal(self, request: web.Request) -> web.Response:
        context, dealer, order = self._context, self._context.dealer(request), await _read(request, Order)
        context.ready_site()
        self._spend(self._deals, request)
        person = await in_lane(context.deal_lane, lambda: context.player(request))
        offer = await in_lane(context.opponent_lane, lambda: dealer.offer(person, request.match_info["course"], order))

        def deal_if_awaited() -> dict[str, Any]:
            _check_awaited(request)
            return dealer.deal(person, order, offer)

        return _answer(await in_lane(context.deal_lane, deal_if_awaited))

    async def mark(self, state: DealState, allowance: Allowance, request: web.Request) -> web.Response:
        context, dealer, deal_id = self._context, self._context.dealer(request), request.match_info["deal"]
        self._spend(allowance, request)
        await in_lane(context.deal_lane, lambda: dealer.mark(context.player(request), deal_id, state))
        return _answer({})

    async def finish(self, request: web.Request) -> web.Response:
        context, dealer, game = self._context, self._context.dealer(request), await _read(request, _Game)
        context.ready_site()
        self._spend(self._entries, request)
        deal_id, inputs = request.match_info["deal"], bytes(game.inputs)
        entry = await in_lane(context.entry_lane, lambda: dealer.take(context.player(request), deal_id, inputs))
        return _answer({"entry": entry.id, "score": entry.score, "ranked": bool(entry.ranked)})

    def _spend(self, allowance: Allowance, request: web.Request) -> None:
        if person_id := self._context.cookies.person_id(request):
            allowance.spend(person_id)

    def _join(self, request: web.Request, joining: _Joining) -> Person:
        context = self._context
        if joining.invitation is not None:
            if invited := context.people_store.find("invitation", joining.invitation):
                return invited
            raise Declined(HTTPStatus.NOT_FOUND, NO_INVITATION)
        if context.access.invite_only:
            raise Uninvited
        _check_awaited(request)
        return context.visitor(request) or context.people_store.join(joining.nickname, context.clock(), joining.request)


def _check_awaited(request: web.Request) -> None:
    """A post may have waited its turn until its sender left. It then spends no try, and takes no nickname."""
    if (transport := request.transport) is None or transport.is_closing():
        raise Declined(HTTPStatus.REQUEST_TIMEOUT, "Nobody waited for the answer.")


async def _read(request: web.Request, kind: type[T]) -> T:
    try:
        if (request.content_length or 0) > limits.MAX_BODY_BYTES:
            raise web.HTTPRequestEntityTooLarge(limits.MAX_BODY_BYTES, request.content_length or 0)
        async with asyncio.timeout(limits.BODY_WAIT_S):
            return msgspec.json.decode(await request.read(), type=kind)
    except web.HTTPRequestEntityTooLarge:
        message = f"A post holds at most {limits.MAX_BODY_BYTES:,} bytes."
        raise Declined(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message) from None
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        raise Declined(HTTPStatus.REQUEST_TIMEOUT, "The post did not arrive whole.") from None
    except (ValueError, RecursionError) as error:
        raise Declined(HTTPStatus.BAD_REQUEST, f"The post cannot be read ({excerpt(str(error))}).") from None


def _answer(document: Any) -> web.Response:
    return web.Response(body=msgspec.json.encode(document), content_type="application/json")
