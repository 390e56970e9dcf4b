"""Printing for commands. Results go to stdout and remarks to stderr; no text is ever read as markup."""

import json
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from textwrap import TextWrapper
from typing import Literal, TypeVar

import msgspec

from arcadebench.util.text import printable, redact

T = TypeVar("T")
WIDTH = 100
_NARROWEST_LABEL = 16
_PROGRESS_EVERY_S = 2


def say(text: str = "") -> None:
    print(printable(redact(text)), flush=True)


def say_wrapped(text: str, indent: str = "") -> None:
    """For our own sentences. A model's text and a command to copy go through `say`."""
    say(_wrapped(redact(text), indent))


def remark(text: str) -> None:
    shown = printable(redact(text))
    print(_wrapped(shown) if sys.stderr.isatty() else shown, file=sys.stderr, flush=True)


def _room() -> int:
    return min(WIDTH, shutil.get_terminal_size().columns) if sys.stdout.isatty() else WIDTH


def _wrapped(text: str, indent: str = "") -> str:
    wrapper = TextWrapper(_room(), indent, indent, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


class Tally:
    """Says now and then how far a slow job is. `words` has {} for the count."""

    def __init__(self, words: str) -> None:
        self._words, self._done, self._said_at = words, 0, time.monotonic()

    def count(self, finished: T) -> T:
        self._done += 1
        if time.monotonic() - self._said_at >= _PROGRESS_EVERY_S:
            self._said_at = time.monotonic()
            remark(self._words.format(f"{self._done:,}"))
        return finished


def print_json(document: object) -> None:
    # The standard encoder escapes all but ASCII, so the document is safe in any terminal and encoding.
    print(json.dumps(msgspec.to_builtins(document, enc_hook=str), indent=2), flush=True)


def print_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    left: Sequence[int] = (0,),
    notes: Sequence[str] = (),
    *,
    wide: bool = False,
) -> None:
    """Columns are right-aligned, but for those whose positions are in `left`. A row's note goes beside or under it.

    Unless it may be `wide`, the widest cells wrap between their words. No figure is ever cut short.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    lines = [[printable(" ".join(redact(cell).split())) for cell in row] for row in (headings, *rows)]
    room = _room() if not wide else shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    widths, console = _widths(list(zip(*lines, strict=True)), left, room), Console(width=10_000)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, width in enumerate(widths):
        justify: Literal["left", "right"] = "left" if position in left else "right"
        table.add_column(Text(lines[0][position]), justify=justify, width=width, overflow="fold")
    for row in lines[1:]:
        table.add_row(*map(Text, row))
    with console.capture() as captured:
        console.print(table)
    drawn = captured.get().splitlines()
    below = len(drawn)
    for row, note in zip(reversed(lines), reversed(notes), strict=False):
        words = printable(" ".join(redact(note).split()))
        if sum(widths) + 2 * len(widths) + cell_len(words) <= room:
            drawn[below - 1] += f"  {words}"
        elif words:
            drawn.insert(below, _wrapped(words, " " * 8))
        below -= max(len(Text(cell).wrap(console, width)) for cell, width in zip(row, widths, strict=True))
    print("\n".join(line.rstrip() for line in drawn), flush=True)


def _widths(columns: Sequence[Sequence[str]], left: Sequence[int], room: int) -> list[int]:
    """Headings give way first, then names and remarks, and figures last."""
    from rich.cells import cell_len

    widths = [max(1, *map(cell_len, column)) for column in columns]
    words = [max([1, *map(cell_len, " ".join(column).split())]) for column in columns]
    cells = [max([word, *map(cell_len, column[1:])]) for word, column in zip(words, columns, strict=True)]
    labels = [min(cell, _NARROWEST_LABEL) if place in left else cell for place, cell in enumerate(cells)]
    for least in (cells, labels, list(map(min, labels, words))):
        while sum(widths) + 2 * len(widths) > room and widths != least:
            widths[max(range(len(widths)), key=lambda column: widths[column] - least[column])] -= 1
    return widths
