"""The site as a visitor uses it: by keyboard, on a phone, with Back, and on a bad network."""

import pytest
from playwright.sync_api import expect

from arcadebench.games.micromouse.engine.constants import STEPS_PER_SECOND
from arcadebench.site.leaderboards import MOST_DETAILED
from arcadebench.store.load import load_run
from tests.browser import serious_faults
from tests.site.crowds import altered, crowd, mice, write_pages
from tests.site.pages import run_page

pytestmark = pytest.mark.slow
STILL = {"reduced_motion": "reduce"}
PHONE = {"viewport": {"width": 390, "height": 750}, **STILL}
IS_UNCOVERED = """() => {
    const { left, right, top, bottom } = document.activeElement.getBoundingClientRect();
    const onTop = [left + 2, right - 2].map((x) => document.elementFromPoint(x, (top + bottom) / 2));
    return onTop.every((element) => document.activeElement.contains(element));
}"""


def test_each_reason_and_mark_is_on_its_row_and_explained(built, visit):
    page = visit((built / "snake/index.html").as_uri())
    expect(page.locator("#leaderboard tr", has_text="unpriced").locator(".warning")).to_have_text(
        "played 3 of 100 games"
    )
    for words in ("every game that a rank needs", "It was sent in", "in other words than ours"):
        expect(page.locator("ul.notes").first).to_contain_text(words)
    page.goto(run_page(built, "micromouse", "driver").as_uri())
    for heading in ("Effort:", "Pace:", "Clamped:", "Cut:", "Skipped:", "Bot:"):
        expect(page.locator("ul.notes")).to_contain_text(heading)
    expect(page.locator("#games tbody tr").first).to_contain_text("Docked")


def test_sampling_options_and_estimated_costs_are_marked(field, tmp_path, visit):
    board = crowd(field / "driver", {"warm": {"cost_approximate": True, "cost_per_game_usd": 1.5}})
    board.rows[0].run = altered(board.rows[0].run, sampling={"temperature": 0.7, "top_p": 0.9})
    page = visit(write_pages(board, tmp_path).as_uri())
    expect(page.locator("#leaderboard .pill")).to_have_text(["local run", "temperature 0.7", "top p 0.9"])
    expect(page.locator("#leaderboard")).to_contain_text("~$1.50")
    expect(page.locator("li", has_text="A sampling option")).to_have_count(1)


@pytest.mark.parametrize("top", ["under a sub-path"], indirect=True)
def test_a_slow_or_failed_replay_hides_the_last_one_and_can_be_tried_again(built, top, visit, field):
    page = visit(f"{top}/snake/runs/{run_page(built, 'snake', 'cheap').name}", **STILL)
    second = load_run(field / "ch").results[1]
    verdict, held = page.locator("[data-slot=verdict]"), []
    expect(verdict).to_be_visible()
    page.route("**/2.js", lambda route: held.append(route))
    for again in (page.locator("#games").get_by_role("link", name=second.board), page.locator("#retry")):
        with page.expect_request("**/2.js"):
            again.click()
        expect(page.get_by_role("status")).to_have_text("Loading the replay…")
        expect(verdict).to_be_hidden()
        assert page.locator(".screen canvas").evaluate("(c) => !c.getContext('2d').getImageData(50, 50, 1, 1).data[3]")
        held.pop().abort()
        expect(page.get_by_role("alert")).to_contain_text("could not be loaded")
        assert "ERR_FAILED" in visit.problems.pop()
    page.unroute("**/2.js")
    page.locator("#games").get_by_role("link", name=second.board).click()
    expect(page.locator("#clock")).to_have_text(f"Step 0 of {second.steps}")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_mishaps_are_marked_and_a_press_apart(built, visit):
    page = visit(run_page(built, "snake", "1-1").as_uri(), **STILL)
    expect(page.locator("#marks rect")).to_have_count(3)  # two late steps, and the death
    page.get_by_role("button", name="Next mishap").click()
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("[data-slot=verdict]")).to_contain_text("Late (invalid)")
    page.get_by_role("button", name="Previous mishap").click()
    expect(page.locator("[data-slot=verdict]")).to_contain_text("Late (timeout)")

    page.goto(run_page(built, "micromouse", "1-1").as_uri())
    expect(page.locator("#lanes")).to_contain_text("unreadable reply (3)")
    seen = set()
    for _ in range(4):
        page.get_by_role("button", name="Next mishap").click()
        seen.add(page.locator("[data-slot=hits]").inner_text())
    assert "1" in seen


