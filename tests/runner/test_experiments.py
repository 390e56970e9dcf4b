"""`--instructions`, `--history` and `--hints none`, as a server sees them."""

import gzip
import json
import re
from pathlib import Path

import pytest

from arcadebench.contract.records import MAX_INSTRUCTION_BYTES
from tests.mocks import process, read, recordings, wait_until
from tests.players.apis import WIRE_FORMS, as_asked
from tests.runner import billing
from tests.runner.billing import text_of
from tests.simulated import Scripted, simulate

ADVICE = "=SUM(A1) <b>{board}</b> {{7*7}} %s\n\n  Keep to the wall. é"
PAUSED = "--clock", "paused"


def advice(content=None):
    Path("advice.txt").write_bytes(ADVICE.encode() if content is None else content)
    return "--instructions", "advice.txt"


@pytest.mark.parametrize(("game", "mode"), [("snake", PAUSED), ("micromouse", ())])
def test_instructions_reach_the_model_unchanged_and_need_no_file_afterwards(game, mode, server, succeed):
    server.run(game, *mode, out="plain")
    plain = server.seen[-1].body["messages"]
    run = server.run(game, *mode, *advice()).json
    sent = server.seen[-1].body["messages"]
    assert json.dumps(sent).replace(json.dumps(f"\n\n{ADVICE}")[1:-1], "") == json.dumps(plain) != json.dumps(sent)
    Path("advice.txt").unlink()
    assert run["summary"]["instructions"] == ADVICE and ADVICE in succeed("show", recordings("run")[0]).out
    succeed("export", "run", "--format", "chat", "--out", "chat.jsonl")
    assert json.loads(Path("chat.jsonl").read_text("utf-8").splitlines()[-1])["messages"][:-1] == sent
    (row,) = succeed("board", game, "run", *mode, "--json").json["rows"]
    assert row["rank"] is None and "own instructions" in row["unranked"]
    assert ",\"'=SUM(A1)" in succeed("board", game, "run", *mode, "--csv").out


def test_a_file_saved_another_way_is_the_same_run(server):
    saved = ADVICE.encode(), b"\xef\xbb\xbf" + ADVICE.replace("\n", "\r\n").encode() + b"\r\n  \r\n"
    first, second = (server.run("snake", *PAUSED, *advice(content), out=None).json for content in saved)
    assert first["run"] == second["run"] != server.run("snake", *PAUSED, out=None).json["run"]
    assert second["summary"]["reused"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" \r\n", "is empty"), (ADVICE.encode("utf-16"), "UTF-8"), (b"x" * (MAX_INSTRUCTION_BYTES + 1), "the limit")],
    ids=["empty", "UTF-16", "oversized"],
)
def test_a_bad_file_is_refused_before_any_request(content, cause, server):
    printed = server.run("snake", *advice(content))
    assert (printed.status, server.seen) == (2, []) and "advice.txt" in printed.err and cause in printed.err


@pytest.mark.parametrize("player", ["http://127.0.0.1:9", "baseline/greedy", "system-one:m"])
def test_a_player_that_takes_no_messages_refuses_history(player, cli, monkeypatch):
    monkeypatch.setenv("TYPESAFE_API_KEY", "key")
    printed = cli("run", "snake", player, "--history", 2, "--estimate")
    assert printed.status == 2 and "--history" in printed.err


def thinking_aloud(seen, _):
    return billing.as_asked(seen, f"<think>secret</think>{billing.played(seen)}")


