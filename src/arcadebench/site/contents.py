"""Every file of a site, by its path."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from arcadebench.contract.framing import framed_text, history_note
from arcadebench.contract.pages import Pages
from arcadebench.contract.tables import Column
from arcadebench.leaderboard.explain import report_on
from arcadebench.leaderboard.formats import leaderboard_csv
from arcadebench.leaderboard.ranking import Row
from arcadebench.site.charts import pareto_chart
from arcadebench.site.leaderboards import Leaderboard, greatest
from arcadebench.site.rendering import Link, Templates
from arcadebench.site.replays import view_of
from arcadebench.store.cache import Cache
from arcadebench.store.recordings import Played
from arcadebench.util.files import pretty_json

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]+\S*", re.IGNORECASE)

File = tuple[str, Callable[[], bytes]]


class Contents:
    def __init__(
        self,
        leaderboards: Sequence[Leaderboard],
        cache: Cache,
        links: Sequence[Link] = (),
        repository: str | None = None,
    ) -> None:
        self._boards, self._cache = leaderboards, cache
        self._templates = Templates(links)
        self._templates.environment.globals.update(
            leaderboards=leaderboards,
            repository=repository,
            is_live=bool(links),
            is_web_address=_WEB_ADDRESS.fullmatch,
            greatest=greatest,
            fields=msgspec.structs.asdict,
            Column=Column,
            framed_text=framed_text,
            history_note=history_note,
            explained=partial(report_on, explanation=lambda played: view_of(cache, played).explanation),
            for_these_games=partial(_for_these_games, cache),
        )

    def __iter__(self) -> Iterator[File]:
        yield from _assets(Path(__file__).with_name("assets"), "assets")
        for name in ("index.html", "method.html", "add.html"):
            yield self._page(name, name, section=name)
        for leaderboard in self._boards:
            pages = leaderboard.pages
            context = {
                "leaderboard": leaderboard,
                "game": leaderboard.game,
                "pages": pages,
                "section": f"{leaderboard.game.name}/index.html",
            }
            context["facts"] = pages.facts() if pages else {}
            charts = {key: pareto_chart(leaderboard, key) for key in (pages.trade_offs if pages else ())}
            yield self._page(leaderboard.page, "board.html", charts=charts, **context)
            if leaderboard.details_page:
                yield self._page(leaderboard.details_page, "details.html", **context)
            for key, chart in charts.items():
                if chart:
                    yield self._page(f"{leaderboard.data}-{key}.svg", "chart.svg", chart=chart, **context)
            yield f"{leaderboard.data}.json", partial(_json, leaderboard)
            yield f"{leaderboard.data}.csv", partial(_csv, leaderboard)
            if pages:
                yield from self._game_files(leaderboard, pages, context)

    def _game_files(self, leaderboard: Leaderboard, pages: Pages[Any, Any], context: dict[str, Any]) -> Iterator[File]:
        if not leaderboard.slug:
            yield from _assets(pages.web, f"assets/{leaderboard.game.name}")
            for name in pages.more_pages:
                yield self._page(f"{leaderboard.game.name}/{name}", f"{leaderboard.game.name}/{name}", **context)
        for row in leaderboard.rows:
            if row.run.mode.leaderboard != leaderboard.mode.leaderboard:
                continue  # its page comes with its own leaderboard
            yield self._page(row.page, "run.html", entry=row, **context)
            for played in row.games.values():
                yield row.script(played), partial(_script, self._cache, played)

    def _page(self, path: str, template: str, **context: Any) -> File:
        return path, lambda: self._templates.render(
            template, root="../" * path.count("/"), here=path, **context
        ).encode()


def _for_these_games(cache: Cache, name: str, row: Row, caller: Callable[[], str]) -> str:
    """Keeps a part of a page in the cache. What is in the `call` block must follow from the row's games alone."""
    return cache.remember(f"part {name} {row.page} {[played.sha256 for played in row.games.values()]}", caller)


def _script(cache: Cache, played: Played) -> bytes:
    return view_of(cache, played).script


def _assets(folder: Path, place: str) -> Iterator[File]:
    for path in sorted(folder.iterdir()):
        if path.suffix in (".js", ".css", ".svg", ".png"):
            yield f"{place}/{path.name}", path.read_bytes


def _json(leaderboard: Leaderboard) -> bytes:
    return pretty_json({"rows": leaderboard.documents})


def _csv(leaderboard: Leaderboard) -> bytes:
    return leaderboard_csv(leaderboard.rows).encode()
