"""95% intervals for scores that are 0 when the dock is missed, and a pace when it is reached."""

import math
import statistics
from collections.abc import Sequence

from arcadebench import stats

FEWEST_TO_COMPARE = 6
_UNSEEN_PACE = 50.0


def _pace(scores: Sequence[float]) -> float:
    return statistics.fmean([score for score in scores if score] or [_UNSEEN_PACE])


def _tier_variance(scores: Sequence[float]) -> float:
    """A reach rate (Agresti-Coull) times a pace, and never less than the plain variance of the mean."""
    reached = [score for score in scores if score]
    trials = len(scores) + stats.Z_95**2
    rate = (len(reached) + stats.Z_95**2 / 2) / trials
    pace = _pace(scores)
    spread = statistics.stdev(reached) if len(reached) > 1 else pace / 2
    modelled = (rate * (1 - rate) * pace**2 + rate * spread**2) / trials
    return max(modelled, (stats.standard_error(scores) or 0) ** 2)


def score_with_interval(tiers: Sequence[Sequence[float]]) -> tuple[float, tuple[float, float]]:
    """The mean of the tiers' means."""
    score = statistics.fmean(statistics.fmean(scores) for scores in tiers)
    half_width = stats.Z_95 * math.sqrt(sum(map(_tier_variance, tiers))) / len(tiers)
    return score, (max(0.0, score - half_width), score + half_width)


def difference(first: Sequence[float], second: Sequence[float], paired: bool) -> stats.Difference:
    """A t interval, widened by two imagined mazes, one missed by each player.

    A few mazes often show no miss although misses happen, and the plain interval is then far too narrow.
    """
    gap = statistics.fmean(first) - statistics.fmean(second)
    if min(len(first), len(second)) < FEWEST_TO_COMPARE:
        return stats.Difference(gap, None)
    measure = stats.paired_difference if paired else stats.unpaired_difference
    return stats.Difference(gap, measure([*first, _pace(first), 0], [*second, 0, _pace(second)]).half_width)
