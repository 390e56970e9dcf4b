"""Renders pages in the site's frame, and lists every file of a site. `serve` renders its own pages with this too."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import msgspec

from arcadebench.contract.framing import framed_text, history_note
from arcadebench.contract.game import installed_games, optional_part
from arcadebench.contract.tables import Column, telling
from arcadebench.leaderboard.explain import report_on
from arcadebench.leaderboard.formats import leaderboard_csv
from arcadebench.leaderboard.ranking import REPORTED, Row
from arcadebench.site.charts import pareto_chart
from arcadebench.site.leaderboards import Leaderboard
from arcadebench.site.replays import view_of
from arcadebench.store.cache import Cache
from arcadebench.store.recordings import Played
from arcadebench.util.files import pretty_json
from arcadebench.util.text import count, printable

SITE_ASSETS = Path(__file__).with_name("assets")
_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]+\S*", re.IGNORECASE)

# By path from the site's top. Each is made when it is written, so that a site need not fit in memory.
Files = dict[str, Callable[[], bytes]]


class Link(NamedTuple):
    label: str
    href: str  # from the site's top, with no leading slash


def _as_text(value: object) -> object:
    """Escaping stops HTML. This stops the marks that would reorder or hide the text around a name."""
    return printable(value) if type(value) is str else value


class Templates:
    """The site's templates, and each game's as `GAME/NAME`. `links` join the navigation; `loader` adds templates."""

    def __init__(self, links: Sequence[Link] = (), loader: jinja2.BaseLoader | None = None) -> None:
        games = installed_games().values()
        of_games: Mapping[str, jinja2.BaseLoader] = {
            game.name: jinja2.FileSystemLoader(pages.web) for game in games if (pages := optional_part(game, "pages"))
        }
        loaders = [jinja2.PackageLoader("arcadebench.site"), jinja2.PrefixLoader(of_games)]
        self.environment = jinja2.Environment(
            loader=jinja2.ChoiceLoader([*loaders, loader] if loader else loaders),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_as_text,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        navigation = [Link(game.title, f"{game.name}/index.html") for game in games]
        navigation += [*links, Link("Method", "method.html"), Link("Add a model", "add.html")]
        self.environment.globals.update(links=navigation, reported=REPORTED, count=count, section=None)
        self.environment.globals["pages_of"] = lambda game: optional_part(game, "pages")

    def render(self, template: str, /, root: str = "/", **context: Any) -> str:
        """`root` leads from the page to the site's top. Give `section`, a link's `href`, to mark that link."""
        return self.environment.get_template(template).render(root=root, **context)


def site_files(
    leaderboards: Sequence[Leaderboard], cache: Cache, links: Sequence[Link] = (), repository: str | None = None
) -> Files:
    templates, files, copied = Templates(links), Files(), assets(SITE_ASSETS, "assets")
    templates.environment.filters["fields"] = msgspec.structs.asdict
    templates.environment.globals.update(
        leaderboards=leaderboards,
        repository=repository,
        is_live=bool(links),
        is_web_address=_WEB_ADDRESS.fullmatch,
        Column=Column,
        telling=telling,
        framed_text=framed_text,
        history_note=history_note,
        explained=partial(report_on, explanation=lambda played: view_of(cache, played).explanation),
        for_these_games=partial(_for_these_games, cache),
    )

    def add_page(path: str, template: str, **context: Any) -> None:
        files[path] = lambda: templates.render(template, root="../" * path.count("/"), here=path, **context).encode()

    for name in ("index.html", "method.html", "add.html"):
        add_page(name, name, section=name)
    for leaderboard in leaderboards:
        game, pages = leaderboard.game, leaderboard.pages
        facts, section = pages.facts() if pages else {}, f"{game.name}/index.html"
        add = partial(add_page, leaderboard=leaderboard, game=game, pages=pages, facts=facts, section=section)
        charts = {key: pareto_chart(leaderboard, key) for key in (pages.trade_offs if pages else ())}
        add(leaderboard.page, "board.html", charts=charts)
        if leaderboard.details_page:
            add(leaderboard.details_page, "details.html")
        for key in filter(charts.get, charts):
            add(f"{leaderboard.data}-{key}.svg", "chart.svg", chart=charts[key])
        files[f"{leaderboard.data}.json"] = partial(pretty_json, {"rows": leaderboard.documents})
        files[f"{leaderboard.data}.csv"] = leaderboard_csv(leaderboard.rows).encode
        if pages and not leaderboard.slug:
            copied |= assets(pages.web, f"assets/{game.name}")
            for name in pages.more_pages:
                add(f"{game.name}/{name}", f"{game.name}/{name}")
        for row in leaderboard.rows if pages else ():
            if row.run.mode.leaderboard == leaderboard.mode.leaderboard:  # or its own leaderboard has its page
                add(row.page, "run.html", entry=row)
                files |= {row.script(played): partial(_script, cache, played) for played in row.run.played}
    return {name: path.read_bytes for name, path in copied.items()} | files


def _for_these_games(cache: Cache, name: str, row: Row, caller: Callable[[], str]) -> str:
    """Keeps a part of a page in the cache. What is in the `call` block must follow from the row's games alone."""
    return cache.remember(f"part {name} {row.page} {[played.sha256 for played in row.games.values()]}", caller)


def _script(cache: Cache, played: Played) -> bytes:
    return view_of(cache, played).script


def assets(folder: Path, place: str) -> dict[str, Path]:
    """A folder's scripts, styles and pictures, by their paths on a site."""
    paths = (path for path in sorted(folder.iterdir()) if path.suffix in (".js", ".css", ".svg", ".png"))
    return {f"{place}/{path.name}": path for path in paths}
