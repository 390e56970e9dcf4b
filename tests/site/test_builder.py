import csv
import datetime
import html
import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.parse import urldefrag

import msgspec
import pytest

from arcadebench.games.micromouse.drivers.baselines import reference_tape
from arcadebench.games.micromouse.mazes.catalog import DAILY, load_set
from arcadebench.games.micromouse.medians import freeze
from arcadebench.games.micromouse.pages import MAX_PUBLISHED_CHARS
from arcadebench.games.snake.game import Snake
from arcadebench.site.builder import build_site
from arcadebench.site.leaderboards import leaderboards_of
from arcadebench.site.rendering import Link, site_files
from arcadebench.store.cache import Cache
from arcadebench.store.load import load_run
from arcadebench.store.recordings import verify_recording
from arcadebench.util.files import pretty_json
from tests.games.snake.test_opper import submission
from tests.mocks import crash, editing, recordings
from tests.simulated import Scripted, simulate
from tests.site.crowds import altered
from tests.site.pages import HOSTILE, HOSTILE_SHOWN, files, rows, run_page

SITE = Path("site")


def crashing(out, spec="scripted:one", **options):
    simulate("snake", Scripted(lambda body, _: (0.1, crash(body)), spec), out=Path(out), **{"games": 1, **options})


def text(path):
    return path.read_text("utf-8")


@pytest.mark.slow
def test_with_no_runs_the_reference_players_are_played(cli):
    printed = cli("site", "--out", SITE)
    assert printed.status == 0 and (SITE / "index.html").resolve().as_uri() in printed.out
    snake, mouse = rows(SITE, "snake"), rows(SITE, "micromouse")
    assert [snake[f"baseline/{name}"]["mean"] for name in ("random", "greedy", "flood")] == [0.45, 29.3, 48.85]
    assert [(row["runs"], row["reached"]) for row in mouse.values()] == [(14, 14)] * 3 + [(14, 0)]
    assert "First place is open" in text(SITE / "index.html")


@pytest.mark.slow
def test_the_references_drive_the_mazes_that_models_drove(cli, succeed):
    simulate("micromouse", Scripted(lambda *_: (1, "t=0.05")), out=Path("runs/far"), games=15, name="far")
    succeed("run", "micromouse", "baseline/bot", "--games", 2, "--name", "my bot")
    assert cli("site", "--out", SITE).status == 0
    assert {name: row["runs"] for name, row in rows(SITE, "micromouse").items()} == dict.fromkeys(
        ["far", "my bot", "baseline/teacher", "baseline/pilot", "baseline/random"], 15
    )


@pytest.mark.slow
def test_a_reference_player_on_other_boards_is_marked_and_is_not_the_yardstick(cli, succeed, few_references):
    succeed("run", "snake", "baseline/greedy", "--seed", 7, "--name", "on my seed")
    assert cli("site", "--out", SITE).status == 0
    assert rows(SITE, "snake")["baseline/greedy"]["games"] == 100
    assert "custom boards" in text(SITE / "snake/index.html") and "on my seed" not in text(SITE / "index.html")


def test_rows_of_one_model_are_told_apart_by_effort(field):
    run = load_run(field / "part")
    efforts = [altered(run, effort, effort=effort) for effort in ("high", "low")]
    (board,) = leaderboards_of(run.game, run.mode, efforts, run.scorer)
    assert [entry.label for entry in board.rows] == ["unpriced (high)", "unpriced (low)"]


def test_the_tables_as_data_are_what_board_prints(built, field, cli):
    for game in ("snake", "micromouse"):
        on_site = [row for row in rows(built, game).values() if row["unranked"] != "reference player"]
        assert on_site == cli("board", game, field, "--json").json["rows"]
        names = [row["name"] for row in csv.DictReader(io.StringIO(text(built / game / "board.csv")))]
        assert len(names) == len(rows(built, game)) and f"'{HOSTILE_SHOWN}" in names


def test_every_link_leads_to_a_file_and_no_script_is_inline(built):
    pages = list(built.rglob("*.html"))
    assert built / "index.html" in pages
    for page in pages:
        source = text(page)
        assert not re.search(
            r"<script(?! src)|<style|<img(?! src=\"assets/)|<\w[^<>]* (style|on\w+)=\"|\x1b|\u202e", source
        ), page
        addresses = re.findall(r' (?:href|src|data-script)="([^"]*)"', source)
        assert addresses, page
        for address in addresses:
            target = urldefrag(html.unescape(address)).url
            assert target in ("", "https://example.com") or (target[0] != "/" and (page.parent / target).is_file())


