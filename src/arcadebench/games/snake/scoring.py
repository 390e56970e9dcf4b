"""Snake's scores: the mean of apples, with a margin of two standard errors."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from arcadebench.contract.mode import Mode
from arcadebench.contract.records import UNFINISHED, Result, board_scores
from arcadebench.contract.scorer import Scorer, losses
from arcadebench.contract.tables import COST, Column, Remark, Summary, Table
from arcadebench.games.holds import held_column, held_too_often
from arcadebench.games.snake.recording import Ending, Lateness
from arcadebench.util import stats
from arcadebench.util.text import figure, percent

RANKING_GAMES = 100
ENDINGS = {
    "wall": "Hit the wall",
    "body": "Ran into itself",
    "starved": "Starved",
    "steps": "Played every step",
    "full": "Filled the board",
    UNFINISHED: "Unfinished",
}
_LATENCY = Column("latency_ms", "Latency", partial(figure, unit=" ms"), lower_is_better=True, reported=True, blank_at=0)


class SnakeResult(Result, kw_only=True):
    seed: int
    steps: int
    end: Ending
    late: int
    late_causes: dict[Lateness, int]
    latency_ms: float
    held: int = 0  # steps that the player's own failures held
    holds: dict[str, int]  # the same, by outage


class SnakeScorer(Scorer[SnakeResult]):
    unit = "apples"
    meaning = "The score is the mean number of apples in a game, with its 95% interval."
    losses_note = "What is lost to time needs runs on both clocks, and to no hints, runs with and without them."
    most_held = 0.01  # so that a rate limit cannot buy time to think

    def summarize(self, results: Sequence[SnakeResult]) -> Summary:
        scores = board_scores(results)
        mean, error = stats.mean(scores), stats.standard_error(scores)
        steps = sum(result.steps for result in results)
        causes = sum((Counter(result.late_causes) for result in results), Counter())
        return {
            "mean": mean,
            "std_error": error,
            "mean_interval": None if mean is None or error is None else (max(0.0, mean - 2 * error), mean + 2 * error),
            "best": max(scores, default=None),
            "mean_steps": stats.mean([result.steps for result in results]),
            "ends": dict(Counter(result.end for result in results).most_common()),
            "late_share": sum(result.late for result in results) / steps if steps else None,
            "late_causes": dict(causes.most_common()),
            "unreadable_share": causes["invalid"] / steps if steps else None,
            "held_share": sum(result.held for result in results) / steps if steps else None,
            "latency_ms": sum(result.latency_ms * result.steps for result in results) / steps if steps else None,
        }

    def columns(self) -> Sequence[Column]:
        share = partial(Column, format=partial(percent, decimals=1), lower_is_better=True, blank_at=0)
        apples = (
            "The mean over the seeds, ± two standard errors. Rows tie (=) when their means differ by less than "
            "2 x sqrt(SE1² + SE2²), measured from the first row of the tie."
        )
        return (
            Column("mean", "Apples", "{:.2f}".format, interval="mean_interval", margin=True, meaning=apples),
            Column("best", "Best", "{:.3g}".format, is_detail=True),
            share("late_share", "Late steps", reported=True),
            share("unreadable_share", "Unreadable", meaning="Late steps whose answer was no option."),
            held_column(self.most_held),
            _LATENCY,
            replace(COST, key="cost_per_game_usd", heading="Cost per game"),
            Column("games", "Games", is_detail=True),
        )

    def result_columns(self) -> Sequence[Column]:
        late = Column("late", "Late steps", lower_is_better=True, reported=True)
        ending = Column("end", "End", ENDINGS.__getitem__)
        return Column("score", "Apples", "{:.0f}".format), ending, Column("steps", "Steps"), late, _LATENCY, COST

    def details(self, results: Sequence[SnakeResult], *, in_full: bool) -> Table:
        rows = []
        for end, games in Counter(result.end for result in results).most_common():
            summary = self.summarize([result for result in results if result.end == end])
            late = ", ".join(f"{steps} {cause}" for cause, steps in summary["late_causes"].items())
            name = "survived" if end == "steps" else end
            rows.append([name, str(games), f"{summary['mean']:.1f}", f"{summary['mean_steps']:.0f}", late or "0"])
        return Table("How the games ended", ["End", "Games", "Apples", "Steps", "Late steps"], rows)

    def counted(self, results: Sequence[SnakeResult]) -> Sequence[SnakeResult]:
        return results[:RANKING_GAMES]

    def unranked(self, results: Sequence[SnakeResult]) -> Remark | None:
        steps = sum(result.steps for result in results)
        return held_too_often(list(map(self.holds, results)), steps, self.most_held, "steps")

    def holds(self, result: SnakeResult) -> Mapping[str, int]:
        return result.holds

    def across_modes(self, results: Sequence[tuple[Mode, Sequence[SnakeResult]]]) -> list[Summary]:
        means = [(mode, self.summarize(each)["mean"]) for mode, each in results]
        at = {(mode.timed, mode.described.get("hints") != "none"): (mode.title, mean) for mode, mean in means}
        changes = {
            "time": [((False, True), (True, True)), ((False, False), (True, False))],
            "no hints": [((False, True), (False, False)), ((True, True), (True, False))],
        }
        scores = {mode.title: mean for mode, mean in means}
        return [{"measure": "Apples", "scores": scores, **losses(at, changes)}]

    def ranks(self, summaries: Sequence[Summary]) -> list[str]:
        return stats.tied_ranks(summaries, _ties)


def _ties(first: Summary, other: Summary) -> bool:
    gap = abs(first["mean"] - other["mean"])
    return bool(gap == 0 or gap < 2 * math.hypot(first["std_error"], other["std_error"]))
