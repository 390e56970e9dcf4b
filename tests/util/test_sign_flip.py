import itertools
import math
import random

import pytest

from arcadebench.util.sign_flip import sign_flip


def p_by_flipping(differences):
    totals = [sum(flipped) for flipped in itertools.product(*((value, -value) for value in differences))]
    return sum(abs(total) >= abs(sum(differences)) - 1e-9 for total in totals) / len(totals)


@pytest.mark.parametrize("seed", range(10))
def test_it_is_exact_for_whole_differences_and_close_for_others(seed):
    dice = random.Random(seed)
    differences = [dice.choice([0, 70, dice.gauss(5, 9), dice.gauss(5, 9)]) for _ in range(dice.randint(6, 11))]
    whole = list(map(round, differences))
    assert sign_flip(whole) == p_by_flipping(whole)
    assert sign_flip(differences) == pytest.approx(p_by_flipping(differences), rel=0.05)
    assert sign_flip([-value for value in differences]) == sign_flip(differences)


def test_fourteen_wins_of_fourteen_are_a_win_however_narrow_or_uneven():
    assert sign_flip([0.001 * wins for wins in range(1, 14)] + [90]) == 2 / 2**14


def test_a_thousand_whole_differences_are_exact_far_into_the_tail():
    for least in (540, 700):
        tails = 2 * sum(math.comb(1000, wins) for wins in range(least, 1001)) / 2**1000
        assert sign_flip([3] * least + [-3] * (1000 - least)) == pytest.approx(tails, rel=1e-9, abs=0)


def test_ties_are_no_evidence():
    assert sign_flip([0] * 20) == sign_flip([2, -2]) == 1
    assert sign_flip([-3, -1] + [0] * 16) == 0.5
