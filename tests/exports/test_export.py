import gzip
import json
import shutil
import sys
import tracemalloc
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from arcadebench.exports.export import FORMATS, export
from arcadebench.games.snake.engine import public_seed
from arcadebench.training import reply_reward
from tests.leaderboard.pictured import with_pictures
from tests.mocks import choice, crash, editing, recordings

HOSTILE = "\x1b[2J\u2028\x85 caf\u00e9\nno move"


def lines(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text(encoding="ascii").splitlines()]


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def play(cli):
    def run(*arguments, out="run"):
        printed = cli("run", *arguments, "--out", out, "--json")
        assert printed.status == 0, printed.err
        return printed.json["games"]

    return run


@pytest.fixture
def stumbling(play, endpoint):
    """Two games of Snake, in which the answer at step 2 is no option."""
    server = endpoint(lambda body: choice(HOSTILE if body["state"]["step"] == 2 else crash(body), model="m-1"))
    return server, play("snake", server.url, "--games", 2, "--clock", "paused", "--parallel", 1)


def test_each_line_has_the_exact_request_the_answer_and_the_outcome(cli, stumbling):
    server, games = stumbling
    printed = cli("export", "run", "--out", "out.jsonl", "--json")
    counts = {"games": 2, "lines": 16, "left_out": 0, "public_games": 2}
    assert printed.json == {"run": "run", "out": "out.jsonl", "format": "decisions", **counts}
    written = lines()
    assert json.dumps([line["request"] for line in written]) == json.dumps(server.in_games)
    assert [(line["board"], line["final_score"]) for line in written[::8]] == [(g["board"], g["score"]) for g in games]
    assert [line["played"] for line in written[:4]] == ["right", "right", None, "right"]
    assert (written[2]["answer"]["choice"], written[2]["outcome"]["late"]) == (HOSTILE, "invalid")
    assert [line["outcome"]["end"] for line in written[:8]] == [None] * 7 + ["wall"]
    assert len({tuple(line["answer"]) for line in written}) == 1
    assert written[0]["answer"]["model"] == "m-1"


def test_chat_leaves_out_what_was_not_played_and_says_so(cli, stumbling):
    printed = cli("export", "run", "--out", "out.jsonl", "--format", "chat")
    assert "14 decisions from 2 verified games" in printed.out
    assert "Left out 2 late or unreadable decisions" in printed.out
    assert len(lines()) == 14


def test_chat_is_what_a_chat_model_is_sent_and_should_answer(cli, play, endpoint):
    def complete(body):
        message = {"role": "assistant", "content": "<think>Hm.</think> Right!"}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}

    server = endpoint(complete)
    play("snake", "chat:m", "--base-url", f"{server.url}/v1", "--games", 1, "--clock", "paused")
    cli("export", "run", "--out", "out.jsonl", "--format", "chat")
    answer = {"role": "assistant", "content": '{"choice": "right"}'}
    sent = [{"messages": [*body["messages"], answer]} for body in server.requests if "temperature" not in body]
    assert [{"messages": line["messages"]} for line in lines()] == sent[-8:]


def test_replies_are_exported_as_they_came_and_as_they_were_driven(cli, play, endpoint):
    written = "Onwards:\nt=0.5 throttle=7\nt=0.5"
    server = endpoint(lambda _: {"reply": HOSTILE if len(server.requests) == 2 else written})
    play("micromouse", server.url, "--maze", "1-1")
    cli("export", "run", "--out", "out.jsonl")
    assert [line["request"] for line in lines()] == server.in_games
    assert [line["answer"]["text"] for line in lines()[:2]] == [written, HOSTILE]
    assert cli("export", "run", "--out", "out.jsonl", "--format", "chat", "--json").json["left_out"] == 1
    contents = [message["content"] for message in lines()[0]["messages"]]
    assert contents == [*server.requests[0].values(), "t=0.5 throttle=1\nt=0.5"]


@pytest.mark.parametrize(
    ("boards", "public"),
    [(("--games", 2), 2), (("--suite", "training", "--games", 2), 0), (("--seed", 5, "--seed", public_seed(9)), 1)],
)
def test_public_boards_bring_a_warning(cli, play, boards, public):
    play("snake", "baseline/random", *boards)
    printed = cli("export", "run", "--out", "out.jsonl", "--json")
    assert printed.json["public_games"] == public
    assert ("spoils" in printed.err) == bool(public)


