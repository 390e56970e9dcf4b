"""The command line: parse, call, print. The runner, the site and the server load only when they are used."""

import io
import signal
import sys
from types import FrameType

import typer

from arcadebench.cli import people, play, publish, results
from arcadebench.cli.shared import with_options
from arcadebench.contract.game import installed_games, plug_in_guard
from arcadebench.errors import ArcadeError
from arcadebench.util.terminal import remark


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Measure AI models by having them play games, and prove every score by replay.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    run, board = with_options(play.run), with_options(results.board, modes_only=True)
    playing = publish.demo, run, play.sweep, results.verify, board, results.show, results.explain
    for command in (*playing, publish.compare, publish.submit, publish.site, publish.export, people.serve):
        app.command()(command)
    app.command("list")(play.list_runs)
    app.add_typer(people.app, name="people")
    for game in installed_games().values():
        with plug_in_guard(game.name):
            for name, commands in game.commands().items():
                app.add_typer(commands, name=name)
    return app


def _as_interrupt(number: int, frame: FrameType | None) -> None:
    """A plain `kill` stops as cleanly as Ctrl-C, also in a background job, which starts with Ctrl-C ignored."""
    signal.signal(number, signal.SIG_IGN)  # `timeout` sends it twice, and the second would break into the clean-up
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, _as_interrupt)
    try:
        build_app()(prog_name="arcadebench")
    except ArcadeError as error:
        remark(str(error))
        sys.exit(error.exit_status)
    except OSError as error:
        remark(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
