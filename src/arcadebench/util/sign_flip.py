"""The sign-flip test: if two players are equal, each of their differences is as likely to have the other sign."""

import math
from collections.abc import Sequence

import numpy as np

_FINEST = 1024  # steps in the largest difference


def sign_flip(differences: Sequence[float]) -> float:
    """The two-sided p-value: the share of all ways to flip the signs that give a total as far from zero."""
    steps = _in_whole_steps(differences)
    # A total is as far from zero when the differences on its losing side add up to no more than they do here.
    losing = (sum(map(abs, steps)) - abs(sum(steps))) // 2
    chances = np.zeros(losing + 1)  # of each sum on that side
    chances[0] = 1.0
    for size in map(abs, steps):
        chances[size:] += chances[:-size]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


def _in_whole_steps(differences: Sequence[float]) -> list[int]:
    """Those that are not zero, on a scale that can be counted. Both signs round alike, so the test stays fair."""
    values = list(filter(None, differences))
    scale = 2.0 ** math.floor(math.log2(_FINEST / max(map(abs, values), default=1)))  # whole numbers stay exact
    steps = [round(value * scale) or (1 if value > 0 else -1) for value in values]
    common = math.gcd(*steps)
    return [step // common for step in steps]
