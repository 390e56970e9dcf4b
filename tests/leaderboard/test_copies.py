"""Copies of reference players and of other entries, and honest players that only play alike."""

import random
import re
from itertools import chain, repeat
from pathlib import Path

import pytest

from arcadebench.contract.game import find_game
from arcadebench.games.micromouse.drivers.baselines import random_replies, reference_tape
from arcadebench.games.micromouse.engine.tape import Controls
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.protocol.reading.line import Segment
from arcadebench.games.micromouse.protocol.reply import write_segment
from arcadebench.games.snake.baselines import BASELINES
from arcadebench.games.snake.engine import MOVES, State, distance
from examples.micromouse_endpoint import reply
from tests.games.snake.test_opper import opper_game, submission
from tests.mocks import editing, read, recordings
from tests.simulated import Scripted, simulate

GAMES = 5
ENTRIES = Path("leaderboard/self-reported")


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(find_game("snake"), "ranking_games", GAMES)
    monkeypatch.setattr(find_game("micromouse"), "ranking_games", 1)


def enter(name, choose):
    """An entry in Opper's format with latencies of its own. `choose(state, position)` gives a move."""

    def play(position):
        game, draw = opper_game(position, lambda state: choose(state, position)), random.Random(f"{name}{position}")
        for step in game["steps"]:
            step["latencyMs"] = draw.randrange(50, 200)
        return game

    return submission(ENTRIES / name, GAMES, play, name=name)


def survivable(state):
    return [move for move in MOVES if not state.crash(state.target(move))] or ["straight"]


def baseline(name, changed=()):
    def choose(state, _):
        move = next(BASELINES[name](state))
        return next((other for other in survivable(state) if other != move), move) if state.steps in changed else move

    return choose


def model(seed, slips=0.15):
    """Greedy with ties broken at random, and with some slips."""

    def choose(state, position):
        draw = random.Random(f"{seed} {position} {state.steps}")
        moves = draw.sample(survivable(state), len(survivable(state)))
        slipped = draw.random() < slips
        return moves[0] if slipped else min(moves, key=lambda move: distance(state.target(move), state.apple))

    return choose


def marks(succeed, game="snake"):
    rows = succeed("board", game, "leaderboard", "--json").json["rows"]
    return {row["name"]: [mark for mark in row["marks"] if "plays like" in mark] for row in rows}


def assert_refused(printed, words):
    assert printed.status == 1 and words in printed.err, printed.err


@pytest.mark.parametrize(("name", "changed"), [("planner", ()), ("planner", (0, 1, 2, 300, 700)), ("random", ())])
def test_an_intricate_baselines_games_are_refused(cli, succeed, name, changed):
    enter("thief", baseline(name, changed))
    assert_refused(cli("verify"), f"is a copy of baseline/{name}")
    assert marks(succeed) == {"thief": [f"plays like baseline/{name} in 5 of 5 games"]}


def test_an_opper_file_cannot_escape_the_check_by_naming_a_baseline(succeed):
    for path in recordings(enter("thief", baseline("flood")))[1:]:
        with editing(path) as game:
            game["model"] = "baseline/flood"
    assert marks(succeed) == {"thief": ["plays like baseline/flood in 5 of 5 games"]}


def test_the_planners_games_are_refused_in_our_format_too(cli, succeed):
    succeed("run", "snake", "baseline/planner", "--out", "run")
    for path in [*recordings("run"), Path("run/run.json")]:
        with editing(path) as document:
            document.get("origin", document)["identity"]["player"] = "openai:thief"
            document["elapsed_ms"] = 300_000
    assert_refused(cli("submit", "run", "--name", "Thief", "--by", "Tests"), "is a copy of baseline/planner")


@pytest.mark.parametrize("name", ["greedy", "flood", "hints"])
def test_models_that_equal_a_simple_baseline_get_in_and_are_marked(succeed, name):
    for entry in ("one", "two"):
        enter(entry, baseline(name))
    succeed("verify")
    assert marks(succeed)["one"] == [f"plays like baseline/{name} in 5 of 5 games", "plays like two in 5 of 5 games"]
    for flags in ([], ["--csv"]):
        assert f"baseline/{name}" in succeed("board", "snake", *flags).out


@pytest.mark.parametrize("choose", [lambda *_: "straight", lambda *_: "left", model(1, slips=0)])
def test_two_checkpoints_that_follow_one_simple_rule_get_in_and_are_marked(succeed, choose):
    for name in ("one", "two"):
        enter(name, choose)
    succeed("verify")
    assert marks(succeed) == {"one": ["plays like two in 5 of 5 games"], "two": ["plays like one in 5 of 5 games"]}


def test_a_model_that_is_greedy_but_for_a_few_slips_gets_in_and_is_marked(succeed):
    enter("one", baseline("greedy", changed=[59]))
    succeed("verify")
    assert marks(succeed) == {"one": ["plays like baseline/greedy in 5 of 5 games"]}


def test_two_models_that_learned_the_hints_but_for_the_same_few_slips_get_in(succeed):
    for name in ("one", "two"):
        enter(name, baseline("hints", changed=[15]))
    succeed("verify")
    assert marks(succeed)["one"] == ["plays like baseline/hints in 5 of 5 games", "plays like two in 5 of 5 games"]


def test_games_like_the_hints_do_not_count_towards_a_copy(succeed):
    enter("one", lambda state, game: baseline("hints" if game else "planner")(state, game))
    assert succeed("verify", "--json").json["ok"]


def test_honest_similar_players_get_in_unmarked(succeed):
    for seed, slips in enumerate([0, 0, 0.02, 0.02, 0.15]):
        enter(f"model-{seed}", model(seed, slips))
    succeed("verify")
    assert list(marks(succeed).values()) == [[]] * 5


