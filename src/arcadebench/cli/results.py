"""`verify`, `board`, `show` and `explain`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from arcadebench.cli.printing import print_game_table, print_leaderboard
from arcadebench.cli.shared import AsJson, Details, GameName, Paths, PeopleFile, exit_if_any
from arcadebench.contract.framing import history_note
from arcadebench.contract.game import AnyGame, check_options, find_game
from arcadebench.contract.mode import Mode
from arcadebench.errors import BadInput
from arcadebench.leaderboard.audit import audit
from arcadebench.leaderboard.compare import models_across_modes, modes_table
from arcadebench.leaderboard.explain import explain_run
from arcadebench.leaderboard.formats import as_latex, as_markdown, leaderboard_csv, leaderboard_table
from arcadebench.leaderboard.ranking import build_leaderboard, split_leaderboards
from arcadebench.store.cache import Cache
from arcadebench.store.discovery import find_runs, paths_or_default
from arcadebench.store.medians import Scorers
from arcadebench.store.open_games import open_journals
from arcadebench.store.run import Run
from arcadebench.util.terminal import WIDTH, print_json, remark, say, say_wrapped
from arcadebench.util.text import count, excerpt

_UNFINISHED = "This game is unfinished, and is shown up to its last saved answer. It has no score."


def verify(paths: Paths = None, people_file: PeopleFile = None, as_json: AsJson = False) -> None:
    """Replay runs, and refuse any score that does not follow."""
    report = audit(paths or [], Scorers(people_file))
    games = sum(len(run.played) for run in report.runs)
    if as_json:
        runs = [
            {"run": run.path, "game": run.game.name, "name": run.name, "summary": run.summary} for run in report.runs
        ]
        refused = [str(error) for error in report.errors]
        print_json({"ok": not refused, "games": games, "runs": runs, "people": report.people_files, "refused": refused})
    else:
        for run in report.runs:
            headline = run.scorer.columns()[0]
            figures = f"{count(len(run.played), 'game')}, {headline.heading} {headline.value_text(run.summary)}"
            place, found = f"ok  {run.path}:", f"{excerpt(run.name)}, {figures}"
            say(place + (" " if len(place + found) < WIDTH else "\n    ") + found)
        for file in report.people_files:
            say(f"ok  {file}: people's medians")
        if not report.errors:
            say(f"Verified {count(games, 'game')} in {count(len(report.runs), 'run')} by replay.")
    exit_if_any(report.errors)


def board(
    game: GameName,
    paths: Paths = None,
    people_file: PeopleFile = None,
    details: Details = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print a table for a README.")] = False,
    latex: Annotated[bool, typer.Option("--latex", help="Print a table for a paper.")] = False,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Print a game's leaderboard, from runs that verify."""
    if as_csv + markdown + latex + as_json > 1:
        raise BadInput("Give only one of --csv, --markdown, --latex and --json.")
    chosen = find_game(game)
    given = {name: value for name, value in options.items() if value is not None}
    check_options(chosen, given)
    mode, scorers = chosen.mode(given), Scorers(people_file)
    scorers.of(chosen, mode)  # a bad file of medians is named once, and not for each run
    with Cache() as cache:
        found = find_runs(paths_or_default(paths), scorers, chosen, read=cache.read)
    rows, title = build_leaderboard(chosen, found.runs, mode), chosen.heading(mode)
    across = models_across_modes(found.runs)
    if as_json:
        print_json({"rows": [row.document() for row in rows], "across_modes": across})
    elif as_csv:
        sys.stdout.buffer.write(leaderboard_csv(rows).encode())
    elif rows and (markdown or latex):
        for suite, together in split_leaderboards(rows):
            table = leaderboard_table(title, together, suite, details=details, for_paper=not details)
            sys.stdout.buffer.write(f"{(as_latex if latex else as_markdown)(table)}\n\n".encode())
    else:
        if rows:
            print_leaderboard(title, rows, details=details)
            print_game_table(modes_table(across) if mode.leaderboard else None, wide=details)
        _say_what_has_no_row(chosen, mode, found.runs, is_empty=not (rows or found.errors))
    exit_if_any(found.errors)


