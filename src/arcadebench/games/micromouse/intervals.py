"""Micro Mouse's 95% intervals.

A mean score is a dock rate times a pace. The rate's interval allows for docks or misses that did not happen to
show, and the pace's is Student's. Margins that point the same way add as squares, as independent errors do.
"""

import math
from collections.abc import Sequence
from statistics import correlation, fmean, stdev

from arcadebench.util import stats

QUICKEST = 1.2  # times the bot's speed: the pace allowed for in a driver that has never docked

Tier = Sequence[Sequence[float]]  # for each maze, the score of each repeat


def score_with_interval(
    tiers: Sequence[Tier], *, is_whole: bool = False, trials: Sequence[Tier] | None = None, bot_score: float = 100
) -> tuple[float, tuple[float, float]]:
    """The mean over tiers of the mean over mazes of each maze's mean. `is_whole` says that there are no other mazes.

    The interval is as wide as `trials` give it, where only some of the scores are independent.
    """
    score = _mean(tiers)
    below, above = _margins(trials or tiers, is_whole, bot_score)
    return score, (max(0.0, score - below), score + above)


def pace_with_interval(mazes: Tier) -> tuple[float | None, tuple[float, float] | None]:
    """The mean over the mazes reached, each by its runs that reached the dock."""
    paces = _paces(mazes)
    bounds = stats.student_interval(paces)
    return stats.mean(paces), bounds and (max(0.0, bounds[0]), bounds[1])


def gap_with_interval(first: Tier, second: Tier, *, paired: bool) -> tuple[float, tuple[float, float]]:
    """First minus second. What paired players gain and lose together cancels, as far as there are mazes to show it."""
    ones, others = list(map(fmean, first)), list(map(fmean, second))
    together = 0.0
    if paired and len(set(ones)) > 1 and len(set(others)) > 1:
        together = max(0.0, correlation(ones, others)) * len(ones) / (len(ones) + 2 * stats.Z_95**2)
    # The gap is least where the first is at its worst and the second at its best.
    margins = zip(_margins([first]), reversed(_margins([second])), strict=True)
    below, above = (math.sqrt(one**2 + other**2 - 2 * together * one * other) for one, other in margins)
    gap = fmean(ones) - fmean(others)
    return gap, (gap - below, gap + above)


def _mean(tiers: Sequence[Tier]) -> float:
    return fmean(fmean(map(fmean, mazes)) for mazes in tiers)


def _paces(mazes: Tier) -> list[float]:
    return [fmean(reached) for runs in mazes if (reached := list(filter(None, runs)))]


def _margins(tiers: Sequence[Tier], is_whole: bool = False, bot_score: float = 100) -> tuple[float, float]:
    """How far below and above the mean over these tiers the truth may lie.

    Where the mazes are a sample, each is one trial however often it was driven. Otherwise each repeat is a trial.
    """
    shares = [(1 / len(tiers) / len(mazes), len(runs) if is_whole else 1) for mazes in tiers for runs in mazes]
    trials = 1 / sum(share**2 / tries for share, tries in shares)  # as many equal ones as would tell as much
    rate = _mean([[list(map(bool, runs)) for runs in mazes] for mazes in tiers])
    least, most = _rate_interval(rate, trials)
    if not rate:
        return 0.0, most * QUICKEST * bot_score
    every = [runs for mazes in tiers for runs in mazes]
    docked = [score for runs in every for score in runs if score] if is_whole else _paces(every)
    pace = _mean(tiers) / rate
    # How far one score may lie from the pace. Where too few docks leave that open, it is by the whole of the pace.
    stray = pace
    if len(docked) > 1:
        spread = stdev(docked)
        stray = min(stats.t_95(len(docked) - 1) * spread, max(pace, stats.Z_95 * spread))
    below, above = (math.hypot(pace * (end - rate), stray * math.sqrt(end / trials)) for end in (least, most))
    return below, above


def _rate_interval(rate: float, trials: float) -> tuple[float, float]:
    """Agresti and Coull's, which adds about two docks and two misses, stretched to be as wide around the plain rate."""
    padded = trials + stats.Z_95**2
    middle = (rate * trials + stats.Z_95**2 / 2) / padded
    half_width = stats.Z_95 * math.sqrt(middle * (1 - middle) / padded)
    return max(0.0, min(rate, middle) - half_width), min(1.0, max(rate, middle) + half_width)
