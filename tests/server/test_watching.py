"""`--watch` at a terminal and in a script, as far as the run's end."""

import os
import re
import shlex
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress

import pytest
from playwright.sync_api import expect

from examples.micromouse_endpoint import reply
from tests import few_references
from tests.browser import serious_faults
from tests.mocks import wait_until

pytestmark = pytest.mark.skipif(os.name == "nt", reason="it needs a POSIX terminal")
SLOW = {"timeout": 60_000}
_TAKE_THE_TERMINAL = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"


@pytest.fixture
def terminal(here):
    """Runs a command at a terminal of its own. Gives the process, the page's address and the keyboard."""
    with ExitStack() as stack:

        def start(*arguments, in_script=False):
            command = [sys.executable, "-P", few_references.__file__, "run", *map(str, arguments), "--watch"]
            command = ["sh", "-c", f"{shlex.join(command)}; exit $?"] if in_script else command
            (ours, theirs), shown = os.openpty(), []
            started = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", _TAKE_THE_TERMINAL, *command], stdin=theirs)
            )
            stack.callback(kill, started)
            os.close(theirs)
            threading.Thread(target=read, args=(ours, shown), daemon=True).start()
            wait_until(lambda: "/live/" in "".join(shown))
            return started, re.search(r"http://127\S+/live/", "".join(shown))[0], ours

        def read(screen, shown):
            with suppress(OSError):
                while text := os.read(screen, 4096):
                    shown.append(text.decode(errors="replace"))

        def kill(started):
            with suppress(ProcessLookupError):
                os.killpg(started.pid, signal.SIGKILL)

        yield start


def plays_its_replay(page):
    page.get_by_role("link", name="Replay", exact=True).first.click(**SLOW)
    expect(page.locator("#viewer")).to_have_attribute("data-state", "ready", **SLOW)
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^[1-9]"))
    page.close()


def test_a_one_game_run_ends_in_its_score_and_a_replay_and_stays_until_enter(terminal, endpoint, visit, succeed):
    mock = endpoint(lambda body: {"reply": reply(**body)})
    running, address, keyboard = terminal("micromouse", mock.url, "--games", 1, "--out", "run")
    page = visit(address)
    expect(page.locator("h2 .pill")).to_have_text("finished", **SLOW)
    (row,) = succeed("board", "micromouse", "run", "--json").json["rows"]
    expect(page.locator("[data-slot=figures]")).to_contain_text(
        f"1 of 1 game done · Score against the bot: {row['score']:.0f} ("
    )
    expect(page.locator("[data-slot=ending]")).to_have_text(f"Docked. Against the bot: {row['score']:.0f}")
    assert serious_faults(page) == []
    plays_its_replay(page)
    assert running.poll() is None
    os.write(keyboard, b"\n")
    assert running.wait(30) == 0


def test_a_paid_run_that_the_cap_stops_shows_its_score_the_reason_and_a_replay(terminal, endpoint, visit):
    mock = endpoint(lambda body: {"reply": reply(**body), "costUsd": 0.01})
    running, address, keyboard = terminal("micromouse", mock.url, "--games", 3, "--parallel", 1, "--max-cost", 0.4)
    page = visit(address)
    expect(page.locator("[data-slot=why]")).to_contain_text("The cap of $0.4000 is reached", **SLOW)
    expect(page.locator("[data-slot=figures]")).to_have_text(
        re.compile(r"1 of 3 games done · Score.*: \d\d .* \$0.4000")
    )
    expect(page.locator(".tile [data-slot=state]")).to_have_text(["stopped", "finished"])
    plays_its_replay(page)
    os.write(keyboard, b"\x03")
    assert running.wait(30) == 1


def test_in_a_script_it_ends_by_itself_once_the_page_has_seen_the_end(terminal, endpoint, visit):
    is_seen = threading.Event()
    mock = endpoint(lambda _: is_seen.wait(60) and {"reply": "t=0.5 throttle=1\nt=0.5 throttle=1"})
    running, address, _ = terminal("micromouse", mock.url, "--maze", "1-1", "--view", "pixels", in_script=True)
    page = visit(address)
    expect(page.locator("[data-slot=reply]")).to_have_text("(No reply has come yet.)", **SLOW)
    expect(page.locator("[data-slot=request]")).to_contain_text("clock: 0.00 s")
    expect(page.locator(".request canvas")).to_have_attribute("width", "672")
    is_seen.set()
    assert running.wait(60) == 0
    expect(page.get_by_role("status")).to_contain_text("has ended")
    expect(page.locator("[data-slot=figures]")).to_contain_text("1 of 1 game done")
    expect(page.locator("[data-slot=ending]")).to_contain_text("Out of time")
    expect(page.get_by_role("link", name="Replay", exact=True)).to_have_count(0)
    page.close()
    visit.problems[:] = [problem for problem in visit.problems if "Failed to load resource" not in problem]
