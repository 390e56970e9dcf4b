"""A plan: many players, each with its own options, under one cap."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_origin

from arcadebench.contract.game import AnyGame, find_game, installed_games, repeated
from arcadebench.errors import BadInput
from arcadebench.options import KINDS, MODEL_OPTIONS, RunOptions, plain, typed
from arcadebench.runner.entrants import Entrant, is_reference
from arcadebench.util.files import MB, read_bounded
from arcadebench.util.text import excerpt

MAX_PLAN_BYTES = 1 * MB
MAX_PLAYERS = 100


def read_plan(plan: Mapping[str, Any] | str | os.PathLike[str]) -> list[Entrant]:
    """From a TOML file, whose paths start at its own folder, or from a dict with the same keys."""
    if isinstance(plan, Mapping):
        return _entrants(plan, "The plan", Path())
    path = Path(plan)
    try:
        document = tomllib.loads(read_bounded(path, MAX_PLAN_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: is not a plan in TOML, saved as UTF-8: {excerpt(str(error))}.") from None
    return _entrants(document, str(path), Path(os.path.relpath(path.parent)))


def _entrants(plan: Mapping[str, Any], source: str, folder: Path) -> list[Entrant]:
    tables = plan.get("player")
    shared = _checked({key: value for key, value in plan.items() if key != "player"}, source)
    if not isinstance(tables, list | tuple) or not tables or not all(isinstance(table, Mapping) for table in tables):
        raise BadInput(f'{source}: needs a [[player]] table for each player, with a line like player = "chat:MODEL".')
    if len(tables) > MAX_PLAYERS:
        raise BadInput(f"{source}: has {len(tables):,} players, and the limit is {MAX_PLAYERS}.")
    entrants = []
    for number, table in enumerate(tables, 1):
        where = f"{source}, player {number}"
        own = _checked(table, where)
        try:
            entrants.append(_entrant(shared, own, folder, where))
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from None
    return entrants


def _entrant(shared: dict[str, Any], own: dict[str, Any], folder: Path, where: str) -> Entrant:
    if "max_cost" in own:
        raise BadInput("max_cost is one cap for all the players. Put it above the first [[player]].")
    if is_reference(own.get("player")):
        shared = {key: value for key, value in shared.items() if key not in MODEL_OPTIONS}
    options = {key: value for key, value in (shared | own).items() if value is not None}
    for key, example in (("player", "chat:MODEL"), ("game", next(iter(installed_games())))):
        if key not in options:
            raise BadInput(f'names no {key}. Add a line like {key} = "{example}".')
    game, spec = find_game(options.pop("game")), options.pop("player")
    options |= _paths_from(folder, game, options)
    if isinstance(spec, str):
        kind, _, target = spec.strip().partition(":")
        file, _, function = target.rpartition(":")
        if kind.lower() == "python" and file.endswith(".py") and folder != Path():
            spec = f"python:{os.path.normpath(folder / file)}:{function}"
        elif kind.lower() == "hf" and os.path.isdir(folder / target):  # noqa: PTH112 (Path's raises on a long name)
            spec = f"hf:{folder / target}"
    return Entrant(game, spec, RunOptions.named(options), out_is_parent="out" not in own, source=where)


def _paths_from(folder: Path, game: AnyGame, options: Mapping[str, Any]) -> dict[str, Any]:
    """A game's option may hold an id or a file's name, so it is a path only where there is such a file."""

    def found(name: str) -> str:
        return os.path.normpath(folder / os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)

    paths: dict[str, Any] = {key: found(options[key]) for key in ("out", "prices") if key in options}
    for option in game.options:
        if option.name in options and "FILE" in (option.metavar or ""):
            names = [found(name) if os.path.isfile(found(name)) else name for name in repeated(options, option.name)]  # noqa: PTH113
            paths[option.name] = names if get_origin(option.type) is list else names[0]
    return paths


def _checked(table: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Refuses an unknown key or a wrong type. In a dict, None leaves an option unset."""
    known: dict[str, list[Any]] = {"game": [str], "player": [str], **KINDS}
    for option in (option for game in installed_games().values() for option in game.options):
        known[option.name] = [*known.get(option.name, ()), option.type]
    checked = {}
    for key, given in table.items():
        if key not in known:
            (nearest,) = difflib.get_close_matches(str(key).lower()[:80], known, n=1, cutoff=0)
            raise BadInput(f"{where}: there is no key {excerpt(repr(key), 80)}. The nearest is {nearest}.")
        is_as_given = given is None or (key == "player" and callable(given))
        checked[key] = given if is_as_given else typed(f"{where}: {key}", plain(given), known[key])
    return checked
