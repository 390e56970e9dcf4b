import dataclasses
import json
import shutil
import statistics
from functools import partial
from pathlib import Path

import msgspec
import pytest

import arcadebench
from arcadebench.games.snake.baselines import BASELINES
from arcadebench.games.snake.engine import State, public_seed
from arcadebench.games.snake.question import board_rows
from arcadebench.leaderboard.compare import compare_runs
from arcadebench.util.stats import holm_level, paired_difference
from benchmarks import coverage
from tests.mocks import crash, greedy, read, recordings
from tests.simulated import Scripted, simulate
from tests.site.crowds import altered


def baseline(cli, name, out, *options):
    return cli("run", "snake", f"baseline/{name}", "--out", out, *options, "--json").json


def test_a_paired_difference_over_the_boards_that_both_played(cli):
    flood, other = baseline(cli, "flood", "a", "--games", 14), baseline(cli, "greedy", "b", "--games", 20)
    gaps = [one["score"] - two["score"] for one, two in zip(flood["games"], other["games"], strict=False)]
    (pair,) = cli("compare", "b", "a", "--json").json["pairs"]
    margin = 2.1604 * statistics.stdev(gaps) / 14**0.5  # Student's point for 13 degrees
    assert (pair["games"], pair["better"], pair["difference"]) == (
        14,
        "baseline/flood",
        pytest.approx(-statistics.mean(gaps)),
    )
    assert pair["interval"] == pytest.approx([pair["difference"] - margin, pair["difference"] + margin], abs=1e-3)
    assert [pair["wins"], pair["ties"]] == [sum(gap < 0 for gap in gaps), gaps.count(0)]
    assert pair["wins"] + pair["losses"] + pair["ties"] == pair["boards"] == 14
    assert pair["largest"][0]["second"] - pair["largest"][0]["first"] == max(gaps)
    assert "baseline/flood is better" in cli("compare", "a", "b").out


def test_an_unsettled_pair_says_how_many_more_games_it_needs(cli):
    mixed = Scripted(
        lambda body, _: (0, greedy(body) if body["state"]["step"] < 40 or body["state"]["step"] % 50 else crash(body))
    )
    simulate("snake", mixed, games=6, clock="fast", out="a")
    for name, out, games in (("greedy", "b", 6), ("random", "c", 1)):
        baseline(cli, name, out, "--games", games)
    close, single, _ = cli("compare", "a", "b", "c", "--json").json["pairs"]
    assert close["better"] is None and f"about {close['more_games']} more games" in close["verdict"]
    assert (single["interval"], single["verdict"]) == (None, "Too few games to tell.")
    assert "same on every board" in cli("compare", "a", "a").out


def with_scores(run, name, scores):
    played = [
        dataclasses.replace(each, result=msgspec.structs.replace(each.result, score=score))
        for each, score in zip(run.played, scores, strict=False)
    ]
    return dataclasses.replace(altered(run, name=name), played=played)


def test_fourteen_wins_of_fourteen_are_a_win_and_the_text_says_why_the_interval_holds_zero(succeed):
    for name in ("bot", "pilot"):
        succeed("run", "micromouse", f"baseline/{name}", "--out", name)
    (pair,) = succeed("compare", "bot", "pilot", "--json").json["pairs"]
    assert (pair["wins"], pair["better"], pair["p_value"], pair["cautions"]) == (14, "baseline/bot", 2 / 2**14, [])
    assert "Of 14 boards it won 14, lost 0 and tied 0 (p < 0.001)" in succeed("compare", "bot", "pilot").out
    run = arcadebench.load("bot")
    (pair,) = compare_runs([run, with_scores(run, "Close", [97] * 14)])
    assert pair.better == "baseline/bot" and pair.interval[0] < 0 and "still holds zero, since" in pair.verdict
    (pair,) = compare_runs([run, with_scores(run, "Mixed", [90, 109] * 7)])
    assert pair.more_games > 166 and "public boards are too few" in pair.verdict


@pytest.fixture
def scoring(cli):
    """Makes a Snake run with given scores."""
    baseline(cli, "random", "run", "--games", 18)
    return partial(with_scores, arcadebench.load("run"))


def test_a_pair_that_is_settled_alone_may_not_be_among_many_and_the_text_says_why(scoring):
    runs = [scoring(name, [score] * 6) for name, score in zip("ABC", (9, 8, 7), strict=True)]
    assert next(compare_runs(runs[:2])).verdict == "A is better."
    for pair in compare_runs(runs):
        assert pair.better is None and pair.interval[0] > 0 and "among this many pairs" in pair.verdict
    (pair,) = compare_runs([scoring("A", [9] * 5 + [8]), runs[1]])
    assert pair.better is None and pair.interval[0] > 0 and "these wins and losses can still be luck" in pair.verdict


def test_holms_level_rises_with_each_pair_that_passes():
    assert holm_level([0.04, 0.001, 0.03]) == 0.025
    assert holm_level([0.04, 0.001, 0.02]) == holm_level([]) == 0.05
    assert holm_level([0.02] * 3) == 0.05 / 3


def test_a_table_of_eight_equal_players_seldom_has_any_verdict():
    assert 0 < coverage.false_tables(partial(coverage.snake_scores, 16), paired_difference, trials=150) <= 0.06


