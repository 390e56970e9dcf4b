"""Renders pages in the site's frame. `serve` renders its own pages with this too."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jinja2

from arcadebench.contract.game import installed_games, optional_part
from arcadebench.leaderboard.ranking import REPORTED
from arcadebench.util.text import count, printable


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
