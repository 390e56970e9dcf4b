"""The sign-flip test of paired differences, and the 95% interval that inverting it gives.

Shift the differences by some amount and flip the signs of a subset. Their sum does not fall exactly when that subset's
mean is at most the shift. So the test at every shift, and with it the interval, is read off the subsets' means.
"""

import math
import random
import statistics
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from arcadebench.util.stats import Difference

MOST_LISTED = 20  # differences, for every subset to be listed
_MOST_COUNTING = 5e7  # in the units of `_counting_work`: about 1,000 whole differences that vary by 50
_DRAWS = 20_000
_BLOCK = 10  # values between two trimmings of the table
_TAIL = 0.025 + 1e-12
_NEGLIGIBLE = 1e-9  # a chance that cannot move an interval

Floats = NDArray[np.float64]
_Table = NDArray[np.float32]
_Subsets = tuple[Floats, Floats, Floats]  # sums, sizes and chances


def sign_flip(differences: Sequence[float]) -> Difference:
    """Under six differences no outcome is rare enough, so there is no interval."""
    scale = _whole_scale(differences) if len(differences) > MOST_LISTED else None
    whole = [round(value * (scale or 0)) for value in differences]
    subsets = _listed if len(differences) <= MOST_LISTED else _drawn
    sums, sizes, chances = _counted(whole, scale) if scale else subsets(differences)
    is_flipped = sizes > 0
    unflipped = chances[~is_flipped].sum()
    means, chances = np.round(sums[is_flipped] / sizes[is_flipped], 10), chances[is_flipped]
    tail = _counted_tail(whole) if scale else unflipped + min(chances[means <= 0].sum(), chances[means >= 0].sum())
    # Each end lies near two standard errors out, and sorting only the means there saves most of the time.
    mean, error = statistics.fmean(differences), float(np.std(differences)) / math.sqrt(len(differences))
    low, high = (
        side
        * _least_above_tail(side * means, chances, unflipped, (side * mean - 2.2 * error, side * mean - 1.8 * error))
        + 0.0  # not -0.0
        for side in (1, -1)
    )
    return Difference(mean, None if unflipped > _TAIL else (low, high), min(1.0, 2 * float(tail)))


def _least_above_tail(means: Floats, chances: Floats, unflipped: float, likely: tuple[float, float]) -> float:
    """The least mean at which the chances, added from below, pass the tail's."""
    for least, most in (likely, (-math.inf, math.inf)):
        below, near = unflipped + chances[means < least].sum(), np.flatnonzero((means >= least) & (means <= most))
        rising = near[np.argsort(means[near])]
        passed = below + np.cumsum(chances[rising]) > _TAIL
        if below <= _TAIL and passed.any():
            break
    return float(means[rising[np.argmax(passed)]])


def _whole_scale(values: Sequence[float]) -> int | None:
    """What makes them whole numbers that can be counted, if anything does. Means of whole scores are fractions."""
    fractions = {value: Fraction(value).limit_denominator(100) for value in set(values) if value % 1}
    scale = math.lcm(*(fraction.denominator for fraction in fractions.values()))
    is_exact = all(abs(fraction - value) < 1e-11 for value, fraction in fractions.items())
    return scale if is_exact and _counting_work(values) * scale <= _MOST_COUNTING else None


def _counting_work(values: Sequence[float]) -> float:
    """The steps, times the spread of the sizes, times the spread of the sums."""
    return len(values) ** 2 * max(1.0, float(np.std(values)), max(map(abs, values)) / 5)


def _listed(values: Sequence[float]) -> _Subsets:
    sums, sizes = np.zeros(1), np.zeros(1)
    for value in values:
        sums, sizes = np.concatenate([sums, sums + value]), np.concatenate([sizes, sizes + 1])
    return sums, sizes, np.full(len(sums), 1 / len(sums))


def _counted(values: Sequence[int], scale: int) -> _Subsets:
    """Builds a table of the chance of each size and sum. Centring the values and trimming its edges keep it small."""
    centre = round(statistics.fmean(values))
    table, least_size, least_sum = np.ones((1, 1), np.float32), 0, 0
    centred = sorted((value - centre for value in values), key=abs)
    for start in range(0, len(centred), _BLOCK):
        block = centred[start : start + _BLOCK]
        left, right = -sum(min(0, value) for value in block), sum(max(0, value) for value in block)
        table = _taking_or_leaving(block, table, left, right)
        rows, columns = (np.flatnonzero(table.sum(axis) > _NEGLIGIBLE * 2 ** len(block)) for axis in (1, 0))
        table = table[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] / 2 ** len(block)
        least_size, least_sum = least_size + int(rows[0]), least_sum - left + int(columns[0])
    rows, columns = np.nonzero(table > _NEGLIGIBLE / 100)
    sizes = rows.astype(float) + least_size
    return (columns + least_sum + centre * sizes) / scale, sizes, table[rows, columns].astype(float)


def _counted_tail(values: Sequence[int]) -> float:
    """The chance that flipping the signs gives a total as far from zero on its side, however small that is."""
    chances = np.zeros(sum(map(abs, values)) + 1)  # of each sum of the sizes that are negative
    chances[0], reached = 1.0, 1
    for size in sorted(map(abs, filter(None, values))):
        chances[size : reached + size] += chances[:reached].copy()
        reached += size
        chances[:reached] /= 2
    return float(chances[: (reached - 1 - abs(sum(values))) // 2 + 1].sum())


def _taking_or_leaving(values: Sequence[int], table: _Table, left: int, right: int) -> _Table:
    """With room made at its edges, the table lies flat, and taking a value is one shift by a row and that value."""
    height, width = table.shape
    grown = np.zeros((height + len(values), left + width + right), table.dtype)
    grown[:height, left : left + width] = table
    flat, spare = grown.ravel(), np.empty(grown.size, table.dtype)
    for shift in (grown.shape[1] + value for value in values):
        spare[:shift] = flat[:shift]
        np.add(flat[shift:], flat[:-shift], out=spare[shift:])
        flat, spare = spare, flat
    return flat.reshape(grown.shape)


def _drawn(values: Sequence[float]) -> _Subsets:
    """A fixed random sample. The empty subset is one of it, which keeps the test's error within 5%."""
    dice = random.Random(0)
    sums, sizes = np.zeros(_DRAWS), np.zeros(_DRAWS)
    for value in values:
        taken = np.unpackbits(np.frombuffer(dice.randbytes(_DRAWS // 8), np.uint8))
        taken[0] = 0
        sums += taken * float(value)
        sizes += taken
    return sums, sizes, np.full(_DRAWS, 1 / _DRAWS)
