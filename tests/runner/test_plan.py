import asyncio
import json
import re
from pathlib import Path

import pytest

import arcadebench
from arcadebench.options import ACTIONS, KINDS, OPTIONS
from arcadebench.runner import plan as plans
from tests.mocks import choice, crash, greedy, process, read, wait_until

GREEDY = '[[player]]\nplayer = "baseline/greedy"\n'


def write(text, path="plan.toml"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("name", [*(name for name in OPTIONS if name not in ACTIONS), "clock", "seed"])
def test_a_plan_and_the_api_refuse_a_wrong_type_for_every_option(name, here):
    wrong = {name: [["4"]] if KINDS.get(name, [str])[0] not in (int, float, bool) else "4"}
    with pytest.raises(arcadebench.ArcadeError, match=f"The plan: {name} must be"):
        arcadebench.sweep({"game": "snake", **wrong, "player": [{"player": crash}]})
    with pytest.raises(arcadebench.ArcadeError, match=f"--{name.replace('_', '-')} must be"):
        arcadebench.run("snake", crash, **wrong)
    assert list(here.iterdir()) == []


def test_the_api_still_takes_values_whose_meaning_is_plain(here):
    run = arcadebench.run("micromouse", "baseline/bot", games=1, parallel=2.0, fresh=1, latency="0.5", quiet=True)
    assert len(run.games) == 1 and run.identity.settings["latency"] == "0.5"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f'game = "snake"\nmax-cost = 3\n{GREEDY}', "plan.toml: there is no key 'max-cost'. The nearest is max_cost"),
        (
            f'game = "snake"\n{GREEDY * 2}temprature = 1',
            "player 2: there is no key 'temprature'. The nearest is temperature",
        ),
        ('game = "snake"\n[[players]]\nplayer = "x"', "The nearest is player"),
        (f'game = "snake"\ngames = "3"\n{GREEDY}', "games must be a whole number"),
        (f'game = "snake"\ngames = true\n{GREEDY}', "games must be a whole number"),
        (f'game = "snake"\nseed = [1.5]\n{GREEDY}', "seed must be a whole number, or a list of those"),
        (f'game = "snake"\n{GREEDY}max_cost = 1', "one cap for all"),
        (f'game = "snake"\n{GREEDY}temperature = 1', "does not apply to a reference player"),
        (f'game = "snake"\n{GREEDY}[[player]]\nplayer = "baseline/flood"\nview = "text"', "player 2: --view is not an"),
        (f'game = "snake"\n{GREEDY * 2}', "named twice"),
        (f'game = "snake"\n{GREEDY}out = "a"\n{GREEDY}name = "B"\nout = "./a"', "Each player needs its own"),
        (f'game = "snake"\n{GREEDY * 101}', "the limit is 100"),
        ('game = "snake"\n[player]\nplayer = "x"', "needs a [[player]] table"),
        ('game = "snake"\n[[player]]\nname = "x"', "names no player"),
        (GREEDY, "names no game"),
        ("game = snake", "line 1"),
    ],
    ids=range(16),
)
def test_a_bad_plan_is_refused_before_anything_is_written(cli, here, text, words):
    printed = cli("sweep", write(text))
    assert printed.status == 2 and words in printed.err
    assert [path.name for path in here.iterdir()] == ["plan.toml"]


def test_run_and_sweep_resume_each_other(succeed, endpoint):
    server = endpoint(lambda body: choice(crash(body)))
    first = succeed("run", "snake", server.url, "--clock", "paused", "--games", 1, "--name", "A", "--json").json
    top = '\ufeffgame = "snake"\nclock = "paused"\ngames = 3\n'
    write(f'{top}[[player]]\nplayer = "{server.url}"\nname = "A"\ngames = 2\n{GREEDY}')
    assert [each["games"] for each in succeed("sweep", "plan.toml", "--estimate", "--json").json["estimates"]] == [1]
    ours, greedy = succeed("sweep", "plan.toml", "--json").json["runs"]
    assert (ours["run"], ours["summary"]["reused"], len(ours["games"])) == (first["run"], 1, 2)
    again = succeed("run", "snake", "baseline/greedy", "--clock", "paused", "--games", 3, "--json").json
    assert (again["run"], again["summary"]["reused"]) == (greedy["run"], 3)


def test_paths_start_at_the_plans_folder(succeed, here):
    write(succeed("maze", "show", "1-1", "--json").json["text"], "study/own.txt")
    write("def idle(request):\n    return 't=1'\n", "study/driver.py")
    write("{}", "study/prices.json")
    top = 'game = "micromouse"\nout = "results"\nprices = "prices.json"\nmaze = ["own.txt", "1-2"]\ngames = 1\n'
    write(f'{top}[[player]]\nplayer = "python:driver.py:idle"', "study/plan.toml")
    (entrant,) = plans.read_plan(here / "study/plan.toml")
    assert entrant.options.prices == Path("study/prices.json")
    (run,) = succeed("sweep", "study/plan.toml", "--json").json["runs"]
    assert Path(run["run"]).parent == Path("study/results") and run["games"][0]["tier"] == "custom"
    same = "python:study/driver.py:idle", "--maze", "study/own.txt", "--maze", "1-2", "--games", 1, "--out", run["run"]
    assert succeed("run", "micromouse", *same, "--json").json["summary"]["reused"] == 1


