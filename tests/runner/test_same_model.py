"""Saved answers are used again only where the same model is playing, or the user says so."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

import arcadebench
from arcadebench import ArcadeError, current_call, load
from arcadebench.runner.same_model import FEW
from tests.formats.test_runs import RELEASED_V3
from tests.mocks import ROOT, Raw, choice, crash, greedy, options
from tests.players.apis import MockApi, completion
from tests.runner.billing import error
from tests.simulated import Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")
PAUSED = "--clock", "paused", "--parallel", 1


def lives(steps, body):
    """Plays well for so many steps, and then straight into the wall. Two of these differ only late in a game."""
    if body["state"]["step"] < steps:
        return greedy(body)
    return min(options(body), key=lambda way: ("The game ends" not in options(body)[way], way))


def run(player, **options):
    return arcadebench.run("snake", player, **{"games": 2, "clock": "paused", "quiet": True} | options)


def steps(played):
    return [game["steps"] for game in played.games]


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


class Policy:
    def __init__(self, weight):
        self.weights, self.in_games = [weight], 0

    def __call__(self, body):
        self.in_games += not current_call().warmup
        return lives(self.weights[0], body)


def test_an_object_that_is_trained_in_place_gets_a_run_for_each_state_and_pays_for_none_twice():
    policy, runs = Policy(0), []
    for policy.weights[0] in (10, 25, 40):
        runs.append(run(policy))
    assert len({each.path for each in runs}) == 3 and steps(runs[0]) < steps(runs[1]) < steps(runs[2])
    policy.weights[0], policy.in_games = 25, 0
    assert (run(policy).path, policy.in_games) == (runs[1].path, 0)
    extended = run(policy, games=3)
    assert (extended.path, extended.reused, policy.in_games) == (runs[1].path, 2, steps(extended)[2])


def test_an_earlier_run_that_cannot_be_told_does_not_block_later_models():
    def named(player):
        return partial(lambda body: player(body))

    run(named(sampler()))
    shutil.move(first := next(Path("runs/snake").iterdir()), "kept")
    run(named(partial(lives, 10)))
    shutil.move("kept", f"{first}-earlier")
    assert run(named(partial(lives, 30))).reused == 0


def test_probabilities_tell_apart_two_models_that_move_alike():
    def confident(share, body):
        return {"choice": (way := lives(5, body)), "probabilities": {way: share}}

    assert [run(partial(confident, share)).reused for share in (0.9, 0.901, 0.9)] == [0, 0, 2]


@pytest.mark.parametrize(("before", "after"), [("a", "b"), (None, "a"), ("a", None)])
def test_a_reported_model_that_changes_appears_or_vanishes_is_another(before, after):
    def named(model, body):
        return {"choice": lives(5, body), "model": model}

    assert run(partial(named, before)).path != run(partial(named, after)).path
    with pytest.raises(ArcadeError, match="has changed from"):
        run(lambda body: named(after if current_call().turn else before, body))


@pytest.mark.slow
@pytest.mark.parametrize("changed", ["helper.py", "weights.txt"])
def test_a_file_whose_helper_or_weights_change_never_prints_the_old_score(changed, cli, succeed, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("helper.py").write_text("MORE = 0")
    Path("weights.txt").write_text("10")
    Path("model.py").write_text(
        "import helper\nfrom tests import mocks\nSTEPS = int(open('weights.txt').read()) + helper.MORE\n"
        "def choose(body):\n    return (mocks.greedy if body['state']['step'] < STEPS else mocks.crash)(body)\n"
    )
    command = "run", "snake", "python:model.py:choose", *PAUSED, "--json", "--games"
    old, _ = succeed(*command, 2).json, succeed(*command, 2, "--out", "mine")
    before = files(old["run"])
    Path(changed).write_text({"helper.py": "MORE = 30", "weights.txt": "40"}[changed])
    new = succeed(*command, 4)
    assert (new.json["summary"]["reused"], files(old["run"])) == (0, before)
    assert f"has changed since it played {old['run']}" in new.err
    assert min(game["steps"] for game in new.json["games"]) > max(game["steps"] for game in old["games"])
    refused = cli(*command, 4, "--out", "mine")
    assert (refused.status, refused.json["games"]) == (1, []) and "another model's run" in refused.err
    Path("model.py").write_text(Path("model.py").read_text() + "# edited\n")
    assert "has changed since it played" in succeed(*command, 1).err


@pytest.mark.parametrize("clock", ["paused", "fast"])
@pytest.mark.parametrize("swapped", [False, True])
def test_a_game_that_was_cut_short_goes_on_only_with_the_endpoint_that_began_it(endpoint, cli, succeed, swapped, clock):
    server = endpoint(lambda body: Raw(401) if body["state"]["step"] == 12 else choice(lives(20, body)))
    command = "run", "snake", server.url, "--clock", clock, "--parallel", 1, "--games", 1, "--json"
    old = cli(*command).json
    server.behave = lambda body: choice(crash(body) if swapped else lives(20, body))
    server.calls.clear()
    new = succeed(*command).json
    assert (new["run"] != old["run"], server.in_games[0]["state"]["step"]) == (swapped, 0 if swapped else 12)


def test_a_paid_endpoint_is_asked_little_and_that_counts(endpoint, succeed):
    server = endpoint(lambda body: choice(lives(40, body), costUsd=0.01))
    command = "run", "snake", server.url, *PAUSED, "--games", 2, "--json"
    succeed(*command)
    before = len(server.requests)
    summary = succeed(*command).json["summary"]
    asked = [body["state"]["step"] for body in server.requests[before:]]
    assert (summary["reused"], len(asked), min(asked)) == (2, FEW["choose"], 0) and max(asked) >= 40
    server.behave = lambda body: choice(lives(0, body), costUsd=0.01)
    spent = summary["spent_usd"] + succeed(*command).json["summary"]["spent_usd"]
    assert spent == pytest.approx(len(server.requests) / 100)


def sampler():
    dice = random.Random(0)
    return lambda body: lives(20 * (dice.random() < 0.9), body)


def with_memory():
    """Its warm-ups are steady, so only its games show that they depend on more than the request."""
    seen = {}

    def play(body):
        seen[call.game] = 0 if (call := current_call()).warmup else seen.get(call.game, 0) + 1
        return lives(0 if seen[call.game] > 15 else 99, body)

    return play


@pytest.mark.parametrize("make", [sampler, with_memory])
def test_where_it_cannot_be_told_nothing_is_played_until_the_user_says(make):
    first = run(player := make())
    with pytest.raises(ArcadeError, match=r"cannot be told.*--resume.*--fresh.*resume=True"):
        run(player, games=3)
    assert [len(load(path).games) for path in Path("runs/snake").iterdir()] == [2]
    assert run(player, games=3, resume=True).reused == 2
    assert (run(player, fresh=True).reused, len(load(f"{first.path}-old-1").games)) == (0, 3)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "reused"), [("resume", 1), ("fresh", 0)])
def test_a_terminal_is_asked(endpoint, cli, typed, reused):
    command = "run", "snake", endpoint(sampler()).url, *map(str, PAUSED), "--games", "1", "--json"
    assert cli(*command).status == 0
    unasked = cli(*command[:-1])
    assert (unasked.status, unasked.out) == (1, "") and "--resume" in unasked.err
    ours, theirs = os.openpty()
    os.write(ours, f"{typed}\n".encode())
    printed = subprocess.check_output([sys.executable, "-m", "arcadebench", *command], stdin=theirs, stderr=theirs)
    assert b"[resume/fresh]" in re.sub(rb"\x1b\[[\d;]*m", b"", os.read(ours, 100_000))
    assert json.loads(printed)["summary"]["reused"] == reused


class Sampling(MockApi):
    """A chat server with these weights. It samples, unless it is asked at temperature 0."""

    def __init__(self):
        super().__init__()
        self.weights, self.model, self.fails_from, dice = "a", "m", None, random.Random(0)
        self.answers(lambda seen: self._answer(seen, dice))

    def _answer(self, seen, dice):
        asked = seen.body["messages"][-1]["content"]
        if self.fails_from and len(self.seen) >= self.fails_from:
            return error(401)
        ways = re.findall(r"^- (up|down|left|right):", asked, re.MULTILINE)
        way = (random.Random(self.weights + asked) if seen.body.get("temperature") == 0 else dice).choice(ways)
        return completion(json.dumps({"choice": way}), model=self.model)


@pytest.mark.parametrize("is_cut_short", [False, True])
@pytest.mark.parametrize("swapped", [False, True])
def test_a_chat_server_that_samples_is_known_by_its_answers_at_temperature_0(cli, succeed, swapped, is_cut_short):
    with Sampling() as server:
        command = "run", "snake", "chat:m", "--base-url", server.url, *PAUSED, "--games", 1, "--json"
        server.fails_from = 5 * is_cut_short
        old = cli(*command).json
        assert len(old["games"]) == (not is_cut_short)
        server.weights, server.fails_from = "b" if swapped else "a", None
        assert (succeed(*command).json["run"] != old["run"]) == swapped
        assert all("temperature" not in seen.body for seen in server.seen) and server.checks


@pytest.mark.parametrize("version", ["m", "m-2"])
def test_a_providers_model_is_known_by_its_version_from_one_request(succeed, monkeypatch, version):
    from arcadebench.players.http import credentials

    with Sampling() as server:
        monkeypatch.setattr(credentials, "SERVICES", (credentials.Service(server.url, ("A_TOKEN",), None),))
        monkeypatch.setenv("A_TOKEN", "dummy")
        command = "run", "snake", "chat:m", "--base-url", server.url, *PAUSED, "--games", 1, "--json"
        old, asked = succeed(*command).json, len(server.seen)
        server.model = version
        new = succeed(*command).json
        assert (new["run"] == old["run"], len(server.seen) == asked + 1, server.checks) == (*[version == "m"] * 2, [])


def test_a_gateway_that_refuses_temperature_0_is_known_by_its_version(succeed):
    with Sampling() as server:
        refusal = error(400, message="Unsupported value: 'temperature' does not support 0 with this model.")
        server.answers(lambda seen: refusal if "temperature" in seen.body else server._answer(seen, random))
        command = "run", "snake", "chat:m", "--base-url", server.url, *PAUSED, "--games", 1, "--json"
        assert [succeed(*command).json["summary"]["reused"] for _ in range(2)] == [0, 1]


def test_two_partials_in_one_plan_each_find_their_own_run():
    def sweep(*lengths):
        players = [{"player": partial(lives, length)} for length in lengths]
        return arcadebench.sweep({"game": "snake", "games": 1, "clock": "paused", "player": players}, quiet=True)

    short, long = sweep(10, 30)
    assert [(each.path, each.reused) for each in sweep(30, 10)] == [(long.path, 1), (short.path, 1)]


@pytest.mark.parametrize(("way", "reused"), [("up", 3), ("down", None)])
def test_it_works_on_a_run_that_the_last_release_left_open(way, reused, monkeypatch):
    """The other object's first moves are the same, so a memory could explain the rest."""
    shutil.copytree(RELEASED_V3 / "function-run", "runs/snake/stored")
    monkeypatch.syspath_prepend(RELEASED_V3)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from scripted import Turner

    if reused:
        assert (run(Turner(way), repeats=2).reused, len(load("runs/snake/stored").games)) == (reused, 4)
    else:
        with pytest.raises(ArcadeError, match="cannot be told"):
            run(Turner(way), repeats=2)


