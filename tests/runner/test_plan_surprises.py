"""What a plan's writer may not expect is said, and nothing is bought twice."""

import json
from pathlib import Path

import pytest

from arcadebench import load
from tests.runner.billing import error
from tests.runner.test_plan import GREEDY, write


def plan(server, *players, top=""):
    shared = f'game = "snake"\nclock = "paused"\nbase_url = "{server.url}"\nprices = "prices.json"\n{top}\n'
    return write(shared + "".join(f'[[player]]\nplayer = "chat:m"\n{own}\n' for own in players))


@pytest.mark.parametrize("from_request", [0, 9])
@pytest.mark.parametrize("failure", [error(401), error(402), error(503)])
def test_one_players_failure_stops_that_player_only(server, failure, from_request):
    def is_bs(seen):
        return "temperature" in seen.body

    server.fault = lambda seen, _: is_bs(seen) and sum(map(is_bs, server.seen)) > from_request and failure
    file = plan(server, 'name = "B"\ntemperature = 1', 'name = "A"', top="games = 2\nparallel = 1")
    printed = server.cli("sweep", file, "--json")
    assert printed.status == 1 and f"HTTP {failure.status}" in printed.err.partition("Stopped: B: ")[2]
    assert [(len(run["games"]), bool(run["stopped"])) for run in printed.json["runs"]] == [(0, True), (2, False)]
    server.fault = lambda *_: None
    assert [run["summary"]["reused"] for run in server.cli("sweep", file, "--json").json["runs"]] == [0, 2]


def test_a_renamed_run_is_found_again_and_an_edited_ones_cost_is_named(server):
    top = 'games = 1\nparallel = 1\nout = "all"\nmax_cost = 1'
    (first,) = server.cli("sweep", plan(server, "", top=top), "--json").json["runs"]
    Path(first["run"]).rename("all/mine")
    asked, again = len(server.seen), server.cli("sweep", "plan.toml", "--json")
    assert (again.json["runs"][0]["run"], len(server.seen)) == (str(Path("all/mine")), asked)
    assert "leaves out" not in again.err
    first = again.json["runs"][0]
    edited = server.cli("sweep", plan(server, "temperature = 0", top=top))
    assert f"The cap leaves out ${first['summary']['spent_usd']:.4f}" in edited.err and "mine" in edited.err


def test_a_run_that_was_moved_aside_or_has_a_folder_of_its_own_is_not_taken(succeed):
    command = "run", "snake", "baseline/greedy", "--games", 1, "--json"
    succeed(*command)
    Path(succeed(*command, "--fresh").json["run"]).rename("elsewhere")
    assert succeed(*command).json["summary"]["reused"] == 0
    assert succeed(*command, "--out", "beside").json["summary"]["reused"] == 0


def test_variables_are_expanded_in_suite_and_out_alone(cli, succeed, monkeypatch):
    file = write(
        f'game = "snake"\ngames = 1\nsuite = "${{PHRASE}} $5"\nout = "$SCRATCH/runs"\n{GREEDY}name = "$PHRASE"'
    )
    monkeypatch.setenv("PHRASE", "open sesame")
    printed = cli("sweep", file)
    assert printed.status == 2 and "SCRATCH, which is not set" in printed.err
    monkeypatch.setenv("SCRATCH", "scratch")
    (run,) = succeed("sweep", file, "--json").json["runs"]
    same = succeed("run", "snake", "baseline/greedy", "--games", 1, "--suite", "open sesame $5", "--json").json
    assert (Path(run["run"]).parent, run["games"], load(run["run"]).name) == (
        Path("scratch/runs"),
        same["games"],
        "$PHRASE",
    )


def test_fields_that_a_players_extra_body_drops_are_named(server):
    top = "games = 1\nparallel = 1\nextra_body = { top_k = 5, kwargs = { think = false, a = 1 } }"
    printed = server.cli("sweep", plan(server, "extra_body = { kwargs = { a = 2 } }", "", top=top))
    assert printed.err.count("replaces the shared one") == 1 and "kwargs.think, top_k" in printed.err


def test_a_seed_that_was_meant_for_sampling_is_explained(server):
    printed = server.cli("sweep", plan(server, "", top="games = 3\nseed = 42"))
    assert "plays 1 board" in printed.err and "extra_body = { seed = 42 }" in printed.err
    assert "extra_body" in server.cli("run", "micromouse", "baseline/bot", "--seed", 42).err


@pytest.mark.parametrize(
    ("key", "hint"), [("epochs", "that is repeats"), ("limit", "that is games"), ("shuffle", "The keys are")]
)
def test_an_unknown_key_gets_a_right_hint_or_none(cli, key, hint):
    assert hint in cli("sweep", write(f'game = "snake"\n{key} = 1\n{GREEDY}')).err


def test_identical_rounds_count_once_in_the_daily_interval(succeed, endpoint, monkeypatch):
    monkeypatch.setattr("arcadebench.games.micromouse.scoring._is_every_daily_maze", lambda _: True)
    server = endpoint(lambda _: {"reply": "t=1"})
    command = "run", "micromouse", server.url, "--games", 1, "--out", "run"

    def interval(repeats):
        return json.loads(succeed(*command, "--repeats", repeats, "--json").out)["summary"]["score_interval"]

    assert (once := interval(1)) == interval(3)
    assert "identical rounds: the interval counts 1 of 3" in succeed(*command, "--repeats", 3).out
    server.behave, command = lambda _: {"reply": "t=1 throttle=1"}, (*command, "--resume")
    assert interval(4)[1] < once[1]
