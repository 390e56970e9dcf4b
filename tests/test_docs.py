"""Runs what the docs tell a reader to copy. Blocks marked `console` need a key, a network or a person."""

import os
import pkgutil
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from arcadebench.cli import build_app
from tests import few_references
from tests.mocks import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# The same commands, at a size that takes seconds.
SHORTENED = {
    "--parallel 100": "--games 2 --clock paused",
    "--games 10 --out runs/greedy": "--games 2 --out runs/greedy",
    "--games 20": "--games 3",
    "--games 5 --clock fast": "--games 2 --clock fast",
    "baseline/greedy --out": "baseline/greedy --games 2 --out",
    "run micromouse http://localhost:8788\n": "run micromouse --games 1 http://localhost:8788\n",
    "arcadebench site": f"python -P {shlex.quote(few_references.__file__)} site",
    "--out runs/public": "--out runs/public --games 5",
    "--out runs/private": "--out runs/private --games 5",
}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, kinds):
    return re.findall(rf"^```({kinds})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def replaced(text, changes):
    return re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], text)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the blocks are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh|python")], ids=lambda page: page.name)
def test_the_documented_commands_work(page, here, request):
    if page.name == "plugins.md":
        request.getfixturevalue("guess")
    script = "".join(
        code if kind == "sh" else f"python - <<'END'\n{code}END\n" for kind, code in blocks(page, "sh|python")
    )
    (here / "script.sh").write_text(replaced(script, SHORTENED), encoding="utf-8")
    shutil.copytree(ROOT / "examples", here / "examples")
    ports = {"8787": free_port(), "8788": free_port(), "8789": free_port()}
    for file in (here / "script.sh", *here.glob("examples/*.py")):
        file.write_text(replaced(text_of(file), ports), encoding="utf-8")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (here / "log").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-ex", "script.sh"], stdout=log, stderr=log, env=environment, start_new_session=True
        )
        try:
            assert shell.wait(timeout=240) == 0, text_of(here / "log")[-3000:]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE) if anchor and path.is_file() else []
        anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
        if not path.exists() or (anchor and anchor not in anchors):
            broken.append(f"{target}#{anchor}")
    assert broken == []


def test_the_reference_lists_every_command_and_option_of_run(succeed):
    reference = text_of(ROOT / "docs/reference.md")
    app = build_app()
    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    names += [group.name for group in app.registered_groups]
    assert [name for name in names if f"| `{name} " not in reference] == []
    flags = re.findall(r"--[a-z-]+", succeed("run", "--help").out)
    assert "run" in names and "--games" in flags
    assert [flag for flag in flags if flag not in reference] == []


def test_the_reference_lists_every_json_key_of_a_run(succeed):
    reference = text_of(ROOT / "docs/reference.md")
    for game, player in (("snake", "baseline/greedy"), ("micromouse", "baseline/bot")):
        run = succeed("run", game, player, "--games", 1, "--json").json
        keys = [key.removesuffix("_interval") for key in (*run["games"][0], *run["summary"])]
        assert [key for key in keys if f"`{key}`" not in reference] == []


LIMITS = {
    "contract.records.MAX_GAMES": "`--games`",
    "runner.plan.MAX_PLAN_BYTES": "A plan",
    "runner.plan.MAX_PLAYERS": "A plan",
    "contract.records.MAX_REPEATS": "`--repeats`",
    "options.MAX_PARALLEL": "`--parallel`",
    "options.MOST_MAX_TOKENS": "`--max-tokens`",
    "players.programs.claude_code.MOST_OUTPUT_TOKENS": "`--max-tokens`",
    "contract.records.MAX_NAME_CHARS": "`--name`",
    "games.micromouse.protocol.rulebook.MAX_LATENCY_S": "`--latency`",
    "players.registry.MAX_SPEC_CHARS": "A player",
    "players.http.parsing.MAX_ANSWER_BYTES": "An answer from",
    "players.http.client.MAX_STREAM_BYTES": "A chat",
    "options.extra_body.MAX_EXTRA_BODY_CHARS": "`--extra-body`",
    "players.programs.base.MAX_OUTPUT_BYTES": "A subscription",
    "players.http.client.CHOICE_BODY_S": "The body",
    "players.http.parsing.MAX_USAGE_CHARS": "An answer's `usage`",
    "players.http.parsing.MAX_MODEL_CHARS": "An answer's `model`",
    "contract.framing.MAX_CHOICE_CHARS": "Each text",
    "runner.client.MAX_JOURNAL_BYTES": "One game's",
    "games.micromouse.pages.MAX_PUBLISHED_CHARS": "A reply",
    "store.recordings.MAX_RECORDING_BYTES": "A recording",
    "store.manifest.MAX_MANIFEST_BYTES": "`run.json`",
    "games.micromouse.medians.MAX_PEOPLE_FILE_BYTES": "People's",
    "players.pricing.prices.MAX_PRICE_TABLE_BYTES": "A price",
    "games.micromouse.mazes.text.MAX_FILE_BYTES": "A maze",
    "games.micromouse.engine.tape.MAX_TAPE_STEPS": "A tape",
    "leaderboard.submission_rules.MAX_FILE_BYTES": "One file",
    "leaderboard.submission_rules.MAX_UNPACKED_BYTES": "One file",
    "leaderboard.submission_rules.MAX_PACKING": "Unpacked",
    "leaderboard.submission_rules.MAX_ENTRY_BYTES": "One folder",
    "server.limits.MAX_BODY_BYTES": "A post",
    "server.limits.MAX_NICKNAME_CHARS": "A nickname",
    "games.micromouse.medians.MAX_PERSON_STEPS": "A person's",
    "server.limits.REQUESTS_BY_ADDRESS.burst": "Requests",
    "server.limits.JOINS_BY_ADDRESS.burst": "New people",
    "server.limits.DEALS_BY_PERSON.burst": "Deals",
    "server.limits.RENAMES_BY_PERSON.burst": "Renames",
    "server.limits.ENTRIES_BY_PERSON.burst": "Entries",
}


@pytest.mark.parametrize(("constant", "row"), LIMITS.items())
def test_the_table_of_limits_holds_the_real_ones(constant, row):
    value = pkgutil.resolve_name(f"arcadebench.{constant}")
    (line,) = (line for line in text_of(ROOT / "docs/limits.md").splitlines() if line.startswith(f"| {row}"))
    assert f" {value:,}" in line or f" {value / 1e6:g} MB" in line
