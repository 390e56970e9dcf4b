"""Every file of a site, by its path."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from arcadebench.files import pretty_json
from arcadebench.pages import Pages
from arcadebench.runs.board import board_csv
from arcadebench.site.boards import Board, greatest
from arcadebench.site.charts import pareto_chart
from arcadebench.site.rendering import Link, Templates
from arcadebench.site.replays import Spool
from arcadebench.tables import Column

File = tuple[str, Callable[[], bytes]]


class Contents:
    def __init__(self, boards: Sequence[Board], spool: Spool, links: Sequence[Link]) -> None:
        self._boards = boards
        self._spool = spool
        self._templates = Templates(links)
        self._templates.environment.globals.update(
            boards=boards, pareto_chart=pareto_chart, greatest=greatest, fields=msgspec.structs.asdict, Column=Column
        )

    def __iter__(self) -> Iterator[File]:
        yield from _assets(Path(__file__).with_name("assets"), "assets")
        for name in ("index.html", "method.html", "add.html"):
            yield self._page(name, name, section=name)
        for board in self._boards:
            pages = board.game.pages()
            context = {"board": board, "game": board.game, "pages": pages, "section": f"{board.game.name}/index.html"}
            context["facts"] = pages.facts() if pages else {}
            yield self._page(board.page, "board.html", **context)
            yield f"{board.data}.json", partial(_json, board)
            yield f"{board.data}.csv", partial(_csv, board)
            if pages:
                yield from self._game_files(board, pages, context)

    def _game_files(self, board: Board, pages: Pages[Any, Any], context: dict[str, Any]) -> Iterator[File]:
        if not board.suite:
            yield from _assets(pages.web, f"assets/{board.game.name}")
            for name in pages.more_pages:
                yield self._page(f"{board.game.name}/{name}", f"{board.game.name}/{name}", **context)
        for entry in board.entries:
            yield self._page(entry.page, "run.html", entry=entry, **context)
            for played in entry.games.values():
                yield entry.script(played), partial(self._spool.read, played.sha256)

    def _page(self, path: str, template: str, **context: Any) -> File:
        return path, lambda: self._templates.render(
            template, root="../" * path.count("/"), here=path, **context
        ).encode()


def _assets(folder: Path, place: str) -> Iterator[File]:
    for path in sorted(folder.iterdir()):
        if path.suffix in (".js", ".css", ".svg"):
            yield f"{place}/{path.name}", path.read_bytes


def _json(board: Board) -> bytes:
    return pretty_json({"rows": board.documents})


def _csv(board: Board) -> bytes:
    return board_csv(board.rows).encode()
