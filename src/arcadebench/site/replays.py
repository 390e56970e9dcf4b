"""What the site shows of one game: its replay and its explanation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from arcadebench.contract.explanation import Explanation
from arcadebench.contract.game import AnyGame, find_game, optional_part
from arcadebench.contract.replay import AnyReplay
from arcadebench.store.cache import Cache
from arcadebench.store.recordings import Played


class View(NamedTuple):
    script: bytes  # and not JSON, because a page that was opened from a file may not fetch
    explanation: Explanation | None


@dataclass(frozen=True, kw_only=True)
class Unrecorded(Played):
    """A reference player's game that was played for the site. No file holds it, so it carries its view."""

    view: View


def replay_script(game: AnyGame, replay: AnyReplay) -> View:
    if not (pages := optional_part(game, "pages")):
        return View(b"", None)
    return View(b"arcade.deliver(%b);\n" % msgspec.json.encode(pages.viewer_data(replay)), replay.explain())


def view_of(cache: Cache, played: Played, replay: Callable[[], AnyReplay] | None = None) -> View:
    """Views wait in the cache and not in memory. `replay` is a quicker way to its replay than reading it again."""
    if isinstance(played, Unrecorded):
        return played.view
    game = find_game(played.origin.identity.game)
    return cache.remember(f"view {played.sha256}", lambda: replay_script(game, (replay or played.replay)()))
