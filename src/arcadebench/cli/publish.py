"""`compare`, `submit`, `export`, `site` and `demo`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from arcadebench.cli.printing import print_comparisons, print_leaderboard, print_scores
from arcadebench.cli.shared import AsJson, Details, Paths, PeopleFile, Repository, exit_if_any
from arcadebench.contract.game import installed_games, references_in
from arcadebench.contract.records import REFERENCE_PREFIX
from arcadebench.errors import BadInput
from arcadebench.exports import export as exporting
from arcadebench.leaderboard import submit as submitting
from arcadebench.leaderboard.compare import comparable_groups, compare_runs, groups_across_modes
from arcadebench.leaderboard.ranking import build_leaderboard, leaderboard_modes
from arcadebench.store.cache import Cache
from arcadebench.store.discovery import LEADERBOARD, Found, find_runs, paths_or_default, run_paths
from arcadebench.store.load import load_run
from arcadebench.store.manifest import MANIFEST
from arcadebench.store.medians import Scorers
from arcadebench.store.recordings import Verified
from arcadebench.util.terminal import Tally, print_json, remark, say, say_wrapped
from arcadebench.util.text import count, excerpt

_STEPS = """\
To send it from a clone of your fork of the arcadebench repository:
  git switch -c {branch}
  git add leaderboard/{entry}
  git commit -m "Add {branch} to the leaderboard"
  git push -u origin {branch}"""
_NO_CLONE = """Then open a pull request that changes nothing else.

With no clone: fork the repository on GitHub, open leaderboard/{standing}/ in your fork, choose Add file, then \
Upload files, and drag the folder in. GitHub takes 100 files at a time, so add any others in a second upload to the \
same branch. Then choose Contribute, and Open pull request."""
_NEXT = """Next, score a model of your own, or race the models:
  arcadebench run micromouse openai:MODEL --estimate
  arcadebench serve"""


def compare(paths: Paths = None, people_file: PeopleFile = None, as_json: AsJson = False) -> None:
    """Say whether one run is really better than another."""
    scorers, paths = Scorers(people_file), paths_or_default(paths)
    cache, verified = Cache(), Tally("Verified {} games so far.")

    def read(path: Path) -> Verified:
        return verified.count(cache.read(path))

    if all(list(run_paths(path)) == [path] for path in paths):  # each names one run
        found = Found([load_run(path, scorers, read=read) for path in paths])
        groups, across, alone = [found.runs], [], []
    else:
        found = find_runs(paths, scorers, read=read)
        groups, across = comparable_groups(found.runs), groups_across_modes(found.runs)
        paired = {run.path for runs in across for run in runs}
        alone = [runs[0] for runs in groups if not runs[1:] and runs[0].path not in paired]
        groups = [runs for runs in groups if runs[1:]]
    if not (groups or across):
        exit_if_any(found.errors)
        raise BadInput(
            f"There are no two runs of one game, mode and suite in {', '.join(map(str, paths))}. "
            "To compare across modes or suites, name each run."
        )
    tally = Tally(f"Compared {{}} of {sum(math.comb(len(runs), 2) for runs in groups):,} pairs.")
    compared = [(runs, list(map(tally.count, compare_runs(runs)))) for runs in groups]
    compared += [(runs, list(compare_runs(runs, only_apart=True))) for runs in across]
    if as_json:
        everyone = [run for runs in groups for run in runs]
        everyone += [run for runs in across for run in runs if all(run.path != other.path for other in everyone)]
        listed = [{"run": run.path, "name": run.name, "summary": run.summary} for run in everyone]
        pairs = [pair for _, pairs in compared for pair in pairs]
        print_json({"runs": listed, "pairs": pairs, "left_out": [run.path for run in alone]})
    else:
        for runs, pairs in compared:
            print_comparisons(runs, pairs)
        for run in alone:
            say_wrapped(f"Left out: {run.path}, the only run of its game, mode and suite.")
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
    run, reasoning_chars = submitting.submit(path, name, by, url, trained=trained, official=official, to=to)
    folder, sizes = run.path, [file.stat().st_size for file in run.path.iterdir()]
    if as_json:
        figures = {"files": len(sizes), "bytes": sum(sizes), "reasoning_chars": reasoning_chars}
        print_json({"run": folder, "name": run.name, **figures, "summary": run.summary})
        return
    say_wrapped(f"Wrote {folder}: {count(len(sizes), 'file')}, {sum(sizes) / 1e6:.1f} MB, verified.\n")
    if reasoning_chars:
        say_wrapped(f"To fit the size limits, each piece of reasoning was shortened to {reasoning_chars:,} characters.")
        say("Reasoning is never played, so the score is the same. Your own run keeps all of it.\n")
    say_wrapped(
        "This becomes public: the name, who ran it and the link; every request, answer and piece of reasoning; token "
        f"use, cost, timing, dates and aborted attempts; and the player, as {excerpt(run.identity.player)}."
    )
    if run.manifest.model:
        say(f"The model that answered is given as {excerpt(run.manifest.model)}.")
    if run.manifest.hardware:
        say(f"The hardware is given as {excerpt(run.manifest.hardware)}.")
    say("Hosts, paths and the text of errors were removed. Timing and cost will be marked as reported.\n")
    if to != Path("leaderboard"):
        say(f"First copy the folder to leaderboard/{folder.parent.name}/ in the repository.")
    say(_STEPS.format(branch=folder.name, entry=f"{folder.parent.name}/{folder.name}"))
    say_wrapped(_NO_CLONE.format(standing=folder.parent.name))


def export(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, a folder of runs, or one recording.")],
    out: Annotated[
        Path,
        typer.Option(
            "--out", metavar="FILE", help="JSON Lines, gzipped for a .gz name, or Parquet for a .parquet one."
        ),
    ],
    form: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="decisions (request, answer and outcome), chat (to fine-tune on) or prompts (for reply_reward).",
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="PLAYER", help="Chat, with this built-in program's answer in every state.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option("--min-score", metavar="SCORE", help="Leave out games that scored less.")
    ] = None,
    rewards: Annotated[
        bool, typer.Option("--rewards", help="Add each played answer's reward, and each option's.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write runs' decisions as a dataset, to study or train on."""
    path, form = path.parent if path.name == MANIFEST else path, form or ("decisions" if label is None else "chat")
    done = exporting.export(path, out, form, min_score, rewards=rewards, label=label)
    if as_json:
        keys = ["games", "lines", "left_out", "public_games", *["below_min_score"] * (min_score is not None)]
        print_json({"run": path, "out": out, "format": form, **{key: getattr(done, key) for key in keys}})
    else:
        say(f"Wrote {out}: {count(done.lines, 'decision')} from {count(done.games, 'verified game')}.")
        if done.left_out:
            say(f"Left out {count(done.left_out, 'late or unreadable decision')}.")
        if done.below_min_score:
            say(f"Left out {count(done.below_min_score, 'game')} that scored less than {min_score:g}.")
    for place, why in done.passed_over.items():
        remark(f"Passed over {place}: it {why}")
    if done.public_games:
        remark(
            f"This holds {count(done.public_games, 'game')} on the benchmark's public boards, and training on those "
            "spoils a model's score. For a dataset, play other boards: add `--suite training` to `arcadebench run`."
        )


