"""How often the 95% intervals hold the true value, and `compare` errs, over simulated players."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean, median
from typing import Any, NamedTuple

from arcadebench.games.micromouse.intervals import gap_with_interval, pace_with_interval, score_with_interval
from arcadebench.games.snake.scoring import SnakeResult, SnakeScorer
from arcadebench.leaderboard.compare import chance, more_games, table_level
from arcadebench.util.stats import RISK, Difference, paired_difference, unpaired_difference
from arcadebench.util.text import count
from benchmarks.figure import Figure

LEAST_COVERAGE, MOST_FALSE_TABLES = 0.92, 0.06

Trial = tuple[float, tuple[float, float] | None]  # the truth, and the interval that one run gave for it
Study = Callable[[Any, random.Random], Trial]


class Driver(NamedTuple):
    """It reaches the dock at some rate, and then scores its pace, give or take a share of it."""

    rate: float
    pace: float
    spread: float
    is_fickle: bool = False  # it has its own rate and pace on each maze, which every repeat of that maze shares

    def on_a_maze(self, dice: random.Random) -> "Driver":
        if not self.is_fickle:
            return self
        rate = dice.betavariate(self.rate, 1 - self.rate) if self.rate < 1 else 1.0
        return Driver(rate, dice.gauss(self.pace, self.pace * self.spread), self.spread / 2)

    def scores(self, repeats: int, dice: random.Random) -> list[float]:
        rate, pace, spread, _ = self
        return [max(1.0, dice.gauss(pace, pace * spread)) if dice.random() < rate else 0.0 for _ in range(repeats)]

    @property
    def mean(self) -> float:
        return self.rate * self.pace


class Rivals(NamedTuple):
    one: Driver
    other: Driver
    alike: float  # the share of mazes on which they have the same luck, as where a maze is hard for both


RATES = [percent / 100 for percent in range(5, 101, 5)]


def drivers(repeats: int) -> list[Driver]:
    fickle = (False, True) if repeats > 1 else (False,)
    return list(itertools.starmap(Driver, itertools.product(RATES, (40, 80, 120), (0.03, 0.25), fickle)))


def rivals(repeats: int) -> list[Rivals]:
    """Every two rates. With repeats they are fickle, which is the case that repeats cannot average away."""
    kinds = ((120, 0.03), (120, 0.03), 0.0), ((120, 0.25), (60, 0.1), 0.0), ((100, 0.1), (120, 0.1), 0.8)
    return [
        Rivals(Driver(rate, *one, repeats > 1), Driver(other_rate, *other, repeats > 1), alike)
        for rate, other_rate in itertools.combinations_with_replacement(RATES, 2)
        for one, other, alike in kinds
    ]


def score(driver: Driver, dice: random.Random, *, tiers: int, mazes: int, repeats: int) -> Trial:
    """One tier is the daily mazes, whose truth is the mean on those very mazes. More tiers are samples of theirs."""
    drawn = [[driver.on_a_maze(dice) for _ in range(mazes)] for _ in range(tiers)]
    driven = [[maze.scores(repeats, dice) for maze in tier] for tier in drawn]
    truth = fmean(maze.mean for maze in drawn[0]) if tiers == 1 else driver.mean
    return truth, score_with_interval(driven, is_whole=tiers == 1)[1]


def pace(driver: Driver, dice: random.Random, *, repeats: int) -> Trial:
    return driver.pace, pace_with_interval([driver.on_a_maze(dice).scores(repeats, dice) for _ in range(6)])[1]


def gap(pair: Rivals, dice: random.Random, *, mazes: int, repeats: int, paired: bool = True) -> Trial:
    ones, others = [], []
    for _ in range(mazes):
        lucks = [dice, dice]
        if paired and dice.random() < pair.alike:
            lucks = [random.Random(seed) for seed in [dice.getrandbits(32)] * 2]
        for scores, driver, luck in zip((ones, others), pair[:2], lucks, strict=True):
            scores.append(driver.on_a_maze(luck).scores(repeats, luck))
    return pair.one.mean - pair.other.mean, gap_with_interval(ones, others, paired=paired)[1]


def _apples(own: float, repeats: int, dice: random.Random) -> list[int]:
    return [round(own + dice.expovariate(1 / 15)) for _ in range(repeats)]


def apples(_: None, dice: random.Random, *, repeats: int) -> Trial:
    """A player whose mean is 30 apples, with skewed scores, half of whose variance comes from the seed."""
    rest = {"steps": 1, "end": "wall", "late": 0, "late_causes": {}, "latency_ms": 0, "holds": {}}
    results = [
        SnakeResult(board=str(seed), seed=seed, score=score, **rest)
        for seed in range(100)
        for score in _apples(dice.expovariate(1 / 15), repeats, dice)
    ]
    return 30, SnakeScorer().summarize(results)["mean_interval"]


def apples_gap(_: None, dice: random.Random, *, repeats: int) -> Trial:
    """That player against one that eats half as many, on 20 seeds."""
    seeds = [dice.expovariate(1 / 15) for _ in range(20)]
    ones, others = ([share * fmean(_apples(own, repeats, dice)) for own in seeds] for share in (1, 0.5))
    return 15, paired_difference(ones, others).interval


def worst_coverage(study: Study, players: Sequence[Any], screening: int, trials: int) -> tuple[float, float]:
    """The worst player's coverage, and the median width of an interval.

    The least of many noisy shares is too low by luck. So the players are screened, and the worst are measured anew.
    """
    dice, widths = random.Random(1), []

    def covered(player: Any, trials: int) -> float:
        found = [(truth, *ends) for truth, ends in (study(player, dice) for _ in range(trials)) if ends]
        widths.extend(high - low for _, low, high in found)
        return fmean([low <= truth <= high for truth, low, high in found] or [True])

    suspects = sorted(players, key=partial(covered, trials=screening))[:8]
    width = median(widths)
    return min(covered(player, trials) for player in suspects), width


def false_tables(
    draw: Callable[[random.Random], list[float]], measure: Callable[..., Difference], trials: int
) -> float:
    """How often a table of 8 equal players has any verdict. `draw` gives one player's scores."""
    dice = random.Random(1)

    def errs() -> bool:
        table = list(itertools.starmap(measure, itertools.combinations([draw(dice) for _ in range(8)], 2)))
        return min(map(chance, table)) <= table_level(table)

    return fmean(errs() for _ in range(trials))


