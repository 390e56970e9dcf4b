"""The built site in Chromium. `visit` fails any test that meets a console error or an outside request."""

import pytest
from playwright.sync_api import expect

from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.snake.engine import State, public_seed
from arcadebench.games.snake.question import build_question
from arcadebench.store.load import load_run
from tests.site.pages import HOSTILE_SHOWN, run_page

STILL = {"reduced_motion": "reduce"}


def names(page, table="#leaderboard"):
    return page.locator(f"{table} tbody .player bdi:visible").all_inner_texts()


def slot(page, name):
    return page.locator(f"[data-slot={name}]")


def picture(page, canvas=".screen canvas"):
    return page.locator(canvas).first.evaluate("(canvas) => canvas.toDataURL()")


def test_sorting_keeps_the_groups_apart_and_missing_values_last(top, visit):
    page = visit(f"{top}/snake/index.html")
    assert names(page)[:3] == ["Zoë dear", "cheap", "beaten"]
    cost = page.get_by_role("button", name="Cost per game")
    cost.click()
    assert names(page)[:4] == ["cheap", "Zoë dear", "beaten", "Acme One"]
    cost.press("Enter")
    assert names(page)[:4] == ["beaten", "Zoë dear", "cheap", "Acme One"]
    expect(page.locator("[aria-sort=descending]")).to_contain_text("Cost per game")
    page.get_by_role("button", name="Player").click()
    assert names(page)[:3] == ["beaten", "cheap", "Zoë dear"] and names(page)[-1] == "baseline/random"
    page.get_by_role("button", name="Latency").click()
    assert names(page)[:3] == ["cheap", "beaten", "Zoë dear"]  # 20, 100 and 200 ms, as numbers


def test_search_narrows_the_tables_and_the_charts(top, visit):
    page = visit(f"{top}/snake/index.html")
    best = page.locator("#chart-cost_per_game_usd .point.best")
    assert {point.text_content().partition(":")[0] for point in best.all()} == {"Zoë dear", "cheap"}  # only ranked ones
    page.get_by_role("searchbox").fill(" DEAR zoe")
    assert names(page) == ["Zoë dear"]
    expect(page.get_by_role("status")).to_have_text("1 of 11 players")
    expect(page.locator(".point:not(.unmatched)")).to_have_count(2)
    page.goto(f"{top}/micromouse/index.html")
    page.get_by_role("searchbox").fill("pilot")
    assert names(page) == names(page, "#grid") == names(page, "#tiers") == ["baseline/pilot"]


def test_a_square_of_the_grid_opens_its_run(top, visit, field):
    page = visit(f"{top}/micromouse/index.html", **STILL)
    result, squares = load_run(field / "driver").results[1], page.locator("#grid tbody tr")
    assert [row.locator("td a.reached").count() for row in squares.all()] == [2, 0, 14, 14, 14, 0]
    squares.first.locator("td a").first.focus()
    for key in ("ArrowDown", "ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#choice")).to_have_value(result.maze)
    expect(slot(page, "verdict")).to_have_text(f"Reply 1 of {result.replies}")
    expect(slot(page, "ghost")).to_have_text(f"{result.bot_time_s:.2f} s")
    page.keyboard.press("ArrowRight")
    expect(slot(page, "request")).to_contain_text("clock: 1.00 s")
    expect(slot(page, "reply")).to_contain_text("t=0.05 throttle=")
    page.locator("#scrub").press("End")
    expect(slot(page, "verdict")).to_have_text(f"At the dock in {result.time_s:.2f} s")