def test_one_recording_and_a_gzipped_file(cli, stumbling):
    cli("export", "run", "--out", "out.jsonl")
    assert cli("export", recordings("run")[1], "--out", "one.jsonl.gz").status == 0
    unpacked = gzip.decompress(Path("one.jsonl.gz").read_bytes())
    assert list(map(json.loads, unpacked.splitlines())) == lines()[8:]


@pytest.mark.parametrize("fault", ["score", "missing"])
def test_a_run_that_does_not_verify_changes_nothing(cli, stumbling, here, fault):
    if fault == "missing":
        recordings("run")[1].unlink()
    else:
        with editing(recordings("run")[1]) as recording:
            recording["result"]["score"] += 1
    Path("out.jsonl").write_text("an earlier export")
    before = files(here)
    printed = cli("export", "run", "--out", "out.jsonl")
    assert (printed.status, files(here)) == (1, before)
    assert fault in printed.err


def test_no_runs_files_are_written_over(cli, play, here):
    play("snake", "baseline/random", "--games", 1)
    play("snake", "baseline/greedy", "--games", 1, out="other")
    Path("link").symlink_to("alone.json")
    Path("shortcut").symlink_to("run")
    Path("alone.json").write_bytes(gzip.decompress(recordings("run")[0].read_bytes()))
    before = files(here)
    for source, out in [
        *(("run", out) for out in ("run/run.json", recordings("run")[0], "link", "other/run.json", "run.json")),
        *(("run", out) for out in ("run", "run/new.jsonl", "shortcut/a", "nowhere/a", "data.json.gz")),
        (recordings("run")[0], "run/run.json"),
        ("alone.json", "alone.json"),
    ]:
        printed = cli("export", source, "--out", out)
        assert (printed.status, files(here)) == (2, before), out
        assert "--out" in printed.err


@pytest.mark.parametrize("player", ["baseline/bot", "baseline/pilot"])
def test_a_player_that_is_asked_nothing_has_no_decisions(cli, play, player):
    play("micromouse", player, "--games", 1)
    printed = cli("export", "run", "--out", "out.jsonl")
    assert (printed.status, Path("out.jsonl").exists()) == (2, False)
    assert f"{player} is asked nothing" in printed.err


def test_a_run_with_nothing_to_learn_from_says_so(cli, play, endpoint):
    play("micromouse", endpoint(lambda _: {"reply": "No."}).url, "--maze", "1-1")
    printed = cli("export", "run", "--out", "out.jsonl", "--format", "chat")
    assert (printed.status, Path("out.jsonl").exists()) == (2, False)
    assert "all late or unreadable" in printed.err


def test_another_benchmarks_wording_is_not_passed_off_as_ours(cli):
    steps = [{"choice": "straight", "source": "model"}] * 8
    result = {"score": 0, "steps": 8, "end": "wall"}
    marks = {"game": "snake", "benchVersion": 3, "format": 1, "model": "m"}
    Path("theirs.json").write_text(json.dumps({**marks, "seed": public_seed(0), "steps": steps, "result": result}))
    printed = cli("export", "theirs.json", "--out", "out.jsonl")
    assert (printed.status, Path("out.jsonl").exists()) == (2, False)
    assert "Opper's wording" in printed.err


def test_an_unknown_format_names_the_known_ones(cli):
    printed = cli("export", "run", "--out", "out.jsonl", "--format", "csv")
    assert printed.status == 2
    assert "decisions or chat" in printed.err


@pytest.mark.slow
def test_it_streams(play):
    play("snake", "baseline/planner", "--games", 5)
    tracemalloc.start()
    export(Path("run"), Path("out.jsonl"), "chat")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < Path("out.jsonl").stat().st_size / 2


def test_prompts_hold_every_decision_with_a_state_for_the_reward(cli, stumbling):
    cli("export", "run", "--out", "chat.jsonl", "--format", "chat")
    assert cli("export", "run", "--out", "out.jsonl", "--format", "prompts", "--json").json["lines"] == 16
    assert [line["prompt"] for line in lines()[:2]] == [line["messages"][:2] for line in lines("chat.jsonl")[:2]]
    rewards = reply_reward(["right"] * 8, [line["state"] for line in lines()[:8]])
    assert min(rewards[:7]) >= 0 and rewards[7] == -1


