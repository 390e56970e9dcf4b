"""What one player's games know together: the form that its server takes, who answers, and whether it is down."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from arcadebench.contract.player import Answer, Fatal, Request
from arcadebench.contract.referee import RefereeContext
from arcadebench.runner.budget import Meter
from arcadebench.runner.held import HeldShare
from arcadebench.store.writer import RunFolder
from arcadebench.util.text import duration, excerpt

_MOST_HOSTS = 50


@dataclass
class SharedClient:
    """What the clients of all of one player's games share."""

    context: RefereeContext
    folder: RunFolder
    meter: Meter
    held: HeldShare
    faults_in_a_row: int = 0
    probe: tuple[Request, bool] | None = None  # a request that it has answered, if any, and whether it was paused
    _has_warned: bool = False
    _outages: int = 0
    _outage_began: float | None = None
    _alone: asyncio.Lock = field(default_factory=asyncio.Lock)
    _answered_when_paused: set[bool] = field(default_factory=set)
    _quiet_until: float = 0.0

    def __post_init__(self) -> None:
        if self.context.player.form is not None:
            self.context.player.form = dict(self.folder.manifest.form)

    async def in_turn(self, asking: Callable[[], Awaitable[Answer]], *, paused: bool) -> Answer:
        """Requests go one at a time until an answer shows the form that the server takes, paused and timed apart."""
        if self.context.player.form is not None and paused not in self._answered_when_paused:
            async with self._alone:
                if paused not in self._answered_when_paused:
                    answer = await asking()
                    self._answered_when_paused.add(paused)
                    return answer
        return await asking()

    def note_server(self, answer: Answer, warning: str | None) -> None:
        """Its form is kept only after an answer, since one that brought none must not outlast this command."""
        manifest, player, tell = self.folder.manifest, self.context.player, self.context.tell
        manifest.model = manifest.model or answer.model
        if answer.model and manifest.model and answer.model.casefold() != manifest.model.casefold():
            raise Fatal(
                f"The model that answers has changed from {excerpt(manifest.model)} to {excerpt(answer.model)}, "
                "and two models cannot share a score. Use --fresh, or another --name, to start a run for the new one."
            ).billing(answer)
        if warning and not self._has_warned:
            self._has_warned = True
            tell(warning)
        if player.form and player.form != manifest.form:
            manifest.form = dict(player.form)
            tell(f"To suit the server, requests go {player.describe_form()}.")
        if answer.host and answer.host not in manifest.hosts and len(manifest.hosts) < _MOST_HOSTS:
            manifest.hosts += (answer.host,)
            if manifest.hosts[1:]:
                tell(
                    f"Several hosts serve this model, and may differ: {excerpt(', '.join(manifest.hosts))}. "
                    """To keep to one, add --extra-body '{"provider": {"only": ["HOST"]}}'."""
                )

    def outage(self) -> str:
        """Names the outage under way. It ends once a request that went out after it began is answered."""
        if self._outage_began is None:
            self._outage_began, self._outages = now_s(), self._outages + 1
        return f"{len(self.folder.manifest.sittings)}.{self._outages}"

    def note_own_answer(self, request: Request, answer: Answer, *, paused: bool) -> None:
        self.faults_in_a_row, self.probe = 0, (request, paused)
        if self._outage_began is not None and now_s() - answer.latency_ms / 1000 >= self._outage_began - 1e-4:
            self._outage_began = None

    def tell_of_wait(self, wait_s: float, failure: Exception) -> None:
        """Once, however many games wait for the same reason."""
        if wait_s >= 4 and now_s() >= self._quiet_until:
            self._quiet_until = now_s() + wait_s
            self.context.tell(f"Trying again in {duration(wait_s)}: {failure}")


def now_s() -> float:
    return asyncio.get_running_loop().time()
