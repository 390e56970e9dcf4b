"""Lays out a chart of score against cost or time. Places are percentages, so the text keeps its size at any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from arcadebench.contract.tables import Column
from arcadebench.leaderboard.ranking import Row
from arcadebench.site.leaderboards import Leaderboard
from arcadebench.util.stats import pareto_frontier

_MOST_LETTERED, _MOST_INTERVALS = 20, 100
_MOST_TICKS = 6
_ZERO_ROOM = 14  # a logarithmic axis has no zero, so zero gets a place of its own at the left
_LEAST = 1e-9  # anything less is drawn as zero

Tick = tuple[float, str]


@dataclass(eq=False)
class Point:
    row: Row
    x: float
    y: float  # from the top
    interval: tuple[float, float] | None
    on_frontier: bool


@dataclass
class Frontier:
    group: str  # what its models share, if only some compare
    points: list[Point]  # from the left

    @property
    def steps(self) -> list[tuple[float, float, float, float]]:
        """As lines: the best score to be had for each cost."""
        corners = list(dict.fromkeys((point.x, point.y) for point in self.points))
        lines = []
        for (x, y), (next_x, next_y) in pairwise([*corners, (100, corners[-1][1])]):
            lines += [(x, y, next_x, y), (next_x, y, next_x, next_y)]
        return lines


@dataclass
class Chart:
    score: Column
    cost: Column
    points: list[Point]
    frontiers: list[Frontier]
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    references: list[Tick]
    missing: int  # models with no figure for this axis

    @property
    def lettered(self) -> list[Point]:
        """A dot bears the letter of its place in this list. In a crowd, the frontier and the best go first."""
        chosen = sorted(self.points, key=lambda point: (not point.on_frontier, point.y))[:_MOST_LETTERED]
        return sorted(chosen, key=lambda point: point.y)


def pareto_chart(leaderboard: Leaderboard, key: str) -> Chart | None:
    columns = {column.key: column for column in leaderboard.columns}
    score, cost = leaderboard.columns[0], columns[key]
    scored = [
        row for row in leaderboard.rows if row.summary[score.key] is not None and not row.run.identity.suite.boards
    ]
    models = [row for row in scored if not row.is_reference]
    references = [row for row in scored if row.is_reference and not row.caveat]
    shown = [row for row in models if row.summary.get(key) is not None]
    if not shown:
        return None
    costs = [row.summary[key] for row in shown]
    levels = round_levels(max(_LEAST, score.greatest([row.summary for row in scored])))
    marks = _log_marks([each for each in costs if each >= _LEAST] or [1])
    left = _ZERO_ROOM if min(costs) < _LEAST else 0

    def across(value: float) -> float:
        if value < _LEAST:
            return 0
        return round(left + (100 - left) * math.log(value / marks[0], marks[-1] / marks[0]), 1)

    def down(value: float) -> float:
        return round(100 - 100 * max(value, 0) / levels[-1], 1)

    def point(row: Row) -> Point:
        summary = row.summary
        bounds = len(shown) <= _MOST_INTERVALS and summary.get(score.interval or "")  # a crowd's would hide the dots
        interval = (down(bounds[0]), down(bounds[1])) if bounds else None
        return Point(row, across(summary[key]), down(summary[score.key]), interval, on_frontier=False)

    points = list(map(point, shown))
    within = leaderboard.pages and leaderboard.pages.compared_within.get(key)
    return Chart(
        score,
        cost,
        points,
        _frontiers(points, score.key, key, columns.get(within or "")),
        x_ticks=[(across(mark), _plain(mark)) for mark in ([0, *marks] if left else marks)],
        y_ticks=[(down(level), _plain(level)) for level in levels],
        references=[(down(row.summary[score.key]), row.run.identity.reference or "") for row in references],
        missing=len(models) - len(shown),
    )


def _frontiers(points: Sequence[Point], score: str, cost: str, within: Column | None) -> list[Frontier]:
    """One for each value of `within`, and its points are marked. Only ranked scores compare, so only they count."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        if point.row.rank:
            groups.setdefault(within.text(point.row.summary) if within else "", []).append(point)
    frontiers = []
    for group, members in sorted(groups.items()):
        pairs = [(point.row.summary[score], point.row.summary[cost]) for point in members]
        for point, is_best in zip(members, pareto_frontier(pairs), strict=True):
            point.on_frontier = is_best
        best = [point for point in members if point.on_frontier]
        frontiers.append(Frontier(group, sorted(best, key=lambda point: (point.x, -point.y))))
    return frontiers


def round_levels(highest: float) -> list[float]:
    """Round values from zero up to this, or just past it."""
    unit = 10.0 ** math.floor(math.log10(highest / _MOST_TICKS))
    step = next(unit * times for times in (1, 2, 2.5, 5, 10) if unit * times * _MOST_TICKS >= highest)
    return [step * number for number in range(math.ceil(highest / step) + 1)]


def _log_marks(values: Sequence[float]) -> list[float]:
    """Two or more round values that enclose these."""
    low, high = math.floor(math.log10(min(values))), math.floor(math.log10(max(values))) + 1
    if high - low > 2:
        stride = math.ceil((high - low) / (_MOST_TICKS - 2))
        return [10.0**power for power in range(low, high + stride, stride)]
    marks = [times * 10.0**power for power in range(low - 1, high + 1) for times in (1, 2, 5)]
    first, last = max(mark for mark in marks if mark < min(values)), min(mark for mark in marks if mark > max(values))
    return [mark for mark in marks if first <= mark <= last]


def _plain(value: float) -> str:
    return f"{value:,.6f}".rstrip("0").rstrip(".") if 1e-6 <= value < 1e7 else f"{value:g}"
