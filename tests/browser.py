"""The system's Chromium, through Playwright. Import both fixtures into a conftest.py."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
_AXE = Path(__file__).parents[1] / "node_modules/axe-core/axe.min.js"


# Playwright keeps an event loop running in this thread, which asyncio tests cannot share. So it lasts for one module.
@pytest.fixture(scope="module")
def chromium():
    program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium):
    """Opens a URL in a fresh profile, with Playwright's context options, and gives the page.

    A console error, an uncaught exception or a request that leaves this machine fails the test. A test that expects
    one takes it out of `visit.problems`.
    """
    problems = []

    def check_request(request):
        address = urlsplit(request.url)
        if address.scheme not in ("file", "data") and address.hostname not in ("127.0.0.1", "localhost"):
            problems.append(f"an outside request to {request.url}")

    def open_page(url, **options):
        context = stack.enter_context(chromium.new_context(**options))
        context.set_default_timeout(15_000)
        context.on("request", check_request)
        context.on("console", lambda message: message.type == "error" and problems.append(message.text))
        context.on("weberror", lambda error: problems.append(str(error.error)))
        page = context.new_page()
        page.goto(url)
        return page

    open_page.problems = problems
    with ExitStack() as stack:
        yield open_page
    assert problems == []


def serious_faults(page):
    """What axe-core finds wrong with the page as it stands."""
    if not _AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is missing: run npm install")
    page.evaluate(_AXE.read_text("utf-8"))
    found = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] }).then((all) => all.violations)")
    serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    return [(page.url, fault["id"], node["html"]) for fault in serious for node in fault["nodes"][:3]]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def broken_words(page):
    """The words in names that lie on more than one line."""
    return page.evaluate("""() => [...document.querySelectorAll("bdi")].flatMap(({ firstChild: text }) =>
        [...text.data.matchAll(/\\w+/g)].filter((word) => {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            return range.getClientRects().length > 1;
        }).map(([word]) => word))""")