def test_the_api_takes_a_dict_whose_players_may_differ_in_game(succeed, here):
    players = [{"player": crash, "clock": "paused"}, {"player": "baseline/bot", "game": "micromouse"}]
    plan = {"game": "snake", "games": 1, "out": here / "all", "player": players}
    runs = arcadebench.sweep(plan, quiet=True)
    assert [(run.game.name, len(run.games), run.path.parent.name) for run in runs] == [
        ("snake", 1, "all"),
        ("micromouse", 1, "all"),
    ]
    assert [run.summary["reused"] for run in asyncio.run(arcadebench.asweep(plan, quiet=True))] == [1, 1]
    write(
        f'games = 1\neffort = "low"\n{GREEDY}game = "snake"\n[[player]]\nplayer = "baseline/bot"\ngame = "micromouse"'
    )
    printed = succeed("sweep", "plan.toml").out
    assert "Apples" in printed and "Score against" in printed


def test_run_refuses_two_values_of_a_players_option(cli, endpoint):
    one, other = endpoint(crash), endpoint(crash)
    printed = cli("run", "snake", "chat:a", "--base-url", one.url, "chat:b", "--base-url", other.url)
    assert printed.status == 2 and "--base-url" in printed.err and "sweep" in printed.err
    assert one.requests == other.requests == []
    assert (
        cli("run", "snake", "chat:a", "--base-url", one.url, "chat:b", "--base-url", one.url, "--estimate").status == 0
    )
    assert cli("run", "snake", "chat:a", "--base-url", one.url, "--base-url", other.url, "--estimate").status == 0


def checkpoint(steps):
    """A chat server that eats until that step and then crashes, at a tenth of a cent a call."""

    def behave(body):
        asked = body["messages"][-1]["content"]
        state = json.JSONDecoder().raw_decode(asked.partition("State:\n")[2])[0]
        question = {"questions": {"snake": {"criteria": dict(re.findall(r"^- (\w+): (.*)", asked, re.MULTILINE))}}}
        reply = json.dumps({"choice": (greedy if state["step"] < steps else crash)(question)})
        usage = {"prompt_tokens": 1000, "completion_tokens": 0}
        return {"choices": [{"message": {"content": reply}, "finish_reason": "stop"}], "usage": usage}

    return behave


@pytest.mark.slow
def test_three_checkpoints_go_from_one_plan_and_one_cap_to_a_verdict_through_a_kill(cli, succeed, endpoint):
    sampling = {"A": {"temperature": 0.2}, "B": {"temperature": 0.9}, "C": {"top_p": 0.5}}
    servers = {name: endpoint(checkpoint(steps)) for name, steps in zip(sampling, (30, 30, 0), strict=True)}
    price = {"input_per_million": 1, "output_per_million": 1}
    write(json.dumps({f"chat:{name}": price for name in servers}), "prices.json")
    players = "".join(
        f'[[player]]\nplayer = "chat:{name}"\nname = "{name}"\nbase_url = "{servers[name].url}/v1"\n{key} = {value}\n'
        for name, options in sampling.items()
        for key, value in options.items()
    )
    top = 'game = "snake"\nclock = "paused"\ngames = 7\nrepeats = 2\nparallel = 2\nprices = "prices.json"\n'

    def calls():
        return sum(len(server.requests) for server in servers.values())

    capped = cli("sweep", write(f"{top}max_cost = 0.3\n{players}"))
    assert capped.status == 1 and "The cap of $0.30" in capped.err and 150 < calls() <= 300 + 6
    with process("sweep", write(f"{top}max_cost = 5\n{players}")) as sweeping:
        wait_until(lambda: any(Path("runs").glob("*/*/*-r2.json.gz")))
        sweeping.kill()
    assert sweeping.returncode != 0
    left = succeed("sweep", "plan.toml", "--estimate", "--json").json["estimates"]
    assert all(0 < each["games"] < 14 for each in left)

    runs = succeed("sweep", "plan.toml", "--json").json["runs"]
    assert [(len(run["games"]), run["summary"]["sampling"]) for run in runs] == [(14, own) for own in sampling.values()]
    for name, server in servers.items():
        sent = [
            {key: body[key] for key in ("model", "temperature", "top_p") if key in body} for body in server.in_games
        ]
        assert sent == [{"model": name, **sampling[name]}] * len(sent)
    steps = sum(game["steps"] for run in runs for game in run["games"])
    attempts = [attempt for run in runs for attempt in read(Path(run["run"], "run.json"))["attempts"]]
    warm_ups = sum(attempt.get("progress", 0) for attempt in attempts if attempt["outcome"] == "warm-up")
    assert 0 <= calls() - steps - warm_ups <= 6  # only the requests that were out at the kill are sent again
    assert sum(run["summary"]["spent_usd"] for run in runs) == pytest.approx(calls() / 1000, abs=0.007)
    pairs = succeed("compare", "runs", "--json").json["pairs"]
    assert [(pair["first"], pair["second"], pair["better"]) for pair in pairs] == [
        ("A", "B", None),
        ("A", "C", "A"),
        ("B", "C", "B"),
    ]
