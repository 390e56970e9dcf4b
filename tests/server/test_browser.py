"""Both games in Chromium, with real keys and touches. The page's clock is simulated, as the server's is."""

import json

import pytest
from playwright.sync_api import expect

from arcadebench.games.micromouse.engine.constants import BRAKE, DRIFT, REVERSE
from arcadebench.games.micromouse.engine.tape import tape_steps
from arcadebench.games.snake.engine import MOVES, TICK_MS, State
from tests.browser import serious_faults
from tests.server.pages import SEED, begin, settle, wait
from tests.server.scripted import GLANCE_STEPS, LEVEL, MAZE, snake_game, tape_of

PHONE = {"viewport": {"width": 390, "height": 750}, "has_touch": True, "is_mobile": True}
HOSTILE = "</script><img src=x onerror=alert(1)>'\""


def stored_inputs(server):
    return [json.loads(inputs) for (inputs,) in server.database.run("SELECT inputs FROM entries")]


def steer_snake(page, moves, turn):
    state = State(SEED)
    for letter in moves:
        (move,) = [move for move in MOVES if move[0] == letter]
        if move != "straight":
            turn(state.direction(move))
        state.step(move)
        wait(page, TICK_MS)


def touch(session, kind, *points):
    session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})


def test_keys_play_snake_to_the_board_and_a_hostile_nickname_stays_text(enter, server):
    page, (moves, apples) = enter("snake/classic", HOSTILE), snake_game(SEED)
    begin(page, server)
    keys = {"up": "ArrowUp", "down": "s", "left": "a", "right": "ArrowRight"}
    steer_snake(page, moves, lambda way: page.keyboard.press(keys[way]))
    settle(page)
    assert stored_inputs(server) == [moves]
    expect(page.locator("#headline")).to_have_text(f"{apples} apples")
    assert page.locator("#board .own").locator("td, th").all_inner_texts() == ["1", HOSTILE, str(apples), "1"]

    page.get_by_title("Watch").click()
    page.get_by_label("Position").fill(str(len(moves)))
    expect(page.locator("#apples")).to_have_text(str(apples))
    for path in (page.url, f"{server.url}/play/", f"{server.url}/play/baseline"):
        page.goto(path)
        assert HOSTILE in page.locator("bdi").all_text_contents() and page.locator("img").count() == 0


def test_two_quick_presses_make_a_u_turn_and_going_back_is_ignored(enter, server):
    page = enter("snake/classic")
    begin(page, server)
    for key in ("ArrowLeft", "ArrowUp", "ArrowLeft"):
        page.keyboard.press(key)
    settle(page)
    assert stored_inputs(server) == ["ll" + "s" * 8]


def test_swipes_play_snake(enter, server):
    page, (moves, _) = enter("snake/classic", **PHONE), snake_game(SEED, 1)
    session = page.context.new_cdp_session(page)

    def swipe(way):
        across, down = {"up": (0, -40), "down": (0, 40), "left": (-40, 0), "right": (40, 0)}[way]
        touch(session, "touchStart", {"x": 200, "y": 350})
        touch(session, "touchMove", {"x": 200 + across, "y": 350 + down})
        touch(session, "touchEnd")

    begin(page, server)
    steer_snake(page, moves, swipe)
    settle(page)
    assert stored_inputs(server) == [moves]


