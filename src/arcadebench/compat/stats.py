"""`arcadebench.stats`, whose differences had a half width."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from arcadebench.util import stats
from arcadebench.util.stats import Z_95, mean, pareto_frontier, round_half_up, standard_error, t_95, tied_ranks


@dataclass(frozen=True)
class Difference:
    mean: float
    half_width: float | None

    def as_interval(self) -> stats.Difference:
        half = self.half_width
        return stats.Difference(self.mean, None if half is None else (self.mean - half, self.mean + half))


def paired_difference(first: Sequence[float], second: Sequence[float]) -> Difference:
    leads = [one - other for one, other in zip(first, second, strict=True)]
    error = standard_error(leads)
    return Difference(fmean(leads), error and t_95(len(leads) - 1) * error)


def unpaired_difference(first: Sequence[float], second: Sequence[float]) -> Difference:
    found = stats.unpaired_difference(first, second)
    return Difference(found.mean, found.interval[1] - found.mean if found.interval else None)
