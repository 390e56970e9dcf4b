"""Copies a pull request's changes under leaderboard/ into the base branch's checkout, if it is allowed to make them.

Usage: take_submission.py HEAD_COMMIT AUTHOR_ROLE
"""

import re
import subprocess
import sys
from pathlib import Path

MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")
ENTRY = re.compile(r"(leaderboard/self-reported/\w[\w.-]*)/\w[\w.-]*", re.ASCII)


def git(*arguments: str, stdin: str = "") -> str:
    command = ["git", "--literal-pathspecs", *arguments]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def refusal(paths: list[str]) -> str | None:
    if outside := [path for path in paths if not ENTRY.fullmatch(path)]:
        return f"A submission may only add files to its own folder in leaderboard/self-reported/, not {outside[0]!a}."
    folders = sorted({Path(path).parent for path in paths})
    if len(folders) != 1:
        return f"A pull request holds one submission, and this one touches {len(folders)} folders."
    return f"{folders[0]} is already published. Only a maintainer can change it." if folders[0].exists() else None


def main(head: str, role: str) -> str | None:
    paths = git("diff", "--name-only", "--no-renames", "-z", f"HEAD...{head}").split("\0")[:-1]
    if role not in MAINTAINERS and (reason := refusal(paths)):
        return reason
    taken = "\0".join(path for path in paths if path.startswith("leaderboard/"))
    git("restore", "--source", head, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=taken)
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
