"""A mode is one way to play a game. Its versions select the code that plays and replays it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from arcadebench.contract.adapter import CHOICE_READERS
from arcadebench.contract.records import Versions


@dataclass(frozen=True, kw_only=True)
class Mode:
    """Give `rules`, `prompts` and `readers` the very tables from which the game picks its code by version."""

    settings: Mapping[str, str] = field(default_factory=dict)  # as a run's identity stores them
    implied: Mapping[str, str] = field(default_factory=dict)  # settings that are not stored
    title: str = ""  # names its leaderboard: "real time"
    timed: bool = False  # the player's latency changes the score
    images: bool = False
    leaderboard: str = ""  # its part of an address; empty for the game's main one
    unranked: str | None = None  # why its runs do not rank there
    # If the `main` leaderboard lists its runs too: why they do not rank there. The two then share reference rows.
    unranked_on_main: str | None = None
    main: str = ""
    without_references: Collection[str] = ()  # those of the game's that cannot play it
    rules: Collection[int] = (1,)
    prompts: Collection[int] = (1,)
    readers: Collection[int] = (1,)

    @property
    def described(self) -> dict[str, str]:
        return {**self.implied, **self.settings}

    @property
    def family(self) -> str:
        """The leaderboard that lists its runs, and all that are listed beside them."""
        return self.main if self.unranked_on_main else self.leaderboard

    def known(self, *, adapted: bool = False) -> tuple[Collection[int], ...]:
        """The versions of each kind. The replies of a chat model that chooses are read by the adapter."""
        return self.rules, self.prompts, CHOICE_READERS if adapted else self.readers

    def newest(self, *, adapted: bool = False) -> Versions:
        return Versions(*map(max, self.known(adapted=adapted)))
