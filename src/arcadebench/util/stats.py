"""Errors, ties, differences and the Pareto frontier."""

import math
import statistics
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

T = TypeVar("T")
Z_95 = 1.96
RISK = 0.05  # of calling equal players different
FEWEST_TO_COMPARE = 6  # boards: with fewer, even winning them all is within luck


@dataclass(frozen=True)
class Difference:
    mean: float
    interval: tuple[float, float] | None  # 95%; None where there are too few boards for one
    p_value: float | None = None  # two-sided; where it is None, the interval decides


def round_half_up(value: float) -> int:
    """Python rounds halves to even and JavaScript rounds them up. Both engines must agree."""
    return math.floor(value + 0.5)


def mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None


def standard_error(values: Sequence[float]) -> float | None:
    """From the sample deviation, so it needs two values."""
    return statistics.stdev(values) / math.sqrt(len(values)) if len(values) > 1 else None


def tied_ranks(rows: Sequence[T], ties: Callable[[T, T], bool]) -> list[str]:
    """Going down sorted rows, one that ties the first of the current group shares its rank, written `=1`."""
    leaders: list[int] = []
    for position, row in enumerate(rows):
        leaders.append(leaders[-1] if leaders and ties(rows[leaders[-1]], row) else position)
    sizes = Counter(leaders)
    return [f"{'=' if sizes[leader] > 1 else ''}{leader + 1}" for leader in leaders]


def t_chance(t: float, degrees: int) -> float:
    """The chance that Student's t lies further from zero than this, by its finite series for whole degrees."""
    angle = math.atan(abs(t) / math.sqrt(degrees))
    within, term = (2 * angle / math.pi, math.sin(2 * angle) / math.pi) if degrees % 2 else (0.0, math.sin(angle))
    for power in range(degrees % 2, degrees - 1, 2):
        within += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    return max(0.0, 1 - within)


@cache
def t_95(degrees: int) -> float:
    """Student's two-sided 95% point, to six decimals. The greatest, at one degree, is under 13."""
    return bisect(range(13 * 10**6), False, key=lambda millionths: t_chance(millionths / 1e6, degrees) < 0.05) / 1e6


def student_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 95% interval of their mean."""
    if (error := standard_error(values)) is None:
        return None
    middle, half_width = statistics.fmean(values), t_95(len(values) - 1) * error
    return middle - half_width, middle + half_width


def paired_difference(first: Sequence[float], second: Sequence[float]) -> Difference:
    """Student's interval, and the sign-flip test."""
    from arcadebench.util.sign_flip import sign_flip  # numpy, which commands that only print do not need

    leads = [one - other for one, other in zip(first, second, strict=True)]
    interval = student_interval(leads) if len(leads) >= FEWEST_TO_COMPARE else None
    return Difference(statistics.fmean(leads), interval, sign_flip(leads))


def unpaired_difference(first: Sequence[float], second: Sequence[float]) -> Difference:
    """Welch's interval and test."""
    gap = statistics.fmean(first) - statistics.fmean(second)
    if min(len(first), len(second)) < 2:
        return Difference(gap, None)
    shares = [(statistics.variance(scores) / len(scores), len(scores) - 1) for scores in (first, second)]
    variance = sum(share for share, _ in shares)
    if variance == 0:
        return Difference(gap, (gap, gap))
    degrees = max(1, int(variance**2 / sum(share**2 / freedom for share, freedom in shares)))
    half_width = t_95(degrees) * math.sqrt(variance)
    return Difference(gap, (gap - half_width, gap + half_width), t_chance(gap / math.sqrt(variance), degrees))


def holm_level(p_values: Sequence[float]) -> float:
    """The p-value at or under which a test counts, for all of them together to run one `RISK` (Holm's method)."""
    level = RISK
    for passed, p_value in enumerate(sorted(p_values)):
        level = RISK / (len(p_values) - passed)
        if p_value > level:
            break
    return level


def pareto_frontier(points: Sequence[tuple[float, float]]) -> list[bool]:
    """For (score, cost) points: whether no other is at least as good on both, and better on one."""
    return [
        not any(other != point and other[0] >= point[0] and other[1] <= point[1] for other in points)
        for point in points
    ]
