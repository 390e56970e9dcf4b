"""A built-in program's answers in the states that another player reached."""

import json

import pytest

from arcadebench.contract.player import Answer
from arcadebench.games.micromouse.drivers.baselines import reference_replies
from arcadebench.games.micromouse.mazes.catalog import find_track
from arcadebench.games.micromouse.protocol.rulebook import Rulebook
from tests.exports.test_export import lines
from tests.mocks import choice, crash


def answers(path):
    return [line["messages"][-1]["content"] for line in lines(path)]


@pytest.mark.parametrize(
    ("game", "teacher"), [("micromouse", "teacher"), ("snake", "hints"), ("snake", "flood"), ("snake", "random")]
)
def test_a_teacher_labels_its_own_game_with_what_it_played(succeed, game, teacher):
    succeed("run", game, f"baseline/{teacher}", "--games", 1, "--out", "run")
    succeed("export", "run", "--format", "chat", "--out", "played.jsonl")
    succeed("export", "run", "--label", f"baseline/{teacher}", "--out", "labelled.jsonl")
    assert lines("labelled.jsonl") == lines("played.jsonl")


def test_every_state_of_a_model_gets_the_reply_of_a_teacher_that_takes_over_there(succeed, endpoint):
    server = endpoint(lambda _: {"reply": "Hm." if len(server.requests) % 5 < 2 else "t=0.5 throttle=1 steer=0.3"})
    succeed("run", "micromouse", server.url, "--maze", "1-1", "--out", "run")
    printed = succeed("export", "run", "--label", "baseline/teacher", "--out", "labelled.jsonl", "--json").json
    assert (printed["format"], printed["left_out"], printed["lines"]) == ("chat", 0, len(server.in_games))
    assert [line["messages"][1]["content"] for line in lines("labelled.jsonl")] == [
        r["prompt"] for r in server.in_games
    ]

    succeed("export", "run", "--out", "out.jsonl")
    track, expected = find_track("1-1"), []
    game = Rulebook().start_paused(track)
    for line in lines():
        expected.append(next(reference_replies("teacher", track, game.drive)))
        game.take(Answer(text=line["answer"]["text"]))
    assert answers("labelled.jsonl") == expected and len(set(expected)) > 5
    assert None in [line["played"] for line in lines()]


def test_the_planner_turns_where_the_model_crashed_and_rows_of_all_formats_join(succeed, endpoint):
    server = endpoint(lambda body: choice("nowhere" if body["state"]["step"] == 2 else crash(body)))
    succeed("run", "snake", server.url, "--games", 2, "--repeats", 2, "--clock", "paused", "--out", "run")
    succeed("export", "run", "--label", "baseline/planner", "--rewards", "--out", "labelled.jsonl")
    assert json.loads(answers("labelled.jsonl")[7])["choice"] in ("up", "down")
    assert {line["reward"] for line in lines("labelled.jsonl")} == {1}

    def keys(path):
        return [(line["run"], line["board"], line["repeat"], line["turn"]) for line in lines(path)]

    for form in ("decisions", "prompts", "chat"):
        succeed("export", "run", "--format", form, "--out", f"{form}.jsonl")
    everything = keys("labelled.jsonl")
    assert everything == keys("decisions.jsonl") == keys("prompts.jsonl") and len(set(everything)) == 32
    assert keys("chat.jsonl") == [key for key in everything if key[3] != 2]


@pytest.mark.parametrize(
    ("played", "options", "message"),
    [
        ((), ("--label", "baseline/bot"), "takes a --label from baseline/teacher."),
        ((), ("--label", "teacher"), "takes a --label from baseline/teacher."),
        ((), ("--label", "baseline/teacher", "--format", "prompts"), "--label gives the chat format"),
        (("--latency", 1), ("--label", "baseline/teacher"), "real time"),
    ],
)
def test_what_cannot_be_labelled_is_refused(cli, here, played, options, message):
    cli("run", "micromouse", "baseline/random", "--maze", "1-1", *played, "--out", "run")
    printed = cli("export", "run", *options, "--out", "out.jsonl")
    assert (printed.status, (here / "out.jsonl").exists()) == (2, False) and message in printed.err
