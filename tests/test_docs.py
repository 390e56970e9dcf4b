"""Runs what the docs tell a reader to copy. Blocks marked `console` need a key, a network or a person."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from arcadebench.cli import build_app
from tests.mocks import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
# The same commands, at a size that takes seconds.
SHORTENED = {"--parallel 100": "--games 2 --clock paused"}


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, kinds):
    return re.findall(rf"^```({kinds})\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


@pytest.mark.skipif(os.name == "nt", reason="the blocks are for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh|python")], ids=lambda page: page.name)
def test_the_documented_commands_work(page, here, request):
    if page.name == "plugins.md":
        request.getfixturevalue("guess")
    script = "".join(
        code if kind == "sh" else f"python - <<'END'\n{code}END\n" for kind, code in blocks(page, "sh|python")
    )
    (here / "script.sh").write_text(script, encoding="utf-8")
    shutil.copytree(ROOT / "examples", here / "examples")
    changes = {**SHORTENED, "8787": free_port(), "8788": free_port()}
    for file in (here / "script.sh", *here.glob("examples/*.py")):
        file.write_text(re.sub("|".join(changes), lambda found: changes[found[0]], text_of(file)), encoding="utf-8")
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


def test_the_reference_lists_every_command_and_option_of_run(cli):
    reference = text_of(ROOT / "docs/reference.md")
    app = build_app()
    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    names += [group.name for group in app.registered_groups]
    assert [name for name in names if f"| `{name} " not in reference] == []
    assert [flag for flag in re.findall(r"--[a-z-]+", cli("run", "--help").out) if flag not in reference] == []


def test_the_reference_lists_every_json_key_of_a_run(cli):
    reference = text_of(ROOT / "docs/reference.md")
    for game, player in (("snake", "baseline/greedy"), ("micromouse", "baseline/bot")):
        run = cli("run", game, player, "--games", 1, "--json").json
        keys = [key.removesuffix("_interval") for key in (*run["games"][0], *run["summary"])]
        assert [key for key in keys if f"`{key}`" not in reference] == []