def test_every_history_holds_its_own_games_turns_in_order_across_a_kill(server, succeed):
    arguments = "run", "snake", "chat:m", "--base-url", server.url, *PAUSED, "--games", 8, "--parallel", 8
    arguments += "--history", 3, "--out", "run"
    server.fault = lambda seen, number: wait_until(lambda: killed) if number >= 40 else thinking_aloud(seen, number)
    killed = False
    with process(*arguments) as running:
        wait_until(lambda: len(server.seen) > 40)
        running.kill()
    killed, server.fault = True, thinking_aloud
    assert "Going on from" in succeed(*arguments).err
    assert len(recordings("run")) == 8
    wanted = set()
    for path in recordings("run"):
        succeed("export", path, "--format", "chat", "--out", "one.jsonl")
        turns = [json.loads(line)["messages"] for line in Path("one.jsonl").read_text().splitlines()]
        own = [[turn[-2]["content"], turn[-1]["content"]] for turn in turns]
        for number, turn in enumerate(turns):
            earlier = [text for pair in own[max(0, number - 3) : number] for text in pair]
            assert [message["content"] for message in turn[1:-2]] == earlier
            wanted.add(json.dumps(turn[:-1]))
    sent = {json.dumps(seen.body["messages"]) for seen in server.seen}
    assert wanted <= sent and "secret" not in "".join(sent)
    assert all(len(json.loads(other)) == 2 for other in sent - wanted)  # the warm-up


def test_on_a_running_clock_only_the_newest_screenshot_is_sent_and_the_system_text_says_what_is_remembered(here):
    player = Scripted(lambda _, number: (1, f"t=2 throttle=0.{number % 9 + 1}"))
    simulate("micromouse", player, games=1, view="pixels", clock="wall", history=2)
    *_, (_, second_last), (_, last) = player.calls
    assert len(last["images"]) == 1 and len(last["history"]) == 2
    assert last["history"][-1]["prompt"] == second_last["prompt"]
    assert "no memory" not in last["system"] and "your last 2 turns" in last["system"]


@pytest.mark.parametrize("spec", WIRE_FORMS)
def test_each_provider_gets_history_as_earlier_messages(spec, server):
    server.answers(lambda seen: as_asked(spec, seen, f"t=0.2{len(server.seen)} throttle=1"))
    assert server.run("micromouse", "--history", 1, spec=spec).status == 0
    body = server.seen[2].body
    turns = [turn for turn in body.get("messages") or body.get("input") or body["contents"] if turn["role"] != "system"]
    assert [turn["role"].replace("model", "assistant") for turn in turns] == ["user", "assistant", "user"]
    assert "t=0.22 throttle=1" in json.dumps(turns[1])


def test_the_estimate_counts_instructions_and_history(server):
    plain, instructed, remembering = (
        server.run("micromouse", "--estimate", *more).json["estimates"][0]["input_tokens"]
        for more in ((), advice(b"word." * 800), ("--history", 4))
    )
    assert instructed - plain == 1000 and remembering > plain + 4 * 100


@pytest.mark.parametrize("clock", ["wall", "fast", "paused"])
def test_without_hints_only_the_board_tells_anything(clock, here):
    player = Scripted(lambda body, _: (0.1, next(iter(body["questions"]["snake"]["criteria"]))))
    (run,) = simulate("snake", player, games=1, hints="none", clock=clock).runs
    for _, body in player.calls:
        question = body["questions"]["snake"]
        assert all(text == f"Go {way}." for way, text in question["criteria"].items()) and "apple" not in body["state"]
        assert not re.search("distance|reach", question["instructions"], re.IGNORECASE)
    assert read(recordings(run.path)[0])["origin"]["identity"]["settings"] == {"clock": clock, "hints": "none"}


def test_the_planner_plays_without_hints_and_the_rule_that_reads_them_cannot(cli):
    scores = [
        cli("run", "snake", "baseline/planner", "--games", 1, "--json", "--hints", h).json for h in ("all", "none")
    ]
    assert scores[0]["summary"]["mean"] == scores[1]["summary"]["mean"] > 50
    refused = cli("run", "snake", "baseline/hints", "--hints", "none")
    assert refused.status == 2 and "cannot play" in refused.err


