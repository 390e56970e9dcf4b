import json

import pytest
from typer.testing import CliRunner

from arcadebench.errors import BadInput, Refused
from arcadebench.games.micromouse import commands
from arcadebench.games.micromouse.commands import app
from arcadebench.games.micromouse.mazes.catalog import SET_FILE, find_track, load_set


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def printed(*arguments):
    return json.loads(run(*arguments, "--json").stdout)


def test_list():
    assert [row["maze"] for row in printed("list")["mazes"]] == [track.id for track in load_set()]
    assert [row["place"] for row in printed("list", "--tier", "daily")["mazes"]] == [1, 6, 11, 12, 13, 14]
    assert run("list").stdout.splitlines()[2].split()[:2] == ["1", "daily-2026-12-01"]
    assert isinstance(run("list", "--tier", "ice").exception, BadInput)


def test_what_show_prints_is_timed_as_the_same_maze(tmp_path):
    (tmp_path / "maze.txt").write_text(run("show", "3-4").stdout, "utf-8")
    timed = printed("time", tmp_path / "maze.txt")
    assert (timed["bot_time_s"], timed["wall_hits"]) == (find_track("3-4").bot_time_s, 0)
    assert printed("show", tmp_path / "maze.txt")["layout"] == printed("show", "3-4")["layout"]


def test_time():
    seconds = find_track("1-1").bot_time_s
    assert run("time", "1-1").stdout == f"Workbench 1-1: the bot docks in {seconds:.2f} s, with 0 wall hits.\n"


@pytest.mark.slow
def test_build_set_rebuilds_a_sample_to_the_byte(tmp_path):
    report = printed("build-set", "--first", 14, "--out", tmp_path / "set.jsonl")
    assert (report["mazes"], report["identical"]) == (14, True)
    assert (tmp_path / "set.jsonl").read_bytes().splitlines() == SET_FILE.read_bytes().splitlines()[:14]


def test_build_set_notices_a_changed_set(tmp_path, monkeypatch):
    (tmp_path / "set.jsonl").write_bytes(SET_FILE.read_bytes().replace(b'"bot_steps":', b'"bot_steps":1', 1))
    monkeypatch.setattr(commands, "SET_FILE", tmp_path / "set.jsonl")
    error = run("build-set", "--first", 2).exception
    assert isinstance(error, Refused)
    assert str(error) == "The installed set differs in 1 maze: daily-2026-12-01"


def test_build_set_refuses_a_bad_destination_before_building(tmp_path):
    result = run("build-set", "--out", tmp_path / "missing" / "set.jsonl")
    assert isinstance(result.exception, BadInput)
    assert "Building" not in result.output
