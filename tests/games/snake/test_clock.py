import pytest

from arcadebench import load
from arcadebench.contract.player import Answer, Fatal, Starting, Transient
from tests.mocks import crash, greedy
from tests.simulated import Listener, Scripted, freeze, simulate

pytestmark = pytest.mark.usefixtures("here")
WARM_UP_CALLS = 6


def after_warm_up(script, warm=0.1):
    """A player whose script counts from the first game's first step."""
    return Scripted(
        lambda body, call: (warm, crash(body)) if call < WARM_UP_CALLS else script(body, call - WARM_UP_CALLS)
    )


def one_game(player, **options):
    outcome = simulate("snake", player, games=1, parallel=1, **options)
    assert outcome.stop is None
    return next(load("run").recordings())


def lateness(recording):
    return [step.get("late") for step in recording["steps"]]


def test_a_quick_model_runs_ahead_by_at_most_a_tick():
    player = Scripted(lambda body, _: (0.15, crash(body)))
    recording = one_game(player)
    times = [time for time, _ in player.calls[WARM_UP_CALLS:]]
    assert [round((time - times[0]) * 1000) for time in times[:5]] == [0, 150, 300, 550, 825]
    assert [step["sent_ms"] for step in recording["steps"][:5]] == [0, 150, 300, 550, 825]
    assert len(times) == recording["result"]["steps"] == 8


def test_one_slow_answer_after_a_quick_one_is_in_time():
    recording = one_game(after_warm_up(lambda body, step: (0.3 if step == 1 else 0.15, crash(body))))
    assert lateness(recording) == [None] * 8


def test_265_ms_is_never_late():
    recording = one_game(Scripted(lambda body, _: (0.265, greedy(body))))
    assert set(lateness(recording)) == {None}
    assert recording["result"]["score"] > 5


def test_285_ms_is_always_late_and_never_aborted():
    listener = Listener()
    recording = one_game(Scripted(lambda body, _: (0.285, greedy(body))), watcher=listener)
    assert set(lateness(recording)) == {"timeout"}
    assert [(step["sent_ms"], step["latency_ms"]) for step in recording["steps"]] == [
        (275 * n, 275) for n in range(150)
    ]
    assert load("run").summary["aborted"] == 0
    assert any("5 of 5 steps" in line and "--clock paused" in line for line in listener.told)


def test_a_timeout_is_charged_the_mean_of_the_answered_calls():
    def script(body, call):
        return 9 if call == WARM_UP_CALLS + 1 else 0.1, Answer(choice=crash(body), cost_usd=0.01 if call else 0.08)

    steps = one_game(Scripted(script))["steps"]
    assert (steps[1]["cost_usd"], steps[1]["cost_source"], steps[1]["latency_ms"]) == (
        pytest.approx(0.02),
        "estimated",
        450,
    )
    assert steps[2]["sent_ms"] == 550
    summary = load("run").summary
    assert (summary["cost_usd"], summary["spent_usd"]) == (pytest.approx(0.09), pytest.approx(0.22))
    assert summary["cost_approximate"] and summary["spent_approximate"]


@pytest.mark.parametrize(("outcome", "cause"), [("left", "invalid"), (Transient("oops"), "error")])
def test_a_failure_decides_its_step_at_once_without_a_retry(outcome, cause):
    recording = one_game(after_warm_up(lambda body, step: (0.05, outcome if step == 0 else crash(body))))
    assert lateness(recording) == [cause] + [None] * 7
    assert recording["steps"][1]["sent_ms"] == 50


def test_the_fast_clock_keeps_the_deadlines_and_skips_the_waits():
    def script(body, step):
        return 0.6 if step == 4 else 0.01, crash(body)

    fast = one_game(after_warm_up(script), clock="fast")
    wall = one_game(after_warm_up(script), fresh=True)
    assert fast["steps"] == wall["steps"]
    assert lateness(fast)[4] == "timeout"
    assert fast["elapsed_ms"] == 7 * 10 + 550 < wall["elapsed_ms"]


