from collections import Counter
from pathlib import Path
from unittest import mock

import pytest

from arcadebench import ArcadeError
from arcadebench.contract.player import Answer, Pricing
from arcadebench.players.pricing.prices import Prices
from tests.mocks import crash, greedy
from tests.runner.billing import as_asked
from tests.simulated import Listener, Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")
IDLING = "t=0.5\nt=0.5"


def charging(cost_usd, spec="scripted:one", seconds=1):
    return Scripted(lambda *_: (seconds, Answer(text=IDLING, cost_usd=cost_usd, usage={"input_tokens": 100})), spec)


def spent(outcome):
    return sum(run.summary["spent_usd"] for run in outcome.runs)


def test_the_cap_holds_across_resumes_and_raising_it_goes_on():
    player = charging(0.01)
    outcome = simulate("micromouse", player, games=3, max_cost=1)
    assert "Raise --max-cost" in str(outcome.stop)
    assert (spent(outcome), len(player.calls), outcome.runs[0].summary["aborted"]) == (pytest.approx(1), 100, 0)
    assert simulate("micromouse", player, games=3, max_cost=1).stop and len(player.calls) == 100
    outcome = simulate("micromouse", player, games=3, max_cost=5)
    summary = outcome.runs[0].summary
    assert outcome.stop is None
    assert summary["spent_usd"] == pytest.approx(summary["cost_usd"]) == pytest.approx(len(player.calls) / 100)
    assert len(player.calls) == sum(game["replies"] for game in outcome.runs[0].games)


def test_near_the_cap_open_games_finish_before_others_start():
    outcome = simulate("micromouse", charging(0.01), games=14, parallel=14, max_cost=2.5)
    summary = outcome.runs[0].summary
    assert summary["spent_usd"] <= 2.5 + 0.01 * 4
    assert summary["games"] >= 3 and len(list(Path("run").glob("*.journal"))) <= 1


@pytest.mark.slow
def test_five_players_under_one_cap_stop_with_equal_sets_and_go_on_in_the_same_folders():
    players = [charging(cost, f"scripted:{cost}", seconds=1 + 300 * cost) for cost in (0.001, 0.004, 0.01, 0.015, 0.02)]
    first = simulate("micromouse", *players, games=4, parallel=4, max_cost=7)
    assert first.stop and spent(first) <= 7
    assert [len(run.games) for run in first.runs] == [2] * 5
    second = simulate("micromouse", *players, games=4, max_cost=30)
    assert [(run.path, 4, 2) for run in first.runs] == [(run.path, len(run.games), run.reused) for run in second.runs]


def test_a_few_answers_without_a_cost_are_estimated_and_hold_the_cap():
    player = Scripted(lambda _, call: (1, Answer(text=IDLING, cost_usd=None if call % 40 == 3 else 0.01)))
    outcome = simulate("micromouse", player, games=2, max_cost=1)
    assert "Raise --max-cost" in str(outcome.stop) and len(player.calls) == 100
    summary = simulate("micromouse", player, games=2, max_cost=5).runs[0].summary
    assert summary["cost_usd"] == summary["spent_usd"] == pytest.approx(len(player.calls) / 100)
    assert summary["cost_approximate"] and summary["spent_approximate"]


def test_a_total_that_is_mostly_unknown_is_unknown():
    player = Scripted(lambda _, call: (1, Answer(text=IDLING, cost_usd=None if call % 3 else 0.01)))
    summary = simulate("micromouse", player, games=1).runs[0].summary
    assert (summary["cost_usd"], summary["spent_usd"], summary["spent_approximate"]) == (None, None, False)