def site(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the pages go. Your other files there are kept.")],
    paths: Paths = None,
    people_file: PeopleFile = None,
    repository: Repository = None,
    as_json: AsJson = False,
) -> None:
    """Build the leaderboards and replays as static pages, from runs that verify."""
    from arcadebench.site.builder import build_site

    remark("Replaying the runs, and playing the reference players.")
    built = build_site(paths_or_default(paths), out, people_file, repository=repository)
    for line in built.remarks:
        remark(line)
    if as_json:
        leaderboards = [
            {
                "game": each.game.name,
                "leaderboard": each.mode.leaderboard or "main",
                "suite": each.suite or "public",
                "page": out / each.page,
                "rows": len(each.rows),
            }
            for each in built.leaderboards
        ]
        left_out, refused = [run.path for run in built.withheld], list(map(str, built.errors))
        print_json({"index": built.index, "boards": leaderboards, "left_out": left_out, "refused": refused})
    else:
        for leaderboard in built.leaderboards:
            title = f"{leaderboard.title}, {leaderboard.suite} suite" if leaderboard.suite else leaderboard.title
            references = count(len(leaderboard.references), "reference player")
            say(f"{title}: {len(leaderboard.ranked)} ranked, {len(leaderboard.unranked)} unranked, {references}")
        say(f"Open {built.index.resolve().as_uri()}")
    exit_if_any(built.errors)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the runs and the site go.")] = Path("demo"),
    details: Details = False,
    as_json: AsJson = False,
) -> None:
    """Play the reference players, verify them and any leaderboard/ here, and build the site."""
    from arcadebench.api import run
    from arcadebench.site.builder import build_site

    modes = {
        "/".join(filter(None, (game.name, mode.leaderboard))): (game, mode)
        for game in installed_games().values()
        for mode in leaderboard_modes(game, [])
        if game.references
    }
    remark("Playing the reference players, and replaying every game. This can take a minute.")
    for place, (game, mode) in modes.items():
        for name in references_in(game, mode) if mode.family == mode.leaderboard else ():
            settings: dict[str, Any] = dict(mode.settings)
            run(game.name, REFERENCE_PREFIX + name, quiet=True, out=out / "runs" / place / name, **settings)
    paths = [out / "runs", *filter(Path.is_dir, [LEADERBOARD])]
    found = find_runs(paths, Scorers())
    exit_if_any(found.errors)
    boards = {place: build_leaderboard(game, found.runs, mode) for place, (game, mode) in modes.items()}
    index = build_site(paths, out / "site").index
    if as_json:
        documents = {place: {"rows": [row.document() for row in rows]} for place, rows in boards.items()}
        print_json({"boards": documents, "site": index})
        return
    for place, (game, mode) in modes.items():
        own = [row for row in boards[place] if row.run.mode.leaderboard == mode.leaderboard]
        own = [row for row in own if not (mode.leaderboard and row.is_reference)]  # the main one shows the scale
        if details:
            say()
            print_leaderboard(game.heading(mode), boards[place], details=True)
        elif own:
            print_scores(game.heading(mode), own)
            if not mode.leaderboard and own[0].run.scorer.meaning:
                say_wrapped(own[0].run.scorer.meaning)
    games = count(sum(len(run.played) for run in found.runs), "game")
    say(f"\nVerified {games} by replay. To watch them, open\n  {index.resolve().as_uri()}\n{_NEXT}")