@pytest.mark.slow
def test_keys_drive_the_same_tape_as_python_whatever_the_frame_rate(enter, server):
    page, tape, held = enter(f"micromouse/{LEVEL}"), tape_of(LEVEL), set()
    begin(page, server)
    for number, (steps, throttle, steer, switches) in enumerate(tape):
        keys = {"ArrowLeft": steer < 0, "d": steer > 0, "Space": switches & DRIFT}
        keys |= {"ArrowUp": throttle and not switches & REVERSE, "ArrowDown": switches & (BRAKE | REVERSE)}
        wanted = {key for key, is_down in keys.items() if is_down}
        for key in held ^ wanted:
            (page.keyboard.down if key in wanted else page.keyboard.up)(key)
        held = wanted
        wait(page, -(-steps // GLANCE_STEPS) * 50, frame_ms=7 if number == 2 else 400)
    settle(page)
    assert stored_inputs(server) == [[list(hold) for hold in tape]]
    expect(page.locator("#board .own")).to_contain_text(f"{tape_steps(tape) / 120:.2f} s")
    expect(page.locator("#status")).to_contain_text("behind the bot. Verified and saved.")


def test_thumbs_drive_steer_and_reverse_and_giving_up_spends_the_try(enter, server):
    page = enter(f"micromouse/{MAZE}", **PHONE)
    session = page.context.new_cdp_session(page)
    page.evaluate("""() => {
        const { step } = arcade.micromouse.Drive.prototype;
        arcade.micromouse.Drive.prototype.step = function (...input) { step.apply(this, window.input = input); };
    }""")

    def thumb(name, number):
        box = page.locator(f'[data-press="{name}"]').bounding_box()
        assert box["y"] + box["height"] <= PHONE["viewport"]["height"]
        return {"x": box["x"] + 20, "y": box["y"] + 20, "id": number}

    def controls_after(ms):
        page.wait_for_timeout(50)  # the browser hands on a move with its next real frame
        wait(page, ms)
        return page.evaluate("input")

    begin(page, server)
    touch(session, "touchStart", thumb("up", 0), thumb("left", 1))
    assert controls_after(300) == [100, -100, 0]
    touch(session, "touchMove", thumb("up action", 0), thumb("right", 1))
    assert controls_after(300) == [100, 100, DRIFT]
    touch(session, "touchEnd")
    touch(session, "touchStart", thumb("down", 0))
    assert [controls_after(50), controls_after(1000)] == [[0, 0, BRAKE], [100, 0, REVERSE]]
    touch(session, "touchEnd")
    page.get_by_role("button", name="Give up").tap()
    settle(page)
    expect(page.locator("[data-start=ranked]")).to_contain_text("4 left")
    assert server.database.run("SELECT closed FROM deals") == [(1,)]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_a_game_outlasts_a_lost_answer_and_counts_once(enter, server, visit):
    page, answered = enter("snake/classic"), []

    def lose_the_answer(route):
        answered.append(route.fetch().status)
        route.abort()

    page.route("**/finish/*", lose_the_answer, times=2)
    begin(page, server)
    settle(page)
    expect(page.locator("#status")).to_contain_text("Verified and saved")
    assert (answered, server.count("entries")) == ([200, 200], 1)
    visit.problems[:] = [problem for problem in visit.problems if "ERR_FAILED" not in problem]


def test_a_game_outlasts_an_outage_and_a_reload(enter, server, visit):
    page = enter("snake/classic")
    begin(page, server)
    page.context.set_offline(True)
    wait(page, 10 * TICK_MS)
    expect(page.locator("#status")).to_contain_text("Your game is kept")
    page.context.set_offline(False)
    assert server.count("entries") == 0
    page.reload()
    expect(page.locator("#status")).to_contain_text("has now arrived. Verified and saved.")
    assert stored_inputs(server) == ["s" * 8]
    visit.problems[:] = [problem for problem in visit.problems if "ERR_INTERNET_DISCONNECTED" not in problem]


def test_an_invitation_leads_to_the_guide_under_a_sub_path(visit, server):
    (invited,) = server.context.people_store.invite(["Ada"], server.now)
    page, strays = visit("about:blank"), []

    def proxy(route):
        if "/arcade/" not in route.request.url:
            strays.append(route.request.url)
        route.continue_(url=route.request.url.replace("/arcade/", "/"))

    page.route("**/*", proxy)
    page.goto(f"{server.url}/arcade/play/invite/{invited.invitation}")
    page.get_by_role("button", name="Play as Ada").click()
    page.get_by_role("link", name="Race benchmark maze 1").click()
    page.get_by_role("button", name="Practice").click()
    page.locator("[data-phase=countdown]").wait_for()
    assert (page.url, strays) == (f"{server.url}/arcade/play/micromouse/{MAZE}", [])


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"color_scheme": "light"}, {"color_scheme": "dark", **PHONE}])
def test_axe_finds_no_serious_fault_in_the_play_pages(visit, server, ada, options):
    entry = ada.race(LEVEL)["entry"]
    page = visit(f"{server.url}/play/", **options)
    faults = serious_faults(page)
    name, _, value = ada.cookie.partition("=")
    page.context.add_cookies([{"name": name, "value": value, "url": server.url}])
    played = f"micromouse/{LEVEL}?entry={entry}", f"micromouse/{LEVEL}/{entry}"
    for path in ("", "baseline", "nickname", "snake/classic", f"micromouse/{MAZE}", *played):
        assert page.goto(f"{server.url}/play/{path}").ok
        faults += serious_faults(page)
    assert not faults, "\n".join(map(str, faults))
