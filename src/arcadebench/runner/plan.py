"""A plan: many players, each with its own options, under one cap."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_origin

from arcadebench.contract.game import AnyGame, find_game, installed_games, repeated
from arcadebench.errors import BadInput
from arcadebench.options import ACTIONS, FOR_MODELS, KINDS, RunOptions, plain, typed
from arcadebench.options.extra_body import dropped_fields, read_extra_body
from arcadebench.runner.entrants import Entrant, enter, is_reference
from arcadebench.util.files import MB, read_bounded
from arcadebench.util.text import excerpt

MAX_PLAN_BYTES = 1 * MB
MAX_PLAYERS = 100
_EXPANDED = ("suite", "out")
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)
_ELSEWHERE = {  # what other harnesses call our options
    "repeats": "epochs n_repeats num_repeats repeat trials rollouts rollouts_per_example n",
    "games": "limit num_examples n_examples samples num_samples max_samples episodes num_episodes num_games",
    "parallel": "concurrency max_concurrency max_concurrent num_concurrent max_connections workers batch_size threads",
    "player": "model models model_name provider providers agent",
    "game": "task tasks env benchmark",
    "out": "output output_dir output_path log_dir results_dir",
    "max_cost": "budget cost_limit max_budget cap",
    "max_tokens": "max_new_tokens max_gen_toks max_output_tokens max_completion_tokens",
    "effort": "reasoning_effort",
    "base_url": "url api_base model_base_url endpoint",
    "api_key_env": "api_key api_key_var key",
    "extra_body": "gen_kwargs model_args sampling_args top_k min_p stop",
    "name": "label",
    "instructions": "system system_prompt system_message prompt",
    "header": "headers extra_headers",
}


def read_plan(plan: Mapping[str, Any] | str | os.PathLike[str], **actions: bool) -> list[Entrant]:
    """From a TOML file, whose paths start at its own folder, or from a dict with the same keys.

    `actions` are the options that hold for one command only: `fresh`, `resume` and `estimating`.
    """
    if isinstance(plan, Mapping):
        return _entrants(plan, "The plan", Path(), actions)
    path = Path(plan)
    try:
        document = tomllib.loads(read_bounded(path, MAX_PLAN_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: is not a plan in TOML, saved as UTF-8: {excerpt(str(error))}.") from None
    return _entrants(document, str(path), Path(os.path.relpath(path.parent)), actions)


def _with_variables(table: dict[str, Any], where: str) -> dict[str, Any]:
    def value_of(variable: re.Match[str]) -> str:
        if not os.environ.get(name := variable[1] or variable[2]):
            raise BadInput(f"{where}: uses the environment variable {excerpt(name, 80)}, which is not set.")
        return os.environ[name]

    return table | {key: _VARIABLE.sub(value_of, str(table[key])) for key in _EXPANDED if table.get(key) is not None}


def _entrants(plan: Mapping[str, Any], source: str, folder: Path, actions: dict[str, bool]) -> list[Entrant]:
    tables = plan.get("player")
    shared = _with_variables(_checked({key: value for key, value in plan.items() if key != "player"}, source), source)
    if not isinstance(tables, list | tuple) or not tables or not all(isinstance(table, Mapping) for table in tables):
        raise BadInput(f'{source}: needs a [[player]] table for each player, with a line like player = "chat:MODEL".')
    if len(tables) > MAX_PLAYERS:
        raise BadInput(f"{source}: has {len(tables):,} players, and the limit is {MAX_PLAYERS}.")
    entrants: list[Entrant] = []
    for number, table in enumerate(tables, 1):
        where = f"{source}, player {number}"
        own = _with_variables(_checked(table, where), where)
        try:
            entrants.append(_entrant(shared | actions, own, folder, entrants))
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from None
    return entrants


def _entrant(shared: dict[str, Any], own: dict[str, Any], folder: Path, others: list[Entrant]) -> Entrant:
    if "max_cost" in own:
        raise BadInput("max_cost is one cap for all the players. Put it above the first [[player]].")
    if is_reference(own.get("player")):
        shared = {key: value for key, value in shared.items() if key not in FOR_MODELS}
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
    chosen = RunOptions.named(options)
    replaced = read_extra_body(shared.get("extra_body") or {}, ())
    dropped = ", ".join(dropped_fields(replaced, chosen.sampling.get("extra_body", {})))
    entrant = enter(game, spec, chosen, others, out_is_own="out" in own, is_planned=True)
    if dropped:
        entrant.notices.append(f"Its own extra_body replaces the shared one, so it is not sent: {excerpt(dropped)}.")
    return entrant


def _paths_from(folder: Path, game: AnyGame, options: Mapping[str, Any]) -> dict[str, Any]:
    """A game's option may hold an id or a file's name, so it is a path only where there is such a file."""

    def found(name: str) -> str:
        return os.path.normpath(folder / os.path.expanduser(name))  # noqa: PTH111 (Path's raises on an unknown user)

    paths: dict[str, Any] = {key: found(options[key]) for key in ("out", "prices", "instructions") if key in options}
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
        if key in ACTIONS:
            raise BadInput(f"{where}: {key} would hold at every sweep. Take it out, and use `sweep --{key}` once.")
        if key not in known:
            raise BadInput(f"{where}: there is no key {excerpt(repr(key), 80)}. {_hint(str(key), known)}")
        is_as_given = given is None or (key == "player" and callable(given))
        checked[key] = given if is_as_given else typed(f"{where}: {key}", plain(given), known[key])
    return checked


def _hint(key: str, known: Mapping[str, Any]) -> str:
    spelled = key.lower().replace("-", "_")[:80]
    if meant := [ours for ours, theirs in _ELSEWHERE.items() if spelled in theirs.split()]:
        return f"Here that is {meant[0]}."
    nearest = difflib.get_close_matches(spelled, known, n=1, cutoff=0.8)
    return f"The nearest is {nearest[0]}." if nearest else "The keys are game, player and the options of `run`."
