"""In Chromium: no try, game or nickname is lost, and no try can be begun twice."""

import pytest
from playwright.sync_api import expect

from arcadebench.games.snake.engine import TICK_MS
from arcadebench.server.security import Access
from tests.browser import broken_words, scrolls_sideways
from tests.server.pages import COUNTDOWN_MS, begin, settle, wait
from tests.server.scripted import LEVEL, MAZE, TODAY

pytestmark = pytest.mark.slow
DAY_S = 86_400


@pytest.fixture(autouse=True)
def failed_requests_are_expected(visit, chromium):
    yield
    for context in chromium.contexts:
        context.close()  # so that no report of one comes later
    visit.problems[:] = [problem for problem in visit.problems if "Failed to load resource" not in problem]


def lose_the_answer(page, pattern):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(pattern, lose, times=1)


def ranked(page):
    return page.locator("[data-phase=menu] [data-start=ranked]")


def deals(server):
    return server.database.run("SELECT started, closed FROM deals ORDER BY dealt, rowid")


def test_during_a_start_people_can_join_and_wait_and_no_try_is_spent(start, visit):
    server = start(starting=True)
    page = visit(f"{server.url}/play/micromouse/{MAZE}")
    expect(page.locator("#starting")).to_contain_text("The server is starting")
    lose_the_answer(page, "**/join")
    for _ in range(2):
        page.context.clear_cookies()
        page.reload()
        page.get_by_label("Choose a nickname").fill("Ada")
        page.keyboard.press("Enter")
        page.get_by_text("out of reach").or_(ranked(page)).wait_for()
    assert server.count("people") == 1

    for leave in (page.reload, lambda: page.keyboard.press("Escape")):
        ranked(page).click()
        expect(page.locator("#status")).to_contain_text("The server is starting")
        expect(page.get_by_role("button", name="Cancel")).to_be_in_viewport()
        leave()
        expect(ranked(page)).to_contain_text("5 left")
    expect(page.locator("#status")).to_contain_text("No try was spent")
    lobby = page.context.new_page()
    assert lobby.goto(f"{server.url}/play/assets/none").status == 503
    server.finish_starting()
    expect(lobby.locator("h1")).to_have_text("Not Found")
    expect(page.locator("#starting")).to_be_empty()
    assert deals(server) == []


def test_a_try_that_never_started_is_picked_up_and_one_that_did_is_over(enter, server):
    page = enter(f"micromouse/{MAZE}")
    lose_the_answer(page, "**/deal/*")
    ranked(page).click()
    expect(page.locator("#status")).to_contain_text("out of reach")
    page.reload()
    expect(ranked(page)).to_contain_text("5 left")
    server.now += DAY_S
    ranked(page).click()
    expect(page.locator("#countdown")).to_have_text("3")
    page.reload()
    expect(page.get_by_text("never started is still yours")).to_be_visible()
    assert deals(server) == [(0, 0)]

    page.route("**/start/*", lambda route: route.abort())  # so the server cannot know that it began
    page.route("**/give-up/*", lambda route: route.abort())
    begin(page, server)
    page.locator("[data-phase=playing]").wait_for()
    page.reload()
    begin(page, server)
    assert len(deals(server)) == 2


def test_two_tabs_cannot_both_play_one_try_and_another_browser_can_only_give_it_up(enter, server):
    page = enter(f"micromouse/{MAZE}")
    other = page.context.new_page()
    other.goto(page.url)
    for tab in (page, other):
        ranked(tab).click()
        expect(tab.locator("#countdown")).to_have_text("3")
    assert len(deals(server)) == 1
    page.evaluate("requestAnimationFrame = () => {}")  # as in a hidden tab
    wait(other, COUNTDOWN_MS + 100)
    other.locator("[data-phase=playing]").wait_for()
    other.keyboard.press("Escape")
    settle(other)
    ranked(other).click()
    expect(other.locator("#countdown")).to_have_text("3")
    other.evaluate("localStorage.clear()")  # which is what another tab's start does, and all that another browser has
    wait(other, COUNTDOWN_MS + 100)
    settle(other)
    assert deals(server) == [(1, 1), (0, 0)]
    other.get_by_role("button", name="give it up").click()
    expect(ranked(other)).to_contain_text("3 left")


def test_a_paused_game_warns_of_its_expiry_and_then_ends(enter, server):
    page = enter(f"micromouse/{MAZE}")
    begin(page, server)
    page.clock.fast_forward(800_000)
    expect(page.locator("#status")).to_contain_text("expires in 97 s")
    page.clock.fast_forward(100_000)
    expect(page.locator("#headline")).to_have_text("Expired")


@pytest.mark.parametrize(("away_s", "words"), [(60, "Verified and saved"), (600, "not taken. It had expired")])
def test_the_lobby_says_what_became_of_a_game_that_was_kept_offline(enter, server, away_s, words):
    page = enter("snake/classic")
    begin(page, server)
    page.context.set_offline(True)
    wait(page, 10 * TICK_MS)
    expect(page.locator("#status")).to_contain_text("It must arrive by")
    page.context.set_offline(False)
    server.now += away_s
    page.goto(f"{server.url}/play/")
    expect(page.locator("#notice")).to_contain_text(words)
    assert page.locator(".leaders bdi").all_inner_texts() == ["Ada"] * server.count("entries")
    assert server.count("entries") == (away_s == 60)


