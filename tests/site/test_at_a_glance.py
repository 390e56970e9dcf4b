"""What a visitor needs to judge a row is in view, at any size of window."""

import dataclasses
import re
import shutil

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from arcadebench import load
from arcadebench.leaderboard.ranking import build_leaderboard
from arcadebench.site.builder import build_site
from arcadebench.util.text import figure
from examples.micromouse_endpoint import reply
from tests.browser import scrolls_sideways
from tests.mocks import ROOT
from tests.simulated import Scripted, simulate
from tests.site.conftest import looker, snake
from tests.site.crowds import altered

pytestmark = pytest.mark.slow
LONG = "openrouter:lab/" + "AVeryLongUnbrokenName" * 4
OFFICIAL = "official/micromouse-ppo-policy-with-a-route-and-a-simulator"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    top = tmp_path_factory.mktemp("glance")
    shutil.copytree(ROOT / "leaderboard" / OFFICIAL, top / "leaderboard" / OFFICIAL)
    simulate("micromouse", Scripted(lambda body, _: (0.004, reply(**body))), out=top / "runs/a", name=LONG)
    simulate("micromouse", Scripted(looker), out=top / "runs/b", name=LONG, games=1, view="pixels", clock="wall")
    simulate("snake", snake(1, 0.1, 0.01), out=top / "runs/c", name=LONG, games=2)
    return build_site([top / "runs", top / "leaderboard"], top / "site").index.parent


def right_edge(part):
    box = part.bounding_box()
    return box["x"] + box["width"]


@pytest.mark.parametrize(("width", "height"), [(360, 740), (740, 360), (1280, 720), (1920, 1080)])
def test_names_scores_and_replays_are_in_view(site, visit, width, height):
    page = visit("about:blank", viewport={"width": width, "height": height}, reduced_motion="reduce")
    for path in [*site.glob("*.html"), *site.glob("*/*.html"), *site.glob("*/runs/openrouter*.html")]:
        page.goto(path.as_uri())
        assert not scrolls_sideways(page), path
        for row in page.locator(":is(#leaderboard, .leaders) tbody tr:has(bdi)").all():
            assert right_edge(row.locator("bdi").first) < right_edge(row.locator(".scored small").first) < width, path
        if page.locator("#leaderboard").count():
            assert page.locator(".tabs").bounding_box()["height"] < 60
            assert width < 1280 or right_edge(page.locator("#leaderboard")) < width - 16, path
        assert page.locator(".word").evaluate_all("(all) => all.every((word) => word.offsetHeight < 30)")
        if path.parent.name == "runs":
            expect(page.locator("#viewer")).to_have_attribute("data-state", "ready")
            page.locator(".chooser").evaluate("(chooser) => chooser.scrollIntoView()")
            for part in (".screen canvas", "#scrub", "#play", "#speed"):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_whose_a_row_is_can_be_read_and_searched(site, visit):
    page = visit((site / "index.html").as_uri())
    expect(page.locator("tr", has_text="PPO").locator(".pill").first).to_have_text("official")
    expect(page.locator("tr", has_text=LONG).locator(".pill").first).to_have_text("local run")
    page.get_by_role("link", name="without hints").click()
    expect(page.locator(".opening code")).to_have_text("arcadebench run snake PLAYER --hints none")
    page.goto((site / "micromouse/index.html").as_uri())
    for words, name in ("official", "PPO"), ("trained", "PPO"), ("local", LONG):
        page.get_by_role("searchbox").fill(words)
        expect(page.locator("#leaderboard tbody bdi:visible")).to_have_text([re.compile(name)])
    page.locator("#leaderboard").get_by_role("link", name=LONG).click()
    expect(page.locator(".summary")).to_contain_text(re.compile(r"Seconds per reply†0\.004.*self-hosted", re.DOTALL))


def test_the_games_under_each_cause_add_up_and_waiting_is_one_figure(site, succeed):
    printed = succeed("explain", site.parent / "leaderboard" / OFFICIAL).out.partition("chief cause\n")[2]
    *games, total = map(int, re.findall(r"^\w.*  (\d+)$", printed, re.MULTILINE))
    assert sum(games) == total == 14
    timed = load(site.parent / "runs/b")
    (page,) = (path for path in site.glob("micromouse/runs/openrouter*.html") if "Waiting" in path.read_text("utf-8"))
    assert f"{timed.games[0]['waiting_s']:.2f} s" in page.read_text("utf-8")
    assert "Waiting cost" not in page.read_text("utf-8")


def test_a_row_that_reads_like_the_one_above_says_why_it_ranks_lower(site):
    run = load(site.parent / "runs/a")

    def slower(name, in_tier):
        results = (replace(each, score=each.score - 0.03 * (each.tier == in_tier)) for each in run.results)
        copy = altered(run, name, name=name)
        copy.played = [dataclasses.replace(game, result=own) for game, own in zip(run.played, results, strict=True)]
        return copy

    runs = [slower(*each) for each in (("a", ""), ("b", ""), ("c", "workbench"), ("d", "daily"))]
    assert [(row.rank, [mark.text for mark in row.marks]) for row in build_leaderboard(run.game, runs, run.mode)] == [
        ("=1", []),
        ("=1", []),
        ("3", ["0.01 behind in Campaign"]),
        ("4", ["0.03 behind in Score against the bot"]),
    ]


def test_a_paper_gets_the_scores_alone(site, succeed):
    lines = succeed("board", "micromouse", site.parent / "runs", "--markdown").out.splitlines()
    assert lines[2] == "| Rank | Player | Score against the bot | Campaign |"
    latex = succeed("board", "micromouse", site.parent / "leaderboard", "--latex").out
    assert "trained on the game" in latex and "official" not in latex


@pytest.mark.parametrize(("value", "text"), [(0, "0.0"), (0.004, "0.004"), (0.06, "0.1"), (12.34, "12.3")])
def test_a_small_figure_never_reads_as_zero(value, text):
    assert figure(value, 1) == text
