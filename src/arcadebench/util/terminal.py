"""Printing for commands. Results go to stdout and remarks to stderr; no text is ever read as markup."""

import json
import re
import shutil
import sys
import time
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from textwrap import TextWrapper
from typing import TypeVar

import msgspec

from arcadebench.util.text import printable, redact

T = TypeVar("T")
WIDTH = 100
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

    Unless it may be `wide`, the widest cells wrap. No figure is ever cut short.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def plain(text: str) -> str:
        return printable(" ".join(redact(text).split()))

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, show_lines=True)
    for position, heading in enumerate(headings):
        table.add_column(Text(plain(heading)), justify="left" if position in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    room = _room() if not wide else shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    with (console := Console(width=room)).capture() as captured:
        console.print(table)
    # `show_lines` puts a blank line between the rows, by which each is found for its note.
    for drawn, note in zip_longest(re.split(r"\n +\n", captured.get().rstrip("\n")), map(plain, notes), fillvalue=""):
        fits = cell_len(drawn.rpartition("\n")[2] + note) + 2 <= room
        lines = drawn + (f"  {note}" if fits or not note else f"\n{_wrapped(note, ' ' * 8)}")
        print("\n".join(map(str.rstrip, lines.split("\n"))), flush=True)
