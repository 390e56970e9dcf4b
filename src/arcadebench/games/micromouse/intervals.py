"""The 95% intervals of Micro Mouse's score, which allow for a missed dock, and of its pace, which does not."""

import math
import statistics
from collections.abc import Sequence

from arcadebench.util import stats

_UNSEEN_PACE = 50.0

Tier = Sequence[Sequence[float]]  # for each maze, the score of each repeat


def likely_pace(scores: Sequence[float]) -> float:
    return statistics.fmean([score for score in scores if score] or [_UNSEEN_PACE])


def _tier_variance(mazes: Tier, is_whole: bool) -> float:
    """A reach rate (Agresti-Coull) times a pace, and never less than the plain variance of the mean.

    Where the mazes are a sample, each is one trial however often it was driven. Otherwise each repeat is a trial.
    """
    scores = [score for runs in mazes for score in runs]
    reached = [score for score in scores if score]
    weight = len(mazes) / sum(1 / len(runs) for runs in mazes) if is_whole else 1
    trials = weight * len(mazes) + stats.Z_95**2
    rate = (weight * sum(sum(map(bool, runs)) / len(runs) for runs in mazes) + stats.Z_95**2 / 2) / trials
    pace = likely_pace(scores)
    spread = statistics.stdev(reached) if len(reached) > 1 else pace / 2
    modelled = (rate * (1 - rate) * pace**2 + rate * spread**2) / trials
    sample = scores if is_whole else list(map(statistics.fmean, mazes))
    return max(modelled, (stats.standard_error(sample) or 0) ** 2 * (len(sample) / (weight * len(mazes))))


def score_with_interval(
    tiers: Sequence[Tier], *, is_whole: bool = False, trials: Sequence[Tier] | None = None
) -> tuple[float, tuple[float, float]]:
    """The mean over tiers of the mean over mazes of each maze's mean. `is_whole` says that there are no other mazes.

    The interval is as wide as `trials` give it, where only some of the scores are independent.
    """
    score = statistics.fmean(statistics.fmean(map(statistics.fmean, mazes)) for mazes in tiers)
    variance = sum(_tier_variance(mazes, is_whole) for mazes in trials or tiers)
    half_width = stats.Z_95 * math.sqrt(variance) / len(tiers)
    return score, (max(0.0, score - half_width), score + half_width)


def pace_with_interval(mazes: Tier) -> tuple[float | None, tuple[float, float] | None]:
    """The mean over the mazes reached, each by its runs that reached the dock. The interval is Student's."""
    paces = [statistics.fmean(reached) for runs in mazes if (reached := list(filter(None, runs)))]
    pace, error = stats.mean(paces), stats.standard_error(paces)
    if pace is None or error is None:
        return pace, None
    half_width = stats.t_95(len(paces) - 1) * error
    return pace, (max(0.0, pace - half_width), pace + half_width)
