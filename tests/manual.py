"""Follows a page of the docs as its reader would, and writes the tables of commands from the code.

`sh` and `python` blocks are run in order. A block that opens with a file's name in a comment is saved under it. Blocks
marked `console` install or build something. `python -m tests.manual` prints the tables.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import typer

from arcadebench.cli import build_app
from tests import few_references
from tests.mocks import ROOT, free_port
from tests.players.apis import MockApi, as_asked

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The same commands, at a size that takes seconds.
SHORTENED = {
    "--parallel 100": "--games 2 --clock paused",
    "choose --name Mine": "choose --games 2 --clock paused --name Mine",
    "L6-v2 --games 5": "L6-v2 --games 1",
    "hf:tuned --games 10": "hf:tuned --games 1",
    "hf:tuned/checkpoint-3200": "python:quitter.py:up --clock paused",  # `submit` needs all 100 games
    "paused --name Mine": "paused --games 2 --name Mine",
    "--name Example": "--games 1",
    "--max-cost 10": "--max-cost 10 --games 2 --prices mock.json",
    "--max-cost 2": "--max-cost 2 --prices mock.json",
    "--prices prices.json": "--prices prices.json --games 1",
    "--clock wall": "--latency 1",
    "markdown\narcadebench site": "markdown\narcadebench site runs/hosted",
    "games = 20": "games = 2",
    "repeats = 2": 'repeats = 2\ngames = 1\nprices = "mock.json"',
    "--games 40": "--games 1",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "tiny --steps 2 --batch 1 --save-steps 1 --games 1 --reply-tokens 1",
    "--model first": "--model first --steps 1 --batch 1 --games 0",
    "--games 6 --max-tokens 160": "--games 1 --max-tokens 1",
    "--games 14 --max-tokens 160": "--games 1 --max-tokens 1",
    "training --games 100": "training --games 2",
    "--out tuned": "--out tuned --steps 2 --save-steps 1",
    "examples/train_snake.py\n": "examples/train_snake.py 1\n",
    "--host 0.0.0.0": "--host 127.0.0.1",
    "--min-people 3": "--min-people 1",
}
QUICK = f"python -P {shlex.quote(few_references.__file__)}"
# A reader waits for a server to be ready, and stops it with Ctrl-C.
PRELUDE = f"""
arcadebench() {{
  case $1 in
    site) {QUICK} "$@" ;;
    serve)
      {QUICK} "$@" --port 0 >serve.log 2>&1 &
      until grep -q "Play at" serve.log; do kill -0 $!; sleep 0.1; done
      kill $!; wait $! || true; rm serve.log ;;
    *) command arcadebench "$@" ;;
  esac
}}
"""
PROVIDERS = {"/responses": "openai:gpt-6.2-sol", "/messages": "anthropic:claude-sonnet-5-5", "/completions": "chat:m"}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, kinds):
    return re.findall(rf"^```({kinds})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def script_of(page):
    steps = []
    for kind, code in blocks(page, "sh|python|toml"):
        name = re.match(r"# (\w+\.\w+)\n", code)
        steps.append(code if kind == "sh" else f"{f'cat >{name[1]}' if name else 'python -'} <<'END'\n{code}END\n")
    return "".join(steps)


def needs_torch(page):
    return bool(re.search(r"hf:|examples/train_", script_of(page)))


def follow(page, folder):
    """Fails unless every command works. One mock stands in for all hosted and local chat models."""
    script = script_of(page)
    for name in {"examples", *re.findall(r"leaderboard/official/[\w-]+", script)}:
        shutil.copytree(ROOT / name, folder / name)
    rates = {"input_per_million": 1, "output_per_million": 1}  # list prices never apply to a mock's address
    (folder / "mock.json").write_text(json.dumps(dict.fromkeys(PROVIDERS.values(), rates)))
    (folder / "quitter.py").write_text("def up(request): return 'up'")
    with MockApi() as api, (folder / "log").open("w") as log:
        api.answers(_any_model)
        ports = {"8787": free_port(), "8788": free_port(), "8789": free_port(), "11434": str(api.server_port)}
        (folder / "script.sh").write_text(PRELUDE + _replaced(script, SHORTENED), encoding="utf-8")
        for file in (folder / "script.sh", *folder.glob("examples/*.py")):
            file.write_text(_replaced(text_of(file), ports), encoding="utf-8")
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        for provider in ("OPENAI", "ANTHROPIC"):
            environment |= {f"{provider}_BASE_URL": api.url, f"{provider}_API_KEY": "made up"}
        command = ["bash", "-ex", "script.sh"]
        shell = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, env=environment, start_new_session=True)
        try:
            assert shell.wait(timeout=240) == 0, text_of(folder / "log")[-3000:]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def _any_model(seen):
    offered = re.findall(r'\{"choice": "\w+"\}', str(seen.body))
    spec = PROVIDERS[seen.path[seen.path.rindex("/") :]]
    return as_asked(spec, seen, offered[-1] if offered else "t=0.5 throttle=1\nt=0.5 throttle=1")


def _replaced(text, changes):
    return re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], text)


def tables():
    """Of the commands, and of the options of `run`."""
    app = typer.main.get_command(build_app())
    commands = ["| Command | Does | Options |", "|---|---|---|"]
    for name, command in _leaves(app):
        usage = " ".join([name, *(each.metavar for each in command.params if each.param_type_name == "argument")])
        flags = "see below" if name == "run" else ", ".join(f"`{each.opts[0]}`" for each in _options(command))
        commands.append(f"| `{usage}` | {command.help.partition('. ')[0].rstrip('.')}. | {flags} |")
    options = ["| Option | Meaning |", "|---|---|"]
    for each in _options(app.commands["run"]):
        options.append(f"| `{' '.join(filter(None, (each.opts[0], each.metavar)))}` | {each.help} |")
    return "\n".join(commands), "\n".join(options)


def _leaves(group, above=""):
    for name, command in group.commands.items():
        yield from _leaves(command, f"{name} ") if hasattr(command, "commands") else [(above + name, command)]


def _options(command):
    return [each for each in command.params if each.param_type_name == "option" and each.opts != ["--json"]]


if __name__ == "__main__":
    print(*tables(), sep="\n\n")
