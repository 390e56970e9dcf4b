"""The submission workflow's gate, in a real repository."""

import json
import os
import subprocess
import sys

import pytest

from tests.mocks import ROOT

MINE, THEIRS = "leaderboard/self-reported/mine/run.json", "leaderboard/self-reported/theirs/run.json"


# Stands in for GitHub's command line, which fails on an account that it does not know.
GH = """#!{python}
import json, sys
path = sys.argv[2].removeprefix("repos/acme/bench/")
print(json.dumps({answers}[path]))
"""
PERMISSIONS = {"owner": "admin", "member": "write", "stranger": "read"}


def git(*arguments):
    return (
        subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True, capture_output=True
        )
        .stdout.decode()
        .strip()
    )


def commit(here, files, text):
    for name in files:
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(text)
    git("add", "-A")
    git("commit", "-m", text)


@pytest.mark.parametrize(
    ("files", "people", "refusal"),
    [
        ([MINE], "stranger", ""),
        ([MINE, "src/verify.py"], "stranger", "its own folder"),
        (["leaderboard/official/mine/run.json"], "stranger", "its own folder"),
        (["leaderboard/people.json"], "stranger", "its own folder"),
        ([MINE, THEIRS], "stranger", "2 folders"),
        ([THEIRS], "stranger", "already published"),
        ([MINE, ".github/workflows/submission.yml"], "stranger", "its own folder"),
        ([MINE, MINE.replace("run.json", "._run.json")], "stranger", "its own folder"),
        ([MINE, THEIRS, "src/verify.py"], "owner", ""),
        ([MINE, THEIRS], "member", ""),
        ([THEIRS], "stranger owner", "already published"),
        ([THEIRS], "owner stranger", "already published"),
        ([THEIRS], "some[bot]", "already published"),
        (["src/verify.py"], "stranger", ""),
    ],
)
@pytest.mark.slow
def test_a_submission_touches_only_its_own_folder_and_never_brings_its_code(
    here, tmp_path_factory, files, people, refusal
):
    git("init", "-b", "main")
    commit(here, [THEIRS, "src/verify.py"], "base")
    git("switch", "-c", "submission")
    commit(here, files, "changed")
    git("switch", "main")
    head, author, pusher = git("rev-parse", "submission"), people.split()[0], people.split()[-1]
    pages = [[{"head": {"sha": sha}, "user": {"login": login}}] for sha, login in (("0", "stranger"), (head, author))]
    answers = {f"collaborators/{login}/permission": {"permission": given} for login, given in PERMISSIONS.items()}
    gh = tmp_path_factory.mktemp("bin") / "gh"
    gh.write_text(
        GH.format(python=sys.executable, answers=json.dumps({**answers, "pulls?state=open&per_page=100": pages}))
    )
    gh.chmod(0o755)
    env = {**os.environ, "PATH": f"{gh.parent}{os.pathsep}{os.environ['PATH']}", "GITHUB_REPOSITORY": "acme/bench"}
    gate = subprocess.run(
        [sys.executable, ROOT / ".github/take_submission.py", head, pusher], capture_output=True, text=True, env=env
    )
    assert (gate.returncode, refusal in gate.stderr) == (bool(refusal), True)
    assert (here / MINE).exists() == (MINE in files and not refusal)
    assert (here / "src/verify.py").read_text() == "base"
