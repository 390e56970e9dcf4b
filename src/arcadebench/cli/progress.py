"""Live progress for a terminal. Drawing happens on rich's own thread, away from the clock."""

import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.prompt import Prompt
from rich.table import Table
from rich.text import Text

from arcadebench.runner.progress import PlainWatcher, Status, Watcher
from arcadebench.util.text import excerpt, printable, redact


class LiveWatcher(Watcher):
    every_s = 0.5

    def __init__(self, live: Live) -> None:
        super().__init__()
        self._live = live

    def tell(self, text: str) -> None:
        self._live.console.print(Text(printable(redact(text))))

    def ask(self, question: str, choices: Sequence[str]) -> str | None:
        if not sys.stdin.isatty():
            return None
        self._live.stop()
        # The runner's own handler waits for the event loop, which stands still here.
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            return Prompt.ask(Text(printable(question)), choices=list(choices), console=self._live.console)
        except EOFError:
            return None
        finally:
            signal.signal(signal.SIGINT, usual)
            self._live.start()

    def show(self, statuses: Sequence[Status]) -> None:
        grid = Table.grid(padding=(0, 1))
        for status in statuses:
            bar = ProgressBar(status.games, status.finished, width=16)
            grid.add_row(Text(excerpt(status.name, 40)), bar, f"{status.finished}/{status.games}", Text(status.text))
        self._live.update(grid)


@contextmanager
def watching() -> Iterator[Watcher]:
    if not sys.stderr.isatty():
        yield PlainWatcher()
        return
    with Live(console=Console(stderr=True), refresh_per_second=2, transient=True, redirect_stdout=False) as live:
        yield LiveWatcher(live)
