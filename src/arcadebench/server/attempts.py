"""The rules of people's play: what is dealt, what is taken back, and who may see whose game."""

import datetime
import secrets
from collections import defaultdict
from collections.abc import Callable
from http import HTTPStatus
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from arcadebench.contract.arena import OWN_BEST, Course, Racer, Verdict
from arcadebench.errors import ArcadeError
from arcadebench.server.db.entries import Deal, DealState, Entry, EntryStore, Tries
from arcadebench.server.db.people import Person
from arcadebench.server.limits import DEAL_GRACE_S, Declined
from arcadebench.util.text import excerpt

Clock = Callable[[], float]  # seconds since 1970, since a deal outlives the process
HIDDEN = "Ghosts and others' games on this board stay hidden until your ranked tries on it are spent and over."


class Order(Struct, forbid_unknown_fields=True):
    request: Annotated[str, Meta(min_length=1, max_length=64)]
    ranked: bool
    opponent: str = ""


class Offer(NamedTuple):
    course: Course
    board: str
    scene: dict[str, Any]
    opponent: Racer | None


def utc_date(moment: float) -> datetime.date:
    return datetime.datetime.fromtimestamp(moment, datetime.UTC).date()


def _closed(course: Course, status: HTTPStatus) -> Declined:
    return Declined(status, f"That day is over, so {course.title} is closed. Go back for today's.", heading="Closed")