def test_one_plan_plays_each_change_and_compare_names_it(server, succeed):
    advice()
    changes = "", 'instructions = "advice.txt"', "history = 2", 'hints = "none"'
    players = "".join(f'[[player]]\nplayer = "chat:m"\nbase_url = "{server.url}"\n{each}\n' for each in changes)
    Path("plan.toml").write_text(f'game = "snake"\nclock = "paused"\ngames = 2\n{players}')
    assert len(succeed("sweep", "plan.toml", "--json").json["runs"]) == 4
    pairs = succeed("compare", "runs", "--json").json["pairs"]
    alone = {name: pair for pair in pairs for name in pair["differences"] if len(pair["differences"]) == 1}
    assert alone.keys() == {"instructions", "history", "hints"} and len(pairs) == 6
    assert [pair for pair in pairs if pair["across_modes"]] == [alone["hints"]]
    assert all("(plain)" in alone[change]["first"] for change in ("instructions", "history"))
    assert list(alone["hints"]["across_modes"][0]["loses"]) == ["no hints"]
    assert "Lost to no hints" in succeed("board", "snake", *PAUSED, "--hints", "none").out


def test_a_new_run_names_a_paid_one_from_which_one_option_sets_it_apart(server):
    assert "starts a new run" not in server.run("snake", *PAUSED, out=None).err
    assert "--history is 0 there and 2 here" in server.run("snake", *PAUSED, "--history", 2, out=None).err
    assert "starts a new run" not in server.run("snake", *PAUSED, "--history", 2, "--games", 2, out=None).err


def test_a_paused_run_of_one_game_at_a_time_warms_up_once_and_never_on_resuming(server):
    def warm_ups(games):
        before = len(server.seen)
        run = server.run("snake", *PAUSED, "--parallel", 1, "--games", games).json
        return len(server.seen) - before - run["games"][-1]["steps"]

    assert [warm_ups(1), warm_ups(2)] == [1, 0]


def test_a_header_comes_from_the_environment_and_is_never_stored(server, monkeypatch):
    monkeypatch.setenv("GATEWAY", "a-long-secret")
    printed = server.run("snake", *PAUSED, "--header", "Api-Key=GATEWAY")
    assert {seen.headers["api-key"] for seen in server.seen} == {"a-long-secret"}
    stored = Path("run/run.json").read_text() + gzip.decompress(recordings("run")[0].read_bytes()).decode()
    assert "a-long-secret" not in stored + printed.out + printed.err
    for typed in ("api-key=a-long-secret", "api-key: a-long-secret", "Host=GATEWAY"):
        refused = server.run("snake", "--header", typed)
        assert refused.status == 2 and "--header" in refused.err and "a-long-secret" not in refused.err


def test_log_probabilities_become_the_options_and_explain_says_how_they_are_calibrated(server, succeed):
    def with_logprobs(seen, _):
        way = json.loads(billing.played(seen))["choice"]
        other = next(each for each in re.findall(r"^- (\w+):", text_of(seen), re.MULTILINE) if each != way)
        top = [{"token": way, "logprob": -0.2876821}, {"token": f" {other.title()}", "logprob": -1.3862944}]
        tokens = [{"token": '{"choice": "'}, {"token": way, "top_logprobs": top}, {"token": '"}'}]
        whole = billing.completion(billing.played(seen), usage=billing.USAGE)
        whole["choices"][0]["logprobs"] = {"content": tokens}
        return billing.events(*billing.completion_chunks(whole)) if billing.is_streamed(seen) else billing.Raw(whole)

    server.fault = with_logprobs
    server.run("snake", *PAUSED, "--games", 3, "--extra-body", '{"logprobs": true, "top_logprobs": 5}')
    steps = [step for path in recordings("run") for step in read(path)["steps"]]
    assert all(sorted(step["probabilities"].values()) == [0, 0.25, 0.75] for step in steps)
    (level,) = succeed("explain", "run", "--json").json["calibration"]
    assert (level["low"], level["moves"], level["confidence"]) == (0.7, len(steps), 0.75)
    succeed("export", "run", "--rewards", "--out", "moves.jsonl")
    rewards = [json.loads(line)["reward"] for line in Path("moves.jsonl").read_text().splitlines()]
    assert 0 < level["good"] == rewards.count(1) / len(rewards) < 1
    assert "70% to 80%" in succeed("explain", "run").out
