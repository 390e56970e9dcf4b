"""A replay shows what the model saw, and what happened, where the reader is looking."""

import base64
import hashlib
import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from arcadebench.contract.player import Answer
from arcadebench.leaderboard.explain import explain_run
from arcadebench.site.builder import build_site
from tests.browser import broken_words
from tests.mocks import crash
from tests.simulated import Scripted, simulate
from tests.site.pages import HOSTILE, HOSTILE_SHOWN, run_page

PHONE = {"width": 360, "height": 740}
PIXELS = """async (canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return [...new Uint8Array(await crypto.subtle.digest("SHA-256", data))];
}"""


def open_run(visit, site, game, slug, board="index", at="", **options):
    page = visit(run_page(site, game, slug, board).as_uri() + at, reduced_motion="reduce", **options)
    expect(page.locator("#viewer")).to_have_attribute("data-state", "ready")
    return page


@pytest.mark.parametrize(("mode", "board"), [({"clock": "wall"}, "real-time"), ({}, "paused-pixels")])
def test_the_picture_on_the_page_is_the_one_that_was_sent(mode, board, here, few_references, visit):
    player = Scripted(lambda _, call: (0.3, f"t=0.5 throttle=1 steer={call % 3 - 1}\nt=0.5 throttle=1"))
    (run,) = simulate("micromouse", player, games=1, view="pixels", name="seer", **mode).runs
    sent = [base64.b64decode(body["images"][0]["data"]) for _, body in player.calls][-run.games[0]["replies"] :]
    site = build_site([here / "run"], here / "site").index.parent
    page = open_run(visit, site, "micromouse", "seer", board)
    canvas = page.locator(".screenshot")
    for key, numbers in (("ArrowRight", (2, 3, 4)), ("ArrowLeft", (3, 2, 1))):
        for number in numbers:
            page.keyboard.press(key)
            expect(canvas).to_have_attribute("data-reply", str(number))
            pixels = Image.open(io.BytesIO(sent[number - 1])).convert("RGBA").tobytes()
            assert bytes(canvas.evaluate(PIXELS)) == hashlib.sha256(pixels).digest()
    (script,) = site.glob("micromouse/runs/seer-*/*.js")
    assert script.stat().st_size < sum(map(len, sent)) / 4


def test_a_finding_opens_the_reply_that_was_driving_although_the_next_was_asked_for(here, few_references, visit):
    player = Scripted(lambda *_: (0.9, "look\nt=1 throttle=1"))
    simulate("micromouse", player, games=1, clock="wall", view="pixels", name="eager")
    ((_, explanation),) = explain_run(here / "run")[1].games
    page = open_run(visit, build_site([here / "run"], here / "site").index.parent, "micromouse", "eager", "real-time")
    doing = []
    for place, finding in enumerate(explanation.findings):
        page.locator("#found a").nth(place).click()
        expect(page.locator("[data-slot=verdict]")).to_contain_text(f"Reply {finding.step} of")
        doing.append(f"thinks about reply {finding.step + 1}" in page.locator("[data-slot=doing]").inner_text())
    assert any(doing)


@pytest.mark.parametrize("viewport", [{"width": 1280, "height": 720}, PHONE], ids=["desktop", "phone"])
def test_a_finding_stays_in_view_beside_its_moment(built, visit, viewport):
    page = open_run(visit, built, "micromouse", "driver", viewport=viewport)
    expect(page.locator("#findings tbody th")).to_have_text(["daily-2026-12-01", "workbench-13"])
    page.locator("#findings a").last.click()
    current = page.locator("#found [aria-current=true]").last
    expect(current).to_have_text(page.locator("#findings a").last.inner_text())
    expect(current).to_be_in_viewport(ratio=1)
    expect(page.locator(".screen canvas")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("width", [1280, 900, 360])
def test_the_page_keeps_its_height_during_play(built, visit, width):
    heights = """() => {
        const scrub = document.getElementById("scrub");
        return [...new Set(Array.from({ length: 201 }, (_, part) => {
            scrub.value = Math.round(scrub.max * (part / 200) ** 2);
            scrub.dispatchEvent(new Event("input"));
            return document.documentElement.scrollHeight;
        }))];
    }"""
    for run in (("snake", "1-1"), ("snake", "zo"), ("micromouse", "1-1"), ("micromouse", "driver", "real-time")):
        page = open_run(visit, built, *run, viewport={"width": width, "height": 800})
        assert len(page.evaluate(heights)) == 1, run


def test_a_death_and_a_long_wait_are_mishaps(built, visit):
    page = open_run(visit, built, "snake", "beaten")
    page.get_by_label("Next mishap").click()
    expect(page.locator("#clock")).to_have_text("Step 7 of 8")
    page = open_run(visit, built, "micromouse", "driver", "real-time")
    expect(page.locator("#lanes")).to_contain_text("long wait")


def test_each_step_shows_its_own_deadline(here, few_references, visit):
    player = Scripted(lambda body, _: (0.4 if body["state"]["step"] == 3 else 0.05, Answer(choice=crash(body))))
    (here / "advice.txt").write_text(HOSTILE, encoding="utf-8")
    simulate("snake", player, games=1, name="uneven", instructions="advice.txt")
    site = build_site([here / "run"], here / "site").index.parent
    page = open_run(visit, site, "snake", "uneven")
    for step, latency, deadline in ((0, 50, 275), (3, 400, 550), (4, 50, 425)):
        page.locator("#scrub").fill(str(step))
        expect(page.locator(".panel .figures")).to_contain_text(f"{latency} ms Deadline{deadline} ms Late so far†0")
    expect(page.locator(".panel details pre")).to_contain_text(HOSTILE_SHOWN)
    assert "from 275 to 550 ms" in (site / "method.html").read_text("utf-8")


def test_an_encoded_link_opens_its_game_and_space_unfolds_a_section(built, visit):
    page = open_run(visit, built, "micromouse", "driver", at="#workbench-13%40120")
    expect(page.locator("#choice")).to_have_value("workbench-13")
    expect(page.locator("#scrub")).to_have_value("120")
    page.get_by_text("The system text").press("Space")
    expect(page.locator("[data-slot=system]")).to_be_visible()
    expect(page.locator("#play")).to_have_text("Play")


def test_search_narrows_the_modes_and_the_charts_and_no_match_leaves_no_headings(built, visit):
    page = visit((built / "snake/index.html").as_uri())
    page.locator("#search").fill("cheap")
    assert set(page.locator(".named a:visible").all_text_contents()) == {"cheap"}
    page = visit((built / "micromouse/real-time.html").as_uri(), viewport=PHONE)
    modes = page.get_by_role("region", name="The same model in each mode")
    modes.evaluate("(table) => { table.scrollIntoView(); table.scrollLeft = 1000; }")
    expect(modes.get_by_text("driver").first).to_be_in_viewport(ratio=1)
    assert broken_words(page) == []
    page.locator("#search").fill("nobody")
    expect(modes).to_be_hidden()
    expect(page.locator("#grid")).to_be_hidden()


def test_every_page_with_a_micro_mouse_score_says_that_it_is_speed(built):
    pages = [built / "index.html", *(built / "micromouse").rglob("*.html")]
    texts = [page.read_text("utf-8") for page in pages if page.name != "mazes.html"]
    assert all("The score is speed: 100 is as fast as the bot" in text and "Beat the" not in text for text in texts)
    assert "run snake PLAYER --parallel 100 " in re.sub("<.*?>", "", (built / "add.html").read_text("utf-8"))
