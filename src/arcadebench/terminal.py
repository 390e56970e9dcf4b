"""Printing for commands. Results go to stdout and remarks to stderr; no text is ever read as markup."""

import json
import sys
import textwrap
from collections.abc import Iterable, Sequence

import msgspec

from arcadebench.text import printable, redact

_HEADING_CHARS = 21


def say(text: str = "") -> None:
    print(printable(redact(text)), flush=True)


def remark(text: str) -> None:
    print(printable(redact(text)), file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    # The standard encoder escapes all but ASCII, so the document is safe in any terminal and encoding.
    print(json.dumps(msgspec.to_builtins(document, enc_hook=str), indent=2), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[int] = (0,)) -> None:
    """Columns are right-aligned, but for those whose positions are in `left`. No figure is ever cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(headings):
        table.add_column(
            Text(textwrap.fill(heading, _HEADING_CHARS, break_long_words=False)),
            justify="left" if position in left else "right",
        )
    for row in rows:
        table.add_row(*(Text(printable(" ".join(redact(cell).split()))) for cell in row))
    console = Console(width=10_000)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)
