"""What every request handler works with."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar

from aiohttp import web

from arcadebench.server.attempts import HIDDEN, Clock, Dealer
from arcadebench.server.db.database import Database, Locked
from arcadebench.server.db.entries import open_entry_stores
from arcadebench.server.db.people import PeopleStore, Person
from arcadebench.server.limits import Declined
from arcadebench.server.rebuilding import News, Snapshot, Sources
from arcadebench.server.security import Access, Cookies

T = TypeVar("T")
STARTING = "The server is starting."
_LOCK_PAUSES_S = (0.01, 0.04, 0.15, 0.3, 0.5, 1)


class Context:
    def __init__(self, database: Database, access: Access, clock: Clock, sources: Sources) -> None:
        self.access, self.clock, self.sources = access, clock, sources
        self.people_store = PeopleStore(database)
        self.cookies = Cookies(database.cookie_key, access)
        entry_stores = {} if sources.is_watch else open_entry_stores(database, invited_only=access.invite_only)
        self.dealers = {name: Dealer(entry_store, clock) for name, entry_store in entry_stores.items()}
        self.site: Snapshot | None = None  # until it is first built
        self.site_is_whole = asyncio.Event()  # no build is writing to it
        self.site_is_wanted = asyncio.Event()  # a request has needed it
        self.is_watched = asyncio.Event()  # a live page has asked how the games stand
        self._why_no_site = STARTING
        database.never_wait()
        # A lane is one thread for one kind of work, so that a finished game never queues behind a page or an
        # opponent's game. More threads would only take turns at the interpreter's lock.
        self._lanes = [ThreadPoolExecutor(1) for _ in range(6)]
        self.entry_lane, self.deal_lane, self.opponent_lane = self._lanes[:3]
        self.sign_in_lane, self.page_lane, self.live_lane = self._lanes[3:]

    def close(self) -> None:
        for lane in self._lanes:
            lane.shutdown()

    def hear(self, news: News) -> None:
        """Takes note that a build has begun or ended. After one that failed, the last good site stays."""
        if news is None:
            self.site_is_whole.clear()
            return
        if isinstance(news, Snapshot):
            for name, dealer in self.dealers.items():
                dealer.arena.models = news.models.get(name, [])
            self.site = news
        else:
            self._why_no_site = str(news)
        self.site_is_whole.set()

    def ready_site(self) -> Snapshot:
        """Declines the request until the site is built, since its models are people's opponents."""
        self.site_is_wanted.set()
        if self.site is None:
            raise Declined(HTTPStatus.SERVICE_UNAVAILABLE, self._why_no_site, retry_after_s=1, heading="One moment")
        return self.site

    async def whole_site(self) -> Snapshot:
        """As `ready_site`, but it waits for a build that is under way."""
        self.site_is_wanted.set()
        await self.site_is_whole.wait()
        return self.ready_site()

    def why_hidden(self, request: web.Request, game: str, board_id: str) -> str | None:
        """An AI's game shows how to play a course as well as any ghost does. This reads the database."""
        dealer = self.dealers.get(game) if self.sources.hides else None
        course = dealer and dealer.arena.course(board_id, dealer.today)
        return HIDDEN if dealer and course and dealer.hides(self.visitor(request), course) else None

    def dealer(self, request: web.Request) -> Dealer:
        if request.match_info["game"] not in self.dealers:
            raise Declined(HTTPStatus.NOT_FOUND, "There is no such game here.")
        return self.dealers[request.match_info["game"]]

    def visitor(self, request: web.Request) -> Person | None:
        """This reads the database, so call it in a lane."""
        person_id = self.cookies.person_id(request)
        return self.people_store.find("id", person_id) if person_id else None

    def player(self, request: web.Request) -> Person:
        if person := self.visitor(request):
            return person
        raise Declined(HTTPStatus.UNAUTHORIZED, "This browser has no nickname here. Reload the page to choose one.")


async def in_lane(lane: Executor, work: Callable[[], T]) -> T:
    """While another program locks the database, work waits outside its lane, so that the waits do not add up."""
    loop = asyncio.get_running_loop()
    for pause_s in _LOCK_PAUSES_S:
        with suppress(Locked):
            return await loop.run_in_executor(lane, work)
        await asyncio.sleep(pause_s)
    return await loop.run_in_executor(lane, work)
