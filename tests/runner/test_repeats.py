import json
import random
import shutil
import statistics
from pathlib import Path

import pytest

import arcadebench
from arcadebench.contract.game import find_game
from arcadebench.contract.player import Answer
from arcadebench.server.rebuilding import snapshot_of
from arcadebench.site.builder import build_site
from tests.mocks import crash, editing, greedy, read, recordings
from tests.simulated import Scripted, simulate


def erratic(seed=0):
    """Eats for a while and then crashes, at a cent a call, so that its repeats differ."""
    dice = random.Random(seed)

    def script(body, _):
        choose = greedy if body["state"]["step"] < dice.randint(5, 25) else crash
        return dice.uniform(0.01, 0.1), Answer(choice=choose(body), cost_usd=0.01)

    return Scripted(script)


def play(player=None, **options):
    return simulate("snake", player or erratic(), **{"clock": "paused", "games": 3, **options})


def slots(run):
    return [(game["repeat"], game["board"]) for game in run.games]


def test_raising_repeats_or_games_extends_the_run(succeed):
    once = play().runs[0]
    names = [path.name for path in recordings("run")]
    thrice = play(erratic(1), repeats=3).runs[0]
    boards = [game["board"] for game in once.games]
    assert thrice.games[:3] == once.games and thrice.summary["reused"] == 3
    assert slots(thrice) == [(repeat, board) for repeat in (1, 2, 3) for board in boards]
    assert {*names, names[0].replace(".json", "-r3.json")} < {path.name for path in recordings("run")}
    means = [statistics.fmean(game["score"] for game in thrice.games[first::3]) for first in range(3)]
    assert len({game["score"] for game in thrice.games}) > 1
    assert [thrice.summary[key] for key in ("mean", "best", "std_error", "repeats")] == pytest.approx(
        [statistics.fmean(means), max(means), statistics.stdev(means) / 3**0.5, 3]
    )
    assert play(games=4, repeats=2).runs[0].summary["reused"] == 6
    (row,) = succeed("board", "snake", "run", "--json").json["rows"]
    assert (row["games"], row["repeats"], row["unranked"].split(";")[0]) == (8, 2, "4 of 100")
    assert "mean of 2 repeats" in row["marks"] and len(arcadebench.load("run").games) == 11


def test_the_cap_stops_a_later_round_and_no_answer_is_paid_for_twice(succeed):
    player = Scripted(lambda body, _: (0, Answer(choice=crash(body), cost_usd=1)))
    stopped = play(player, repeats=2, parallel=1, max_cost=37)
    assert stopped.stop and [repeat for repeat, _ in slots(stopped.runs[0])] == [1, 1, 1, 2]
    assert [path.name[:7] for path in Path("run").glob("*.journal")] == ["002-r2."]
    assert succeed("board", "snake", "run", "--json").json["rows"][0]["games"] == 3
    whole = play(player, repeats=2).runs[0]
    assert whole.summary["cost_usd"] == 48 and whole.flaw is None
    assert (
        whole.summary["spent_usd"]
        == len(player.calls)
        == 48
        + sum(
            attempt.get("progress", 0)
            for attempt in read(Path("run/run.json"))["attempts"]
            if attempt["outcome"] == "warm-up"
        )
    )


def test_a_removed_repeat_is_noticed(cli):
    play(repeats=2)
    next(Path("run").glob("002-*-r2.json.gz")).unlink()
    assert "-r2 is missing" in cli("verify", "run").err
    assert "played again" in play(repeats=2).runs[0].flaw


@pytest.mark.parametrize(
    ("change", "words"),
    [({"repeat": 1}, "a repeated seed"), ({"repeat": 3}, "is not listed"), ({"position": 2}, "a repeated seed")],
)
def test_a_recording_cannot_pass_for_another_repeat(cli, change, words):
    play(repeats=2, games=2, suite="words")
    with editing(next(Path("run").glob("002-*-r2.json.gz"))) as recording:
        recording["origin"] |= change
    assert words in cli("verify", "run").err


@pytest.mark.parametrize("options", [["--repeats", 0], ["--repeats", 101], ["--repeats", 11, "--games", 1000]])
def test_too_many_repeats_are_refused(cli, here, options):
    printed = cli("run", "snake", "baseline/greedy", *options)
    assert printed.status == 2 and "--repeats" in printed.err and not any(here.iterdir())


def test_compare_averages_the_repeats_that_both_played(succeed):
    ours, theirs = (play(erratic(n), games=6, repeats=n, out=Path(str(n)), name=str(n)).runs[0] for n in (3, 2))
    succeed("run", "snake", "baseline/random", "--games", 6, "--out", "random")
    models, reference, _ = succeed("compare", "3", "2", "random", "--json").json["pairs"]
    gap = statistics.fmean(game["score"] for game in ours.games[:12]) - theirs.summary["mean"]
    assert (models["boards"], models["games"], models["difference"]) == (6, 12, pytest.approx(gap))
    assert "3 and 2 repeats" in models["cautions"][0] and reference["games"] == 18


def test_export_and_the_site_hold_every_repeat(succeed, here, few_references, monkeypatch):
    for game in ("snake", "micromouse"):
        monkeypatch.setattr(type(find_game(game)), "ranking_games", 2)
    run = play(repeats=2, games=2, out=Path("runs/a")).runs[0]
    shutil.copytree("runs/a", "runs/twin")
    succeed("export", "runs", "--out", "rows.jsonl")
    rows = list(map(json.loads, Path("rows.jsonl").read_text().splitlines()))
    assert {(row["repeat"], row["board"]) for row in rows} == set(slots(run))
    assert len(rows) == sum(game["steps"] for game in run.games)
    site = build_site([Path("runs")], here / "site")
    (entry,) = (entry for entry in site.leaderboards[0].rows if not entry.is_reference)
    scripts, page = [entry.script(played) for played in run.played], (here / "site" / entry.page).read_text()
    assert len({(here / "site" / script).read_bytes() for script in scripts}) == 4
    assert all(script in page for script in scripts) and f'value="{run.games[0]["board"]}-r2"' in page
    served = snapshot_of(site)
    (model,) = (model for model in served.models["snake"] if not model.reference)
    assert list(model.results.values()) == run.results[:2]
    assert [served.replays[script][1] for script in scripts] == [game["board"] for game in run.games]


def test_a_submission_with_repeats_has_no_gap_and_no_copied_repeat(cli, succeed, monkeypatch):
    def submit(name):
        return cli("submit", name, "--name", name, "--by", "Tests")

    monkeypatch.setattr(type(find_game("snake")), "ranking_games", 3)
    play(repeats=2, clock="wall", out=Path("honest"))
    assert submit("honest").status == 0 and succeed("verify", "leaderboard", "--json").json["games"] == 6

    play(erratic(1), repeats=2, clock="wall", out=Path("gap"))
    shutil.copytree("gap", "copied")
    next(Path("gap").glob("002-*-r2.json.gz")).unlink()
    with editing(Path("gap/run.json")) as manifest:
        manifest["attempts"] = [
            each for each in manifest["attempts"] if (each.get("repeat"), each.get("position")) != (2, 1)
        ]
    assert "game 2 of round 2 is missing" in submit("gap").err

    second, first = recordings("copied")[:2]
    with editing(second) as recording:
        recording |= {**read(first), "origin": recording["origin"]}
    assert "is a copy of another repeat" in submit("copied").err
