"""The protocol of turns, on simulated time."""

import math

import pytest

from arcadebench import load
from arcadebench.contract.player import Answer, RateLimited, Transient
from arcadebench.games.micromouse.mazes.catalog import load_set
from tests.simulated import Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")
CIRCLING = "t=0.5 throttle=0.3 steer=1\nt=0.5 throttle=0.3 steer=1"
TRACK = load_set()[0]


def drive(*first, then=CIRCLING, **options):
    player = Scripted(lambda _, call: (2, first[call] if call < len(first) else then))
    outcome = simulate("micromouse", player, games=1, **options)
    return outcome, [body["prompt"] for _, body in player.calls]


def test_a_run_ends_at_three_times_the_bots_time():
    outcome, _ = drive()
    (game,) = outcome.runs[0].games
    assert (game["end"], game["time_s"], game["score"], game["replies"]) == (
        "clock",
        None,
        0,
        math.ceil(3 * TRACK.bot_time_s),
    )
    assert next(load("run").recordings())["result"]["steps"] == 3 * TRACK.bot_steps


def test_short_replies_run_out():
    (game,) = drive(then="t=0.05")[0].runs[0].games
    assert (game["end"], game["replies"]) == ("replies", math.ceil(4.5 * TRACK.bot_time_s))


def test_the_next_request_reports_what_was_clamped_cut_and_skipped():
    outcome, prompts = drive("Off we go\nt=0.9 throttle=2\nt=0.4\nt=0.3 steer=1")
    assert prompts[1].endswith(
        "drove 1.00 s: t=0.5 throttle=1; t=0.4; t=0.1 steer=1\nwall hits: 0\n"
        'clamped: 2 (t=0.9 to 0.5; throttle=2 to 1)\ncut: 1 (segment 3 shortened to 0.1 s)\nskipped: 1 ("Off we go")'
    )
    assert [outcome.runs[0].games[0][key] for key in ("clamped", "cut", "skipped", "retries")] == [2, 1, 1, 0]


@pytest.mark.parametrize(
    "unreadable",
    [
        "",
        "Let me think.",
        Answer(reasoning=CIRCLING),
        Answer(text=CIRCLING, stop="length"),
        Answer(text=CIRCLING, stop="refusal"),
    ],
)
def test_an_unreadable_reply_gets_one_retry_and_then_the_robot_coasts(unreadable):
    outcome, prompts = drive(unreadable, unreadable)
    assert "one retry" in prompts[1] and "clock: 0.00 s" in prompts[1] and "replies: 0 used" in prompts[1]
    assert "coasted" in prompts[2] and "clock: 0.50 s" in prompts[2] and "replies: 1 used" in prompts[2]
    assert outcome.runs[0].games[0]["retries"] == 1
    assert tuple(next(load("run").recordings())["tape"][0]) == (60, 0, 0, 0)


def test_a_turn_and_its_retry_are_one_reply_and_both_are_paid_for():
    outcome, prompts = drive(Answer(cost_usd=1.0), then=Answer(text=CIRCLING, cost_usd=1.0))
    (game,) = outcome.runs[0].games
    assert game["cost_usd"] == len(prompts) == game["replies"] + 1


@pytest.mark.slow
def test_a_megabyte_of_prose_does_not_swell_the_next_request():
    outcome, prompts = drive("some words\n" * 100_000 + CIRCLING)
    assert "skipped: 100000" in prompts[1] and len(prompts[1]) < 1500
    assert outcome.runs[0].games[0]["retries"] == 0


def test_three_cut_off_turns_stop_the_run_before_a_zero_is_paid_for():
    outcome, prompts = drive(then=Answer(stop="length"))
    assert "--max-tokens" in str(outcome.stop)
    assert (len(prompts), outcome.runs[0].games) == (6, [])
    assert drive()[0].stop is None


def test_waiting_out_a_rate_limit_changes_neither_the_score_nor_the_seconds():
    player = Scripted(lambda _, call: (2, RateLimited("slow down", 45) if call == 3 else CIRCLING))
    disturbed = simulate("micromouse", player, games=1, out="other").runs[0]
    assert player.calls[4][0] - player.calls[3][0] == pytest.approx(47, abs=0.1)
    assert disturbed.games == drive()[0].runs[0].games
    assert disturbed.summary["seconds_per_reply"] == 2


def test_a_very_long_rate_limit_stops_the_run_and_says_when_to_resume():
    assert "wait of 5.0 h: resume after" in str(drive(RateLimited("limit", 5 * 3600))[0].stop)


def test_a_timeout_is_retried_twice():
    player = Scripted(lambda *_: (99, CIRCLING))
    outcome = simulate("micromouse", player, games=1, timeout=30)
    assert len(player.calls) == 3 and "--timeout of 30 s" in str(outcome.stop)


def test_an_outage_leaves_no_score_and_the_game_goes_on_from_its_last_reply():
    _, unbroken = drive(out="unbroken")
    outcome, _ = drive(*[CIRCLING] * 5, then=Transient("down"))
    assert (outcome.runs[0].games, outcome.runs[0].summary["aborted"]) == ([], 1)
    assert drive()[1] == unbroken[5:]
    assert next(load("run").recordings())["tape"] == next(load("unbroken").recordings())["tape"]
