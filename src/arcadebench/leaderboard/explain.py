"""Adds up the explanations of a run's games, for `explain` and for the run's page."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import msgspec

from arcadebench.contract.explanation import Explanation, Measure
from arcadebench.contract.tables import Table
from arcadebench.errors import BadInput
from arcadebench.store.load import load_run
from arcadebench.store.open_games import open_journals, read_game
from arcadebench.store.recordings import Played, Verified
from arcadebench.store.run import Run
from arcadebench.util.text import count


@dataclass(frozen=True)
class Report:
    measure: Measure
    games: list[tuple[Played, Explanation]]
    confidences: Sequence[tuple[float, bool]] = ()  # of each move that has one, with whether the move was good

    def calibration(self) -> list[dict[str, Any]]:
        """For each tenth of the confidence that any move has."""
        levels: dict[int, list[tuple[float, bool]]] = {}
        for move in self.confidences:
            levels.setdefault(min(9, int(move[0] * 10 + 1e-9)), []).append(move)
        return [
            {"low": level / 10, "high": (level + 1) / 10, "moves": len(moves)}
            | dict(zip(("confidence", "good"), map(fmean, zip(*moves, strict=True)), strict=True))
            for level, moves in sorted(levels.items())
        ]

    def calibration_table(self) -> Table | None:
        words = "{low:.0%} to {high:.0%}", "{moves:,}", "{confidence:.0%}", "{good:.0%}"
        rows = [[each.format(**level) for each in words] for level in self.calibration()]
        headings = ["Confidence", "Moves", "Mean confidence", "Good moves"]
        note = "A good move is one that takes as quick a safe way to the apple as the planner's."
        return Table("Calibration", headings, rows, note=note) if rows else None

    def causes(self) -> list[tuple[str, int, int]]:
        """Each cause, the games in which it is the chief one, and its loss. The costliest comes first."""
        chief = Counter(each.cause for _, each in self.games)
        causes = [
            (cause, chief[cause], sum(each.split.get(cause, 0) for _, each in self.games))
            for cause in self.measure.causes
        ]
        return sorted(causes, key=lambda row: (-row[2], -row[1]))

    def verdict(self) -> str:
        """Why the run scored as it did, in a line."""
        causes = self.causes()
        (cause, games, lost), whole = causes[0], sum(max(lost, 0) for *_, lost in causes)
        if lost <= 0:
            return "Nothing was lost."
        shares = f"{lost / whole:.0%} of the {self.measure.unit} lost, and the chief cause in {games:,}"
        return f"{self.measure.causes[cause]}: {shares} of {count(len(self.games), 'game')}."

    def document(self) -> dict[str, Any]:
        causes, parts = self.causes(), self.measure.parts
        return {
            "verdict": self.verdict(),
            "unit": self.measure.unit,
            "lost": sum(lost for *_, lost in causes) / parts,
            "causes": [{"cause": cause, "games": games, "lost": lost / parts} for cause, games, lost in causes],
            "calibration": self.calibration(),
            "games": [
                msgspec.to_builtins(played.result)
                | ({"score": None} if played.is_open else {})
                | {"recording": played.path, "cause": each.cause, **each.facts, "findings": each.findings}
                for played, each in self.games
            ],
        }

    def table(self) -> Table:
        measure, causes = self.measure, self.causes()
        losses = [lost for *_, lost in causes]
        whole, decimals = sum(max(lost, 0) for lost in losses), 2 * (measure.parts > 1)
        # Rounding the running total, and not each figure, makes the printed column add up too.
        totals = [round(total / measure.parts, decimals) for total in accumulate(losses, initial=0)]
        rows = [
            [
                measure.causes[cause],
                f"{after - before:z,.{decimals}f}",
                f"{lost / whole:.0%}" if lost > 0 else "",
                f"{games:,}",
            ]
            for (cause, games, lost), (before, after) in zip(causes, pairwise(totals), strict=True)
        ]
        if faultless := sum(each.cause is None for _, each in self.games):
            rows.append(["None", "", "", f"{faultless:,}"])
        rows.append(["In all", f"{totals[-1]:z,.{decimals}f}", "", f"{len(self.games):,}"])
        headings = ["Cause", measure.heading, "Share", "Games with it as chief cause"]
        return Table("Where the points went", headings, rows, note=f"{measure.note}\n{self.verdict()}")


def report_on(games: Iterable[Played], explanation: Callable[[Played], Explanation | None]) -> Report | None:
    """None if there are no games, or their game explains nothing."""
    explained = [(played, found) for played in games if (found := explanation(played))]
    return Report(explained[0][1].measure, explained) if explained else None


def explain_run(path: Path) -> tuple[Run, Report]:
    """`path` is a run's folder, a single recording, or an open game's journal."""
    explanations: dict[Path, Explanation] = {}
    confidences: list[tuple[float, bool]] = []

    def visit(verified: Verified) -> None:
        if (explanation := verified.replay.explain()) is None:
            raise BadInput(f"{verified.game.title} does not explain its games. `arcadebench show` prints one.")
        explanations[verified.played.path] = explanation
        confidences.extend(verified.replay.confidences())

    run = load_run(path, visit=visit, read=read_game)
    report = report_on(run.played, lambda played: explanations[played.path])
    if report is None:
        examples = "".join(f" Name an open game's journal, such as {each}." for each in open_journals(path)[:1])
        raise BadInput(f"{path}: has no finished games to explain.{examples}")
    return run, replace(report, confidences=confidences)
