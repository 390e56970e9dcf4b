"""The submission workflow's gate, in a real repository."""

import subprocess
import sys

import pytest

from tests.mocks import ROOT

MINE, THEIRS = "leaderboard/self-reported/mine/run.json", "leaderboard/self-reported/theirs/run.json"


def git(*arguments):
    subprocess.run(
        ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True, capture_output=True
    )


def commit(here, files, text):
    for name in files:
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(text)
    git("add", "-A")
    git("commit", "-m", text)


@pytest.mark.parametrize(
    ("files", "role", "refusal"),
    [
        ([MINE], "NONE", ""),
        ([MINE, "src/verify.py"], "CONTRIBUTOR", "its own folder"),
        (["leaderboard/official/mine/run.json"], "NONE", "its own folder"),
        (["leaderboard/people.json"], "NONE", "its own folder"),
        ([MINE, THEIRS], "NONE", "2 folders"),
        ([THEIRS], "NONE", "already published"),
        ([MINE, THEIRS, "src/verify.py"], "OWNER", ""),
    ],
)
def test_a_submission_touches_only_its_own_folder_and_never_brings_its_code(here, files, role, refusal):
    git("init", "-b", "main")
    commit(here, [THEIRS, "src/verify.py"], "base")
    git("switch", "-c", "submission")
    commit(here, files, "changed")
    git("switch", "main")
    gate = subprocess.run(
        [sys.executable, ROOT / ".github/take_submission.py", "submission", role], capture_output=True, text=True
    )
    assert (gate.returncode, refusal in gate.stderr) == (bool(refusal), True)
    assert (here / MINE).exists() == (not refusal)
    assert (here / "src/verify.py").read_text() == "base"
