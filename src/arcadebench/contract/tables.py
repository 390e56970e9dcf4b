"""How a game describes its tables, for the terminal and the site alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from arcadebench.util.text import dollars

Summary = dict[str, Any]


@dataclass(frozen=True)
class Column:
    key: str  # of the value in a summary, which is also what the column sorts by
    heading: str
    format: Callable[[Any], str] = str
    interval: str | None = None  # the key of a (low, high) pair around the value
    margin: bool = False  # write the interval as a distance either side, where it is one
    of: str | None = None  # the key of a total: "3 of 14"
    approximate: str | None = None  # the key that says whether the value is partly an estimate
    lower_is_better: bool = False
    reported: bool = False  # timing or cost, which a replay cannot prove
    meaning: str = ""  # unless the heading says it all
    is_detail: bool = False  # it is only on a run's own page, and under --details
    blank_at: float | None = None  # it says nothing while every row has this value

    def value_text(self, summary: Summary) -> str:
        value = summary.get(self.key)
        if value is None:
            return "n/a"
        text = "~" * bool(summary.get(self.approximate or "")) + self.format(value)
        return f"{text} of {summary[self.of]}" if self.of else text

    def interval_text(self, summary: Summary) -> str:
        bounds = summary.get(self.interval) if self.interval else None
        if bounds is None:
            return ""
        low, high = bounds
        if self.margin and math.isclose(low + high, 2 * summary[self.key], abs_tol=1e-9):
            return f"± {self.format((high - low) / 2)}"
        return f"({self.format(low)} to {self.format(high)})"

    def text(self, summary: Summary) -> str:
        return f"{self.value_text(summary)} {self.interval_text(summary)}".rstrip()

    def greatest(self, summaries: Sequence[Summary]) -> float:
        """Of its values and intervals. It is never zero, so it can be divided by."""
        values = [end for each in summaries for end in (each.get(self.key), *(each.get(self.interval or "") or ()))]
        return max((value for value in values if isinstance(value, int | float) and value > 0), default=1)


COST = Column("cost_usd", "Cost", dollars, approximate="cost_approximate", lower_is_better=True, reported=True)


def telling(columns: Sequence[Column], summaries: Sequence[Summary], *, details: bool = False) -> list[Column]:
    """The headline, and the columns that say something about these rows. Among details, an unknown cost does."""

    def tells(column: Column) -> bool:
        values = [summary[column.key] for summary in summaries if summary.get(column.key) is not None]
        if details:
            return bool(values or column.approximate)
        return not column.is_detail and any(value != column.blank_at for value in values)

    return [columns[0], *filter(tells, columns[1:])]


@dataclass(frozen=True)
class Table:
    """Text that is ready to print."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # how many columns name the row, before the figures
    note: str = ""  # under it


@dataclass(frozen=True)
class Remark:
    """A few words beside a row's name."""

    text: str
    meaning: str  # a sentence for the site
    in_full: str = ""  # for a page, where `text` alone would be unclear
