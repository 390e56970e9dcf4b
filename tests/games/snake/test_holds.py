"""What holds the clock, on simulated time."""

import pytest

from arcadebench import load
from arcadebench.contract.player import Answer, RateLimited, Transient
from tests.games.snake.test_clock import WARM_UP_CALLS, after_warm_up, lateness, one_game
from tests.mocks import crash, editing, greedy, recordings
from tests.simulated import Listener, Scripted, freeze, simulate

pytestmark = pytest.mark.usefixtures("here")


def brief(body):
    """Eats five apples, and then runs into the wall."""
    return greedy(body) if body["state"]["length"] < 8 else crash(body)


def failing(failures, answer=brief):
    """`failures` gives a call's number, from the first game's first, a failure to raise or seconds to freeze."""

    def script(body, call):
        failure = failures(call)
        if isinstance(failure, float):
            freeze(failure)
        return 0.1, failure if isinstance(failure, Exception) else answer(body)

    return after_warm_up(script)


def clocked(recording):
    return [(step["move"], step["sent_ms"], step["latency_ms"], step.get("late")) for step in recording["steps"]]


@pytest.fixture
def unbroken():
    simulate("snake", failing(lambda _: None), games=1, parallel=1, out="unbroken")
    return clocked(next(load("unbroken").recordings()))


@pytest.mark.parametrize("seconds", [0.6, 5.0, 3600.0])
def test_a_stall_of_ours_is_asked_again_and_counts_against_nobody(unbroken, seconds):
    player = failing({20: seconds}.get)
    assert clocked(one_game(player)) == unbroken
    assert len(player.calls) == WARM_UP_CALLS + len(unbroken) + 1
    assert [load("run").summary[key] for key in ("aborted", "held_share", "late_share")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("failures", "held"),
    [
        ({20: RateLimited("slow down", 30)}, 1),
        (dict.fromkeys(range(20, 25), RateLimited("slow down")), 1),
        (dict.fromkeys(range(20, 23), Transient("oops")), 3),
        (dict.fromkeys(range(20, 26), Transient("oops")), 3),
        ({20: Transient("oops"), 21: RateLimited("slow down")}, 2),
    ],
)
def test_a_rate_limit_or_three_errors_hold_the_game_from_before_the_failed_steps(unbroken, failures, held):
    player, listener = failing(failures.get), Listener()
    assert clocked(one_game(player, watcher=listener)) == unbroken
    assert (load("run").games[0]["held"], load("run").summary["aborted"]) == (held, 0)
    assert sum("over 1% held does not rank" in line for line in listener.told) == 1
    waits = [later[0] - call[0] for call, later in zip(player.calls, player.calls[1:], strict=False)]
    assert max(waits) >= (failures[20].retry_after_s or 0)


def test_two_errors_in_a_row_stay_late_steps():
    recording = one_game(failing(dict.fromkeys((20, 21, 23, 24), Transient("oops")).get))
    assert (lateness(recording).count("error"), load("run").games[0]["held"]) == (4, 0)


@pytest.mark.parametrize(("limits", "reason"), [(9, None), (10, "1.12% of its steps held")])
def test_over_one_percent_held_beside_the_worst_outage_does_not_rank(limits, reason, succeed):
    player = failing(lambda call: RateLimited("slow") if call % 40 == 0 and call < 40 * limits else None, crash)
    simulate("snake", player, parallel=1)
    (row,) = succeed("board", "snake", "run", "--json").json["rows"]
    assert (row["unranked"], row["held_share"]) == (reason, limits / 800)


@pytest.mark.slow
def test_a_rate_limit_lowers_the_games_at_once_until_they_fit():
    def script(body, _):
        now = player.calls[-1][0]
        recent = sum(now - time < 1 for time, _ in player.calls[-60:])
        return 0.05, RateLimited("20 a second", 1) if recent > 20 else greedy(body)

    player = after_warm_up(script)
    (run,) = simulate("snake", player, games=16, parallel=16).runs
    assert (len(run.games), run.summary["late_share"], run.summary["aborted"]) == (16, 0, 0)
    assert 0 < run.summary["held_share"] < 0.01


def test_an_overloaded_machine_plays_fewer_at_once_and_finishes():
    (run,) = simulate("snake", failing(lambda call: 0.6 if 40 < call < 55 else None), games=4, parallel=4).runs
    assert (len(run.games), run.summary["late_share"], run.summary["aborted"]) == (4, 0, 0)


def test_a_machine_that_always_stalls_stops_the_run_and_does_not_pay_for_ever():
    player = failing(lambda _: 0.6)
    assert "stalled 10 times" in str(simulate("snake", player, games=1).stop)
    assert len(player.calls) == WARM_UP_CALLS + 10


@pytest.mark.parametrize("death", [(0.01, Transient("refused")), (0.01, RateLimited("never")), (10**6, "up")])
def test_a_dead_player_gets_no_score_and_its_game_goes_on_from_the_last_good_step(death, unbroken):
    outcome = simulate("snake", after_warm_up(lambda body, call: death if call >= 30 else (0.1, brief(body))), games=1)
    assert outcome.stop and outcome.runs[0].summary["mean"] is None
    player = failing(lambda _: None)
    assert clocked(one_game(player)) == unbroken
    assert player.calls[WARM_UP_CALLS][1]["state"]["step"] == 30


def test_the_cap_holds_a_game_and_raising_it_repeats_nothing():
    player = Scripted(lambda body, _: (0.1, Answer(choice=crash(body), cost_usd=1)))
    summary = simulate("snake", player, games=2, parallel=1, max_cost=17).runs[0].summary
    assert (summary["games"], summary["cost_usd"], summary["spent_usd"], summary["aborted"]) == (1, 8, 17, 0)
    assert "would not cover a warm-up" in str(simulate("snake", player, games=2, max_cost=24).stop)
    assert len(player.calls) == 17
    assert simulate("snake", player, games=2, max_cost=30).runs[0].summary["spent_usd"] == 2 * (WARM_UP_CALLS + 8)


@pytest.mark.parametrize(
    ("edit", "refusal"),
    [
        ({"sent_ms": 1150}, "after a hold"),
        ({"held": 0, "late": "rate limit", "choice": None}, "where the clock is held"),
    ],
)
def test_verify_checks_the_clock_across_a_hold(cli, edit, refusal):
    one_game(failing({5: RateLimited("slow")}.get, crash))
    with editing(recordings("run")[0]) as game:
        game["steps"][5].update(edit)
    printed = cli("verify", "run")
    assert printed.status == 1 and "step 5" in printed.err and refusal in printed.err
