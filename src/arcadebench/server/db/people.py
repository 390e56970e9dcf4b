"""People: their nicknames, their invitations, and removing them."""

import hashlib
import secrets
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

from arcadebench.contract.arena import MEDIAN_PERSON, THE_BOT, THE_PILOT, YOU
from arcadebench.errors import BadInput
from arcadebench.server.db.database import Database
from arcadebench.server.limits import MAX_NICKNAME_CHARS
from arcadebench.util.names import looks
from arcadebench.util.text import excerpt

_JOINERS = "\u200c\u200d"  # Persian and emoji need them
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"
_PERSON = "SELECT id, nickname, invitation, invited_as FROM people"
_FORBIDDEN = ("Cc", "Cf", "Cs", "Co")


class Person(NamedTuple):
    id: str  # random, so that a cookie cannot come to mean somebody else after a backup is restored
    nickname: str
    invitation: str | None
    invited_as: str | None = None  # which a new nickname does not change

    @property
    def known_as(self) -> str:
        """To whoever invited them."""
        return self.nickname if self.invited_as in (None, self.nickname) else f"{self.invited_as}, now {self.nickname}"


def clean_nickname(typed: str) -> str:
    nickname = " ".join(unicodedata.normalize("NFC", typed[: 20 * MAX_NICKNAME_CHARS]).split())
    if len(nickname) > MAX_NICKNAME_CHARS:
        raise BadInput(f"A nickname has at most {MAX_NICKNAME_CHARS} characters, and '{excerpt(typed, 50)}' has more.")
    for character in nickname:
        if unicodedata.category(character) in _FORBIDDEN and character not in _JOINERS:
            raise BadInput(f"A nickname cannot hold the control character U+{ord(character):04X}.")
    if not any(unicodedata.category(character)[0] in "LNPS" for character in min(looks(_folded(nickname)))):
        raise BadInput("A nickname needs at least one character that can be seen.")
    return nickname


def _folded(nickname: str) -> str:
    """Nicknames that differ only in case, width, spacing or unseen characters are one nickname."""
    folded = unicodedata.normalize("NFKC", nickname).casefold()
    return "".join(character for character in "".join(folded.split()) if character not in _JOINERS + _BLANK_LETTERS)


class PeopleStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def find(self, column: Literal["id", "invitation", "folded"], value: str) -> Person | None:
        rows = self._database.run(f"{_PERSON} WHERE {column} = ?", value)
        return Person(*rows[0]) if rows else None

    def by_nickname(self, nickname: str) -> Person | None:
        return self.find("folded", _folded(clean_nickname(nickname)))

    def everyone(self) -> list[Person]:
        return [Person(*row) for row in self._database.run(f"{_PERSON} ORDER BY folded")]

    def join(self, nickname: str, now: float, request: str | None = None) -> Person:
        """`request` is the browser's secret name for its asking, so that asking again makes nobody new."""
        person_id = hashlib.sha256((request or secrets.token_hex(16)).encode()).hexdigest()[:32]
        with self._database.transaction():
            if earlier := self.find("id", person_id):
                return self._rename(earlier, nickname)
            return self._add(Person(person_id, self._free_nickname(nickname), None), now)

    def rename(self, person: Person, nickname: str) -> Person:
        with self._database.transaction():
            return self._rename(person, nickname)

    def invite(self, nicknames: Sequence[str], now: float) -> list[Person]:
        """All of them or none. Somebody who was invited before keeps the same invitation, also after renaming."""
        invited: list[Person] = []
        with self._database.transaction():
            earlier = {_folded(person.invited_as): person for person in self.everyone() if person.invited_as}
            for nickname in map(clean_nickname, nicknames):
                person = earlier.get(_folded(nickname)) or self.by_nickname(nickname)
                if person is None:
                    person_id, invitation = secrets.token_hex(16), secrets.token_hex(16)
                    person = self._add(Person(person_id, self._free_nickname(nickname), invitation, nickname), now)
                if person in invited:
                    raise BadInput(f"'{person.nickname}' is given twice. Each person needs a nickname of their own.")
                if not person.invitation:
                    raise BadInput(
                        f"Somebody joined as '{person.nickname}' without an invitation. "
                        "Choose another nickname, or remove that person first."
                    )
                invited.append(person)
        return invited

    def remove(self, person: Person) -> int:
        """Their cookie and invitation stop working. Gives the number of entries that went with them."""
        with self._database.transaction():
            entries: int = self._database.value("SELECT count(*) FROM entries WHERE person = ?", person.id)
            self._database.run("DELETE FROM people WHERE id = ?", person.id)
        return entries

    def _add(self, person: Person, now: float) -> Person:
        row = (person.id, person.nickname, _folded(person.nickname), person.invitation, now, person.invited_as)
        self._database.run("INSERT INTO people VALUES (?, ?, ?, ?, ?, ?)", *row)
        return person

    def _rename(self, person: Person, typed: str) -> Person:
        nickname = person.nickname if typed == person.nickname else self._free_nickname(typed, person.id)
        update = "UPDATE people SET nickname = ?, folded = ? WHERE id = ?"
        self._database.run(update, nickname, _folded(nickname), person.id)
        return person._replace(nickname=nickname)

    def _free_nickname(self, typed: str, own_id: str = "") -> str:
        """Only a new nickname is held to this, so look-alikes that are already in use stay."""
        nickname = clean_nickname(typed)
        if (holder := self.by_nickname(nickname)) and holder.id != own_id:
            raise BadInput("That nickname is taken. Choose another.")
        readings, others = looks(nickname), self._database.run("SELECT nickname FROM people WHERE id != ?", own_id)
        if any(readings & looks(taken) for taken in (YOU, THE_BOT, THE_PILOT, MEDIAN_PERSON, *chain(*others))):
            raise BadInput(f"'{nickname}' looks like a nickname that is taken. Choose another.")
        return nickname
