"""What the pages post: joining, asking for a deal, and handing in a game. These routes are internal."""

import asyncio
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from msgspec import Struct

from arcadebench.server import limits
from arcadebench.server.dealer import Order
from arcadebench.server.doors import client_address
from arcadebench.server.house import House, in_lane
from arcadebench.server.limits import Allowance, Declined
from arcadebench.server.roster import Person
from arcadebench.text import excerpt

T = TypeVar("T")
NO_INVITATION = "This invitation is not known here. Check that the link is whole, or ask for a new one."


class _Joining(Struct, forbid_unknown_fields=True):
    nickname: str = ""
    invitation: str | None = None


class _Game(Struct, forbid_unknown_fields=True):
    inputs: msgspec.Raw


class Posts:
    def __init__(self, house: House) -> None:
        self._house = house
        self._joins = Allowance(limits.JOINS_BY_ADDRESS, "new people from this address", house.clock)
        self._deals = Allowance(limits.DEALS_BY_PERSON, "games were started", house.clock)
        self._entries = Allowance(limits.ENTRIES_BY_PERSON, "games were handed in", house.clock)

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/play/api/join", self.join),
            web.post("/play/api/{game}/deal/{course}", self.deal),
            web.post("/play/api/{game}/finish/{deal}", self.finish),
            web.post("/play/api/{game}/give-up/{deal}", self.give_up),
        ]

    async def join(self, request: web.Request) -> web.Response:
        house, joining = self._house, await _read(request, _Joining)
        if joining.invitation is None:
            self._joins.spend(client_address(request, house.access))
        person = await in_lane(house.deal_lane, lambda: self._admit(request, joining))
        response = _answer({"nickname": person.nickname})
        house.cookies.give(request, response, person.id)
        return response

    async def deal(self, request: web.Request) -> web.Response:
        house, dealer, order = self._house, self._house.dealer(request), await _read(request, Order)
        self._spend(self._deals, request)
        person = await in_lane(house.deal_lane, lambda: house.player(request))
        deal = await in_lane(house.deal_lane, lambda: dealer.deal(person, request.match_info["course"], order))
        return _answer(await in_lane(house.opponent_lane, lambda: dealer.hand(person, deal)))

    async def finish(self, request: web.Request) -> web.Response:
        house, dealer, game = self._house, self._house.dealer(request), await _read(request, _Game)
        self._spend(self._entries, request)
        deal_id, inputs = request.match_info["deal"], bytes(game.inputs)
        entry = await in_lane(house.entry_lane, lambda: dealer.take(house.player(request), deal_id, inputs))
        return _answer({"entry": entry.id, "score": entry.score, "ranked": bool(entry.ranked)})

    async def give_up(self, request: web.Request) -> web.Response:
        house, dealer = self._house, self._house.dealer(request)
        self._spend(self._entries, request)
        await in_lane(house.deal_lane, lambda: dealer.give_up(house.player(request), request.match_info["deal"]))
        return _answer({})

    def _spend(self, allowance: Allowance, request: web.Request) -> None:
        if person_id := self._house.cookies.person_id(request):
            allowance.spend(person_id)

    def _admit(self, request: web.Request, joining: _Joining) -> Person:
        house = self._house
        if joining.invitation is not None:
            if invited := house.roster.by_invitation(joining.invitation):
                return invited
            raise Declined(HTTPStatus.NOT_FOUND, NO_INVITATION)
        if house.access.invite_only:
            raise Declined(HTTPStatus.FORBIDDEN, "Playing here needs an invitation.")
        return house.visitor(request) or house.roster.join(joining.nickname, house.clock())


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