def test_a_game_without_a_reward_has_no_prompts(cli, play, guess):
    play("guess", f"baseline/{guess.Guess.references[0]}", "--games", 1)
    printed = cli("export", "run", "--out", "out.jsonl", "--format", "prompts")
    assert printed.status == 2 and "has no reward" in printed.err


@pytest.mark.parametrize("form", FORMATS)
def test_parquet_holds_the_same_rows_in_one_schema_for_all_games(cli, play, stumbling, form):
    play("micromouse", "baseline/teacher", "--games", 1, out="mouse")
    for run in ("run", "mouse"):
        for suffix in ("parquet", "jsonl"):
            assert cli("export", run, "--out", f"{run}.{suffix}", "--format", form).status == 0
        rows = pq.read_table(f"{run}.parquet").to_pylist()
        for row in rows:
            row.update({key: json.loads(row[key]) for key in row.keys() & {"request", "outcome"}})
        assert rows == lines(f"{run}.jsonl")
    assert pq.read_schema("run.parquet").equals(pq.read_schema("mouse.parquet"), check_metadata=True)


@pytest.mark.parametrize("form", FORMATS)
def test_screenshots_go_to_parquet_alone_even_after_rows_of_text(cli, play, monkeypatch, form):
    [game] = play("snake", "baseline/random", "--games", 1, out="runs/a")
    play("micromouse", "baseline/teacher", "--games", 1, out="runs/b")
    png = with_pictures(monkeypatch)
    written = cli("export", "runs", "--out", "out.parquet", "--format", form, "--json").json
    pictured = [[{"bytes": png, "path": None}]] * (written["lines"] - game["steps"])
    assert (written["games"], pq.read_table("out.parquet")["images"].to_pylist()) == (
        2,
        [[]] * game["steps"] + pictured,
    )
    refused = cli("export", "runs", "--out", "out.jsonl", "--format", form)
    assert (refused.status, Path("out.jsonl").exists()) == (2, False) and ".parquet" in refused.err


def test_a_large_file_shows_every_type_at_its_top(cli, stumbling, monkeypatch):
    cli("export", "run", "--out", "small.jsonl")
    monkeypatch.setattr("arcadebench.exports.export._TYPED_BY_BYTES", 1)
    cli("export", "run", "--out", "out.jsonl")
    plain = lines("small.jsonl")
    late, ending = plain[2], plain[7]
    assert lines() == [late, ending, *(row for row in plain if row is not late and row is not ending)]


def test_without_the_extra_parquet_says_what_to_install(cli, stumbling, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    printed = cli("export", "run", "--out", "out.parquet")
    assert (printed.status, list(Path().glob("*parquet*"))) == (2, [])
    assert ".[parquet]" in printed.err


def test_min_score_leaves_out_whole_games(cli, play):
    scores = sorted(game["score"] for game in play("snake", "baseline/greedy", "--games", 3))
    printed = cli("export", "run", "--out", "out.parquet", "--min-score", scores[1], "--json").json
    assert (printed["games"], printed["below_min_score"], printed["public_games"]) == (2, 1, 2)
    kept = pq.read_table("out.parquet")["final_score"].to_pylist()
    assert set(kept) == set(scores[1:]) and len(kept) == printed["lines"] > 256
    for score in (1000, "nan"):
        printed = cli("export", "run", "--out", "out.jsonl", "--min-score", score)
        assert printed.status == 2 and "--min-score" in printed.err


def test_a_folder_of_runs_is_one_dataset_with_each_game_once(cli, play):
    play("snake", "baseline/random", "--games", 2, out="runs/a")
    play("micromouse", "baseline/teacher", "--games", 1, out="runs/deeper/b")
    play("micromouse", "baseline/bot", "--games", 1, out="runs/c")
    shutil.copytree("runs/a", "runs/copy")
    printed = cli("export", "runs", "--out", "runs/out.jsonl", "--json")
    assert printed.json["games"] == len({line["board"] for line in lines("runs/out.jsonl")}) == 3
    assert "baseline/bot is asked nothing" in " ".join(printed.err.split())
    recordings("runs/deeper/b")[0].unlink()
    assert (cli("export", "runs", "--out", "out.jsonl").status, Path("out.jsonl").exists()) == (1, False)
