import datetime
import random
import statistics

import pytest

from arcadebench.games.micromouse.intervals import gap_with_interval
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.medians import Median, People
from arcadebench.games.micromouse.scoring import MouseResult, MouseScorer
from benchmarks.coverage import LEAST_COVERAGE, Driver, Rivals, studies, worst_coverage


@pytest.mark.parametrize(
    ("study", "player"),
    [
        ("Score, 6 mazes", Driver(0.15, 100, 0.1)),
        ("Score, 6 mazes", Driver(0.35, 120, 0.03)),
        ("Score, 6 mazes", Driver(0.7, 120, 0.03)),
        ("Pace, 6 mazes", Driver(0.7, 120, 0.25)),
        ("Campaign, 2 mazes a tier", Driver(0.15, 120, 0.03)),
        ("Campaign, 2 mazes a tier", Driver(0.9, 120, 0.03)),
        ("`compare`, 6 mazes", Rivals(Driver(0.05, 120, 0.03), Driver(0.95, 120, 0.03), 0)),
        ("`compare`, 14 mazes", Rivals(Driver(0.9, 100, 0.03), Driver(1, 100, 0.03), 0.8)),
        ("`compare`, 14 mazes, unpaired", Rivals(Driver(0.1, 120, 0.03), Driver(1, 40, 0.03), 0)),
    ],
)
def test_the_intervals_hold_the_truth_where_docks_or_misses_often_do_not_show(study, player):
    assert worst_coverage(studies(1)[study][0], [player], screening=1, trials=400)[0] >= LEAST_COVERAGE


@pytest.mark.parametrize("study", ["Score, 6 mazes", "Campaign, 2 mazes a tier"])
def test_with_repeats_they_still_hold_it_where_mazes_differ(study):
    fickle = Driver(0.6, 120, 0.25, is_fickle=True)
    assert worst_coverage(studies(3)[study][0], [fickle], screening=1, trials=300)[0] >= LEAST_COVERAGE


def test_a_steady_driver_may_be_worse_than_it_looks_but_hardly_better():
    paces = [93, 99, 95, 97, 94, 98, 96]
    steady = [result(track, track.bot_time_s * 100 / pace) for track, pace in zip(load_set(), paces * 2, strict=False)]
    summary = MouseScorer().summarize(steady)
    assert summary["score_interval"][1] == pytest.approx(summary["pace_interval"][1])
    for low, high in (summary["score_interval"], summary["campaign_interval"]):
        assert 50 < low < 65 and 96 < high < 99


def test_a_driver_that_never_docked_is_allowed_a_quick_pace_against_people_too():
    daily = [track for track in load_set() if track.tier == "daily"]
    slow = {track.id: Median(2 * track.bot_time_s, 20, 20, []) for track in daily}
    scorer = MouseScorer(People(frozen=datetime.date(2026, 1, 1), mazes=slow))
    summary = scorer.summarize([result(track, None) for track in daily])
    assert summary["score_bot_interval"] == pytest.approx((0, 53), abs=0.5)
    assert summary["score_people_interval"] == pytest.approx((0, 106), abs=0.5)


def test_pairing_narrows_the_gap_of_drivers_that_miss_the_same_mazes():
    ones, others = ([[pace * (maze % 2)] for maze in range(166)] for pace in (80, 70))
    paired, unpaired = (gap_with_interval(ones, others, paired=paired)[1] for paired in (True, False))
    assert unpaired[0] < 0 < paired[0] < 5 < paired[1] < unpaired[1]


def test_repeats_narrow_only_the_interval_of_the_six_daily_mazes():
    once = [result(track, track.bot_time_s * 1.5) for track in load_set()[:14]]
    single, fourfold = (MouseScorer().summarize(once * repeats) for repeats in (1, 4))
    assert fourfold["campaign_interval"] == pytest.approx(single["campaign_interval"])
    assert fourfold["score"] == pytest.approx(single["score"])
    assert fourfold["score_interval"][0] > single["score_interval"][0] + 10
    some = [MouseScorer().summarize(once[:3] * repeats)["score_interval"] for repeats in (2, 8)]
    assert some[0] == pytest.approx(some[1])


def test_a_mazes_score_is_the_mean_of_its_repeats():
    one, other = [track for track in load_set() if track.tier == "daily"][:2]
    runs = [result(one, one.bot_time_s), result(other, other.bot_time_s), result(one, None)]
    assert MouseScorer().summarize(runs)["score"] == pytest.approx((50 + 100) / 2)


@pytest.mark.parametrize("paired", [True, False])
def test_five_mazes_are_too_few_to_compare(paired):
    quick, slow = ([result(track, track.bot_time_s * times) for track in load_set()[:6]] for times in (1, 9))
    assert MouseScorer().difference(quick[:5], slow[:5], paired=paired).interval is None
    assert MouseScorer().difference(quick, slow, paired=paired).interval[0] > 0


def result(track, time_s):
    counts = dict.fromkeys(["clamped", "cut", "skipped", "retries"], 0)
    return MouseResult(
        board=track.id,
        maze=track.id,
        tier=track.tier,
        score=100 * track.bot_time_s / time_s if time_s else 0,
        end="dock" if time_s else "clock",
        reached=bool(time_s),
        progress=1 if time_s else 0.5,
        time_s=time_s,
        bot_time_s=track.bot_time_s,
        wall_hits=1,
        replies=10,
        reply_seconds=30,
        **counts,
    )


def test_campaign_weighs_each_tier_alike():
    bench = [track for track in load_set() if track.tier == "workbench"][:3]
    night = next(track for track in load_set() if track.tier == "night-shift")
    summary = MouseScorer().summarize([*(result(track, 2 * track.bot_time_s) for track in bench), result(night, None)])
    assert (summary["campaign"], summary["score_bot"], summary["reached"], summary["seconds_per_reply"]) == (
        25,
        None,
        3,
        3,
    )
    assert (summary["tiers"]["workbench"]["pace"], summary["tiers"]["night-shift"]["pace"]) == (50, None)


@pytest.mark.parametrize(("mazes", "against"), [(5, "the bot"), (6, "the median person")])
def test_score_is_against_people_once_every_daily_maze_has_a_median(mazes, against):
    daily = [track for track in load_set() if track.tier == "daily"]
    people = People(
        frozen=datetime.date(2026, 1, 1), mazes={track.id: Median(30, 20, 20, []) for track in daily[:mazes]}
    )
    times = random.Random(1).sample([20, 25, 40, 50, 60, None], 6)
    summary = MouseScorer(people).summarize([result(*pair) for pair in zip(daily, times, strict=True)])
    assert MouseScorer(people).columns()[0].heading == f"Score against {against}"
    if mazes == 6:
        assert summary["score"] == summary["score_people"] == pytest.approx(statistics.mean([150, 120, 75, 60, 50, 0]))
        assert summary["beat_median"] == 2
    else:
        assert (summary["score"], summary["score_people"]) == (summary["score_bot"], None)
