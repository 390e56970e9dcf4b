"""A leaderboard as the site shows it: where its pages lie, and what of a run may be published."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from arcadebench.contract.game import AnyGame, optional_part
from arcadebench.contract.mode import Mode
from arcadebench.contract.pages import Pages
from arcadebench.contract.records import Identity
from arcadebench.contract.scorer import Scorer
from arcadebench.contract.tables import Column, Table
from arcadebench.leaderboard.compare import models_across_modes, modes_table
from arcadebench.leaderboard.ranking import Row, build_leaderboard, split_leaderboards
from arcadebench.leaderboard.submit import public_identity, scrubbed, without_path
from arcadebench.store.manifest import slug
from arcadebench.store.recordings import sha256
from arcadebench.store.run import Run
from arcadebench.util.files import pretty_json

MOST_DETAILED = 20
_LOOPBACK = re.compile(r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)")


@dataclass
class Leaderboard:
    game: AnyGame
    mode: Mode
    suite: str  # empty for the public one
    rows: list[Row]
    scorer: Scorer[Any]
    across_modes: Table | None = None

    @cached_property
    def pages(self) -> Pages[Any, Any] | None:
        pages: Pages[Any, Any] | None = optional_part(self.game, "pages")
        return pages and pages.in_mode(self.mode)

    @property
    def is_featured(self) -> bool:
        """Whether it is one of the game's own, where anybody's run can rank."""
        return not self.suite and not self.mode.unranked

    @property
    def title(self) -> str:
        return self.game.heading(self.mode)

    @property
    def slug(self) -> str:
        """Empty for the game's main one."""
        return slug(f"{self.mode.leaderboard} {self.suite}")

    @property
    def page(self) -> str:
        return f"{self.game.name}/{self.slug or 'index'}.html"

    @property
    def details_page(self) -> str | None:
        """A crowded leaderboard's own page breaks down only its leaders, and this one has everybody."""
        return f"{self.data}-details.html" if len(self.ranked + self.unranked) > MOST_DETAILED else None

    @property
    def detailed(self) -> "Leaderboard":
        """The rows that its own page breaks down."""
        return replace(self, rows=(self.ranked + self.unranked)[:MOST_DETAILED] + self.references)

    @property
    def data(self) -> str:
        """With .json or .csv after it."""
        return f"{self.game.name}/{self.slug or 'board'}"

    @property
    def documents(self) -> list[dict[str, Any]]:
        """As in `board --json`."""
        return [row.document() for row in self.rows]

    @property
    def version(self) -> str:
        """It changes whenever a row does."""
        return sha256(pretty_json(self.documents))

    @cached_property
    def columns(self) -> Sequence[Column]:
        return self.scorer.columns()

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank]

    @property
    def unranked(self) -> list[Row]:
        return [row for row in self.rows if not row.rank and not row.is_reference]

    @property
    def references(self) -> list[Row]:
        return [row for row in self.rows if row.is_reference]

    @cached_property
    def scales(self) -> dict[str, float]:
        """For each column, the value that fills its bar."""
        return {column.key: column.greatest([row.summary for row in self.rows]) for column in self.columns}


def leaderboards_of(
    game: AnyGame, mode: Mode, runs: Sequence[Run], scorer: Scorer[Any], across_modes: Table | None = None
) -> list[Leaderboard]:
    """That mode's public leaderboard, even if it is empty, and then its private suites'."""
    suites = dict(split_leaderboards(build_leaderboard(game, list(map(_publishable, runs)), mode)))
    leaderboards = [
        Leaderboard(game, mode, suite, rows, rows[0].run.scorer if rows else scorer)
        for suite, rows in {"": [], **suites}.items()
    ]
    leaderboards[0].across_modes = across_modes if mode.leaderboard else None
    return leaderboards


def published_modes_table(game: AnyGame, runs: Sequence[Run]) -> Table | None:
    """Runs are matched by their own names, since two endpoints may be published under one."""
    own = [run for run in runs if run.game is game]
    published = {run.name: _publishable(run).name for run in own}
    return modes_table([row | {"name": published[row["name"]]} for row in models_across_modes(own)])


def _publishable(run: Run) -> Run:
    """A run without --name is called by its player, which may hold a path or a private host."""
    is_named = run.name != run.identity.player or run.identity.reference or run.foreign
    identity = run.identity if is_named else msgspec.structs.replace(run.identity, name=published_name(run.identity))
    manifest = msgspec.structs.replace(run.manifest, identity=identity, **scrubbed({"model": run.manifest.model}))
    return replace(run, manifest=manifest)


def published_name(identity: Identity, *, keep_loopback: bool = True) -> str:
    player = identity.player
    if player.startswith("python:"):
        source, _, function = player.removeprefix("python:").rpartition(":")
        return f"python:{without_path(source)}:{function}"
    return player if keep_loopback and _LOOPBACK.match(player) else public_identity(identity).player
