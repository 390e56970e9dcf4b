"""Arguments that several commands take, and how commands report what they could not verify."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from types import GenericAlias
from typing import Annotated, Any, get_origin

import typer

from arcadebench.contract.game import Option, installed_games
from arcadebench.errors import ArcadeError, BadInput
from arcadebench.options import KINDS, OPTIONS
from arcadebench.util.terminal import remark
from arcadebench.util.text import flag


def _repository(address: str | None) -> str | None:
    """Visitors paste it into a shell, so it may hold no login and nothing that a shell would act on."""
    if address is not None and not re.fullmatch(r"https?://[\w.-]+(:\d+)?(/[\w.~-]+)+/?", address, re.ASCII):
        raise BadInput(
            "--repository takes a web address with no login or query, such as https://github.com/OWNER/NAME."
        )
    return address


GameName = Annotated[str, typer.Argument(metavar="GAME", help="snake, micromouse or an installed plug-in.")]
Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[PATH]...", help="Recordings, runs or folders of runs. Default: runs/ and leaderboard/."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Details = Annotated[bool, typer.Option("--details", help="Print every column, however wide.")]
Repository = Annotated[
    str | None,
    typer.Option(
        metavar="URL", callback=_repository, help="The repository that visitors clone, and send their runs to."
    ),
]
PeopleFile = Annotated[
    Path | None, typer.Option("--people", metavar="FILE", help="People's medians. Default: leaderboard/people.json.")
]

# These are taken as lists, since with several players two values were probably meant for two of them.
ONE_VALUE_FOR_ALL = [
    name for name in OPTIONS if OPTIONS[name]["scope"] != "command" and get_origin(KINDS[name][0]) is not list
]


def exit_if_any(errors: Sequence[ArcadeError]) -> None:
    for error in errors:
        remark(f"Refused: {error}")
    if errors:
        raise typer.Exit(min(error.exit_status for error in errors))


def with_options(command: Callable[..., None], *, modes_only: bool = False) -> Callable[..., None]:
    """Gives a command, in place of its `**options`, a run's options and each installed game's own."""
    offered: dict[str, Option] = {}
    for game in installed_games().values():
        for option in (option for option in game.options if option.picks_mode or not modes_only):
            first = offered.get(option.name, replace(option, help=""))
            offered[option.name] = replace(first, help=f"{first.help} {game.title}: {option.help}".lstrip())
    for name, about in () if modes_only else OPTIONS.items():
        kind: Any = KINDS[name][-1] if name not in ONE_VALUE_FOR_ALL else GenericAlias(list, KINDS[name][-1])
        offered[name] = Option(name, kind, about["help"], about["metavar"])
    parameters = {name: each for name, each in inspect.signature(command).parameters.items() if name != "options"}
    for name in sorted(offered, key=lambda name: name not in OPTIONS):
        option = offered[name]
        described = typer.Option(flag(name), metavar=option.metavar, help=option.help)
        annotation = Annotated[option.type | None, described]  # type: ignore[name-defined]
        parameters.setdefault(
            name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
    command.__dict__["__signature__"] = inspect.Signature(list(parameters.values()))
    return command
