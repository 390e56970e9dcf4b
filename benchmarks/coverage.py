"""How often the 95% intervals hold the true value, and `compare` errs, over simulated players."""

import itertools
import random
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from arcadebench.games.micromouse.intervals import score_with_interval
from arcadebench.games.micromouse.scoring import MouseScorer
from arcadebench.games.snake.scoring import SnakeResult, SnakeScorer
from arcadebench.util.sign_flip import sign_flip
from arcadebench.util.stats import Difference
from arcadebench.util.text import count
from benchmarks.figure import Figure


class Driver(NamedTuple):
    """It reaches the dock at some rate, and then scores its pace, give or take a share of it."""

    rate: float
    pace: float
    spread: float

    def on_a_maze(self, dice: random.Random, fickle: bool) -> "Driver":
        """A fickle driver has its own rate and pace on each maze, which every repeat of that maze shares."""
        if not fickle:
            return self
        rate = dice.betavariate(self.rate, 1 - self.rate) if self.rate < 1 else 1.0
        return Driver(rate, dice.gauss(self.pace, self.pace * self.spread), self.spread / 2)

    def scores(self, repeats: int, dice: random.Random) -> list[float]:
        rate, pace, spread = self
        return [max(1.0, dice.gauss(pace, pace * spread)) if dice.random() < rate else 0.0 for _ in range(repeats)]

    @property
    def mean(self) -> float:
        return self.rate * self.pace


DRIVERS = [Driver(*each) for each in itertools.product((0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 1.0), (40, 80), (0.1, 0.25))]
CONTENDERS = [Driver(rate, 70, 0.12) for rate in (0.2, 0.5, 0.8, 0.95, 1.0)]
RIVALS = list(itertools.combinations_with_replacement(CONTENDERS, 2))


def score_coverage(
    tiers: int, mazes: int, repeats: int, trials: int, *, fickle: bool = False, is_whole: bool = False
) -> list[float]:
    """For each driver. The truth is its mean on these very mazes if they are the whole, or else on all like them."""
    dice = random.Random(1)

    def covers(driver: Driver) -> bool:
        drawn = [[driver.on_a_maze(dice, fickle) for _ in range(mazes)] for _ in range(tiers)]
        driven = [[maze.scores(repeats, dice) for maze in tier] for tier in drawn]
        low, high = score_with_interval(driven, is_whole=is_whole)[1]
        return low <= (fmean(maze.mean for tier in drawn for maze in tier) if is_whole else driver.mean) <= high

    return [fmean(covers(driver) for _ in range(trials)) for driver in DRIVERS]


def snake_coverage(repeats: int, trials: int) -> float:
    """A player whose mean is 30 apples, with skewed scores, half of whose variance comes from the seed."""
    dice = random.Random(1)
    rest = {"steps": 1, "end": "wall", "late": 0, "late_causes": {}, "latency_ms": 0, "holds": {}}

    def covers() -> bool:
        seeds = {seed: dice.expovariate(1 / 15) for seed in range(100)}
        results = [
            SnakeResult(board=str(seed), seed=seed, score=own + dice.expovariate(1 / 15), **rest)
            for _ in range(repeats)
            for seed, own in seeds.items()
        ]
        low, high = SnakeScorer().summarize(results)["mean_interval"]
        return low <= 30 <= high

    return fmean(covers() for _ in range(trials))


def _compared(
    rivals: Sequence[Driver], mazes: int, repeats: int, dice: random.Random, *, paired: bool = True
) -> Difference:
    """With repeats, each driver is fickle in its own way, which is the case that repeats cannot average away."""
    ones, others = (
        [fmean(driver.on_a_maze(dice, repeats > 1).scores(repeats, dice)) for _ in range(mazes)] for driver in rivals
    )
    if not paired:
        return MouseScorer().unpaired_difference(ones, others)
    return sign_flip([one - other for one, other in zip(ones, others, strict=True)])


def comparison_coverage(mazes: int, repeats: int, trials: int, *, paired: bool = True) -> list[float]:
    dice = random.Random(1)

    def covers(one: Driver, other: Driver) -> bool:
        low, high = _compared((one, other), mazes, repeats, dice, paired=paired).interval
        return low <= one.mean - other.mean <= high

    return [fmean(covers(*rivals) for _ in range(trials)) for rivals in RIVALS]


def false_alarms(mazes: int, repeats: int, trials: int) -> list[float]:
    """For each driver, how often it is called different from its equal."""
    dice = random.Random(1)

    def errs(driver: Driver) -> bool:
        low, high = _compared((driver, driver), mazes, repeats, dice).interval
        return not low <= 0 <= high

    return [fmean(errs(driver) for _ in range(trials)) for driver in CONTENDERS]


def _studies(repeats: int) -> dict[str, list[float]]:
    def scored(tiers: int, mazes: int, trials: int, *, is_whole: bool = False) -> list[float]:
        return [
            share
            for fickle in ((False, True) if repeats > 1 else (False,))
            for share in score_coverage(tiers, mazes, repeats, trials, fickle=fickle, is_whole=is_whole)
        ]

    return {
        "Score, 6 mazes": scored(1, 6, 1000, is_whole=True),
        "Campaign, 2 mazes a tier": scored(4, 2, 500),
        "Campaign, 40 mazes a tier": scored(4, 40, 100 if repeats > 1 else 500),
        "Snake's apples, 100 seeds": [snake_coverage(repeats, 1000)],
        **{f"`compare`, {mazes} mazes": comparison_coverage(mazes, repeats, 500) for mazes in (6, 14)},
        "`compare`, 166 mazes, all pairs together": [fmean(comparison_coverage(166, repeats, 100))],
        "`compare`, 14 mazes, unpaired": comparison_coverage(14, repeats, 500, paired=False),
    }


def measure() -> Iterator[Figure]:
    trials = 2000
    noise = 2 * (0.05 * 0.95 / (trials * len(CONTENDERS))) ** 0.5
    for repeats in (1, 3, 10):
        each = count(repeats, "repeat")
        for what, shares in _studies(repeats).items():
            span = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))
            yield Figure(f"Coverage of the 95% interval: {what}, {each}", span)
        for mazes in (6, 14):
            share = fmean(false_alarms(mazes, repeats, trials))
            what = f"`compare` calls equal drivers different, {mazes} mazes, {each}"
            yield Figure(what, f"{share:.1%}", f"at most 5%, give or take {noise:.1%}", share <= 0.05 + noise)