def test_the_published_ranks_come_out(field):
    published = [(48.8, 1.152), (37.94, 1.234), (25.05, 0.864), (20.06, 0.786), (9.87, 0.502), (6.97, 0.48)]
    published += [(6.71, 0.616), (0.34, 0.057)]
    run = load_run(field / "beaten")

    def scoring(mean, error):
        scores = [mean + side * error * 99**0.5 for side in (-1, 1)] * 50
        games = [
            replace(played, result=msgspec.structs.replace(played.result, score=score))
            for played, score in zip(run.played, scores, strict=True)
        ]
        return replace(altered(run, str(mean), name=str(mean)), played=games)

    boards = leaderboards_of(run.game, run.mode, [scoring(*pair) for pair in reversed(published)], run.scorer)
    page = site_files(boards, Cache())["snake/index.html"]().decode()
    assert re.findall(r'<td class="rank"[^>]*><span[^>]*>([^<]+)', page) == ["1", "2", "3", "4", "5", "=6", "=6", "8"]
    assert "<b>48.80</b> <small>± 2.30</small>" in page and "Rows tie (=)" in page


@pytest.mark.parametrize(("url", "linked"), [("https://acme.test/a?b", True), ("javascript:alert(1)//http://", False)])
def test_an_opper_submission_is_a_self_reported_row_and_only_web_addresses_are_linked(
    cli, here, few_references, url, linked
):
    with editing(
        submission(here / "leaderboard/self-reported/acme", 100 if linked else 1) / "submission.json"
    ) as about:
        about["url"] = url
    assert cli("site", "--out", SITE).status == 0
    row, page = rows(SITE, "snake")["Acme One"], text(SITE / "snake/index.html")
    assert (row["rank"], row["self_reported"]) == ("1" if linked else None, True)
    assert '<span class="pill">self-reported</span>' in page and "Opper&#39;s wording" in page
    assert (url in page) == linked


def test_a_refused_run_is_reported_and_left_off(cli, few_references):
    crashing("runs/honest", name="honest")
    crashing("runs/forged", name="forged", games=2)
    with editing(recordings("runs/forged")[1]) as game:
        game["result"]["score"] = 99
    printed = cli("site", "--out", SITE, "--json")
    assert printed.status == 1 and "claimed result" in printed.err and len(printed.json["refused"]) == 1
    assert "honest" in rows(SITE, "snake")
    assert not any(b"forged" in name.encode() + content for name, content in files(SITE).items())


def test_a_mistyped_path_leaves_the_site_as_it_was(cli):
    printed = cli("site", "rnus", "--out", SITE)
    assert printed.status == 2 and "rnus" in printed.err and not SITE.exists()


@pytest.mark.slow
def test_a_private_suite_stays_off_unless_its_folder_is_named(cli):
    crashing("runs/secret", name="overfit", suite="a phrase", games=2)
    simulate("micromouse", Scripted(lambda *_: (1, "t=0.05")), out=Path("runs/maze"), suite="a phrase", games=1)
    seed = load_run(Path("runs/secret")).results[0].board.encode()

    printed = cli("site", "runs", "--out", SITE, "--json")
    assert printed.status == 0 and len(printed.json["left_out"]) == 2 and "Name that folder" in printed.err
    assert not any(seed in content or b"overfit" in content for content in files(SITE).values())

    boards = cli("site", "runs", "runs/secret", "runs/maze", "--out", SITE, "--json").json["boards"]
    assert [(board["suite"].split()[0], board["rows"]) for board in boards] == [
        *[("public", 5), ("private", 6)],
        ("public", 5),  # in paused time
        ("public", 4),  # without hints
        *[("public", 4), ("private", 5)],
        ("public", 4),  # in real time
    ]
    assert {row["games"] for row in rows(SITE, "snake", Path(boards[1]["page"]).stem).values()} == {2}
    assert "overfit" not in text(SITE / "index.html")


def test_local_rows_give_away_no_path_or_private_host(cli, here, few_references):
    specs = [f"python:{here}/net.py:play", r"python:C:\Users\me\win.py:play", f"chat:{here}/tiny.gguf"]
    for number, spec in enumerate([*specs, "http://gpu7.corp.example:8000/v1", "http://localhost:8787"]):
        crashing(here / f"runs/{number}", spec)
    with editing(here / "runs/0/run.json") as manifest:
        manifest["model"] = f"{here}/weights.gguf"
    assert cli("site", here / "runs", "--out", SITE).status == 0
    names = {"python:net.py:play", "python:win.py:play", "chat:tiny.gguf", "endpoint", "http://localhost:8787"}
    assert names < rows(SITE, "snake").keys()
    for name, content in files(SITE).items():
        assert not re.search(f"{here.name}|Users|corp.example", name + content.decode("latin-1"))