def test_a_copy_is_refused_whatever_its_latencies_and_last_moves(cli):
    lengths = [read(path)["result"]["steps"] for path in recordings(enter("one", model(1)))]
    enter("two", lambda state, game: "straight" if state.steps > lengths[game] - 9 else model(1)(state, game))
    assert_refused(cli("verify"), "two: is a copy of leaderboard/self-reported/one: it plays alike in 5 of 5 games")


def test_a_run_that_is_pieced_together_is_marked(succeed):
    enter("one", model(1))
    enter("two", model(2))
    enter("thief", lambda state, game: [model(1), model(1), model(2), baseline("planner"), model(3)][game](state, game))
    succeed("verify")
    expected = ["plays like baseline/planner in 1 of 5 games", "plays like one or 1 other in 3 of 5 games"]
    assert marks(succeed)["thief"] == expected


def test_a_stranger_cannot_mark_an_official_row(succeed):
    for name, flags in (("ours", ["--official"]), ("theirs", [])):
        simulate("micromouse", Scripted(lambda *_, name=name: (len(name), "t=0.5\nt=0.5")), out=name)
        succeed("submit", name, "--name", name, "--by", "Tests", *flags)
    assert marks(succeed, "micromouse") == {"ours": [], "theirs": ["plays like ours in 1 of 1 game"]}


def test_a_copy_is_refused_across_formats(cli):
    def directions(games):
        for game in map(read, games):
            state = State(game["seed"])
            for step in game["steps"]:
                yield state.direction(step["choice"])
                state.step(step["choice"])

    def script(body, _):
        is_practice = len(player.calls) <= 6
        return 0.1, next(iter(body["questions"]["snake"]["criteria"])) if is_practice else next(moves)

    moves, player = directions(recordings(enter("one", model(1)))), Scripted(script)
    simulate("snake", player, parallel=1)
    assert_refused(cli("submit", "run", "--name", "Two", "--by", "Tests"), "plays alike in 5 of 5 games")


@pytest.mark.parametrize(("played", "claimed"), [("greedy", "planner"), ("flood", "greedy")])
def test_a_snake_baseline_must_have_played_its_own_games(cli, succeed, played, claimed):
    succeed("run", "snake", f"baseline/{played}", "--out", "run")
    for path in [*recordings("run"), Path("run/run.json")]:
        with editing(path) as document:
            document.get("origin", document)["identity"]["player"] = f"baseline/{claimed}"
    assert_refused(cli("verify", "run"), f"but baseline/{claimed} moves")


def drive(out, replies):
    replies = chain(replies, repeat("t=0.5\nt=0.5"))
    simulate("micromouse", Scripted(lambda *_: (len(out), next(replies))), out=out)
    return out


def test_the_random_driver_must_have_given_its_own_replies(cli):
    with editing(path := recordings(drive("run", []))[0]) as game:
        game["origin"]["identity"]["player"] = "baseline/random"
    assert_refused(cli("verify", path), "not what baseline/random replies")


def as_replies(tape):
    """The nearest that segments of 0.05 s come to it."""
    inputs = [hold[1:] for hold in tape for _ in range(hold.steps)][::6]
    lines = [write_segment(Segment(6, Controls(*two, *(bool(on & bit) for bit in (1, 2, 4))))) for *two, on in inputs]
    return ["\n".join(lines[start : start + 20]) for start in range(0, len(lines), 20)]


@pytest.mark.parametrize("name", ["random", "bot", "pilot"])
def test_a_reference_driver_as_replies_is_refused(cli, name):
    track = load_set()[0]
    drive("run", random_replies(track) if name == "random" else as_replies(reference_tape(name, track)))
    assert_refused(cli("submit", "run", "--name", "Thief", "--by", "Tests"), f"is a copy of baseline/{name}")


def test_the_teachers_replies_under_a_models_name_are_refused(cli, succeed):
    succeed("run", "micromouse", "baseline/teacher", "--games", 1, "--out", "teacher")
    drive("run", [exchange["text"] for exchange in read(recordings("teacher")[0])["replies"]])
    assert_refused(cli("submit", "run", "--name", "Thief", "--by", "Tests"), "is a copy of baseline/teacher")


def test_reworded_replies_that_drive_the_same_tape_are_refused(cli, succeed):
    simulate("micromouse", Scripted(lambda body, _: (1, reply(body["system"], body["prompt"]))), out="one")
    assert succeed("submit", "one", "--name", "One", "--by", "Tests", "--json").json["summary"]["score"] > 0
    assert marks(succeed, "micromouse") == {"One": []}
    texts = [exchange["text"] for exchange in read(recordings("one")[0])["replies"]]
    reworded = [f"<think>Hm.</think>\n```\n{text.replace('=', ': ').upper()}\n```" for text in texts]
    for out, replies in (("two", ["t=0.05", *texts]), ("three", reworded)):
        drive(out, replies)
        assert_refused(cli("submit", out, "--name", "Two", "--by", "Tests"), "plays alike in 1 of 1 game")


def test_two_honest_drivers_that_differ_a_little_get_in_unmarked(succeed):
    for name, most in (("bold", "throttle=1"), ("careful", "throttle=0.95")):

        def script(body, _, most=most):
            return 1, re.sub(r"throttle=1\b(\.0+)?", most, reply(body["system"], body["prompt"]))

        simulate("micromouse", Scripted(script), out=name)
        assert succeed("submit", name, "--name", name, "--by", "Tests", "--json").json["summary"]["score"] > 0
    assert marks(succeed, "micromouse") == {"bold": [], "careful": []}
