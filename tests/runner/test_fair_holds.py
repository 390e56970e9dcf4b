"""An outage costs no rank, and provoking holds gains nothing."""

import asyncio
import threading
import time
from pathlib import Path

import pytest

import arcadebench
from arcadebench import load
from arcadebench.contract.player import Answer, Fatal, RateLimited, Transient
from tests.mocks import crash, greedy
from tests.players.asking import corridor
from tests.runner.billing import as_asked, error, text_of
from tests.simulated import Scripted, simulate

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here")]
CIRCLING = "t=6 throttle=0.3 steer=1"


def held_too_often(out="run"):
    run = load(out)
    return run.scorer.unranked(run.results)


def during(start_s, seconds, failure, answer):
    def script(body, _):
        return 0.1, failure if start_s <= player.calls[-1][0] < start_s + seconds else answer(body)

    return (player := Scripted(script))


@pytest.mark.parametrize("failure", [Transient("down"), RateLimited("slow")])
@pytest.mark.parametrize(
    ("game", "games", "start_s", "answer"), [("snake", 100, 3, crash), ("micromouse", 14, 5, lambda _: CIRCLING)]
)
def test_an_outage_of_a_minute_costs_no_rank_with_every_game_open(game, games, start_s, answer, failure):
    outcome = simulate(game, during(start_s, 60, failure, answer), clock="wall", parallel=games)
    (run,) = outcome.runs
    assert outcome.stop is None and run.summary["held_share"] > run.scorer.most_held and not held_too_often()


def test_an_outage_costs_no_rank_through_a_socket(server):
    ends = []

    def outage(_, number):
        if number == 20:
            ends.append(time.monotonic() + 1)
        return ends and time.monotonic() < ends[0] and error(429, {"Retry-After": 1})

    server.fault = outage
    printed = server.run("snake", "--games", 8, "--parallel", 8)
    assert printed.json["summary"]["held_share"] > 0.01 and not held_too_often()


def test_games_come_back_within_a_minute_of_a_rate_limit():
    player = during(5, 2, RateLimited("slow"), lambda body: greedy(body) if player.calls[-1][0] < 40 else crash(body))
    simulate("snake", player, games=14, parallel=14)
    asking = [sum(start <= moment < start + 0.275 for moment, _ in player.calls) for start in (4, 9.5, 30)]
    assert asking[0] >= 13 and asking[1] <= 2 and asking[2] >= 12


@pytest.mark.parametrize("refusal", [error(429, {"Retry-After": 601}), error(401)])
def test_a_server_that_refuses_and_thinks_has_every_request_held(server, refusal):
    known = set()

    def refuse_what_is_new(seen, _):
        is_new = text_of(seen) not in known
        known.add(text_of(seen))
        return refusal if is_new else as_asked(seen, "t=0.3 throttle=0.5")

    server.fault = refuse_what_is_new
    printed = next(each for each in (server.run("micromouse", "--clock", "wall") for _ in range(30)) if not each.status)
    assert printed.json["summary"]["held_share"] == 1 and "held" in held_too_often().text


def test_a_held_reply_is_charged_no_less_than_the_usual_one():
    def script(_, call):
        return {4: (0, RateLimited("thinking", 30)), 5: (0.01, CIRCLING)}.get(call, (4, CIRCLING))

    simulate("micromouse", Scripted(script), games=1, clock="wall")
    replies = next(load("run").recordings())["replies"]
    assert {reply["latency_ms"] for reply in replies} == {4000} and replies[3]["held"] == 1


def test_errors_before_a_stop_are_held_with_it():
    failures = {10: Transient("oops"), 11: Transient("oops"), 12: Fatal("no credit")}
    player = Scripted(lambda body, call: (0.1, failures.get(call, crash(body))))
    assert simulate("snake", player, games=1, parallel=1).stop
    (game,) = simulate("snake", player, games=1, parallel=1).runs[0].games
    assert (game["held"], game["late"]) == (3, 0)


@pytest.mark.parametrize(
    ("cost", "options", "stops"),
    [(0.01, {}, True), (0.01, {"insist": True}, False), (0.01, {"games": 99}, False), (None, {}, False)],
)
def test_a_paid_run_that_its_holds_would_keep_from_a_rank_stops(cost, options, stops):
    def script(body, call):
        return 0.1, RateLimited("slow") if call % 20 == 19 else Answer(choice=crash(body), cost_usd=cost)

    outcome = simulate("snake", Scripted(script), parallel=4, **options)
    assert ("--insist" in str(outcome.stop), len(outcome.runs[0].games) < 50) == (stops, stops)


@pytest.mark.parametrize("in_a_task", [False, True])
def test_an_async_function_that_blocks_the_loop_is_charged_its_time(in_a_task):
    known = set()

    async def think(prompt):
        if prompt not in known:
            known.add(prompt)
            threading.Event().wait(0.4)

    async def drive(body):
        await (asyncio.create_task(think(body["prompt"])) if in_a_task else think(body["prompt"]))
        return "t=0.6 throttle=1"

    run = arcadebench.run("micromouse", drive, clock="wall", maze=corridor(Path()), quiet=True)
    assert min(reply["latency_ms"] for reply in next(run.recordings())["replies"]) > 300
