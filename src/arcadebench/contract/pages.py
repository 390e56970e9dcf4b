"""What a game adds to the site: replays, charts and pages of its own. The contract is provisional."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from arcadebench.contract.mode import Mode
from arcadebench.contract.records import B
from arcadebench.contract.replay import AnyReplay

V = TypeVar("V", bound=AnyReplay)


class Pages(ABC, Generic[B, V]):
    """The `web` folder's scripts, styles and pictures are published under assets/GAME/. Its .html files are templates.

    It must hold engine.js, draw.js and viewer.js, which load in that order (the site's player.js says what a viewer
    is), and panel.html, which stands beside the replay. It may hold board.html, which goes under the leaderboard,
    method.html and add.html, which are its parts of those pages, and style.css.
    """

    web: Path
    tagline: str
    accent = ""  # green or orange; otherwise violet
    run_flags = ""  # that the site suggests for a run on this leaderboard
    trade_offs: Mapping[str, str] = {}  # a summary's key and its axis's title, for each chart of score against it
    compared_within: Mapping[str, str] = {}  # for a trade-off, the key that rows must share to have one frontier
    more_pages: Mapping[str, str] = {}  # a template's name and its link's label

    @abstractmethod
    def viewer_data(self, replay: V) -> object:
        """What viewer.js needs, ready for JSON. It is published: leave out errors and paths."""

    def screen_data(self, replay: V) -> object:
        """As much of `viewer_data` as it takes to draw the game."""
        return self.viewer_data(replay)

    @abstractmethod
    def board(self, replay: V) -> B:
        """The board that was played, so that the reference players can play a private suite too."""

    def in_mode(self, mode: Mode) -> "Pages[B, V]":
        """For a mode with a tagline or columns of its own."""
        return self

    def facts(self) -> Mapping[str, Any]:
        """The game's templates see this as `facts`."""
        return {}
