"""Snake's second leaderboard, whose runs the main one lists too."""

from pathlib import Path

import pytest

from arcadebench.contract.game import find_game
from tests.mocks import greedy, read
from tests.simulated import Scripted, simulate


@pytest.fixture(autouse=True)
def entries(monkeypatch, succeed):
    """A model that plays well, but too slowly for the clock."""
    monkeypatch.setattr(find_game("snake"), "ranking_games", 2)
    for clock in ("wall", "paused"):
        simulate("snake", Scripted(lambda body, _: (0.6, greedy(body))), clock=clock, out=clock)
        succeed("submit", clock, "--name", "Slow", "--by", "Tests")


def listed(rows):
    return [(row["name"], row["clock"], row["rank"], row["unranked"]) for row in rows]


MAIN = [("Slow", "wall", "1", None), ("Slow", "paused", None, "paused clock")]
PAUSED = [("Slow", "paused", "1", None)]
GREEDY = [("baseline/greedy", "wall", None, "reference player")]


def test_a_paused_run_ranks_on_its_own_leaderboard_and_is_listed_on_the_main_one(succeed):
    assert sorted(path.name for path in Path("leaderboard/self-reported").iterdir()) == [
        "snake-paused-slow",
        "snake-slow",
    ]
    succeed("verify")
    succeed("run", "snake", "baseline/greedy")
    main, paused = (succeed("board", "snake", *flags, "--json").json["rows"] for flags in ([], ["--clock", "paused"]))
    assert (listed(main), listed(paused)) == (MAIN + GREEDY, PAUSED + GREEDY)
    assert not any("plays like Slow" in mark for row in main for mark in row["marks"])
    assert succeed("board", "snake", "--clock", "paused").out.startswith("Snake in paused time\n")


def test_a_reference_player_is_listed_once_in_paused_time(succeed):
    succeed("run", "snake", "baseline/greedy")
    succeed("run", "snake", "baseline/greedy", "--clock", "paused")
    succeed("run", "snake", "baseline/flood", "--suite", "other boards")
    rows = succeed("board", "snake", "--clock", "paused", "--json").json["rows"]
    assert listed(rows) == [*PAUSED, ("baseline/greedy", "paused", None, "reference player")]


def test_the_site_shows_what_time_costs(succeed, few_references):
    succeed("site", "--out", "site")
    main, paused = (read(Path(f"site/snake/{name}.json"))["rows"] for name in ("board", "paused"))
    assert (listed(main), listed(paused)) == (MAIN + GREEDY, PAUSED + GREEDY)
    lost = paused[0]["mean"] - main[0]["mean"]
    (across,) = succeed("board", "snake", "--json").json["across_modes"]
    assert across["loses"] == {"time": lost} and lost > 10
    page = Path("site/snake/paused.html").read_text("utf-8")
    assert "Lost to time" in page and f">{lost:.1f}<" in page
    replays = [page.read_text("utf-8") for page in Path("site/snake/runs").glob("*.html")]
    assert sorted(("in paused time</a> ·" in page, "Rank 1" in page) for page in replays) == [
        (False, False),
        (False, False),  # the reference player without hints
        (False, True),
        (True, True),
    ]


def test_a_folder_of_runs_is_still_compared_across_clocks(succeed):
    (pair,) = succeed("compare", "leaderboard", "--json").json["pairs"]
    assert any("clock differs" in caution for caution in pair["cautions"]) and pair["across_modes"]


def test_the_demo_shows_the_leaderboard_folder(succeed, few_references, monkeypatch):
    monkeypatch.setattr(find_game("micromouse"), "ranking_games", 1)
    boards = succeed("demo", "--json").json["boards"]
    assert (listed(boards["snake"]["rows"]), listed(boards["snake/paused"]["rows"])) == (MAIN + GREEDY, PAUSED + GREEDY)
    first_page = Path("demo/site/index.html").read_text("utf-8")
    assert first_page.count("<bdi>Slow</bdi></a> <span") == 2
