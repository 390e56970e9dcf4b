"""A first result of zero says why, and is not paid for if the set-up is the cause."""

from pathlib import Path

import pytest

from arcadebench import load
from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.mazes.catalog import load_set
from examples.micromouse_endpoint import reply
from tests.games.micromouse.reply_forms import FORMS
from tests.simulated import Listener, Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")
GOOD = "t=0.5 throttle=1\nt=0.5 throttle=1 steer=-0.2"
SERVERS = {
    "only reasoning": ({"content": None, "reasoning_content": GOOD}, 1900, "only reasoning came"),
    "an unclosed thought": ({"content": f"<think>{GOOD}"}, 1900, "only reasoning came"),
    "a cut prompt": (
        {"content": "This looks like a maze. What would you like to know?"},
        1026,
        "OLLAMA_CONTEXT_LENGTH",
    ),
}


def completion(message, tokens):
    usage = {"prompt_tokens": tokens, "completion_tokens": 30}
    return {"model": "m", "choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


@pytest.mark.parametrize(("message", "tokens", "words"), SERVERS.values(), ids=SERVERS)
def test_a_faulty_set_up_stops_the_run_and_costs_the_model_nothing_once_mended(cli, endpoint, message, tokens, words):
    Path("prices.json").write_text('{"chat:m": {"input_per_million": 1, "output_per_million": 0}}')
    server = endpoint(lambda _: completion(message, tokens))
    command = (
        "run",
        "micromouse",
        "chat:m",
        "--base-url",
        server.url,
        "--games",
        1,
        "--prices",
        "prices.json",
        "--json",
    )
    printed = cli(*command)
    assert (printed.status, len(server.in_games)) == (1, 4) and words in printed.err and "--insist" in printed.err
    assert printed.json["summary"]["spent_usd"] == pytest.approx(len(server.requests) * tokens / 1e6)
    insisted = cli(*command, "--insist", "--out", "insisted")
    assert (insisted.status, insisted.json["summary"]["unreadable_share"]) == (0, 1) and words in insisted.err
    server.behave = lambda _: completion({"content": GOOD}, 1900)
    assert cli(*command).json["games"][0]["unreadable"] == 0


LEAKED = "<|open|>think<|sep|>Hm.<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|>"


@pytest.mark.parametrize("leaks_from", [0, 8])
@pytest.mark.parametrize("clock", ["paused", "wall"])
@pytest.mark.parametrize("game", ["snake", "micromouse"])
def test_a_reply_that_a_templates_tokens_make_unreadable_is_never_scored(game, clock, leaks_from):
    def answer(body):
        is_snake = "Options:" in body["prompt"]
        return ("right" if "- right:" in body["prompt"] else "up") if is_snake else "t=0.4 throttle=1"

    def play(leaks_from):
        player = Scripted(lambda body, call: (0.1, (LEAKED if call >= leaks_from else "{}").format(answer(body))))
        return simulate(game, player.having(adapted=game == "snake"), games=1, parallel=1, clock=clock)

    assert "reasoning parser" in str(play(leaks_from).stop)
    (played,) = play(10**6).runs[0].games
    assert not played.get("late") and not played.get("unreadable")


def test_a_model_that_writes_prose_is_warned_of_at_once_and_plays_on(succeed):
    told_at, listener = [], Listener()
    player = Scripted(
        lambda _, call: told_at.append(len(listener.told)) or (1, "I would go left." if call < 8 else GOOD)
    )
    (run,) = simulate("micromouse", player, games=1, watcher=listener).runs
    assert told_at[3:5] == [1, 2] and "I would go left." in listener.told[1]
    assert run.summary["unreadable_share"] == 8 / len(player.calls)
    assert "Unreadable" in succeed("board", "micromouse", "run").out


def test_one_readable_reply_shows_that_the_set_up_works():
    player = Scripted(lambda _, call: (1, Answer(reasoning=GOOD) if call else GOOD))
    assert simulate("micromouse", player, games=1).stop is None


def test_snakes_advice_fits_the_kind_of_player(cli, endpoint):
    own = cli("run", "snake", endpoint(lambda _: {"move": "up"}).url).err
    chat = cli("run", "snake", "chat:m", "--base-url", endpoint(lambda _: completion({"content": "Hi"}, 900)).url).err
    assert '"answers"' in own and "unusable" in chat and "endpoint" not in chat
    (run,) = simulate("snake", Scripted(lambda *_: (0.1, "north")), games=1, insist=True).runs
    assert run.summary["unreadable_share"] == 1


def test_sampling_is_part_of_a_runs_identity_and_of_its_row(cli, succeed, endpoint):
    def behave(body):
        return completion({"content": "right" if "- right:" in body["messages"][-1]["content"] else "up"}, 900)

    server = endpoint(behave)
    command = ("run", "snake", "chat:m", "--base-url", server.url, "--games", 1, "--clock", "paused", "--json")
    sampling = ("--temperature", 0, "--top-p", 0.9, "--extra-body", '{"seed": 7, "stop": [1, "a"]}')
    folders = [succeed(*command, *flags).json["run"] for flags in ((), sampling, sampling)]
    assert folders[0] != folders[1] == folders[2]
    assert [server.requests[-1][key] for key in ("temperature", "top_p", "seed")] == [0, 0.9, 7]
    assert 'temperature 0.0; top p 0.9; extra body {"seed": 7' in succeed("board", "snake").out
    assert "sampling.temperature" in succeed("board", "snake", "--csv").out
    assert "--temperature is 0.0 there and 1.0 here" in cli(*command, "--temperature", 1, "--out", folders[1]).err
    assert cli("run", "snake", "baseline/greedy", "--temperature", 1).status == 2


def test_the_example_drivers_replies_in_every_form_drive_the_same_tape():
    def tape_of(player, out):
        simulate("micromouse", Scripted(player), games=1, out=out)
        return next(load(out).recordings())["tape"], load(out).games[0]

    plain, forms = [], list(FORMS.values())
    tape, result = tape_of(lambda body, _: plain.append(reply(**body)) or (1, plain[-1]), "plain")
    assert result["end"] == "dock" and result["board"] == load_set()[0].id
    for first in (0, len(forms) // 2):
        wrapped = tape_of(
            lambda _, call, first=first: (1, forms[(first + call) % len(forms)](plain[call])), f"from-{first}"
        )
        assert (wrapped[0], wrapped[1]["unreadable"]) == (tape, 0) and len(plain) > len(forms) // 2
