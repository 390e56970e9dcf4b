"""What strangers get from a server, and which runs a server shows to other machines."""

import gzip
import re
import subprocess
import sys
from pathlib import Path

import pytest

from arcadebench.contract.player import Answer
from arcadebench.games.snake.game import Snake
from arcadebench.server.security import Access, site_url
from arcadebench.server.static import package_assets
from arcadebench.site.builder import build_site
from arcadebench.util.files import MB, read_bounded
from tests import few_references
from tests.mocks import crash
from tests.server.scripted import LEVEL, MAZE, Visitor
from tests.simulated import Scripted, simulate
from tests.store.test_open_games import priced

INVITE_ONLY = Access(invite_only=True)


def play(out, name):
    """One finished game, and one that the cap stops halfway."""
    simulate("snake", Scripted(lambda body, _: (0.1, crash(body))), out=Path(out), name=name, games=1)
    simulate("snake", priced(), out=Path(f"{out}-open"), name=name, games=1, max_cost=12)


@pytest.mark.slow
def test_a_stranger_gets_nothing_from_any_route_or_file_but_the_request_for_a_link(here, start, few_references):
    play("runs/snake", "Hush-model")
    Path("tips.txt").write_text("Hush-prompt")
    driver = Scripted(lambda *_: (1, Answer(text="Hush-reply\nt=1", reasoning="Hush-thought")))
    simulate("micromouse", driver, out=Path("runs/mouse"), maze=LEVEL, instructions=Path("tips.txt"))
    site = build_site([here / "runs"], here / "site")
    walk_in = start().visitor("Hush-walker")
    server = start(site=site, access=INVITE_ONLY)
    walk_in.port, ada = server.port, server.invited("Hush-person")
    entry, deal = ada.race(LEVEL), ada.deal().json["deal"]
    (open_game,) = (game["id"] for run in ada.get("/live/runs").json for game in run["games"])
    values = {"game": "micromouse", "course": LEVEL, "replay": entry["entry"], "deal": deal, "id": open_game}
    values |= {"invitation": "0" * 32, "name": "index.html", "asset": "race.js"}
    asked = [(route.method, route.resource.canonical.format(**values)) for route in server.app.router.routes()]
    asked += [("GET", f"/{name}") for name in {*site.files, *package_assets(), "", "live", "no/such/page"}]
    asked += [("PUT", "/play/"), ("GET", f"/live/runs?{open_game}=")]

    def answers(visitor, asked):
        for method, path in asked:
            for kind in ("text/html", "application/json"):
                headers = {"Accept": kind, "Content-Type": "application/json"}
                yield path, visitor.request(method, path, "{}" if method == "POST" else None, headers)

    readable = [(method, path) for method, path in asked if method == "GET" and open_game not in path]
    shown = "".join(reply.text for _, reply in answers(ada, readable))
    score = f"{entry['score']:.2f} s"
    assert all(f"Hush-{word}" in shown for word in ("model", "prompt", "reply", "thought", "person")) and score in shown
    for stranger in (server.visitor(), walk_in):
        for path, reply in answers(stranger, asked):
            assert "Hush" not in reply.text and score not in reply.text, path
            if reply.status == 200:
                assert reply.text in ("", package_assets()[path[1:]].read_text("utf-8")), path
            else:
                assert reply.status == (404 if "/invite/" in path else 403), path
                assert not reply.text or "invitation" in reply.text, path
    assert server.count("deals") == 2 and server.count("people") == 2


def test_a_stranger_is_asked_for_their_link_and_the_link_lets_them_in(start, visit):
    server = start(access=INVITE_ONLY)
    (ada,) = server.context.people_store.invite(["Ada"], server.now)
    page = visit(f"{server.url}/play/", viewport={"width": 360, "height": 740})
    assert "Open the link that you were sent" in page.inner_text("main") and not page.locator("nav a").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert len(visit.problems) == 1 and "403" in visit.problems.pop()  # the page itself, and nothing that it loads
    page.goto(f"{server.url}/play/invite/{ada.invitation}")
    page.get_by_role("button", name="Play as Ada").click()
    page.get_by_text("The guide for Ada").wait_for()


def test_a_number_leads_to_no_replay_of_somebody_whom_the_board_does_not_list(start, server, ada):
    ranked, practice = ada.race(LEVEL)["entry"], ada.race(ranked=False)["entry"]
    bo = server.visitor("Bo")
    bo.spend_tries()
    assert [each.get(f"/play/micromouse/{MAZE}/{practice}").status for each in (ada, bo)] == [200, 404]
    assert bo.get(f"/play/micromouse/{LEVEL}/{ranked}").status == 200
    assert start(access=INVITE_ONLY).invited("Cy").get(f"/play/micromouse/{LEVEL}/{ranked}").status == 404


@pytest.mark.parametrize(
    ("access", "address", "is_public"),
    [
        (Access(), "127.0.0.1", False),
        (Access(site_url("http://localhost:9/arcade")), "::1", False),
        (Access(), "0.0.0.0", True),
        (Access(), "::", True),
        (Access(invite_only=True), "192.0.2.7", True),
        (Access(proxy="127.0.0.1"), "127.0.0.1", True),
        (Access(site_url("https://games.example.org")), "127.0.0.1", True),
    ],
)
def test_which_servers_other_machines_can_reach(access, address, is_public):
    assert access.reaches_others(address) == is_public


@pytest.mark.slow
@pytest.mark.parametrize("named", [[], ["runs/Named", "runs/Named-open"]])
def test_other_machines_see_only_the_leaderboard_and_what_was_named(here, named):
    for folder in ("leaderboard/Published", "runs/Named", "runs/Mine"):
        play(folder, Path(folder).name)
    command = [sys.executable, "-P", few_references.__file__, "serve", *named, "--port", "0", "--proxy", "127.0.0.1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            visitor = Visitor(int(re.search(r":(\d+)/play/", process.stdout.readline())[1]))
            rows, live = visitor.get("/snake/board.json").json["rows"], visitor.get("/live/runs").json
        finally:
            process.terminate()
        assert f"the runs in {', '.join(['leaderboard', *named])}, with their prompts" in process.stderr.read()
    public = {"Published", "Named"} if named else {"Published"}
    assert {row["name"] for row in rows} - {"baseline/greedy"} == {run["name"] for run in live} == public


@pytest.mark.slow
def test_of_a_runs_folder_only_the_recordings_are_published_or_submitted(succeed, here, few_references, monkeypatch):
    monkeypatch.setattr(Snake, "ranking_games", 1)
    play("runs/one", "One")
    (here / "runs/one/sample.gz").write_bytes(gzip.compress(b"Hush"))
    succeed("submit", "runs/one", "--name", "One", "--by", "me")
    succeed("site", "runs/one", "--out", "site")
    public = [path for top in ("leaderboard", "site") for path in Path(top).rglob("*") if path.is_file()]
    assert any(path.name == "run.json" for path in public)
    assert not any("sample" in path.name or b"Hush" in read_bounded(path, MB) for path in public)
