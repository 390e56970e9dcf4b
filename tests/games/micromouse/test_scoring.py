import datetime
import random
import statistics

import pytest

from arcadebench.games.micromouse.intervals import score_with_interval
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.medians import Median, People
from arcadebench.games.micromouse.scoring import MouseResult, MouseScorer
from arcadebench.util.sign_flip import sign_flip
from benchmarks.coverage import comparison_coverage, false_alarms, score_coverage, snake_coverage


@pytest.mark.parametrize(
    ("scores", "published"),
    [
        ((86, 77, 79, 85), (82, 59, 104)),
        ((77, 85, 71, 88), (80, 58, 102)),
        ((49, 64, 64, 45), (55, 40, 71)),
        ((69, 65, 44, 73), (63, 45, 80)),
        ((0, 0, 0, 0), (0, 0, 14)),
    ],
)
def test_the_published_intervals(scores, published):
    campaign, (low, high) = score_with_interval([[[score]] for score in scores])
    assert [round(campaign), round(low), round(high)] == pytest.approx(published, abs=1)


def test_the_intervals_cover_the_truth():
    assert min(score_coverage(tiers=4, mazes=2, repeats=1, trials=150)) > 0.8
    assert min(comparison_coverage(6, repeats=1, trials=100, paired=False)) > 0.88


@pytest.mark.slow
def test_with_repeats_they_still_cover_it_where_mazes_differ():
    assert min(score_coverage(tiers=4, mazes=2, repeats=5, trials=40, fickle=True)) > 0.8
    assert min(score_coverage(tiers=1, mazes=6, repeats=3, trials=60, fickle=True, is_whole=True)) > 0.8
    assert snake_coverage(repeats=3, trials=100) > 0.88


@pytest.mark.parametrize("repeats", [1, 3])
def test_equal_drivers_are_seldom_called_different(repeats):
    # Over 1,000 trials, a true 5% shows as under 6.4% in 39 seeds of 40.
    assert 0.01 < statistics.fmean(false_alarms(10, repeats, trials=200)) < 0.064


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


def test_five_mazes_are_too_few_to_compare():
    assert sign_flip([80] * 5).interval is None
    assert MouseScorer().unpaired_difference([90] * 5, [10] * 5).interval is None


def result(track, time_s):
    counts = dict.fromkeys(["clamped", "cut", "skipped", "retries"], 0)
    return MouseResult(
        board=track.id,
        maze=track.id,
        tier=track.tier,
        score=100 * track.bot_time_s / time_s if time_s else 0,
        end="dock" if time_s else "clock",
        reached=bool(time_s),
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
