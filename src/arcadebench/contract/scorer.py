"""How a leaderboard's results become figures, columns and ranks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Generic, Self, TypeVar

from msgspec.structs import replace

from arcadebench.contract.mode import Mode
from arcadebench.contract.records import S, board_scores
from arcadebench.contract.tables import Column, Remark, Summary, Table, telling
from arcadebench.errors import BadInput
from arcadebench.util import stats

K = TypeVar("K")


class Scorer(Generic[S]):
    """As it stands, it ranks by the mean score."""

    unit = "points"
    meaning = ""  # of the score, in one line that goes wherever it is shown
    yardstick = ""  # where the figures that the score is measured against come from
    has_tiers = False  # whether boards differ in kind from one place in the order to the next
    losses_note = ""  # which runs it takes to tell each loss of `across_modes`
    takes_medians = False  # whether scores can be measured against people's
    most_held = 1.0  # the share of its requests that a run may have held, and still rank
    ranked_by: Sequence[str] = ("mean",)  # keys of a summary. Each later one breaks ties
    progress: Column | None = None  # how far games came, from 0 to 1. Results and summaries both have its key

    def with_medians(self, path: Path) -> Self:
        """Verifies a file of people's medians, and gives a scorer that uses them."""
        raise BadInput(f"{path}: this game is not scored against people.")

    def summarize(self, results: Sequence[S]) -> Summary:
        """A row's figures. The harness adds games, aborted and the costs. `results` may be empty.

        With repeats, several results are of one board. `board_scores` gives each board's mean.
        """
        scores = board_scores(results)
        return {"mean": stats.mean(scores), "std_error": stats.standard_error(scores)}

    def columns(self) -> Sequence[Column]:
        """The leaderboard's columns after rank and name. The first is the headline."""
        return [Column("mean", "Score", "{:.2f}".format), Column("games", "Games")]

    def headlines(self, summaries: Sequence[Summary]) -> list[Column]:
        """The score, and where games fell short, how far they came."""
        return telling([self.columns()[0], *filter(None, [self.progress])], summaries)

    def result_columns(self) -> Sequence[Column]:
        """For the list of a run's games, over the fields of a result. The first is the score."""
        return [Column("score", "Score", "{:g}".format)]

    def details(self, results: Sequence[S], *, in_full: bool) -> Table | None:
        """A table to print under one run's summary."""
        return None

    def breakdown(self, rows: Sequence[Summary]) -> Table | None:
        """A second table to print under the leaderboard."""
        return None

    def counted(self, results: Sequence[S]) -> Sequence[S]:
        """Those of a public run's first round whose boards its row is made from."""
        return results

    def unranked(self, results: Sequence[S]) -> Remark | None:
        """Why a run with these results cannot rank, if it cannot."""
        return None

    def holds(self, result: S) -> Mapping[str, int]:
        """The game's held requests, by outage."""
        return {}

    def remarks(self, results: Sequence[S]) -> Sequence[Remark]:
        """What a reader must know about a row with these results."""
        return []

    def across_modes(self, results: Sequence[tuple[Mode, Sequence[S]]]) -> list[Summary]:
        """One player's figures in several modes, on the same boards: for each `measure`, its `scores` by mode title
        and the keys that `losses` gives."""
        return []

    def merit(self, summary: Summary) -> tuple[float, ...]:
        """Rows sort by this, greatest first."""
        return tuple(-1 if summary[key] is None else summary[key] for key in self.ranked_by)

    def ranks(self, summaries: Sequence[Summary]) -> list[str]:
        """The ranks of rows that are already sorted."""
        return stats.tied_ranks(summaries, lambda first, other: self.merit(first) == self.merit(other))

    def difference(self, first: Sequence[S], second: Sequence[S], *, paired: bool) -> stats.Difference:
        """First minus second. Paired results are of the same boards, in order."""
        measure = stats.paired_difference if paired else stats.unpaired_difference
        return measure(board_scores(first), board_scores(second))

    def progress_difference(self, first: Sequence[S], second: Sequence[S], *, paired: bool) -> stats.Difference | None:
        """The same for progress, unless every game went the whole way."""
        if not (column := self.progress) or all(getattr(each, column.key) == 1 for each in (*first, *second)):
            return None
        ones, others = ([replace(each, score=getattr(each, column.key)) for each in side] for side in (first, second))
        return Scorer[S]().difference(ones, others, paired=paired)


def counted_holds(games: Iterable[Mapping[str, int]]) -> int:
    """The held requests that count against a rank: all but those of the worst outage. "" stands for unknown ones."""
    outages = sum(map(Counter, games), Counter[str]())
    return outages.total() - max((held for outage, held in outages.items() if outage), default=0)


def losses(scores: Mapping[K, tuple[str, float]], changes: Mapping[str, Sequence[tuple[K, K]]]) -> Summary:
    """For each cause, the drop between the first of its pairs of modes that both have a title and a score."""
    pairs = {
        cause: (scores[one], scores[other])
        for cause, each in changes.items()
        for one, other in reversed(each)
        if {one, other} <= scores.keys()
    }
    return {
        "loses": {cause: one[1] - other[1] for cause, (one, other) in pairs.items()},
        "between": {cause: [one[0], other[0]] for cause, (one, other) in pairs.items()},
    }