@pytest.mark.slow
def test_a_snake_replay_plays_pauses_scrubs_and_links_to_a_moment(top, visit, field):
    page = visit(f"{top}/snake/index.html", **STILL)
    page.locator("#leaderboard").get_by_role("link", name="Zoë dear").click()
    first, second = load_run(field / "Zo").results[:2]
    expect(page.locator("#clock")).to_have_text(f"Step 0 of {first.steps}")
    expect(page.locator(".options p")).to_have_text(list(build_question(State(public_seed(0))).options.values()))
    expect(page.locator(".options .chosen .percent")).to_have_text("80%")
    expect(slot(page, "latency")).to_have_text("200 ms")
    before = picture(page)
    page.locator("#speed").select_option("16")
    page.get_by_role("button", name="Play", exact=True).click()
    expect(slot(page, "verdict")).to_contain_text(f"with {first.score} apples")
    assert picture(page) != before

    page.locator("#games").get_by_role("link", name=second.board).click()
    expect(page.locator("#clock")).to_have_text(f"Step 0 of {second.steps}")
    page.locator("#speed").select_option("0.25")
    page.locator("#play").press("Space")
    expect(page.locator("#play")).to_have_text("Pause")
    page.locator("#scrub").fill("5")
    expect(page.locator("#play")).to_have_text("Play")
    shared = visit(page.locator("#moment").evaluate("(link) => link.href"))
    expect(shared.locator("#clock")).to_have_text(f"Step 5 of {second.steps}")
    assert picture(shared) == picture(page)


def test_opper_s_probabilities_are_read_by_move(built, visit):
    page = visit(run_page(built, "snake", "acme").as_uri(), **STILL)
    expect(page.locator(".options li", has_text="Go down").locator(".percent")).to_have_text("70%")


def test_hostile_names_and_replies_stay_text(built, visit):
    page = visit(f"{run_page(built, 'snake', '1-1').as_uri()}#{public_seed(0)}@1")
    expect(page.locator("h1")).to_have_text(HOSTILE_SHOWN)
    expect(slot(page, "verdict")).to_have_text("Late (timeout), so the fallback went right")
    page.keyboard.press("ArrowRight")
    expect(slot(page, "said")).to_have_text(HOSTILE_SHOWN)
    page.goto(f"{run_page(built, 'micromouse', '1-1').as_uri()}#{load_set()[0].id}@240")
    expect(slot(page, "reply")).to_have_text(f"{HOSTILE_SHOWN} — the retry — {HOSTILE_SHOWN}")
    expect(slot(page, "driven")).to_contain_text("coasted")
    assert page.locator("img").count() == 0
    page.goto((built / "micromouse/index.html").as_uri())
    assert HOSTILE_SHOWN in names(page)


def test_a_wrong_link_or_a_missing_replay_says_so(built, visit):
    page = visit(f"{run_page(built, 'snake', 'cheap').as_uri()}#../../nowhere@x")
    expect(page.get_by_role("alert")).to_contain_text("no such game")
    page.locator("#choice option").nth(1).evaluate("(option) => option.dataset.script = 'gone.js'")
    page.locator("#choice").select_option(index=1)
    expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
    assert "ERR_FILE_NOT_FOUND" in visit.problems.pop()


def test_the_first_page_plays_and_the_theme_is_remembered(top, visit):
    page = visit(f"{top}/index.html", color_scheme="light", device_scale_factor=2)
    screen = page.get_by_role("button", name="Pause the Micro Mouse replay")
    expect(screen).to_have_attribute("aria-pressed", "false")
    screen.click()
    expect(screen).to_have_attribute("aria-pressed", "true")
    assert screen.locator("canvas").evaluate("(canvas) => canvas.width / canvas.clientWidth") == 2
    light = picture(page, "[data-game=micromouse] canvas")
    page.get_by_role("button", name="Dark theme").click()
    assert picture(page, "[data-game=micromouse] canvas") != light
    page.get_by_role("link", name="Method", exact=True).click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_every_kind_of_page_fits_a_phone(built, visit):
    page = visit("about:blank", viewport={"width": 390, "height": 800})
    runs = [run_page(built, game, "1-1") for game in ("snake", "micromouse")]
    for path in [*built.glob("*.html"), *runs, *built.glob("*/index.html"), built / "micromouse/mazes.html"]:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path
    expect(page.locator(".gallery canvas")).to_have_count(166)
    page.locator(".gallery canvas").last.scroll_into_view_if_needed()
    expect(page.locator(".gallery figure").last.locator("canvas[width]")).to_be_visible()
