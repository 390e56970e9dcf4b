"""The pages under /play/. Every link is relative, so that they work under any path of a proxy."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from arcadebench.contract.arena import MEDIAN_PERSON, YOU, Course, Mark
from arcadebench.server import limits
from arcadebench.server.api import NO_INVITATION
from arcadebench.server.attempts import HIDDEN, Dealer
from arcadebench.server.context import STARTING, Context, in_lane
from arcadebench.server.db.entries import Entry, Placing, Standings
from arcadebench.server.db.people import Person
from arcadebench.server.limits import Declined
from arcadebench.server.rebuilding import PLAY
from arcadebench.site.rendering import Templates

_EARLIER_SHOWN = 14

Page = tuple[str, dict[str, Any]]  # a template and what it needs


@dataclass(frozen=True)
class Stop:
    """How far one person has come on a course."""

    dealer: Dealer
    course: Course
    left: int | None  # ranked tries, where they are limited
    best: Entry | None  # of the ranked ones

    @property
    def href(self) -> str:
        return f"play/{self.dealer.game.name}/{self.course.id}"


class PlayPages:
    def __init__(self, context: Context) -> None:
        self._context = context
        of_games = {name: jinja2.FileSystemLoader(dealer.arena.web) for name, dealer in context.dealers.items()}
        loaders = [jinja2.PackageLoader("arcadebench.server"), jinja2.PrefixLoader(of_games)]
        self._templates = Templates(context.sources.links, jinja2.ChoiceLoader(loaders))
        self._templates.environment.globals.update(
            limits=limits,
            why_hidden=HIDDEN,
            has_games=bool(context.dealers),
            starting_note=STARTING,
            median_person=MEDIAN_PERSON,
        )

    def routes(self) -> list[web.RouteDef]:
        pages = {
            "/play/": self.lobby,
            "/play/baseline": self.baseline,
            "/play/nickname": self.nickname,
            "/play/{game}/{course}": self.race,
            "/play/{game}/{course}/{replay}": self.watch,
        }
        invitation = web.get("/play/invite/{invitation}", partial(self._serve, self.invitation), name="invitation")
        return [invitation, *(web.get(path, partial(self._serve, page)) for path, page in pages.items())]

    def render(self, request: web.Request, page: Page, status: int = HTTPStatus.OK) -> web.Response:
        root = "../" * (request.rel_url.raw_path.count("/") - 1)
        text = self._templates.render(
            f"play/{page[0]}.html", root=root, section=PLAY.href, is_starting=self._context.site is None, **page[1]
        )
        return web.Response(text=text, status=status, content_type="text/html")

    def lobby(self, request: web.Request, person: Person | None) -> Page:
        games = []
        for dealer in self._context.dealers.values():
            played = (dealer.arena.course(each, dealer.today) for each in dealer.entry_store.played_courses())
            earlier = [course for course in played if course and not course.open][:_EARLIER_SHOWN]
            stops = _stops(dealer, person, [*dealer.arena.courses(dealer.today), *earlier])
            groups = [(name, list(group)) for name, group in itertools.groupby(stops, lambda stop: stop.course.group)]
            leaders = Standings(dealer.entry_store, stops[0].course)
            games.append({"dealer": dealer, "groups": groups, "leaders": leaders})
        return "lobby", {"games": games, "tour": self._tour(person)}

    def baseline(self, request: web.Request, person: Person | None) -> Page:
        tour = self._tour(person)
        if not tour:
            raise Declined(HTTPStatus.NOT_FOUND, "No game here is scored against people.")
        dealer = tour[0].dealer
        free = [course for course in dealer.arena.courses(dealer.today) if course.tries is None]
        return "baseline", {"tour": tour, "warm_up": next(iter(_stops(dealer, person, free[:1])), None)}

    def nickname(self, request: web.Request, person: Person | None) -> Page:
        return "nickname", {}

    def invitation(self, request: web.Request, person: Person | None) -> Page:
        invited = self._context.people_store.find("invitation", request.match_info["invitation"])
        if invited is None:
            raise Declined(HTTPStatus.NOT_FOUND, NO_INVITATION)
        return "invitation", {"invited": invited}

    def race(self, request: web.Request, person: Person | None) -> Page:
        dealer = self._context.dealer(request)
        arena, course = dealer.arena, dealer.course(request.match_info["course"])
        board = Standings(dealer.entry_store, course)
        shown = [line for n, line in enumerate(board.lines) if n < limits.BOARD_ROWS or _is_of(line.person, person)]
        shown += [Placing(racer.name, racer.score, racer.id) for racer in arena.listed_racers(course)]
        latest = _entry(dealer, course, request.query.get("entry", ""), person)
        marks = [Mark(YOU, latest.score), *arena.marks(course)] if latest and _is_of(latest.person, person) else []
        siblings = [each for each in arena.courses(dealer.today) if each.group == course.group]
        stops = _stops(dealer, person, siblings if course in siblings else [course])
        return "race", {
            "dealer": dealer,
            "stop": next(stop for stop in stops if stop.course == course),
            "stops": stops,
            "board": board,
            "lines": sorted(shown, key=lambda line: line.score, reverse=not arena.lower_is_better),
            "latest": latest if marks else None,
            "yours": marks[0] if marks else None,
            "marks": sorted(marks, key=lambda mark: mark.score, reverse=not arena.lower_is_better),
            "warming_up": "warm-up" in request.query,
            "waiting": dealer.entry_store.waiting(person.id, course.id) if person and course.tries else [],
            "hidden": dealer.hides(person, course),
            "opponents": dealer.opponents(person, course),
            "scene": msgspec.to_builtins(arena.scene(course, None)),
        }

    def watch(self, request: web.Request, person: Person | None) -> Page:
        dealer, wanted = self._context.dealer(request), request.match_info["replay"]
        course = dealer.course(request.match_info["course"])
        if entry := _entry(dealer, course, wanted, person):
            name, score, board, inputs = entry.nickname, entry.score, entry.board, dealer.entry_store.inputs(entry)
        elif racer := next((racer for racer in dealer.arena.listed_racers(course) if racer.id == wanted), None):
            name, score, board, inputs = racer.name, racer.score, course.id, racer.inputs
        else:
            raise Declined(HTTPStatus.NOT_FOUND, "There is no such entry on this board.")
        if not (entry and _is_of(entry.person, person)) and dealer.hides(person, course):
            raise Declined(HTTPStatus.FORBIDDEN, HIDDEN, heading="Hidden for now")
        replay = msgspec.to_builtins({"scene": dealer.arena.scene(course, board), "inputs": inputs})
        shown = {"entry": entry, "name": name, "score": score, "replay": replay}
        return "watch", {"dealer": dealer, "course": course, **shown}

    def _tour(self, person: Person | None) -> list[Stop]:
        return [
            stop
            for dealer in self._context.dealers.values()
            for stop in _stops(dealer, person, list(dealer.arena.courses(dealer.today)))
            if stop.course.benchmark
        ]

    async def _serve(self, page: Callable[[web.Request, Person | None], Page], request: web.Request) -> web.Response:
        def build() -> web.Response:
            person = self._context.visitor(request)
            template, values = page(request, person)
            return self.render(request, (template, {**values, "person": person}))

        return await in_lane(self._context.page_lane, build)


def _stops(dealer: Dealer, person: Person | None, courses: list[Course]) -> list[Stop]:
    tries = dealer.tries(person)
    entries = dealer.entry_store.entries_of(person.id) if person else []
    bests = {entry.course: entry for entry in reversed(entries) if entry.ranked}
    return [Stop(dealer, each, tries[each.id].left(each), bests.get(each.id)) for each in courses]


def _entry(dealer: Dealer, course: Course, number: str, asker: Person | None) -> Entry | None:
    """Numbers can be guessed, so another person's entry is found only if the board lists that person."""
    entry = dealer.entry_store.entry("id", number)
    if entry is None or entry.course != course.id:
        return None
    is_listed = any(best.person == entry.person for best in dealer.entry_store.bests(course.id))
    return entry if is_listed or _is_of(entry.person, asker) else None


def _is_of(owner: str | None, person: Person | None) -> bool:
    return person is not None and owner == person.id
