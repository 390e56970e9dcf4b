"""`compare` and `submit`."""

from pathlib import Path
from typing import Annotated

import typer

from arcadebench.cli.shared import AsJson, Paths, PeopleFile, exit_if_any
from arcadebench.errors import BadInput
from arcadebench.util.terminal import print_json, say
from arcadebench.util.text import count, excerpt

_STEPS = """\
To send it from a clone of your fork of the arcadebench repository:
  git switch -c {branch}
  git add leaderboard/{entry}
  git commit -m "Add {branch} to the leaderboard"
  git push -u origin {branch}
Then open a pull request that changes nothing else.

With no clone: fork the repository on GitHub, open leaderboard/{standing}/ in your fork, choose Add file, then
Upload files, and drag the folder in. GitHub takes 100 files at a time, so add any others in a second upload to the
same branch. Then choose Contribute, and Open pull request."""


def compare(paths: Paths = None, people_file: PeopleFile = None, as_json: AsJson = False) -> None:
    """Say whether one run is really better than another."""
    from arcadebench.cli.printing import print_comparisons
    from arcadebench.leaderboard.compare import comparable_groups, compare_runs
    from arcadebench.store.cache import Cache
    from arcadebench.store.discovery import Found, find_runs, paths_or_default, run_paths
    from arcadebench.store.load import load_run
    from arcadebench.store.medians import Scorers

    scorers, paths = Scorers(people_file), paths_or_default(paths)
    with Cache() as cache:
        if all(list(run_paths(path)) == [path] for path in paths):  # each names one run
            found = Found([load_run(path, scorers, read=cache.read) for path in paths])
            groups, alone = [found.runs], []
        else:
            found = find_runs(paths, scorers, read=cache.read)
            groups = comparable_groups(found.runs)
            groups, alone = [runs for runs in groups if runs[1:]], [runs[0] for runs in groups if not runs[1:]]
    if not groups:
        exit_if_any(found.errors)
        raise BadInput(
            f"There are no two runs of one game, mode and suite in {', '.join(map(str, paths))}. "
            "To compare across modes or suites, name each run."
        )
    compared = [(runs, compare_runs(runs)) for runs in groups]
    if as_json:
        listed = [{"run": run.path, "name": run.name, "summary": run.summary} for runs in groups for run in runs]
        pairs = [pair for _, pairs in compared for pair in pairs]
        print_json({"runs": listed, "pairs": pairs, "left_out": [run.path for run in alone]})
    else:
        for runs, pairs in compared:
            print_comparisons(runs, pairs)
        for run in alone:
            say(f"Left out: {run.path}, the only run of its game, mode and suite.")
    exit_if_any(found.errors)


def submit(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A complete run with ranked settings.")],
    name: Annotated[str, typer.Option("--name", metavar="NAME", help="The model's name on the leaderboard.")],
    by: Annotated[str, typer.Option("--by", metavar="WHO", help="Who ran it.")],
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A page about the model.")] = None,
    trained: Annotated[bool, typer.Option("--trained", help="Mark the model as trained on this game.")] = False,
    official: Annotated[bool, typer.Option("--official", help="For the maintainers' own runs.")] = False,
    to: Annotated[Path, typer.Option(metavar="DIR", help="The leaderboard folder.")] = Path("leaderboard"),
    as_json: AsJson = False,
) -> None:
    """Write a run's public copy, ready for a pull request. Nothing is sent anywhere."""
    from arcadebench.leaderboard import submit as submitting

    made = submitting.submit(path, name, by, url, trained=trained, official=official, to=to)
    run, folder = made.run, made.run.path
    if as_json:
        sizes = {"files": made.files, "bytes": made.size, "reasoning_chars": made.reasoning_chars}
        print_json({"run": folder, "name": run.name, **sizes, "summary": run.summary})
        return
    say(f"Wrote {folder}: {count(made.files, 'file')}, {made.size / 1e6:.1f} MB, verified.\n")
    if made.reasoning_chars:
        say(f"To fit the size limits, each piece of reasoning was shortened to {made.reasoning_chars:,} characters.")
        say("Reasoning is never played, so the score is the same. Your own run keeps all of it.\n")
    say("This becomes public: the name, who ran it and the link; every request, answer and piece of reasoning; token")
    say(f"use, cost, timing, dates and aborted attempts; and the player, as {excerpt(run.identity.player)}.")
    if run.model:
        say(f"The model that answered is given as {excerpt(run.model)}.")
    if run.hardware:
        say(f"The hardware is given as {excerpt(run.hardware)}.")
    say("Hosts, paths and the text of errors were removed. Timing and cost will be marked as reported.\n")
    if to != Path("leaderboard"):
        say(f"First copy the folder to leaderboard/{folder.parent.name}/ in the repository.")
    say(_STEPS.format(branch=folder.name, entry=f"{folder.parent.name}/{folder.name}", standing=folder.parent.name))
