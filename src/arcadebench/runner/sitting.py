"""One player's open run: what its referee reads of it, and what the clients of all its games know together."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

from arcadebench.contract.player import Answer, Request
from arcadebench.contract.referee import Stopped
from arcadebench.players.forms import describe
from arcadebench.runner.budget import Meter
from arcadebench.runner.entrants import Entrant
from arcadebench.runner.held import HeldShare
from arcadebench.store.writer import RunFolder
from arcadebench.util.clock import now
from arcadebench.util.text import excerpt

_MOST_HOSTS = 50
_QUIET_S = 4


class Sitting:
    """It is the referee's `RefereeContext`."""

    def __init__(self, entrant: Entrant, folder: RunFolder, meter: Meter, tell: Callable[[str], None]) -> None:
        self.entrant, self.folder, self.meter, self.tell = entrant, folder, meter, tell
        self.player, self.mode, self.versions = meter.player, entrant.mode, folder.manifest.versions
        self.options: Mapping[str, Any] = entrant.options.game
        self.parallel, self.insists = entrant.options.parallel, entrant.options.insist
        self.games = sum(slot not in folder.played for slot in entrant.slots)
        self.is_resumed = bool(folder.played or folder.journals)
        self.held = HeldShare(entrant, folder, meter, tell)
        self.faults_in_a_row = 0
        self.answerable: tuple[Request, bool] | None = None  # best one that it has answered, and whether when paused
        self._has_answered = self.is_resumed
        self._told: set[str] = set()
        self._alone, self._known_forms = asyncio.Lock(), set[bool]()
        self._quiet_until = 0.0

    @property
    def is_paid(self) -> bool:
        return self.meter.is_paid

    def object_to(self, fault: str) -> None:
        if not self.insists:
            raise Stopped(f"{fault} To play on as it is, add --insist.")
        self._tell_once(fault, fault)

    @asynccontextmanager
    async def in_turn(self, *, paused: bool) -> AsyncIterator[None]:
        """Requests go one at a time until an answer shows the form that the server takes, paused and timed apart."""
        if self.player.form is not None and paused not in self._known_forms:
            async with self._alone:
                if paused not in self._known_forms:
                    yield
                    self._known_forms.add(paused)
                    return
        yield

    def note_server(self, answer: Answer, warning: str | None) -> str | None:
        """Keeps what an answer shows of its server. Gives the reason to stop, if another model has taken over."""
        manifest, form = self.folder.manifest, self.player.form
        if warning:
            self._tell_once("warning", warning)
        if form and form != manifest.form:
            manifest.form = dict(form)
            self.tell(f"To suit the server, requests go {describe(form)}.")
        if answer.host and answer.host not in manifest.hosts and len(manifest.hosts) < _MOST_HOSTS:
            manifest.hosts += (answer.host,)
            if manifest.hosts[1:]:
                self.tell(
                    f"Several hosts serve this model, and may differ: {excerpt(', '.join(manifest.hosts))}. "
                    """To keep to one, add --extra-body '{"provider": {"only": ["HOST"]}}'."""
                )
        return self._other_model(answer)

    def _other_model(self, answer: Answer) -> str | None:
        manifest, is_whole = self.folder.manifest, answer.stop == "ok" and not answer.server_fault
        if manifest.model and answer.model:
            advice = "The same command starts a run for the new one."
        elif self._has_answered and is_whole and not self.insists:
            advice = "If it is one model that does not always give its name, add --insist."
        else:
            manifest.model = manifest.model or answer.model
            self._has_answered |= is_whole
            return None
        if answer.is_by(manifest.model):
            return None
        before, after = (excerpt(name or "no name") for name in (manifest.model, answer.model))
        return f"The model that answers has changed from {before} to {after}, and two cannot share a score. {advice}"

    def tell_of_wait(self, text: str) -> None:
        """Once, however many games wait together."""
        if now() >= self._quiet_until:
            self._quiet_until = now() + _QUIET_S
            self.tell(text)

    def _tell_once(self, kind: str, text: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            self.tell(text)