def test_score_says_whom_it_is_against(built, field, cli):
    pages = ["index.html", "micromouse/index.html", "method.html", run_page(built, "micromouse", "driver")]
    assert all("Score against the bot" in text(built / page) for page in pages)
    tapes = {track.id: [reference_tape("pilot", track)] * 2 for track in load_set() if track.tier == DAILY}
    Path("people.json").write_bytes(pretty_json(freeze(tapes, dict.fromkeys(tapes, 3), datetime.date(2026, 12, 7))))
    assert cli("site", field / "driver", "--out", SITE, "--people", "people.json").status == 0
    assert rows(SITE, "micromouse")["baseline/pilot"]["score"] == pytest.approx(100)
    for page in [*pages[:3], run_page(SITE, "micromouse", "driver").relative_to(SITE)]:
        assert all(words in text(SITE / page) for words in ("against the median person", "2026-12-07", "2 people"))


@pytest.mark.slow
def test_a_plug_in_without_pages_gets_a_table(guess, cli, few_references):
    assert cli("run", "guess", "python:guess:halving", "--name", "halver").status == 0
    assert cli("site", "--out", SITE).status == 0
    assert [(name, row["rank"]) for name, row in rows(SITE, "guess").items()] == [
        ("halver", "1"),
        ("baseline/counting", None),
    ]
    assert "halver" in text(SITE / "guess/index.html") and 'href="guess/index.html"' in text(SITE / "index.html")


@pytest.mark.slow
def test_many_runs_are_read_by_several_processes_to_the_same_site(here, field, few_references, monkeypatch):
    for number in range(12):
        shutil.copytree(field / "part", here / "runs" / str(number))
    (here / "runs/3/run.json").write_text("{")
    one = build_site([here / "runs/0"], here / "one", links=[Link("Play", "play/")])
    monkeypatch.setattr("arcadebench.site.workers._MUCH_WORK_S", 0)
    many = build_site([here / "runs"], here / "many", links=[Link("Play", "play/")])
    assert len(many.errors) == 1 and files(many.index.parent) == files(one.index.parent)
    assert 'href="../play/"' in text(here / "one/snake/index.html")


def test_a_replay_s_turns_are_those_that_were_driven(field):
    verified = verify_recording(recordings(field / "unruly-mouse")[0])
    game, replay = verified.game, verified.replay
    turns = game.pages().viewer_data(replay)["turns"]
    assert [(turn["number"], turn["retry"], turn["step"], turn["driven"]) for turn in turns] == [
        (each.outcome["reply"], each.outcome["retry"], each.outcome["step"], each.played) for each in replay.decisions()
    ]
    replay.recording.replies[0].text = "<" + "x" * 10 * MAX_PUBLISHED_CHARS + ">"
    reply = game.pages().viewer_data(replay)["turns"][0]["reply"]
    assert reply[0] + reply[-1] == "<>" and len(reply) < MAX_PUBLISHED_CHARS + 100 and "characters left out" in reply


def test_a_replay_leaves_out_errors_and_impossible_probabilities(field):
    verified = verify_recording(recordings(field / "unruly-snake")[0]).replay
    recording = verified.recording
    recording.steps[0].probabilities = {"up": 1e308, "down": -1, "right": 0.5, HOSTILE: 0.5}
    recording.steps[1].error = "cannot reach gpu7"
    replay = Snake().pages().viewer_data(verified)
    assert [replay["percents"][way][0] for way in ("up", "right", "down", "left")] == [-1, 50, -1, -1]
    assert "gpu7" not in json.dumps(replay)


def test_add_a_model_gives_the_repository_s_address(cli, few_references):
    assert cli("site", "--out", SITE, "--repository", "https://git.example/me/bench").status == 0
    page = re.sub("<.*?>", "", text(SITE / "add.html"))
    assert "git clone https://git.example/me/bench arcadebench" in page and "--view pixels --clock wall" in page


@pytest.mark.parametrize(
    "url", ["", "me/bench", "javascript:alert(1)", "https://me:pw@a.test/b", "https://a.test/b;ls"]
)
def test_a_repository_that_is_no_plain_web_address_is_refused(cli, url):
    printed = cli("site", "--out", SITE, "--repository", url)
    assert printed.status == 2 and "--repository takes" in printed.err and not SITE.exists()
