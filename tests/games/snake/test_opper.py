import gzip
import json

import pytest

from arcadebench.games.snake.baselines import greedy_move
from arcadebench.games.snake.engine import State, public_seed
from tests.mocks import editing, read


def opper_game(position):
    state, steps = State(public_seed(position)), []
    while not state.end:
        steps.append({"choice": greedy_move(state), "source": "model", "latencyMs": 90, "costUsd": 0.001, "sig": "x"})
        state.step(steps[-1]["choice"])
    result = {"score": state.score, "steps": state.steps, "end": state.end}
    head = {"format": 1, "game": "snake", "benchVersion": 3, "seed": public_seed(position), "model": "acme/one"}
    return {**head, "steps": steps, "result": result}


def submission(folder, games):
    folder.mkdir(parents=True)
    about = {
        "name": "Acme One",
        "by": "Acme",
        "url": "https://example.com",
        "via": "endpoint",
        "recordedAt": "2026-01-01",
    }
    (folder / "submission.json").write_text(json.dumps({**about, "benchVersion": 3, "games": games}))
    for position in range(games):
        (folder / f"game-{position + 1:02d}.json.gz").write_bytes(
            gzip.compress(json.dumps(opper_game(position)).encode())
        )
    return folder


@pytest.mark.parametrize("name", ["greedy", "random"])
def test_the_published_recordings_verify_and_are_our_baselines_moves(shared, cli, name):
    path = shared / f"snake/opper-{name}.json"
    assert cli("verify", path).status == 0
    assert f"{read(path)['result']['steps']} steps" in cli("show", path).out
    ours = cli("run", "snake", f"baseline/{name}", "--games", 1, "--out", "run", "--json").json["games"][0]
    assert {key: ours[key] for key in ("score", "steps", "end")} == read(path)["result"]
    assert cli("board", "snake", path, "--json").json["rows"][0]["rank"] is None


def test_a_submission_is_a_marked_self_reported_row_wherever_it_lies(cli, here):
    submission(here / "leaderboard/official/acme", 100)
    assert cli("verify").status == 0
    (row,) = cli("board", "snake", "--json").json["rows"]
    assert (row["name"], row["rank"], row["mean"], row["self_reported"]) == ("Acme One", "1", 29.3, True)
    assert (row["latency_ms"], row["cost_per_game_usd"]) == (90, pytest.approx(0.37503))
    assert "Opper's wording" in cli("board", "snake").out


@pytest.mark.parametrize(
    ("forge", "status", "words"),
    [
        (lambda game: game.update(benchVersion=2), 2, "bench version 3"),
        (lambda game: game["result"].update(score=99), 1, "claimed result"),
        (lambda game: game["steps"][0].update(source="fallback"), 1, "step 0: a late step"),
        (lambda game: game.update(seed=5), 1, "not one of the suite's"),
        (lambda game: game.update(opper_game(1)), 1, "repeated seed"),
        (lambda game: game.update(opper_game(50)), 1, "not the suite's seed"),
    ],
)
def test_a_forged_submission_is_refused(cli, here, forge, status, words):
    folder = submission(here / "acme", 2)
    with editing(folder / "game-01.json.gz") as game:
        forge(game)
    printed = cli("verify", folder)
    assert printed.status == status
    assert words in printed.err and "game-01" in printed.err