@pytest.mark.parametrize("size", [(375, 553), (667, 325), (844, 340)])
@pytest.mark.parametrize("course", ["snake/classic", f"micromouse/{MAZE}"])
def test_on_a_small_phone_the_board_the_way_out_and_the_status_are_in_view(enter, server, course, size):
    page = enter(course, viewport={"width": size[0], "height": size[1]}, has_touch=True, is_mobile=True)
    assert ("Swipe up" in page.inner_text("#help")) == ("snake" in course)
    begin(page, server)
    parts = page.locator("#stop, canvas, [data-press]").all()
    boxes = [part.bounding_box() for part in parts]
    for number, (part, box) in enumerate(zip(parts, boxes, strict=True)):
        expect(part).to_be_in_viewport(ratio=0.99)
        for other in boxes[:number]:
            sides = (("x", "width"), ("y", "height"))
            assert any(box[at] >= other[at] + other[by] or other[at] >= box[at] + box[by] for at, by in sides)
    if "snake" in course:
        page.context.set_offline(True)
        wait(page, 10 * TICK_MS)
        expect(page.locator("#status")).to_contain_text("Your game is kept")
        expect(page.locator("#status")).to_be_in_viewport(ratio=0.99)
        page.context.set_offline(False)
    else:
        page.get_by_role("button", name="Give up").tap()
    settle(page)
    expect(page.locator("#status" if "snake" in course else "#headline")).to_be_in_viewport(ratio=0.99)


def test_the_second_half_of_a_double_click_presses_nothing(enter, server):
    page = enter(f"micromouse/{MAZE}")
    page.get_by_role("button", name="Practice").click()
    expect(page.locator("#countdown")).to_have_text("3")
    page.locator("#stop").click()
    wait(page, COUNTDOWN_MS + 100)
    page.get_by_role("button", name="Give up").click()
    expect(page.locator("#headline")).to_have_text("You gave up")
    wait(page, 10)
    ranked(page).click()
    settle(page)
    assert server.database.run("SELECT ranked, closed FROM deals") == [(0, 1)]


def test_after_midnight_an_open_tab_says_that_the_day_is_over(enter, server):
    page = enter(f"micromouse/{TODAY}")
    server.now += DAY_S
    ranked(page).click()
    expect(page.locator("#status")).to_contain_text("That day is over")
    page.get_by_role("link", name="Go to the games").click()
    expect(page.get_by_role("link", name="Play Micro Mouse")).to_have_attribute(
        "href", "../play/micromouse/daily-2027-03-15"
    )


def test_renaming_and_signing_out(enter, server):
    page = enter(f"micromouse/{LEVEL}")
    server.visitor("Bo")
    page.goto(f"{server.url}/play/")
    page.get_by_role("link", name="Rename or sign out").click()
    for nickname, outcome in [("B\u043e", "looks like a nickname that is taken"), ("Ada L", "Your turn, Ada L")]:
        page.get_by_label("Change it").fill(nickname)
        page.keyboard.press("Enter")
        page.get_by_text(outcome).wait_for()
    page.get_by_role("link", name="Rename or sign out").click()
    expect(page.get_by_text("you cannot sign in again")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Choose a nickname").fill("Cy")
    page.keyboard.press("Enter")
    page.get_by_text("Your turn, Cy").wait_for()
    assert [person.nickname for person in server.context.people_store.everyone()] == ["Ada L", "Bo", "Cy"]


def test_a_server_that_turns_invite_only_deals_nothing_to_an_open_tab(enter, server, start):
    page = enter(f"micromouse/{MAZE}")
    server.close()
    closed = start(access=Access(invite_only=True), port=server.port)
    ranked(page).click()
    expect(page.locator("#status")).to_contain_text("Open the link that you were sent")
    assert deals(closed) == []


def test_a_try_that_is_given_up_during_an_outage_is_counted_on_the_button(enter, server):
    page = enter(f"micromouse/{MAZE}")
    begin(page, server)
    page.route("**/play/**", lambda route: route.abort())
    page.keyboard.press("Escape")
    settle(page)
    expect(ranked(page)).to_contain_text("4 left")


@pytest.mark.parametrize(("width", "height"), [(360, 740), (740, 360), (1280, 800), (1920, 1080)])
def test_a_long_nickname_leaves_every_score_in_view_and_a_replay_fits(visit, server, width, height):
    racer = server.visitor("W" * 40)
    racer.race(LEVEL)
    page = visit(f"{server.url}/play/", viewport={"width": width, "height": height})
    card, heading = page.locator(".features").bounding_box(), page.get_by_text("Be the human baseline").bounding_box()
    assert heading["y"] - card["y"] - card["height"] > 30 and not scrolls_sideways(page)
    page.goto(f"{server.url}/play/micromouse/{LEVEL}")
    score = page.locator("#board tr", has_text="WWW").get_by_title("Watch")
    assert score.bounding_box()["x"] + score.bounding_box()["width"] < width - 16 and not scrolls_sideways(page)
    score.click()
    page.locator(".screens").evaluate("(screens) => screens.scrollIntoView()")
    for part in ("#screen", "#toggle", "#speed"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert not scrolls_sideways(page)


def test_a_name_does_not_break_in_mid_word_on_a_small_phone(visit, server):
    server.visitor("Maximiliane Featherstonehaugh").race()
    page = visit(f"{server.url}/play/micromouse/{MAZE}", viewport={"width": 360, "height": 740})
    assert broken_words(page) == []
