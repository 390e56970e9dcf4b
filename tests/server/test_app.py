"""`serve` with the whole site: models as opponents, and the leaderboard's own replays."""

import gzip
import json
import os
import re
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest

from arcadebench.server.rebuilding import PLAY
from arcadebench.site.builder import build_site
from tests import few_references
from tests.mocks import crash, editing, recordings
from tests.server.scripted import LEVEL, MAZE, Visitor, tape_of
from tests.simulated import Scripted, simulate

HOSTILE = "<b>model</b>"
PLAYERS = """
import itertools

def snake(request):
    options = request["questions"]["snake"]["criteria"]
    return min(options, key=lambda way: ("ends" in options[way], way not in request["state"]["apple"], way))

turns = itertools.count()

def mouse(request):
    return REPLIES[next(turns)]
"""


def replies_for(tape):
    """A model's way to write a tape whose holds, but for the last, are whole twentieths of a second."""
    lines = [
        f"t=0.05 throttle={throttle / 100} steer={steer / 100} reverse={on & 1} drift={on >> 1 & 1} brake={on >> 2}"
        for steps, throttle, steer, on in tape
        for _ in range(0, steps, 6)
    ]
    return ["\n".join(lines[start : start + 20]) for start in range(0, len(lines), 20)]


@pytest.mark.slow
def test_models_are_opponents_and_their_games_are_kept_from_people(cli, here, start, request):
    (here / "players.py").write_text(f"REPLIES = {replies_for(tape_of(MAZE))!r}\n{PLAYERS}")
    snake = ["run", "snake", "python:players.py:snake", "--clock", "paused", "--games", 1]
    assert cli(*snake, "--name", HOSTILE, "--out", "runs/snake").status == 0
    assert cli(*snake, "--name", "Secret", "--suite", "a long and secret phrase", "--out", "private").status == 0
    assert cli("run", "micromouse", "python:players.py:mouse", "--games", 1, "--name", "Racer").status == 0
    site = build_site([here / "runs", here / "private"], here / "people-data/site", links=[PLAY])
    server = start(site=site)
    ada = server.visitor("Ada")

    page = ada.get("/play/snake/classic").text
    (model,) = re.findall(r'value="([^"]+)">&lt;b&gt;model&lt;/b&gt;, a recorded game', page)
    assert "Secret" not in page
    hand, (path,) = ada.deal_snake(model).json, (here / "runs/snake").glob("*.json.gz")
    recording = json.loads(gzip.decompress(path.read_bytes()))
    moves = "".join(step["move"][0] for step in recording["steps"])
    assert (hand["scene"]["seed"], hand["opponent"]["inputs"]) == (recording["seed"], moves)
    deal = ada.deal().json["deal"]
    server.now += 300
    assert f"exact copy of a game by {HOSTILE}" in ada.finish(hand["deal"], moves, "snake").json["error"]
    assert "exact copy of a game by Racer" in ada.finish(deal, tape_of(MAZE)).json["error"]
    ada.finish(deal, tape_of(MAZE, 1))
    entry = ada.finish(hand["deal"], "l" + "s" * 8, "snake").json["entry"]
    among = re.findall(
        "<bdi>(.*?)</bdi>", ada.get(f"/play/snake/classic?entry={entry}").text.partition('id="among"')[2]
    )
    assert among[:3] == ["baseline/planner", "baseline/hints", "baseline/flood"] and "You" in among
    path.unlink()
    assert ada.deal_snake(model).json["opponent"] is None

    (board,) = [board for board in site.leaderboards if board.game.name == "micromouse" and not board.slug]
    scripts = {entry.script(entry.games[MAZE]) for entry in board.rows}
    assert len(scripts) == 5 and all('"tape":[]' in ada.get(f"/{script}").text for script in scripts)
    ada.spend_tries(tries=4)
    assert all(ada.get(f"/{script}").text == (site.index.parent / script).read_text("utf-8") for script in scripts)
    visit = request.getfixturevalue("visit")  # only now, since its event loop would stop `run`
    for address in ("", f"{board.references[0].page}#{MAZE}"):
        visit(f"{server.url}/{address}").get_by_text("stay hidden until your ranked tries").wait_for()
    page = visit(server.url)
    page.get_by_role("link", name="Play", exact=True).click()
    page.locator(f'a[href$="{LEVEL}"]').wait_for()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "already in use"),
        (["--url", "games.example.org"], "in full"),
        (["--proxy", "nginx"], "IP address"),
        (["--port", 0, "nowhere"], "no such file"),
    ],
)
def test_a_server_that_cannot_start_says_why(cli, arguments, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        printed = cli("serve", "--port", taken.getsockname()[1], *arguments)
    assert (printed.status, cause in printed.err) == (2, True)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the signals are POSIX's")
def test_the_command_serves_until_it_is_told_to_stop_even_as_a_background_job(here):
    command = ["sh", "-c", 'trap "" INT; exec "$0" -P "$1" serve --port 0', sys.executable, few_references.__file__]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = urlsplit(process.stdout.readline().split()[-1])
            assert (address.hostname, address.path) == ("127.0.0.1", "/play/")
            assert Visitor(address.port).join("Ada").deal_snake().status == 200
            process.terminate()
            assert process.wait(30) == 130
        finally:
            process.kill()
    assert sorted(path.name for path in (here / "people-data").iterdir()) == ["people.sqlite", "site"]


def eventually(holds):
    for _ in range(600):
        if holds():
            return
        time.sleep(0.1)
    pytest.fail("it did not come about within a minute")


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="the signals are POSIX's")
def test_the_command_answers_while_it_starts_and_then_follows_the_runs(here, chromium, own_cache):
    def play(games):
        player = Scripted(lambda body, _: (0.1, crash(body)))
        simulate("snake", player, out=here / "runs/late", name="Latecomer", games=games)

    def games_shown():
        rows = Visitor(port).get("/snake/board.json").json["rows"]
        return [row["games"] for row in rows if row["name"] == "Latecomer"]

    command = [sys.executable, "-P", few_references.__file__, "serve", "--port", "0"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process,
        chromium.new_page() as page,
    ):
        try:
            port = int(re.search(r"port (\d+)", process.stderr.readline())[1])
            early = Visitor(port).join("Early")
            assert early.deal().status in (200, 503)
            page.goto(f"http://127.0.0.1:{port}/play/micromouse/{MAZE}")
            page.get_by_label("Choose a nickname").fill("Ada")
            page.keyboard.press("Enter")
            page.get_by_role("button", name="Ranked try (5 left)").click()
            page.locator("[data-phase=countdown]").wait_for(timeout=60_000)
            page.reload()
            page.get_by_role("button", name="Ranked try (5 left)").wait_for()

            for games in (1, 2):
                play(games)
                eventually(lambda games=games: games_shown() == [games])
            assert "Latecomer, a recorded game" in early.get("/play/snake/classic").text
            assert "scored against the bot" in early.get("/play/").text
            page.goto(f"http://127.0.0.1:{port}/snake/")
            page.get_by_text("played 2 of 100 games").first.wait_for()
            page.get_by_label("Reload when new games come in").check()
            for games in (3, 4):
                play(games)
                page.get_by_text(f"played {games} of 100 games").first.wait_for()

            with editing(recordings(here / "runs/late")[0]) as game:
                game["result"]["score"] = 99
            eventually(lambda: games_shown() == [])
            assert "claimed result" in process.stderr.readline()
        finally:
            process.terminate()
        assert process.stderr.read() == ""