class Dealer:
    """Deals and judges one game's boards. Every method may block, so call them off the event loop."""

    def __init__(self, entry_store: EntryStore, clock: Clock) -> None:
        self.entry_store, self.game, self.arena, self.clock = entry_store, entry_store.game, entry_store.arena, clock

    @property
    def today(self) -> datetime.date:
        return utc_date(self.clock())

    def course(self, course_id: str) -> Course:
        """A closed course that nobody played is not shown, since even drawing it may cost a search."""
        course = self.arena.course(course_id, self.today)
        if course is None:
            raise Declined(HTTPStatus.NOT_FOUND, f"{self.game.title} has no board '{excerpt(course_id, 60)}' here.")
        if not (course.open or course.id in self.entry_store.played_courses()):
            raise _closed(course, HTTPStatus.NOT_FOUND)
        return course

    def tries(self, person: Person | None) -> defaultdict[str, Tries]:
        return defaultdict(Tries, self.entry_store.tries(person.id, self.clock()) if person else {})

    def hides(self, person: Person | None, course: Course) -> bool:
        """Whether ghosts and others' games are kept from this person, who could still use them in a ranked try."""
        if course.tries is None:
            return False
        tries = self.tries(person)[course.id]
        return bool((course.open and tries.left(course)) or tries.under_way)

    def opponents(self, person: Person | None, course: Course) -> dict[str, str]:
        has_best = person and self._best(person, course)
        return {each: name for each, name in self.arena.opponents(course).items() if each != OWN_BEST or has_best}

    def offer(self, person: Person, course_id: str, order: Order) -> Offer:
        """The slow part of dealing, which spends nothing."""
        course = self.course(course_id)
        if order.opponent not in self.arena.opponents(course):
            raise Declined(HTTPStatus.BAD_REQUEST, "There is no such opponent any more. Reload the page.")
        earlier = self.entry_store.deal(person.id, "request", order.request)
        board = earlier.board if earlier and earlier.course == course.id else self.arena.draw(course, order.opponent)
        opponent = None if self.hides(person, course) else self._opponent(person, course, board, order.opponent)
        return Offer(course, board, self.arena.scene(course, board), opponent)

    def deal(self, person: Person, order: Order, offer: Offer) -> dict[str, Any]:
        """Gives what the browser gets. Asking again picks up a deal that never started, with all its time."""
        course, life_s = offer.course, self.arena.longest_s + DEAL_GRACE_S
        with self.entry_store.database.transaction():
            now = self.clock()
            if not course.open:
                raise _closed(course, HTTPStatus.GONE)
            deal = Deal(
                id=secrets.token_hex(16),
                person=person.id,
                request=order.request,
                game=self.game.name,
                rules_version=self.entry_store.rules_version,
                course=course.id,
                board=offer.board,
                opponent=order.opponent,
                ranked=order.ranked or course.tries is None,
                dealt=now,
                expires=now + life_s,
                closed=False,
                started=False,
            )
            if earlier := self.entry_store.deal(person.id, "request", order.request):
                deal = deal._replace(id=earlier.id)
                if earlier._replace(dealt=deal.dealt, expires=deal.expires) != deal:
                    raise Declined(HTTPStatus.CONFLICT, "That request has had its deal.")
                self.entry_store.deal_again(deal)
            else:
                if order.ranked:
                    self._check_tries(person, course)
                self.entry_store.add_deal(deal)
        shown = {"scene": offer.scene, "opponent": offer.opponent, "life_s": life_s}
        return {"deal": deal.id, "ranked": deal.ranked, **shown}

    def take(self, person: Person, deal_id: str, sent: bytes) -> Entry:
        """The entry is on the disk when this returns. The same inputs again give the same entry, and add nothing."""
        deal, now = self._deal_of(person, deal_id), self.clock()
        if not deal.closed and now > deal.expires:
            raise Declined(HTTPStatus.GONE, "It had expired before it reached the server.")
        verdict = self._judge(deal, sent)
        if not deal.closed and (early_s := deal.dealt + verdict.seconds - now) > 0:
            raise Declined(HTTPStatus.TOO_EARLY, "This game came back sooner than it takes to play.", early_s)
        with self.entry_store.database.transaction():
            if not self._deal_of(person, deal_id).closed:
                self.entry_store.mark(deal, "closed")
                self.entry_store.add_entry(deal, verdict.score, verdict.inputs, now)
            entry = self.entry_store.entry("deal", deal.id)
            if entry is None or self.entry_store.inputs(entry) != verdict.inputs:
                raise Declined(HTTPStatus.CONFLICT, "This deal has been used.")
        return entry

    def mark(self, person: Person, deal_id: str, state: DealState) -> None:
        self.entry_store.mark(self._deal_of(person, deal_id), state)

    def _check_tries(self, person: Person, course: Course) -> None:
        if course.tries is not None and (tries := self.tries(person)[course.id]).ranked >= course.tries:
            waiting = (
                " One never started, and only the browser that asked for it can pick it up." if tries.waiting else ""
            )
            message = f"Your {course.tries} ranked tries are spent. Practice is free.{waiting}"
            raise Declined(HTTPStatus.CONFLICT, message)

    def _deal_of(self, person: Person, deal_id: str) -> Deal:
        deal = self.entry_store.deal(person.id, "id", deal_id)
        if deal is None or deal.game != self.game.name:
            raise Declined(HTTPStatus.NOT_FOUND, "No such game was dealt to you.")
        if deal.rules_version != self.entry_store.rules_version:
            raise Declined(HTTPStatus.GONE, "The rules have changed since this game was dealt.")
        return deal

    def _judge(self, deal: Deal, sent: bytes) -> Verdict:
        course = self.course(deal.course)
        try:
            return self.arena.judge(course, deal.board, msgspec.json.decode(sent, type=self.arena.inputs_type))
        except msgspec.DecodeError as error:
            message = f"These are not {self.game.title}'s inputs ({excerpt(str(error))})."
        except ArcadeError as error:
            message = str(error)
        raise Declined(HTTPStatus.UNPROCESSABLE_ENTITY, message)

    def _opponent(self, person: Person, course: Course, board: str, opponent: str) -> Racer | None:
        if opponent != OWN_BEST:
            return self.arena.racer(course, board, opponent) if opponent else None
        best = self._best(person, course)
        return Racer(OWN_BEST, "Your best", best.score, self.entry_store.inputs(best)) if best else None

    def _best(self, person: Person, course: Course) -> Entry | None:
        return next((entry for entry in self.entry_store.entries_of(person.id) if entry.course == course.id), None)