def settled_as_advised(leads: Sequence[float], trials: int) -> float:
    """How often the games that `compare` advises settle it, if they go like those so far."""
    dice = random.Random(1)
    more = more_games(paired_difference(leads, [0] * len(leads)), leads, len(leads), RISK)
    longer = ([*leads, *dice.choices(leads, k=more)] for _ in range(trials))
    return fmean(chance(paired_difference(each, [0] * len(each))) <= RISK for each in longer)


def snake_scores(seeds: int, dice: random.Random) -> list[float]:
    return list(_apples(0, seeds, dice))


def _mouse_unpaired(ones: list[float], others: list[float]) -> Difference:
    return Difference(*gap_with_interval([[one] for one in ones], [[other] for other in others], paired=False))


EQUALS = {
    "Snake, 20 seeds": (partial(snake_scores, 20), paired_difference),
    "Snake, 100 seeds": (partial(snake_scores, 100), paired_difference),
    "Snake, 20 seeds, unpaired": (partial(snake_scores, 20), unpaired_difference),
    "Micro Mouse, 14 mazes": (partial(Driver(0.7, 80, 0.15).scores, 14), paired_difference),
    "Micro Mouse, 14 mazes, unpaired": (partial(Driver(0.5, 80, 0.03).scores, 14), _mouse_unpaired),
}
UNSETTLED = {
    "0 won, 2 lost, 16 tied": [-3] * 2 + [0] * 16,
    "5 won, 1 tied": [4] * 5 + [0],
    "12 won, 8 lost": [*range(1, 13), *range(-8, 0)],
}


def studies(repeats: int) -> dict[str, tuple[Study, Sequence[Any], int, int]]:
    """Each with its players, and the trials for screening them and for measuring the worst."""
    alone, pairs = drivers(repeats), rivals(repeats)[:: 1 if repeats == 1 else 5]  # repeats are slow to simulate
    scored, compared = partial(score, repeats=repeats), partial(gap, repeats=repeats)
    return {
        "Score, 6 mazes": (partial(scored, tiers=1, mazes=6), alone, 300, 3000),
        "Pace, 6 mazes": (partial(pace, repeats=repeats), alone, 200, 4000),
        "Campaign, 2 mazes a tier": (partial(scored, tiers=4, mazes=2), alone, 200, 3000),
        "Campaign, 40 mazes a tier": (partial(scored, tiers=4, mazes=40), alone, 100 // (1 + repeats), 600),
        "`compare`, 6 mazes": (partial(compared, mazes=6), pairs, 150, 3000),
        "`compare`, 14 mazes": (partial(compared, mazes=14), pairs, 100, 3000),
        "`compare`, 14 mazes, unpaired": (partial(compared, mazes=14, paired=False), pairs, 100, 3000),
        "`compare`, 166 mazes": (partial(compared, mazes=166), pairs[::17], 40, 400),
        "Snake's apples, 100 seeds": (partial(apples, repeats=repeats), [None], 50, 2000),
        "`compare`, 20 seeds": (partial(apples_gap, repeats=repeats), [None], 50, 2000),
    }


def measure() -> Iterator[Figure]:
    for repeats in (1, 3, 10):
        for what, study in studies(repeats).items():
            share, width = worst_coverage(*study)
            name = f"Worst coverage of the 95% interval: {what}, {count(repeats, 'repeat')}"
            yield Figure(name, f"{share:.1%} ({width:.0f} wide)", f"{LEAST_COVERAGE:.0%}", share >= LEAST_COVERAGE)
    for what, (draw, difference) in EQUALS.items():
        share = false_tables(draw, difference, trials=1000)
        name = f"Tables of 8 equal players with any verdict: {what}"
        yield Figure(name, f"{share:.1%}", f"{MOST_FALSE_TABLES:.0%}", share <= MOST_FALSE_TABLES)
    for what, leads in UNSETTLED.items():
        share = settled_as_advised(leads, trials=1000)
        yield Figure(f"Settled by the games that `compare` advises: {what}", f"{share:.0%}", "75%", share >= 0.75)