def test_two_losses_and_sixteen_ties_need_enough_games_for_four_more_losses(scoring):
    (pair,) = compare_runs([scoring("A", [2] * 2 + [5] * 16), scoring("B", [5] * 18)])
    assert (pair.wins, pair.losses, pair.ties, pair.more_games) == (0, 2, 16, 53)


@pytest.mark.parametrize("leads", coverage.UNSETTLED.values())
def test_the_games_that_are_advised_usually_settle_it(leads):
    assert coverage.settled_as_advised(leads, trials=200) > 0.75


def test_a_folder_is_compared_within_each_game_and_suite(cli, here):
    for name in ("greedy", "random"):
        baseline(cli, name, f"runs/{name}", "--games", 6)
    baseline(cli, "greedy", "runs/private", "--games", 1, "--suite", "words")
    cli("run", "micromouse", "baseline/bot", "baseline/pilot", "--games", 1, "--out", "runs/mouse")
    shutil.copytree("runs/greedy", "runs/twin")
    found = cli("compare", "runs", "--json").json
    assert [(pair["first"], pair["second"], pair["better"]) for pair in found["pairs"]] == [
        ("baseline/greedy", "baseline/random", "baseline/greedy"),
        ("baseline/bot", "baseline/pilot", None),
    ]
    assert list(map(Path, found["left_out"])) == [Path("runs/private")] and cli("compare", "--json").json == found
    recordings("runs/twin")[0].unlink()
    printed = cli("compare", "runs")
    assert printed.status == 1 and "is missing" in printed.err and "baseline/greedy is better" in printed.out
    (here / "empty").mkdir()
    assert "no two runs" in cli("compare", "empty").err


def test_what_cannot_be_compared_is_refused(cli):
    baseline(cli, "greedy", "a", "--games", 1)
    baseline(cli, "greedy", "b", "--seed", 1)
    cli("run", "micromouse", "baseline/bot", "--games", 1, "--out", "c")
    for others, words in ((["b"], "no board in common"), (["c"], "different games"), ([], "two runs")):
        printed = cli("compare", "a", *others)
        assert printed.status == 2 and words in printed.err


def test_a_private_suite_comes_from_its_phrase_which_is_never_stored(cli, here):
    phrases = ["caf\u00e9 canary", " cafe\u0301  canary ", "another"]
    runs = [baseline(cli, "greedy", f"runs/{n}", "--games", 3, "--suite", phrase) for n, phrase in enumerate(phrases)]
    seeds = [[game["seed"] for game in run["games"]] for run in runs]
    assert seeds[0] == seeds[1] and not set(seeds[0]) & {*seeds[2], *map(public_seed, range(100))}
    assert "canary" not in json.dumps([read(path) for path in here.glob("runs/*/*.json*")])
    assert cli("verify").status == 0
    assert "private suite" in cli("submit", "runs/0", "--name", "n", "--by", "b").err


def test_private_mazes_are_of_the_same_tiers(cli):
    private = cli(
        "run", "micromouse", "baseline/pilot", "--games", 2, "--suite", "words", "--out", "run", "--json"
    ).json
    assert [game["tier"] for game in private["games"]] == ["daily", "workbench"]
    assert read(recordings("run")[0])["embedded"]["bot_steps"] and cli("verify", "run").status == 0


@pytest.mark.slow
def test_memorising_the_public_games_shows_as_a_gap_and_flood_shows_none(cli):
    memory = {}
    for position in range(8):
        state = State(public_seed(position))
        moves = BASELINES["planner"](state)
        while not state.end:
            move = next(moves)
            memory[state.steps, *board_rows(state)] = state.direction(move)
            state.step(move)
    parrot = Scripted(lambda body, _: (0, memory.get((body["state"]["step"], *body["state"]["board"])) or crash(body)))
    simulate("snake", parrot, games=8, clock="fast", out="parrot")
    simulate("snake", parrot, games=8, clock="fast", out="parrot-private", suite="words")
    baseline(cli, "flood", "flood", "--games", 30)
    baseline(cli, "flood", "flood-private", "--games", 30, "--suite", "words")
    memorised, honest = (
        cli("compare", name, f"{name}-private", "--json").json["pairs"][0] for name in ("parrot", "flood")
    )
    assert not memorised["paired"] and memorised["interval"][0] > 40
    assert honest["interval"][0] < 0 < honest["interval"][1]


def test_many_runs_get_one_table_and_progress(succeed, monkeypatch):
    monkeypatch.setattr("arcadebench.util.terminal._PROGRESS_EVERY_S", 0)
    for name, player in zip("ABCDEF", ["random"] * 4 + ["greedy"] * 2, strict=True):
        succeed("run", "snake", f"baseline/{player}", "--games", 10, "--name", name)
    printed = succeed("compare")
    rows = [line.split() for line in printed.out.splitlines() if line.strip()[:1].isdigit()]
    assert [row[-3:] for row in rows[::2]] == [["3-6", "2", "-"], ["-", "4-6", "1-2"], ["3-4,", "6", "1-2"]]
    assert "60 games" in printed.err and "15 of 15 pairs" in printed.err
    assert len(succeed("compare", "--json").json["pairs"]) == 15
