"""A game that has not ended can be looked at, and never reaches a score."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from arcadebench.contract.player import Answer
from tests.formats.test_runs import V1, V2
from tests.mocks import greedy, recordings
from tests.players.asking import corridor
from tests.simulated import Listener, Scripted, simulate

pytestmark = pytest.mark.slow


def priced():
    def script(body, _):
        return 0.1, Answer(choice=greedy(body), cost_usd=1) if "state" in body else Answer(text="t=0.1", cost_usd=1)

    return Scripted(script)


def stopped(game, **options):
    """The journal of a game that the cap stopped."""
    assert simulate(game, priced(), parallel=1, **{"games": 1, "max_cost": 12} | options).stop
    (journal,) = Path("run").glob("*.journal")
    return journal


@pytest.mark.parametrize(
    ("game", "options"),
    [
        ("snake", {}),
        ("snake", {"clock": "paused", "suite": "secret", "hints": "none"}),
        ("micromouse", {}),
        ("micromouse", {"view": "pixels", "clock": "wall", "suite": "secret"}),
    ],
    ids=str,
)
def test_an_open_game_shows_as_the_start_of_the_finished_one(game, options, cli, succeed):
    journal = stopped(game, **options)
    first, _, so_far = succeed("show", journal).out.partition("\n")
    assert "unfinished" in first and " so far" in so_far
    assert "unfinished" in succeed("explain", journal).out
    assert succeed("explain", journal, "--json").json["games"][0]["score"] is None
    assert "unfinished" in succeed("show", journal, "--gif", "open.gif").err
    with Image.open("open.gif") as gif:
        assert gif.n_frames > 1
    mode = [part for name, value in options.items() if name != "suite" for part in (f"--{name}", value)]
    listed = succeed("board", game, "run", *mode)
    assert "1 game is unfinished" in listed.err and str(journal) in listed.out and "No runs" not in listed.err
    for refused in (cli("verify", journal), cli("export", journal, "--out", "x.jsonl"), cli("board", game, journal)):
        assert refused.status == 2 and "has no score" in refused.err
    step = succeed("show", journal, "--step", 2).out.partition("\n")[2]
    simulate(game, priced(), parallel=1, games=1, **options)
    assert succeed("show", recordings("run")[0], "--step", 2).out == step


def test_a_journal_holds_a_maze_whose_file_has_gone(succeed, here):
    journal = stopped("micromouse", maze=[str(corridor(here))], games=None, max_cost=2)
    (here / "corridor.txt").unlink()
    assert "corridor.txt" in succeed("show", journal).out


@pytest.mark.parametrize("journal", [*V1.glob("*/*.journal"), *V2.glob("*/*.journal")], ids=lambda path: path.name)
def test_an_older_journal_finds_its_board_by_its_place(journal, succeed):
    assert " so far" in succeed("show", journal).out


def test_an_older_journal_of_a_private_suite_says_that_its_board_cannot_be_found(cli):
    journal = stopped("snake", suite="secret")
    journal.write_bytes(journal.read_bytes().partition(b"\n")[2])
    printed = cli("show", journal)
    assert printed.status == 2 and "its board cannot be found" in printed.err


@pytest.mark.parametrize("board", [b"[]", b'"no such"', b'{"id": 3}', b"-1"])
@pytest.mark.parametrize("game", ["snake", "micromouse"])
def test_an_edited_or_moved_journal_gets_a_message(game, board, cli):
    journal = stopped(game)
    assert "only in its run's folder" in cli("show", shutil.copy(journal, ".")).err
    journal.write_bytes(b'{"board":%b}\n%b' % (board, journal.read_bytes().partition(b"\n")[2]))
    printed = cli("show", journal)
    assert printed.status == 2 and str(journal) in printed.err


@pytest.mark.parametrize("seconds", [10, 60])
def test_progress_counts_replies_and_its_forecast_follows_them(seconds, here):
    player, listener = Scripted(lambda *_: (seconds, "t=0.5\nt=0.5")), Listener()
    simulate("micromouse", player, games=1, watcher=listener)
    status = next(status.text for status in listener.shown if "1 open at reply 20," in status.text)
    most = 95  # replies, on this maze
    assert f"up to {(most - 20) * seconds / 60:.0f} min left" in status and "Score" not in status


def test_the_forecast_counts_the_retries_of_a_model_that_is_never_readable(here):
    player, listener = Scripted(lambda *_: (60, Answer(text="I am lost.", cost_usd=1))), Listener()
    outcome = simulate("micromouse", player, games=1, watcher=listener)
    status = next(status for status in listener.shown if "1 open at reply 150," in status.text)
    assert "up to 40 min left" in status.text  # 95 turns, each asked twice
    assert status.projected_usd == pytest.approx(outcome.runs[0].spend.usd, rel=0.03)


def test_requests_that_are_still_out_do_not_swell_the_forecast(here):
    player, listener = Scripted(lambda _, call: (5 if call == 0 else 60, "t=0.5\nt=0.5")), Listener()
    simulate("micromouse", player, games=6, parallel=6, watcher=listener)
    hours = [float(said[1]) for status in listener.shown if (said := re.search(r"up to (\S+) h left", status.text))]
    assert 1.8 <= max(hours) <= 2.1  # the longest maze has 124 replies


def test_a_slow_model_is_forecast_no_more_than_the_wall_clock_allows(here):
    player, listener = Scripted(lambda *_: (100, "t=0.1 brake=1")), Listener()
    simulate("micromouse", player, games=3, parallel=1, clock="wall", watcher=listener)
    status = next(status for status in listener.shown if "1 open at reply 1," in status.text)
    assert "up to 38 min left" in status.text  # three games of ten minutes, and a reply at each end
