"""The page on which open games move."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from arcadebench.contract.player import Answer, Transient
from arcadebench.server.watching import watch_page
from tests import few_references
from tests.browser import serious_faults
from tests.mocks import Raw, crash, process, wait_until
from tests.server.scripted import MAZE, Visitor
from tests.simulated import Scripted, simulate
from tests.site.pages import HOSTILE, HOSTILE_SHOWN
from tests.store.test_open_games import priced

PRIVATE = "gpu7.corp.example"


def runs(visitor):
    listed = [game["id"] for run in visitor.get("/live/runs").json for game in run["games"]]
    return visitor.get(f"/live/runs?{'&'.join(f'{name}=' for name in listed)}").json


def glimpses(visitor):
    return [game for run in runs(visitor) for game in run["games"]]


def test_no_private_suite_host_path_or_error_is_shown(here, server):
    def failing(body, call):
        return 0.1, Transient(f"{PRIVATE} said no") if call == 9 else Answer(choice=crash(body), cost_usd=1)

    simulate("snake", priced(), games=1, suite="secret", max_cost=12, out="runs/private")
    simulate("snake", Scripted(failing, f"http://{PRIVATE}/v1"), games=1, parallel=1, max_cost=9, out="runs/public")
    (run,) = runs(server.visitor())
    assert (run["name"], run["state"], run["why"]) == ("endpoint", "stopped", "")
    assert run["games"][0]["glimpse"]["screen"]["moves"]
    assert PRIVATE not in str(run) and str(here) not in str(run) and "runs" not in str(run)


def test_open_games_and_the_newest_run_come_first_under_a_heading_with_the_runs_figures(here, server):
    crashing = Scripted(lambda body, _: (0.1, Answer(choice=crash(body), cost_usd=1)))
    older = simulate("snake", crashing, games=5, parallel=1, max_cost=33, name="older", out="runs/a").runs[0]
    simulate("snake", priced(), games=1, max_cost=12, name="newer", out="runs/b")
    newer, run = runs(server.visitor())
    done, apples = len(older.played), older.scorer.columns()[0].text(older.summary)
    assert (newer["name"], newer["figures"]) == ("newer", "0 of 1 game done · spent $12.00")
    assert done and run["figures"] == f"{done} of 5 games done · Apples: {apples} · spent $33.00"
    assert [game["state"] for game in run["games"]] == ["stopped"] + ["finished"] * done
    assert run["games"][-1]["ending"].startswith("Hit the wall. Apples: ")


def test_a_game_says_when_it_waits_for_the_server_and_when_its_run_was_killed(here, server, endpoint):
    mock, visitor = endpoint(lambda _: {"reply": "t=0.5"} if len(mock.requests) < 3 else Raw(503)), server.visitor()
    with process("run", "micromouse", mock.url, "--maze", "1-1") as running:
        try:
            wait_until(lambda: [game["state"] for game in glimpses(visitor)] == ["waiting for the server"])
            assert runs(visitor)[0]["state"] == "waiting for the server"
        finally:
            running.kill()
    assert [(run["state"], run["games"][0]["state"]) for run in runs(visitor)] == [("stopped", "stopped")]


def test_a_run_that_is_set_aside_leaves_the_page(here, server):
    simulate("snake", priced(), games=1, max_cost=12, out="runs/one")
    assert len(glimpses(server.visitor())) == 1
    Path("runs/one").rename("runs/one-old-1")
    assert glimpses(server.visitor()) == []


def test_a_daily_maze_is_hidden_until_the_visitors_tries_are_spent(here, server, ada):
    for maze in (MAZE, "workbench-13"):
        simulate("micromouse", priced(), maze=maze, max_cost=12, out=f"runs/{maze}")

    def by_board(visitor):
        return {game["glimpse"]["board"]: game["glimpse"].keys() for game in glimpses(visitor)}

    for visitor in (ada, server.visitor()):
        assert (
            by_board(visitor)[MAZE] == {"board", "progress", "hidden"} and "screen" in by_board(visitor)["workbench-13"]
        )
    ada.spend_tries()
    assert {"screen", "request", "reply"} <= by_board(ada)[MAZE]


@pytest.mark.slow
def test_watch_hides_nothing_from_its_owner_and_builds_the_site_only_when_a_page_is_opened(here, visit, monkeypatch):
    simulate("snake", priced(), games=1, suite="secret", max_cost=12, out="runs/private")
    simulate("micromouse", priced(), maze=MAZE, max_cost=12, out="runs/daily")
    monkeypatch.setattr(tempfile, "tempdir", str(here))
    with watch_page([Path("runs/private"), Path("runs/daily")]) as address:
        owner = Visitor(urlsplit(address).port)
        assert ["screen" in game["glimpse"] for game in glimpses(owner)] == [True, True]
        assert owner.post("join", {"nickname": "Ada"}).status == 405 and not list(here.glob("*/site"))
        page = visit(address)
        page.get_by_role("link", name="Method").click()
        expect(page).to_have_title(re.compile("Method"), timeout=120_000)
        page.close()  # or what it still loads fails when the server ends
    visit.problems[:] = [problem for problem in visit.problems if "Failed to load resource" not in problem]


@pytest.fixture
def command(here):
    """Starts the command line, and kills it with its children at the end."""
    with ExitStack() as stack:

        def start(*arguments):
            line = [sys.executable, "-P", few_references.__file__, *map(str, arguments)]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            started = stack.enter_context(subprocess.Popen(line, **pipes, start_new_session=True))
            stack.callback(kill, started)
            address = next(found[0] for line in started.stdout if (found := re.search(r"http\S+/live/", line)))
            return started, address

        def kill(started):
            with suppress(ProcessLookupError):
                os.killpg(started.pid, signal.SIGKILL)

        yield start


def test_a_server_for_this_machine_alone_hides_no_models_game(here, command, visit):
    simulate("micromouse", Scripted(lambda *_: (0, "t=0.5")), games=1, name="mine", out="runs/daily")
    simulate("snake", priced(), games=1, suite="secret", max_cost=12, out="runs/private")
    simulate("micromouse", priced(), maze=MAZE, max_cost=12, out="runs/open")
    _, address = command("serve", "--port", 0)
    assert ["screen" in game["glimpse"] for game in glimpses(Visitor(urlsplit(address).port))] == [True, True]
    page = visit(address.replace("live/", "micromouse/index.html"), reduced_motion="reduce")
    page.locator("#leaderboard").get_by_role("link", name="mine").click()
    expect(page.locator("[data-slot=reply]")).to_have_text("t=0.5")
    page.close()


@pytest.mark.skipif(os.name == "nt", reason="it kills a group of processes")
@pytest.mark.parametrize("served_by", ["serve", "--watch"])
def test_a_game_moves_on_the_page_outlasts_a_kill_and_leads_to_its_replay(served_by, command, endpoint, visit):
    allowed = threading.Semaphore(0)
    mock = endpoint(
        lambda _: allowed.acquire(timeout=60) and {"reply": f"{HOSTILE}\nt=0.5 throttle=1\nt=0.5 throttle=1"}
    )
    run = "run", "micromouse", mock.url, "--maze", "1-1", "--maze", "1-2", "--name", HOSTILE, "--resume"

    def play():
        return command(*run, "--watch") if served_by == "--watch" else (process(*run), address)

    address = served_by == "serve" and command("serve", "--port", 0, "--repository", "https://example.org/a/b")[1]
    running, address = play()
    page = visit(address)
    page.evaluate("window.neverReloaded = true")
    tile = page.locator(".tile", has_text="Game 1")
    expect(tile.locator("[data-slot=request]")).to_contain_text("clock: 0.00 s", timeout=20_000)
    pictures = set()
    for replies in (1, 2, 3, 4):
        if replies == 3:
            running.kill()
            running.communicate()
            allowed.release()  # for the request that the kill cut off
            running, again = play()
            assert again == address
        allowed.release()
        expect(tile.locator("[data-slot=progress]")).to_contain_text(
            f"{replies}.00 s in {replies} repl", timeout=20_000
        )
        page.wait_for_function(f"() => document.querySelector('.tile').tile.drawn === {120 * replies}")
        pictures.add(tile.locator(".screen canvas").evaluate("(canvas) => canvas.toDataURL()"))
    assert len(pictures) > 1 and not list(Path().rglob("*.json.gz"))
    expect(tile.locator("[data-slot=reply]")).to_contain_text(HOSTILE_SHOWN)
    expect(tile.locator("[data-slot=request]")).to_contain_text("3.00")
    expect(page.locator("h2 bdi")).to_have_text(HOSTILE_SHOWN)
    assert mock.url not in page.content() and serious_faults(page) == []

    link = tile.get_by_role("link", name="Replay")
    while not link.is_visible():
        allowed.release(4)
        page.wait_for_timeout(100)
    assert page.evaluate("window.neverReloaded")
    link.click(timeout=60_000)
    expect(page.locator("#choice")).to_have_value("workbench-01")
    expect(page.locator("#viewer")).to_have_attribute("data-state", "ready")
    if served_by == "serve":
        page.get_by_role("link", name="Add a model").click()
        expect(page.locator("main")).to_contain_text("git clone https://example.org/a/b")
        page.locator(".wordmark").click()
        page.get_by_role("link", name="Watch games under way").click()
        assert page.url == address
    page.close()
    running.kill()
    running.communicate()
    allowed.release(10)
    visit.problems[:] = [problem for problem in visit.problems if "Failed to load resource" not in problem]
