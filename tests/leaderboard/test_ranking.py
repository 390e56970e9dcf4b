import csv
import io
import shutil

import pytest

from arcadebench.contract.game import find_game
from arcadebench.contract.records import Identity, Suite
from arcadebench.games.snake.scoring import SnakeScorer
from arcadebench.store.run import model_of, why_unranked
from arcadebench.util import stats
from tests.mocks import crash, editing, recordings
from tests.simulated import Scripted, simulate
from tests.site.crowds import altered


def crashing(out, **options):
    return simulate("snake", Scripted(lambda body, _: (0.1, crash(body))), out=out, parallel=50, **options)


def test_the_published_ranks():
    published = [
        (48.8, 1.152),
        (37.94, 1.234),
        (25.05, 0.864),
        (20.06, 0.786),
        (9.87, 0.502),
        (6.97, 0.48),
        (6.71, 0.616),
        (0.34, 0.057),
    ]
    rows = [{"mean": mean, "std_error": error} for mean, error in published]
    assert SnakeScorer().ranks(rows) == ["1", "2", "3", "4", "5", "=6", "=6", "8"]


def test_a_tie_is_measured_from_the_first_row_of_its_group():
    assert SnakeScorer().ranks([{"mean": mean, "std_error": 1} for mean in (10, 8, 6)]) == ["=1", "=1", "3"]


def test_only_whole_wall_clock_runs_rank_and_the_others_say_why(cli):
    crashing("runs/whole", name="whole", games=103)
    crashing("runs/part", name="part", games=5)
    crashing("runs/fast", name="fast", clock="fast")
    crashing("runs/custom", name="custom", seed=[1])
    crashing("runs/private", name="private", suite="a phrase")
    cli("run", "snake", "baseline/greedy", "--games", 2)
    rows = cli("board", "snake", "--json").json["rows"]
    assert {row["name"]: (row["rank"], row["unranked"], row["games"]) for row in rows} == {
        "whole": ("1", None, 100),
        "part": (None, "5 of 100", 5),
        "fast": (None, "fast clock", 100),
        "custom": (None, "custom boards", 1),
        "baseline/greedy": (None, "reference player", 2),
        "private": ("1", None, 100),
    }
    assert [row["name"] for row in (rows[0], *rows[-2:])] == ["whole", "baseline/greedy", "private"]
    out = cli("board", "snake", "--details").out
    assert "reference player; 2 of 100" in out
    assert "Snake, private" in out and "Rows tie" in out and "as reported" in " ".join(out.split())


def test_standing_comes_from_the_folder_and_a_run_found_twice_is_one_row(cli):
    crashing("runs/one", games=2)
    for standing in ("self-reported", "official"):
        shutil.copytree("runs/one", f"leaderboard/{standing}/one")
        (row,) = cli("board", "snake", "--json").json["rows"]
        assert (row["standing"], row["self_reported"]) == (standing, standing == "self-reported")
    shutil.copytree("runs/one", "elsewhere/self-reported/official/one")
    assert cli("board", "snake", "elsewhere", "--json").json["rows"][0]["standing"] == "self-reported"


def test_a_forged_run_is_left_off_and_does_not_hide_the_others(cli):
    crashing("runs/honest", games=1, name="honest")
    crashing("runs/forged", games=1, name="forged")
    with editing(recordings("runs/forged")[0]) as game:
        game["result"]["score"] = 50
    printed = cli("board", "snake", "--json")
    assert (printed.status, [row["name"] for row in printed.json["rows"]]) == (1, ["honest"])


@pytest.mark.parametrize("name", ["=SUM(A1)", "[bold red]x[/]", "\x1b]0;owned\x07\x1b[2J", "@a\r\n+b", "\u202egnp.exe"])
def test_a_name_stays_text(cli, name):
    crashing("runs/one", games=1, name=name)
    for command in (("board", "snake"), ("verify",), ("show", recordings("runs/one")[0]), ("board", "snake", "--json")):
        assert not set(cli(*command).out) & set("\x1b\x07\r\u202e")
    assert cli("board", "snake", "--json").json["rows"][0]["name"] == name
    (row,) = csv.DictReader(io.StringIO(cli("board", "snake", "--csv").out))
    assert row["name"][0] not in "=+-@" and row["mean"] == "0.0"
    assert "[bold red]" not in name or name in cli("board", "snake").out


@pytest.mark.parametrize(
    ("degrees", "point"), [(1, 12.7062), (2, 4.3027), (5, 2.5706), (13, 2.1604), (99, 1.9842), (9999, 1.9602)]
)
def test_students_t(degrees, point):
    assert stats.t_95(degrees) == pytest.approx(point, abs=1e-4)


def test_the_pareto_frontier():
    assert stats.pareto_frontier([(50, 1), (50, 1), (50, 2), (80, 9), (40, 1), (10, 0)]) == [
        True,
        True,
        False,
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("changes", "reasons"),
    [
        ({}, None),
        ({"suite": Suite("private", "abc")}, None),
        ({"suite": Suite("custom", boards=("7",))}, ["custom boards"]),
        ({"player": "baseline/greedy", "history": 1}, ["reference player"]),
        ({"instructions": "Go left.", "history": 2}, ["own instructions", "history of 2 turns"]),
        ({"prompt_version": 0}, ["an older version of the rules or prompt"]),
    ],
)
def test_a_description_alone_may_keep_a_run_from_ranking(changes, reasons):
    game = find_game("snake")
    rules, prompt, _ = (mode := game.mode({})).newest()
    usual = {"rules_version": rules, "prompt_version": prompt, "suite": Suite("public"), "player": "chat:m"}
    found = why_unranked(game, Identity(game="snake", settings=dict(mode.settings), **usual | changes))
    assert (found and [reason.text for reason in found]) == reasons


def test_a_model_is_known_by_its_name_or_else_by_its_address_and_weights(here):
    (run,) = simulate("snake", Scripted(lambda body, _: (0.1, crash(body))), games=1).runs
    assert model_of(run) == model_of(altered(run, effort="high")) != model_of(altered(run, player_hash="retrained"))
    assert model_of(altered(run, name="M")) == model_of(altered(run, name="M", player="http://other")) != model_of(run)
