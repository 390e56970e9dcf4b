"""Runs that each format stored, by a scripted player. Every release opens them whole, so they are never made again."""

import json
import shutil
from pathlib import Path

import pytest

from arcadebench import load
from arcadebench.contract.records import FORMAT
from arcadebench.store.manifest import default_folder
from tests.games.snake.test_clock import WARM_UP_CALLS
from tests.mocks import crash, editing, read, recordings
from tests.simulated import Scripted, simulate

V1 = Path(__file__).with_name("v1")
V2 = Path(__file__).with_name("v2")
V3 = Path(__file__).with_name("v3")
RELEASED_V3 = Path(__file__).with_name("v3-6b29298")
V1_MODEL = "scripted-1"
RUNS = ["snake-run", "micromouse-run"]
STORED = [folder / name for folder in (V1, V2, V3, RELEASED_V3) for name in read(folder / "runs.json")]
# No run stores Micro Mouse's intervals. They are worked out when it is opened, and a release may do that better.
ESTIMATES = {"score_interval", "score_bot_interval", "campaign_interval"}


def holds(found, stored):
    """Later releases may add keys."""
    if isinstance(stored, dict):
        return all(key in found and (key in ESTIMATES or holds(found[key], part)) for key, part in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == (pytest.approx(stored) if isinstance(stored, float) else stored)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: "/".join(folder.parts[-2:]))
def test_it_opens_whole_with_the_same_results(folder, cli):
    run = load(folder)
    assert holds({"games": run.games, "summary": run.summary}, read(folder.with_name("runs.json"))[folder.name])
    stored = sorted(map(read, recordings(folder)), key=lambda game: game["origin"].get("repeat", 1))
    assert holds(json.loads(json.dumps(list(run.recordings()))), stored)
    assert cli("show", recordings(folder)[0]).status == 0


def test_a_submission_of_the_first_release_passes_the_check_and_keeps_its_row(succeed):
    succeed("verify", V1 / "leaderboard")
    (row,), (stored,) = (
        succeed("board", "micromouse", V1 / "leaderboard", "--json").json["rows"],
        read(V1 / "leaderboard.json")["rows"],
    )
    keys = "rank", "name", "by", "standing", "games", "score", "campaign", "cost_usd", "spent_usd"
    assert [row[key] for key in keys] == [stored[key] for key in keys]


def test_the_same_command_finds_the_same_folder():
    assert default_folder(load(V1 / "snake-run").identity) == Path("runs/snake/scripted-one-2f23a7ad")


def test_it_resumes(here):
    for name in RUNS:
        shutil.copytree(V1 / name, name)
    snake = simulate(
        "snake", Scripted(lambda body, _: (0.1, crash(body)), model=V1_MODEL), games=3, out="snake-run"
    ).runs[0]
    assert (snake.reused, len(snake.games)) == (2, 3)
    player = Scripted(lambda *_: (1, "t=0.5\nt=0.5"), model=V1_MODEL)
    mouse = simulate("micromouse", player, games=2, out="micromouse-run").runs[0]
    saved = len(next(V1.glob("micromouse-run/*.journal")).read_bytes().splitlines())
    assert (mouse.reused, mouse.games[1]["replies"]) == (1, saved + len(player.calls))


@pytest.mark.slow
def test_games_that_format_2_left_open_go_on_from_their_journals(here):
    shutil.copytree(V2, here, dirs_exist_ok=True)
    player = Scripted(lambda body, _: (0.1, crash(body)))
    snake = simulate("snake", player, games=2, out="snake-run").runs[0]
    assert (snake.reused, len(snake.games), player.calls[WARM_UP_CALLS][1]["state"]["step"]) == (1, 2, 5)
    player = Scripted(lambda *_: (50, "t=0.5 throttle=1\nlook\nt=0.5 steer=1"))
    mouse = simulate("micromouse", player, games=2, view="pixels", clock="wall", out="realtime-run").runs[0]
    saved, warm_up = 2, 1
    assert (mouse.reused, mouse.games[1]["replies"]) == (1, saved + len(player.calls) - warm_up)


def test_a_game_that_format_3_left_open_goes_on_from_its_journal(here):
    shutil.copytree(V3 / "snake-run", "run")
    Path("advice.txt").write_text("Keep away from the walls.")
    player = Scripted(lambda body, _: (0.1, crash(body)))
    options = {"hints": "none", "instructions": "advice.txt", "history": 2, "suite": "pinned"}
    run = simulate("snake", player, games=2, **options).runs[0]
    first = player.calls[WARM_UP_CALLS][1]
    assert (run.reused, len(run.games), first["state"]["step"]) == (1, 2, 5)


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("file", ["run.json", "*.json.gz"])
def test_a_newer_format_says_to_upgrade(name, file, cli):
    with editing(min(shutil.copytree(V1 / name, Path("run")).glob(file))) as document:
        document.clear()
        document["format"] = FORMAT + 1
    printed = cli("verify", "run")
    assert printed.status == 2 and "Upgrade arcadebench" in printed.err


def test_newer_rules_say_to_upgrade(cli):
    with editing(shutil.copy(recordings(V1 / "snake-run")[0], Path("game.json.gz"))) as game:
        game["origin"]["identity"]["rules_version"] = 2
    assert "Upgrade arcadebench" in cli("verify", "game.json.gz").err