def test_a_run_that_was_set_aside_is_listed_and_counts_only_where_it_is_named(cli, succeed, few_references):
    for length in (30, 5, 10):
        kept = run(partial(lives, length), name="Mine", fresh=True)
    rows = succeed("board", "snake", "--clock", "paused", "--json").json["rows"]
    assert [row["mean"] for row in rows] == [kept.summary["mean"]]
    succeed("site", "--out", "site")
    assert json.dumps(json.loads(Path("site/snake/paused.json").read_text())).count('"Mine"') == 1
    assert cli("compare", "runs").status != 0 and succeed("compare", kept.path, f"{kept.path}-old-1")
    listed = succeed("list", "--json").json["runs"]
    assert [(each["name"], each["games"], each["state"]) for each in listed] == [
        ("Mine", 2, state) for state in ("finished", "set aside", "set aside")
    ]
    assert "no longer counts" in cli("run", "snake", "baseline/greedy", "--out", "new-old-1").err


def test_list_gives_spend_and_state_and_names_what_it_cannot_read(succeed):
    shutil.copytree(RELEASED_V3 / "paid-run", "runs/paid")
    Path("runs/bad").mkdir()
    Path("runs/bad/run.json").write_text("{")
    with FileLock(shutil.copytree(RELEASED_V3 / "function-run", Path("runs/z")) / ".lock"):
        listed = succeed("list", "--json").json["runs"]
    assert [each["state"].split(":")[0] for each in listed] == ["unreadable", "stopped", "running"]
    assert re.search(r"micromouse +paused time.* 1 +\$0.0085 +stopped.*runs.paid", succeed("list").out, re.DOTALL)


