"""Lists the public surface of the arcadebench that is installed, one fact to a line.

To pin a release's, install it and run this in an empty folder: `python surface.py > tests/formats/vN/surface.txt`.
"""

import contextlib
import importlib
import importlib.util
import inspect
import io
import json
import sys
from pathlib import Path

import typer

import arcadebench
from arcadebench.cli import build_app, main

# The modules that a plug-in could import. The first release had them at the top.
FIRST_CONTRACT = ("game", "player", "records", "referee", "tables", "stats", "pages", "arena")
CONTRACT = ("game", "player", "records", "referee", "tables", "mode", "replay", "scorer", "pages", "arena", "coach")
DATA_KEYS = ("ends", "late_causes", "tiers", "scores", "loses", "usage", "holds")  # their own keys are data
BOT = "def drive(body):\n    return 't=1'\n\ndef choose(body):\n    return 'right'\n"
PAUSED = "--clock paused --games 2"
COMMANDS = [
    f"run snake python:bot.py:choose {PAUSED} --out runs/own",
    f"run snake baseline/greedy baseline/random {PAUSED} --out runs/both",
    "run micromouse baseline/bot --games 1 --out runs/bot",
    "run micromouse baseline/bot --games 1 --view pixels --clock wall --out runs/real-time",
    "run snake python:bot.py:choose --estimate",
    "sweep plan.toml",
    "board snake",
    "board micromouse",
    "verify runs",
    "compare runs/own runs/planned",
    "explain runs/own",
    "show runs/own/001-1327217880.json.gz",
    "show runs/bot/001-daily-2026-12-01.json.gz",
    "export runs/own --out lines.jsonl",
    "maze list",
    "maze show 1-1",
    "maze time 1-1",
]
SLOW_COMMANDS = [
    "run micromouse python:bot.py:drive --out idle",
    "submit idle --name Idle --by Tests",
    "site runs --out site",
    "demo",
]


def python():
    exported = {f"arcadebench.{name}": getattr(arcadebench, name) for name in arcadebench.__all__}
    for name in ("conformance.check_game", "training.reply_reward"):
        with contextlib.suppress(ImportError):
            module, function = name.split(".")
            exported[f"arcadebench.{name}"] = getattr(importlib.import_module(f"arcadebench.{module}"), function)
    for name, value in exported.items():
        yield name
        parameters = inspect.signature(value).parameters.values() if inspect.isfunction(value) else ()
        for place, each in enumerate(parameters):
            yield f"{name} takes {each.name}, {each.kind.description}" + f" {place}" * (each.kind < each.VAR_POSITIONAL)
        if needed := [each.name for each in parameters if each.default is each.empty and each.kind % 2]:
            yield f"{name} needs only {', '.join(needed)}"
    members = {*dir(arcadebench.Run), *arcadebench.Run.__annotations__}
    yield from (f"Run.{name}" for name in ("path", "name", "games", "summary", "recordings") if name in members)
    has_folder = importlib.util.find_spec("arcadebench.contract")
    for name in (*FIRST_CONTRACT, *(f"contract.{name}" for name in CONTRACT if has_folder)):
        with contextlib.suppress(ImportError):
            yield from _names(importlib.import_module(f"arcadebench.{name}"))


def _names(module):
    for name, value in vars(module).items():
        home = getattr(value, "__module__", "") if inspect.isclass(value) or inspect.isfunction(value) else ""
        if home.startswith("arcadebench") and not name.startswith("_"):
            is_own = home.rpartition(".")[2] == module.__name__.rpartition(".")[2]
            if is_own or name in ("Decision", "Seat", "Terms"):
                yield f"{module.__name__}.{name}"
                members = dir(value) if name in ("Game", "Scorer", "Referee", "Replay") else ()
                yield from (f"{module.__name__}.{name}.{member}" for member in members if not member.startswith("_"))


def commands(command=None, name="arcadebench"):
    command = command or typer.main.get_command(build_app())
    yield name
    yield from (f"{name} {flag}" for each in command.params for flag in each.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def json_keys(lines=COMMANDS):
    Path("bot.py").write_text(BOT)
    Path("plan.toml").write_text('game = "snake"\ngames = 2\n[[player]]\nplayer = "baseline/flood"\n')
    for line in ["run snake baseline/greedy --clock paused --games 2 --out runs/planned", *lines]:
        sys.argv = ["arcadebench", *line.split(), "--json"]
        with contextlib.redirect_stdout(out := io.StringIO()), contextlib.suppress(SystemExit):
            main()
        if line in lines:
            yield from _keys(json.loads(out.getvalue() or "null"), f"{line}: ")  # nothing, if the release lacks it


def _keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, path)
    for key, part in value.items() if isinstance(value, dict) else ():
        yield path + key
        if key not in (*DATA_KEYS, "recording"):
            yield from _keys(part, f"{path}{key}.")


PARTS = {"python": python, "commands": commands, "json": json_keys, "slow json": lambda: json_keys(SLOW_COMMANDS)}

if __name__ == "__main__":
    print("\n".join(f"{part} | {fact}" for part, facts in PARTS.items() for fact in sorted(set(facts()))))
