"""One model in several of a game's modes, and what it loses from one to another."""

from collections.abc import Sequence

from arcadebench.contract.tables import Summary, Table
from arcadebench.store.discovery import distinct_runs
from arcadebench.store.run import Run, model_of

_CAUSES = {"both": "sight and time"}  # where the key alone would not say


def models_across_modes(runs: Sequence[Run]) -> list[Summary]:
    """For each model that has public runs on several of a game's leaderboards. Its longest run stands for each."""
    models: dict[object, dict[str, Run]] = {}
    for run in sorted(distinct_runs(runs), key=lambda run: (len(run.played), not run.mode.unranked)):
        identity = run.identity
        if run.played and identity.suite.kind == "public" and not identity.reference:
            model = model_of(run), identity.effort, str(identity.sampling), identity.instructions, identity.history
            models.setdefault(model, {})[run.mode.leaderboard] = run
    rows = [
        {"name": next(iter(own.values())).name, **row}
        for own in models.values()
        for row in across_modes(list(own.values()))
    ]
    return sorted(rows, key=lambda row: row["name"])


def across_modes(runs: Sequence[Run]) -> list[Summary]:
    """On the boards that all of them played."""
    boards = set.intersection(*({game.result.board for game in run.counted} for run in runs))
    if len({run.mode.leaderboard for run in runs}) < 2 or not boards:
        return []
    ordered = sorted(runs, key=lambda run: (run.mode.timed, run.mode.images, run.mode.title))
    results = [(run.mode, [game.result for game in run.counted if game.result.board in boards]) for run in ordered]
    return [{**row, "games": len(boards)} for row in ordered[0].scorer.across_modes(results)]


def modes_table(rows: Sequence[Summary]) -> Table | None:
    if not rows:
        return None
    titles, causes = (list(dict.fromkeys(key for row in rows for key in row[part])) for part in ("scores", "loses"))
    cells = []
    for row in rows:
        # A loss is taken from the rounded scores, so that it agrees with them.
        scores = {title: round(score, 1) for title, score in row["scores"].items()}
        lost = row["loses"] | {
            cause: scores[one] - scores[other] for cause, (one, other) in row.get("between", {}).items()
        }
        figures = [*map(scores.get, titles), *map(lost.get, causes)]
        texts = ("-" if figure is None else f"{figure:z.1f}" for figure in figures)
        cells.append([row["name"], row["measure"], *texts, str(row["games"])])
    losses = (f"Lost to {_CAUSES.get(cause, cause)}" for cause in causes)
    headings = ["Player", "Measure", *map(str.capitalize, titles), *losses, "Games"]
    notes = ["Each row is on the games that all of that model's runs played.", *(row.get("note") for row in rows)]
    return Table("The same model in each mode", headings, cells, 2, " ".join(dict.fromkeys(filter(None, notes))))
