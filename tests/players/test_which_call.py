"""A player with a memory of its own can tell games and turns apart."""

import json
from pathlib import Path

import pytest

import arcadebench
from tests.mocks import crash, options, process, wait_until

AGENT = """
import json, arcadebench

{kind} choose(body):
    with open("calls.jsonl", "a") as log:
        log.write(json.dumps([*arcadebench.current_call(), body["state"]["step"]]) + "\\n")
    ways = body["questions"]["snake"]["criteria"]
    return {{"choice": "right" if "right" in ways else next(iter(ways))}}
"""


def test_an_agent_keyed_on_game_and_turn_is_never_wrong_across_a_kill(endpoint, succeed):
    def behave(body):
        if len(server.requests) > 30:
            wait_until(lambda: killed)
        return {"choice": crash(body)}

    server, killed = endpoint(behave), False
    arguments = "run", "snake", server.url, "--clock", "paused", "--games", 4, "--repeats", 2, "--parallel", 8, "--json"
    with process(*arguments) as running:
        wait_until(lambda: len(server.requests) > 32)
        running.kill()
    killed = True
    games = succeed(*arguments).json["games"]
    memory, repeated = {}, 0
    for headers, body in server.calls:
        assert body.keys() == {"state", "questions"}
        if "Arcadebench-Warmup" in headers:
            assert "Arcadebench-Game" not in headers
            continue
        turns, turn = memory.setdefault(headers["Arcadebench-Game"], {}), int(headers["Arcadebench-Turn"])
        repeated += turn in turns
        assert turn == body["state"]["step"] <= len(turns) and turns.setdefault(turn, body) == body
    assert sorted(map(len, memory.values())) == sorted(game["steps"] for game in games) and repeated
    assert not any(game["board"] in name for game in games for name in memory)


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("clock", ["paused", "fast"])
def test_a_function_is_told_its_game_and_turn(kind, clock, succeed):
    Path("agent.py").write_text(AGENT.format(kind=kind))
    succeed("run", "snake", "python:agent.py:choose", "--clock", clock, "--games", 3, "--parallel", 3)
    calls = list(map(json.loads, Path("calls.jsonl").read_text().splitlines()))
    assert {(game, turn) for game, turn, warmup, _ in calls if warmup} == {(None, None)}
    played = [(game, turn, step) for game, turn, warmup, step in calls if not warmup]
    assert all(turn == step for _, turn, step in played) and len({game for game, *_ in played}) == 3


def test_a_function_given_in_python_is_told_too(here):
    calls = []

    def choose(body):
        calls.append(arcadebench.current_call())
        return crash(body)

    run = arcadebench.run("snake", choose, games=1, clock="paused", quiet=True)
    assert [call.turn for call in calls if not call.warmup] == list(range(run.games[0]["steps"]))


@pytest.mark.parametrize("share", [0.9, -0.1])
def test_malformed_probabilities_get_one_warning_and_the_choice_is_played(share, endpoint, succeed):
    server = endpoint(lambda body: {"choice": crash(body), "probabilities": dict.fromkeys(options(body), share)})
    printed = succeed("run", "snake", server.url, "--clock", "paused", "--games", 2, "--json")
    assert printed.err.count("probabilities that are left out") == 1 and printed.json["summary"]["late_share"] == 0