def test_the_paused_clock_waits_and_retries():
    player = Scripted(lambda body, call: (20, Transient("oops") if call == 2 else crash(body)))
    recording = one_game(player, clock="paused")
    assert lateness(recording) == [None] * 8
    assert {step["latency_ms"] for step in recording["steps"]} == {20_000}


def test_parallel_games_are_ramped_and_spread_within_the_tick():
    player = after_warm_up(lambda body, _: (0.001, crash(body)))
    simulate("snake", player, games=50, parallel=50)
    starts = sorted(time for time, body in player.calls[WARM_UP_CALLS:] if body["state"]["step"] == 0)
    assert starts[-1] - starts[0] > 4 * 0.275
    assert sorted(round(time * 1000) % 275 for time in starts) == sorted([*range(0, 275, 11)] * 2)


def test_a_slow_models_late_steps_are_its_own_even_when_the_harness_lags():
    def script(body, call):
        freeze(0.05)
        return 0.4, greedy(body)

    assert set(lateness(one_game(Scripted(script)))) == {"timeout"}


def test_a_rejected_key_stops_the_run():
    player = after_warm_up(lambda body, call: (0.01, Fatal("bad key") if call >= 10 else crash(body)))
    outcome = simulate("snake", player, games=5, parallel=1)
    assert (str(outcome.stop), len(outcome.runs[0].games), len(player.calls)) == ("bad key", 1, WARM_UP_CALLS + 11)


def test_many_invalid_answers_are_explained_with_an_example():
    listener = Listener()
    one_game(after_warm_up(lambda *_: (0.01, "north")), watcher=listener)
    assert sum("invalid, such as: north" in line for line in listener.told) == 1


def test_a_slow_start_is_waited_for():
    listener = Listener()
    one_game(Scripted(lambda body, call: (0.01, Starting("loading") if call < 100 else crash(body))), watcher=listener)
    assert any("slow start" in line for line in listener.told)


def test_a_paid_model_that_is_too_slow_stops_unless_the_user_insists():
    player = Scripted(lambda body, _: (0.4, Answer(choice=crash(body), cost_usd=0.01)))
    outcome = simulate("snake", player, games=1)
    assert "--clock paused" in str(outcome.stop)
    assert outcome.runs[0].summary["spent_usd"] == pytest.approx(0.06)
    assert simulate("snake", player, games=1, insist=True).runs[0].summary["late_share"] == 1


@pytest.mark.parametrize(("slots", "at_once"), [(1, 1), (2, 3), (6, 6), (99, 20)])
def test_the_warm_up_finds_how_many_games_a_server_takes(slots, at_once):
    free_at = [0.0] * slots

    def script(body, _):
        now = player.calls[-1][0]
        free_at.sort()
        free_at[0] = max(now, free_at[0]) + 0.1
        return free_at[0] - now, crash(body)

    player, listener = Scripted(script), Listener()
    outcome = simulate("snake", player, games=20, watcher=listener)
    assert f"20 games, {at_once} at once" in listener.told[0] and "takes about" in listener.told[0]
    assert outcome.runs[0].summary["late_share"] == 0


@pytest.mark.parametrize(("clock", "at_once"), [("wall", 8), ("fast", 2)])
def test_games_on_the_wall_clock_take_turns_at_a_quick_local_model(clock, at_once):
    free_at = [0.0]

    def script(body, _):
        now = player.calls[-1][0]
        free_at[0] = max(now, free_at[0]) + 0.02
        return free_at[0] - now, crash(body)

    player, listener = Scripted(script), Listener()
    (run,) = simulate("snake", player, games=20, clock=clock, watcher=listener).runs
    assert f"20 games, {at_once} at once" in listener.told[0]
    assert clock == "fast" or run.summary["latency_ms"] == pytest.approx(20, abs=1)
