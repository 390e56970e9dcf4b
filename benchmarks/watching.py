"""What it costs Snake's wall clock to be watched. It needs Chromium."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from benchmarks.figure import Figure
from benchmarks.load import INSTANT_ENDPOINT, play, running, totals

_GAMES = 100


def measure() -> Iterator[Figure]:
    with running(INSTANT_ENDPOINT) as server:
        player = f"http://127.0.0.1:{int(server.stdout.readline())}"
        alone, _, steps = totals(play(player, _GAMES)[0])
        games, changes = _play_watched(player)
    late, held, watched_steps = totals(games)
    yield Figure(
        f"{_GAMES} wall-clock games with the live page open in Chromium",
        f"{late} late and {held} held of {watched_steps:,} steps, against {alone} late of {steps:,} without it; "
        f"a game on the page moved in {changes} of the seconds watched",
        "no more late steps",
        late <= alone and changes > 0,
    )


def _play_watched(player: str) -> tuple[list[dict], int]:
    """The games, and in how many seconds the first one's progress changed on the page."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        command = [sys.executable, "-m", "arcadebench", "run", "snake", player, "--watch", "--json", "--out", scratch]
        command += ["--games", str(_GAMES), "--parallel", str(_GAMES)]
        with tempfile.TemporaryFile() as out, subprocess.Popen(command, stdout=out, stderr=subprocess.PIPE) as run:
            page.goto(next(found[0] for line in run.stderr if (found := re.search(r"http\S+/live/", line.decode()))))
            seen = set()
            while run.poll() is None:
                seen.update(page.locator("[data-slot=progress]").first.all_inner_texts())
                page.wait_for_timeout(1000)
            out.seek(0)
            return json.load(out)["games"], len(seen - {""}) - 1