def test_a_start_that_brings_no_answer_leaves_no_run_and_sets_none_aside(cli, endpoint):
    refusing = endpoint(lambda _: Raw(401)).url
    assert cli("run", "snake", refusing).status == 1 and not any(Path("runs/snake").iterdir())
    before = files(run(partial(lives, 5), out="mine").path)
    assert cli("run", "snake", refusing, "--out", "mine", "--fresh").status == 1
    assert files("mine") == before and not Path("mine-old-1").exists()


@pytest.mark.parametrize("action", ["fresh", "resume"])
def test_starting_anew_or_going_on_is_an_action_of_sweep_and_no_key(cli, succeed, action):
    Path("plan.toml").write_text(plan := 'game = "snake"\ngames = 1\n[[player]]\nplayer = "baseline/random"\n')
    succeed("sweep", "plan.toml")
    assert succeed("sweep", "plan.toml", f"--{action}", "--json").json["runs"][0]["summary"]["reused"] == (
        action != "fresh"
    )
    Path("plan.toml").write_text(f"{action} = true\n{plan}")
    refused = cli("sweep", "plan.toml")
    assert refused.status == 2 and f"sweep --{action}" in refused.err


@pytest.mark.parametrize(("weights", "reused"), [("a", 1), ("b", 0)])
def test_a_checkpoints_run_outlasts_a_change_of_its_jobs_name(weights, reused):
    def play(spec, weights):
        player = Scripted(lambda body, _: (0.1, crash(body)), spec, fingerprint=weights)
        return simulate("snake", player, games=1, clock="paused", out=None).runs[0]

    play("hf:checkpoint-500", "a")
    assert play("hf:job/checkpoint-500", weights).reused == reused
