"""How many games a player gets at once when the user does not say."""

import re

import pytest

from arcadebench.contract.player import OPEN_CALL
from tests.mocks import crash, greedy
from tests.simulated import Listener, Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")


def at_once(game, player, **options):
    listener = Listener()
    (run,) = simulate(game, player, watcher=listener, **options).runs
    return int(re.search(r"(\d+) at once", " ".join(listener.told))[1]), run


def in_turn(seconds, move=crash, **traits):
    """A model that answers one request after another. `seconds` gives the time for one, by the number of the call."""
    free_at = [0.0]

    def script(body, call):
        now = player.calls[-1][0]
        free_at[0] = max(now, free_at[0]) + seconds(call)
        return free_at[0] - now, move(body)

    return (player := Scripted(script, **traits))


@pytest.mark.parametrize(("seconds", "games"), [(0.001, 100), (0.004, 41), (0.15, 1)])
def test_a_local_model_gets_as_many_games_as_it_can_answer_in_turn(seconds, games):
    found, run = at_once("snake", in_turn(lambda _: seconds), games=2 if games == 1 else 100)
    assert (found, run.summary["late_share"]) == (games, 0)


@pytest.mark.parametrize(("paid", "games", "most_asked"), [(False, 100, 250), (True, 16, 40)])
def test_a_large_server_gets_all_the_games_unless_trying_costs_money(paid, games, most_asked):
    player = Scripted(lambda body, _: (0.2, crash(body)), route="API", paid=paid)
    found, run = at_once("snake", player)
    assert (found, run.summary["late_share"]) == (games, 0)
    assert len(player.calls) - sum(game["steps"] for game in run.games) <= most_asked


@pytest.mark.parametrize(("batches", "parallel", "games"), [(True, None, 20), (False, None, 1), (True, 3, 3)])
def test_a_model_that_batches_gets_its_paused_games_together(batches, parallel, games):
    player = in_turn(lambda _: 0.1, batches=batches)
    assert at_once("snake", player, clock="paused", games=20, parallel=parallel)[0] == games


@pytest.mark.parametrize(
    ("batches", "mode", "games"),
    [(True, {}, 3), (True, {"latency": 9}, 3), (False, {}, 1), (True, {"clock": "wall"}, 1)],
)
@pytest.mark.slow
def test_mazes_share_a_batch_only_where_the_wait_costs_no_score(batches, mode, games):
    player = in_turn(lambda _: 9, lambda _: "t=5 throttle=0", batches=batches)
    assert at_once("micromouse", player, games=3, **mode)[0] == games


def for_steps(steps):
    """Plays well for about so many steps of each game."""
    return lambda body: greedy(body) if OPEN_CALL.get().game and OPEN_CALL.get().turn < steps else crash(body)


@pytest.mark.slow
@pytest.mark.parametrize(("slower_s", "from_call"), [(0.02, 100), (0.05, 600), (0.2, 100)])
def test_a_model_that_slows_down_gets_fewer_games_and_no_late_step(slower_s, from_call):
    player = in_turn(lambda call: 0.008 if call < from_call else slower_s, for_steps(60))
    found, run = at_once("snake", player, games=20)
    assert (found, run.summary["late_share"], len(run.games)) == (20, 0, 20) and run.summary["held_share"] > 0


def test_the_users_own_parallel_is_kept_to():
    player = in_turn(lambda call: 0.008 if call < 10 else 0.1)
    summary = at_once("snake", player, games=20, parallel=20)[1].summary
    assert summary["late_share"] > 0.5 and summary["held_share"] == 0


def test_a_models_own_slow_answers_are_late():
    player = Scripted(lambda body, call: (1 if call % 100 == 99 else 0.1, for_steps(60)(body)), route="API")
    summary = at_once("snake", player, games=20)[1].summary
    assert summary["late_share"] == pytest.approx(0.01, abs=0.003) and summary["held_share"] == 0


def test_a_model_that_is_too_slow_even_alone_is_late_in_the_end():
    player = Scripted(lambda body, call: (0.1 if call < 30 else 0.6, crash(body)))
    assert at_once("snake", player, games=4)[1].summary["late_share"] > 0.9


@pytest.mark.parametrize("batches", [False, True])
def test_the_timeout_allows_for_a_batch_that_all_the_games_share(batches):
    player = Scripted(lambda *_: (700, "t=0.5\nt=0.5"), batches=batches)
    assert (simulate("micromouse", player, games=2).stop is None) == batches