def _say_what_has_no_row(game: AnyGame, mode: Mode, runs: Sequence[Run], *, is_empty: bool) -> None:
    if journals := [path for run in runs if run.mode.family == mode.family for path in open_journals(run.path)]:
        remark(f"{count(len(journals), 'game is', 'games are')} unfinished, and in no score. To look at one:")
        say(f"  arcadebench show {shlex.quote(str(journals[0]))}")
    elif is_empty:
        command = f"arcadebench run {game.name} PLAYER{game.flags(mode)}"
        remark(f"No runs of {game.heading(mode)} were found. Make one with `{command}`.")
    others = {run.mode.leaderboard: run.mode for run in runs if run.played and run.mode.leaderboard != mode.leaderboard}
    for other in others.values():
        say(f"Also with rows: {game.heading(other)}\n  arcadebench board {game.name}{game.flags(other)}")


def show(
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="A game's .json.gz file, or its .journal while it is open.")
    ],
    step: Annotated[int | None, typer.Option(metavar="N", help="Only this step, or in Micro Mouse this reply.")] = None,
    last: Annotated[int | None, typer.Option(metavar="N", help="Only the last N steps, or N up to --step.")] = None,
    gif: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an animation in place of the text.")] = None,
    frames: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write each picture that was sent.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print one game: the board, what was asked and what was answered."""
    from arcadebench.exports.pictures import chosen_steps, write_frames, write_gif
    from arcadebench.store.open_games import open_journals, read_game
    from arcadebench.store.recordings import recording_paths
    from arcadebench.store.sample import FED
    from arcadebench.util.files import MB, read_bounded

    is_cut = step is not None or last is not None
    if is_cut and as_json:
        raise BadInput("--json prints the whole recording, so it does not go with --step or --last.")
    if recording.is_dir():
        examples = "".join(f", such as {path}" for path in [*recording_paths(recording), *open_journals(recording)][:1])
        raise BadInput(f"{recording}: is a folder. Name one game's recording{examples}.")
    verified = read_game(recording)
    if verified.played.is_open:
        (remark if as_json or gif else say)(_UNFINISHED)
    steps = chosen_steps(verified, step, last)
    if gif:
        write_gif(verified, steps, gif)
        remark(f"Wrote {gif}.")
    if frames:
        remark(f"Wrote {count(write_frames(verified, frames), 'picture')} to {frames}.")
    if as_json:
        print_json(
            {
                "result": None if verified.played.is_open else verified.played.result,
                "recording": verified.replay.recording,
            }
        )
    elif not gif:
        say(f"{verified.game.title}, played by {excerpt(verified.played.origin.identity.label)}")
        if note := history_note(verified.played.origin.identity):
            say(note)
        if not is_cut and (fed := recording.with_name(FED)).is_file():
            say(f"\nOne request, exactly as the model is fed it:\n{read_bounded(fed, MB).decode(errors='replace')}")
        for block in verified.replay.show_steps(steps) if is_cut else verified.replay.show():
            say(f"\n{block}")


def explain(
    path: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run's folder, one recording, or an open game's journal.")
    ],
    as_json: AsJson = False,
) -> None:
    """Say where a run's points went, from its replays."""
    run, report = explain_run(path)
    if as_json:
        print_json({"run": run.path, "game": run.game.name, "name": run.name, **report.document()})
        return
    say_wrapped(f"{run.game.heading(run.mode)}, played by {excerpt(run.name)}: {count(len(report.games), 'game')}\n")
    for played, explanation in report.games:
        say(f"{played.path.name}, {'unfinished' if played.is_open else f'score {played.result.score:.0f}'}")
        for finding in explanation.findings:
            say_wrapped(finding.text + ("" if finding.step is None else f" (--step {finding.step})"), "  ")
    print_game_table(report.calibration_table())
    print_game_table(report.table())  # last, so that it stays on the screen
    worst, explanation = max(report.games, key=lambda game: sum(game[1].split.values()))
    if steps := [finding.step for finding in explanation.findings if finding.step is not None]:
        say(f"To see the worst game's moment:\n  arcadebench show {shlex.quote(str(worst.path))} --step {steps[0]}")