def test_the_keys_work_the_replay_whichever_control_had_focus(built, visit):
    page = visit(run_page(built, "snake", "cheap").as_uri(), **STILL)
    game = page.locator("#choice").input_value()
    page.locator("#speed").select_option("0.25")
    buttons = "#games thead button", "#forward"
    for control in ("#choice", "#speed", "#scrub", "#moment", *buttons):
        page.locator("#scrub").fill("1")
        page.locator(control).first.press("ArrowRight")
        expect(page.locator("#clock")).to_contain_text("Step 2 ")
        for label in ("Pause", "Play") if control not in buttons else ():
            page.keyboard.press("Space")
            expect(page.locator("#play")).to_have_text(label)
    assert [page.locator(each).input_value() for each in ("#choice", "#speed")] == [game, "0.25"]
    page.keyboard.press("Space")  # which presses the button that has the focus
    expect(page.locator("#clock")).to_contain_text("Step 3 ")
    expect(page.locator("#play")).to_have_text("Play")


def test_a_moment_s_link_is_copied_and_outlasts_the_skip_link(built, visit):
    page = visit(run_page(built, "snake", "cheap").as_uri(), permissions=["clipboard-read", "clipboard-write"], **STILL)
    page.locator("#scrub").fill("3")
    page.locator("#moment").click()
    expect(page.locator("#moment")).to_have_text("Link copied")
    page.locator(".skip").press("Enter")
    expect(page.locator("main")).to_be_focused()
    assert page.evaluate("navigator.clipboard.readText()") == page.url and page.url.endswith("@3")


def test_back_restores_the_game_and_the_sort(built, visit):
    page = visit((built / "snake/index.html").as_uri(), **STILL)
    page.get_by_role("button", name="Cost per game").click()
    page.locator("#leaderboard").get_by_role("link", name="cheap").click()
    expect(page.locator("#viewer")).to_have_attribute("data-state", "ready")
    page.wait_for_load_state()
    first = page.locator("#choice").input_value()
    page.locator("#choice").select_option(index=4)
    page.go_back()
    expect(page.locator("#choice")).to_have_value(first)
    page.go_back()
    expect(page.locator("[aria-sort=ascending]")).to_contain_text("Cost per game")
    expect(page.locator("#leaderboard tbody bdi").first).to_have_text("cheap")


def test_on_a_phone_nothing_hides_without_a_sign(built, visit):
    page = visit((built / "micromouse/index.html").as_uri(), **PHONE)
    expect(page.get_by_text("Scroll sideways").first).to_be_visible()
    squares = page.locator("#grid tr", has_text="baseline/bot").get_by_role("link", name="100 on ").all()
    assert len(squares) == 14 and all(0 < square.bounding_box()["x"] < 350 for square in squares)
    page.get_by_role("button", name="Cost per maze").focus()
    for _ in range(5):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(IS_UNCOVERED)

    page.goto(run_page(built, "micromouse", "driver").as_uri())
    page.locator("[data-slot=reply]").evaluate("(reply) => reply.scrollIntoView()")
    for part in ("[data-slot=reply]", "#forward"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_times_round_as_in_python(built, visit):
    times = [steps / STEPS_PER_SECOND for steps in range(72_001)]
    rounded = visit((built / "add.html").as_uri()).evaluate(
        "([last, rate]) => Array.from({ length: last }, (_, steps) => arcade.fixed(steps / rate, 2)).join()",
        [len(times), STEPS_PER_SECOND],
    )
    assert rounded.split(",") == [f"{time:.2f}" for time in times]


def test_a_crowd_is_searched_whole_and_broken_down_on_a_page_of_its_own(field, tmp_path, visit):
    page = visit(write_pages(mice(field / "driver", 40), tmp_path).as_uri())
    expect(page.locator("#grid tbody tr")).to_have_count(MOST_DETAILED)
    for table in ("#leaderboard", "#grid"):
        page.get_by_role("searchbox").fill("model-39-")
        expect(page.get_by_role("status")).to_have_text("1 of 40 players")
        expect(page.locator(f"{table} tbody tr:visible")).to_have_count(1)
        page.goto(page.url.replace("index.html", "board-details.html"))


@pytest.mark.parametrize("options", [{"color_scheme": "light", **STILL}, {"color_scheme": "dark", **PHONE}])
def test_axe_finds_no_serious_fault(built, field, tmp_path, visit, options):
    boards = [built / name for name in ("snake/index.html", "micromouse/index.html", "micromouse/real-time.html")]
    runs = [
        run_page(built, "snake", "1-1"),
        *(run_page(built, "micromouse", "driver", on) for on in ("index", "real-time")),
    ]
    crowded = write_pages(mice(field / "driver", MOST_DETAILED + 1), tmp_path)
    boards += [crowded, crowded.with_name("board-details.html")]
    page, faults = visit("about:blank", **options), []
    for path in [*built.glob("*.html"), *boards, *runs, built / "micromouse/mazes.html"]:
        page.goto(path.as_uri())
        if path in runs:
            expect(page.locator("#viewer")).to_have_attribute("data-state", "ready")
        faults += serious_faults(page)
    assert not faults, "\n".join(map(str, faults))
