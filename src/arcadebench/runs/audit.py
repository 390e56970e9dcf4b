"""All that `verify` checks: runs, files of people's results, and folders of submissions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from arcadebench.errors import ArcadeError, BadInput
from arcadebench.runs.discovery import DEFAULT_PEOPLE, Found, find_runs, paths_or_default, people_game


@dataclass
class Audit(Found):
    people_files: list[Path] = field(default_factory=list)


def audit(paths: Sequence[Path]) -> Audit:
    paths = paths_or_default(paths)
    if not paths:
        raise BadInput("There is no runs/ or leaderboard/ here. Name a recording, a run or a folder of runs.")
    report = Audit()
    others = []
    for path in paths:
        file = path / DEFAULT_PEOPLE.name if path.is_dir() else path
        try:
            if game := people_game(file):
                game.read_people(file)
                report.people_files.append(file)
            if game is None or path.is_dir():
                others.append(path)
        except ArcadeError as error:
            report.errors.append(error)
            others += [path] if path.is_dir() else []
    found = find_runs(others)
    report.runs += found.runs
    report.errors += found.errors
    return report