def test_a_model_whose_name_changes_only_in_case_is_the_same():
    player = Scripted(lambda _, call: (1, Answer(text=IDLING, model=["Tiny", "tiny", "other"][min(2, call // 3)])))
    assert "from Tiny to other" in str(simulate("micromouse", player, games=1).stop) and len(player.calls) == 7


def test_at_the_cap_a_player_with_no_game_has_a_row_and_one_piece_of_advice(cli, endpoint):
    server = endpoint(lambda _: {"reply": IDLING, "costUsd": 0.01})
    printed = cli("run", "micromouse", server.url, "--max-cost", 0.05)
    assert printed.status == 1 and "UNFINISHED: 0 of 14" in printed.out and "$0.0500" in printed.out
    assert "Raise --max-cost" in printed.err and "same command" not in printed.err


def test_a_cap_without_a_price_is_refused_after_one_call_at_most():
    player = charging(None)
    outcome = simulate("micromouse", player, max_cost=5)
    assert (len(player.calls), outcome.stop.exit_status) == (1, 2)
    player.having(may_report_cost=False)
    with pytest.raises(ArcadeError, match="--prices"):
        simulate("micromouse", player, max_cost=5)
    assert len(player.calls) == 1


def test_a_price_without_usage_cannot_hold_a_cap_either():
    player = charging(None)
    player.having(pricing=mock.Mock(wraps=Pricing(), price=lambda *_: 0.01))
    assert "no token usage" in str(simulate("micromouse", player, max_cost=5).stop)
    assert len(player.calls) == 1


def test_the_live_view_projects_the_total():
    listener = Listener()
    outcome = simulate(
        "snake",
        Scripted(lambda body, _: (0.1, Answer(choice=crash(body), cost_usd=1))),
        games=5,
        parallel=1,
        watcher=listener,
    )
    halfway = next(status for status in listener.shown if status.finished == 2)
    assert halfway.text.startswith("Apples 0.00, late 0.0%, about 6 s left, spent $2")
    assert halfway.text.endswith(f"about ${spent(outcome):.2f} in all")


def test_games_that_run_together_show_no_mean_of_early_deaths_and_no_total_that_is_too_low():
    def script(body, _):
        dies = body["state"]["apple"].endswith("right of the head") and body["state"]["length"] > 5
        return 0.1, Answer(choice=crash(body) if dies or body["state"]["step"] > 200 else greedy(body), cost_usd=0.01)

    listener = Listener()
    outcome = simulate("snake", Scripted(script), games=12, parallel=12, watcher=listener)
    playing = [status for status in listener.shown if 0 < status.finished < 12]
    assert playing and not any("Apples" in status.text for status in playing)
    assert all(status.projected_usd >= 0.95 * spent(outcome) and "up to about" in status.text for status in playing)
    assert listener.shown[-1].projected_usd >= spent(outcome) - 0.01


def test_the_live_view_adds_up_several_players():
    listener = Listener()
    outcome = simulate(
        "micromouse", charging(0.01), charging(0.02, "scripted:two"), games=2, max_cost=30, watcher=listener
    )
    total = listener.shown[-1]
    assert (total.name, total.games, total.text.startswith("cap $30.00, spent")) == ("All players", 4, True)
    assert total.projected_usd == pytest.approx(spent(outcome), rel=0.2)


def test_an_estimate_asks_and_writes_nothing_and_holds_the_real_cost(cli, endpoint, here):
    server = endpoint(lambda _: {"reply": IDLING, "usage": {"input_tokens": 1500, "output_tokens": 300}})
    command = ("run", "micromouse", server.url, "--games", 1)
    assert "no price is known" in cli(*command, "--estimate").out
    refusal = cli(*command, "--max-cost", 1, "--out", "refused")
    entry = refusal.err[refusal.err.index("{") : refusal.err.rindex("}") + 1]
    (here / "prices.json").write_text(entry.replace("null", "2"))
    low, high = cli(*command, "--prices", "prices.json", "--estimate", "--json").json["cost_usd"]
    assert (refusal.status, len(server.requests), (here / "runs").exists()) == (2, 1, False)
    cost = cli(*command, "--prices", "prices.json", "--json").json["summary"]["cost_usd"]
    assert low < cost < high
    again = cli(*command, "--name", "Again", "--estimate", "--json").json
    assert (again["likely_usd"], again["estimates"][0]["earlier_games"]) == (pytest.approx(cost), 1)
    assert cli(*command, "--prices", "prices.json", "--estimate", "--json").json["cost_usd"] == [0, 0]


@pytest.mark.parametrize("clock", ["paused", "wall"])
@pytest.mark.parametrize("is_limited", [False, True])
def test_the_cap_holds_to_one_request_when_replies_grow_a_hundredfold(clock, is_limited):
    def script(_, call):
        usage = {"input_tokens": 1800, "output_tokens": 300 if call < 60 else 30_000}
        billed.append(usage["output_tokens"] / 1e5)
        return 1, Answer(text="t=0.5 throttle=0", usage=usage)

    billed, player = [], Scripted(script)
    Path("prices.json").write_text('{"scripted:one": {"input_per_million": 0, "output_per_million": 10}}')
    player.having(pricing=Prices("scripted:one", Path("prices.json")), max_tokens=64_000 if is_limited else None)
    outcome = simulate("micromouse", player, parallel=4, max_cost=5, clock=clock)
    assert max(Counter(round(moment) for moment, _ in player.calls).values()) == 4
    assert 5 <= sum(billed) <= 5.3 and f"${sum(billed):.2f} is spent" in str(outcome.stop)


@pytest.mark.parametrize("cap", [None, 100])
def test_a_quick_player_waits_for_a_slow_one_only_under_a_cap(cap):
    quick, slow = (
        Scripted(lambda body, _, wait=wait: (wait, Answer(choice=crash(body), cost_usd=0.001)), f"scripted:{wait}")
        for wait in (0.1, 5)
    )
    simulate("snake", quick, slow, games=12, parallel=2, clock="paused", max_cost=cap)
    assert (quick.calls[-1][0] < slow.calls[-1][0] / 4) == (cap is None)


@pytest.mark.parametrize("route", ["local", "API"])
def test_in_real_time_players_on_this_machine_take_turns(route):
    one, other = (Scripted(lambda body, _: (0.1, crash(body)), f"scripted:{name}") for name in "ab")
    simulate("snake", one.having(route=route), other.having(route=route), games=2)
    assert (one.calls[-1][0] < other.calls[0][0]) == (route == "local")


def test_the_most_of_an_estimate_holds_the_dearest_maze_and_the_likely_figure(server):
    def estimate(games):
        printed = server.run("micromouse", "--games", games, "--max-tokens", 16_000, "--estimate").json
        assert printed["cost_usd"][0] <= printed["likely_usd"] <= printed["cost_usd"][1]
        return printed["cost_usd"][1], printed["estimates"][0]["likely_output_tokens"]

    usage = {"prompt_tokens": 2500, "completion_tokens": 16_000}
    server.fault = lambda seen, _: as_asked(seen, "I am lost.", usage=usage)
    most, _ = estimate(1)
    spent = server.run("micromouse", "--games", 1, "--max-tokens", 16_000).json["summary"]["spent_usd"]
    assert spent <= most < 1.2 * spent and estimate(14)[1] == pytest.approx(16_000, rel=0.01)


def test_a_run_off_the_wall_clock_promises_no_time():
    simulate(
        "snake", Scripted(lambda body, _: (0.001, crash(body))), games=2, clock="paused", watcher=(told := Listener())
    )
    assert told.told[0].endswith("That is up to 2,000 answers.")
