"""Lays out a chart of score against cost or time. Places are percentages, so the text keeps its size at any width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from arcadebench.contract.tables import Column
from arcadebench.leaderboard.ranking import Row
from arcadebench.site.leaderboards import Leaderboard
from arcadebench.util.stats import pareto_frontier

_MOST_NAMES, _MOST_INTERVALS = 40, 100
_LETTER, _LINE = 6.8, 14  # pixels, in the 11 px monospace of the charts' styles
_DOT = 8  # a dot's radius, with some air
_OVERHANG = 12  # the room to the right of the plot

Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
_MOST_TICKS = 6
_ZERO_ROOM = 14  # a logarithmic axis has no zero, so zero gets a place of its own at the left
_LEAST = 1e-9  # anything less is drawn as zero

Tick = tuple[float, str]


class Label(NamedTuple):
    text: str
    x: float  # x and y are percentages of the plot
    y: float
    dx: int  # pixels from there to the text's near end, which is its last letter if this is negative
    dy: int  # and to its baseline
    owner: str | None  # the model's whole name, or None on a reference line

    @property
    def width(self) -> float:
        return round(len(self.text) * _LETTER, 1)

    def box(self, width: int, height: int) -> Box:
        """It reaches back to the anchor, so it also holds the text on any wider plot."""
        x, baseline = self.x * width / 100, self.y * height / 100 + self.dy
        reach = abs(self.dx) + self.width
        left, right = (x - reach, x) if self.dx < 0 else (x, x + reach)
        return left, baseline + 3 - _LINE, right, baseline + 3


def place_labels(
    dots: Sequence[tuple[float, float, str]],
    lines: Sequence[tuple[float, str]],
    width: int,
    height: int,
    strokes: Sequence[Box] = (),
) -> list[Label]:
    """Dots are x, y and a name, and earlier ones have the first pick. Lines are y and a name.

    No label lies on a dot, a line or one of the other `strokes`, which are level or upright.
    """
    centres = [(x * width / 100, y * height / 100) for x, y, _ in dots]
    covered: list[Box] = [(x - _DOT, y - _DOT, x + _DOT, y + _DOT) for x, y in centres]
    for x1, y1, x2, y2 in [*strokes, *((0, y, 100, y) for y, _ in lines)]:
        covered.append((x1 * width / 100, min(y1, y2) * height / 100, x2 * width / 100, max(y1, y2) * height / 100))
    choices: list[tuple[Box | None, Iterator[Label]]] = [(None, _along(*line)) for line in lines]
    choices += [(covered[number], _around(*dot, width)) for number, dot in enumerate(dots[:_MOST_NAMES])]
    placed = []
    for own, labels in choices:
        for label in labels:
            box = label.box(width, height)
            is_inside = box[0] >= 0 and box[2] <= width + _OVERHANG and box[1] >= -_LINE and box[3] <= height
            if is_inside and not any(_overlap(box, other) for other in covered if other is not own):
                placed.append(label)
                covered.append(box)
                break
    return placed


def _along(y: float, name: str) -> Iterator[Label]:
    """Models crowd the lower left and the upper right, so the other end is tried first."""
    places = [(0, 4), (100, -4), (30, 4), (70, -4)]
    for dy in (-4, 13):
        for x, dx in sorted(places, key=lambda each: (each[1] > 0) == (y > 80)):
            yield Label(name, x, y, dx, dy, None)


def _around(x: float, y: float, name: str, width: int) -> Iterator[Label]:
    """Places beside a dot. A long name loses its middle: the start says the family, and the end which one."""
    half = int(0.55 * width / _LETTER) // 2
    text = name if len(name) <= 2 * half else f"{name[: half - 1]}…{name[-half:]}"
    # Nothing lies above and to the left of the frontier, so that corner is tried first.
    for dx, dy in ((-9, -6), (9, 14), (-10, 4), (10, 4), (9, -6), (-9, 14), (-9, -18), (9, 26)):
        yield Label(text, x, y, dx, dy, name)


def _overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


@dataclass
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

    def labels(self, width: int, height: int) -> list[Label]:
        """For a plot that is at least this many pixels wide. The frontier has the first pick."""
        points = sorted(self.points, key=lambda point: (not point.on_frontier, point.y))
        strokes = [step for frontier in self.frontiers for step in frontier.steps] + self.intervals
        dots = [(point.x, point.y, point.row.label) for point in points]
        return place_labels(dots, self.references, width, height, strokes)

    @property
    def intervals(self) -> list[Box]:
        """As lines. In a crowd they would hide the dots."""
        bounded = (point for point in self.points if len(self.points) <= _MOST_INTERVALS)
        return [(point.x, point.interval[0], point.x, point.interval[1]) for point in bounded if point.interval]


def pareto_chart(leaderboard: Leaderboard, key: str) -> Chart | None:
    score, cost = leaderboard.columns[0], next(column for column in leaderboard.columns if column.key == key)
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
        bounds = summary.get(score.interval or "")
        interval = bounds and (down(bounds[0]), down(bounds[1]))
        return Point(row, across(summary[key]), down(summary[score.key]), interval, on_frontier=False)

    points = list(map(point, shown))
    within = leaderboard.pages.compared_within.get(key, "") if leaderboard.pages else ""
    return Chart(
        score,
        cost,
        points,
        _frontiers(points, score.key, key, within),
        x_ticks=[(across(mark), _plain(mark)) for mark in ([0, *marks] if left else marks)],
        y_ticks=[(down(level), _plain(level)) for level in levels],
        references=[(down(row.summary[score.key]), row.name) for row in references],
        missing=len(models) - len(shown),
    )


def _frontiers(points: Sequence[Point], score: str, cost: str, within: str) -> list[Frontier]:
    """One for each value of `within`, and its points are marked. Only ranked scores compare, so only they count."""
    groups: dict[str, list[Point]] = {}
    for point in points:
        if point.row.rank:
            groups.setdefault(point.row.summary.get(within) or "", []).append(point)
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
