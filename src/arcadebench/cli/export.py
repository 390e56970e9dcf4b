"""`export`."""

from pathlib import Path
from typing import Annotated

import typer

from arcadebench.cli.shared import AsJson
from arcadebench.util.terminal import print_json, remark, say
from arcadebench.util.text import count


def export(
    path: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder, a folder of runs, or one recording.")],
    out: Annotated[
        Path,
        typer.Option(
            "--out", metavar="FILE", help="JSON Lines, gzipped for a .gz name, or Parquet for a .parquet one."
        ),
    ],
    form: Annotated[
        str,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="decisions (request, answer and outcome), chat (to fine-tune on) or prompts (for reply_reward).",
        ),
    ] = "decisions",
    min_score: Annotated[
        float | None, typer.Option("--min-score", metavar="SCORE", help="Leave out games that scored less.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write runs' decisions as a dataset, to study or train on."""
    from arcadebench.exports import export as exporting

    done = exporting.export(path, out, form, min_score)
    if as_json:
        keys = ["games", "lines", "left_out", "public_games", *["below_min_score"] * (min_score is not None)]
        print_json({"run": done.path, "out": out, "format": form, **{key: getattr(done, key) for key in keys}})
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
