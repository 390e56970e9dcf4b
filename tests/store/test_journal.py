"""Paid play through kills, freezes, full disks and lost or damaged journals."""

import errno
import os
import random
import signal
import time
from pathlib import Path

import pytest

from arcadebench import load
from arcadebench.contract.player import Answer
from arcadebench.store.journal import Journal
from tests.mocks import choice, crash, greedy, process, read, wait_until
from tests.simulated import Listener, Scripted, simulate

pytestmark = pytest.mark.usefixtures("here")
IDLING = "t=0.5\nt=0.5"


def mouse():
    return Scripted(lambda *_: (1, Answer(text=IDLING, cost_usd=0.01)))


@pytest.fixture
def journal(monkeypatch):
    """Of a maze that the cap stopped after 20 replies, in a run that one maze lets rank."""
    (run,) = simulate("micromouse", mouse(), games=1, max_cost=0.2).runs
    monkeypatch.setattr(run.game, "ranking_games", 1)
    (path,) = Path("run").glob("*.journal")
    return path


def row_of(succeed):
    (row,) = succeed("board", "micromouse", "run", "--json").json["rows"]
    return row


def test_a_removed_journal_keeps_its_spend_holds_the_cap_and_costs_the_rank(journal, succeed):
    journal.unlink()
    assert load("run").summary["spent_usd"] == pytest.approx(0.2)
    player, listener = mouse(), Listener()
    assert simulate("micromouse", player, games=1, max_cost=0.2, watcher=listener).stop and not player.calls
    assert any("will not rank" in line for line in listener.told)
    simulate("micromouse", player, games=1)
    row = row_of(succeed)
    assert (row["unranked"], row["spent_usd"]) == ("the journal of an open game was removed", pytest.approx(0.84))


DAMAGE = {
    "a torn last line": (lambda lines: [*lines[:-1], lines[-1][:9]], 19, False),
    "a line of noise": (lambda lines: [*lines[:11], b"\0\0\xff\n", *lines[12:]], 5, True),
    "its second half gone": (lambda lines: lines[:21], 10, True),
    "emptied": (lambda lines: [], 0, True),
}


@pytest.mark.parametrize(("damage", "sound", "marked"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_journal_resumes_from_its_good_part_and_keeps_all_its_spend(journal, succeed, damage, sound, marked):
    journal.write_bytes(b"".join(damage(journal.read_bytes().splitlines(keepends=True))))
    journal.with_name(f"._{journal.name}").write_bytes(b"\0\5\x16\7 Mac OS X\n")
    assert load("run").summary["spent_usd"] == pytest.approx(0.2)
    simulate("micromouse", player := mouse(), games=1)
    row = row_of(succeed)
    assert (len(player.calls), row["rank"], row["spent_usd"]) == (64 - sound, "1", pytest.approx(0.84 - sound / 100))
    assert ("resumed from a damaged journal" in row["marks"]) == marked


def test_a_game_is_in_the_manifest_before_its_first_request():
    def script(body, _):
        noted.append(len(read(Path("run/run.json"))["open_games"]))
        return 1, IDLING

    noted = []
    simulate("micromouse", Scripted(script), games=3, parallel=3)
    assert noted[0] == 3


def test_a_full_disk_holds_every_game_at_once(monkeypatch):
    def script(body, call):
        if call == 40:
            full.setattr(Journal, "write", no_space)
        return 0.1, Answer(choice=crash(body), cost_usd=1)

    def no_space(journal):
        if journal.slot == (1, 3):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write(journal)

    player, write = Scripted(script), Journal.write
    with monkeypatch.context() as full:
        outcome = simulate("snake", player, games=10, parallel=10)
    assert "No space left" in str(outcome.stop) and len(player.calls) <= 40 + 2 * 10
    (run,) = simulate("snake", player, games=10, parallel=10).runs
    assert (run.summary["games"], run.summary["late_share"], run.summary["aborted"]) == (10, 0, 0)
    assert run.summary["spent_usd"] == len(player.calls) <= 2 * 6 + 10 * 8 + 10  # each game's last call may be repeated


def test_a_journal_of_format_1_with_no_steps_is_an_aborted_game():
    simulate("snake", player := Scripted(lambda body, _: (0.1, crash(body))), games=1)
    Path("run/002.0a1b2c3d.journal").write_text('{"spend":{"calls":5,"known_usd":0.5,"unpriced_calls":0}}\n')
    (run,) = simulate("snake", player, games=2).runs
    assert (run.aborted, run.spend.known_usd, len(run.games)) == (1, 0.5, 2)


def brief(body):
    return greedy(body) if body["state"]["step"] < 30 else crash(body)


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_freezes_and_kills_at_random_moments_change_no_score_and_lose_no_dollar(endpoint, succeed):
    games, dice, server = 10, random.Random(2), endpoint(lambda body: choice(brief(body), costUsd=0.01))
    command = ("run", "snake", server.url, "--games", games, "--parallel", games, "--out", "run", "--json")
    interruptions = [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGINT]
    for sitting, ending in enumerate(interruptions):
        enough = len(server.requests) + dice.randrange(20, 60)
        with process(*command) as running:
            wait_until(lambda: len(server.requests) >= enough)  # noqa: B023
            if sitting % 2:
                running.send_signal(signal.SIGSTOP)
                time.sleep(dice.uniform(0.6, 1.5))
                running.send_signal(signal.SIGCONT)
            time.sleep(dice.random() / 3)
            running.send_signal(ending)
            running.communicate()
    before = len(server.requests)
    cap = before / 100 + 6 / 100 + 10
    run = succeed(*command, "--max-cost", cap).json
    asked = len(server.requests)
    (unbroken,) = simulate("snake", Scripted(lambda body, _: (0.01, brief(body))), games=games, out="unbroken").runs
    assert [(game["score"], game["steps"], game["late"]) for game in run["games"]] == [
        (game["score"], game["steps"], 0) for game in unbroken.games
    ]
    repeated = len(server.in_games) - sum(game["steps"] for game in run["games"])
    assert 0 <= repeated <= games * (len(interruptions) + 2) and run["summary"]["aborted"] == 0
    assert run["summary"]["spent_usd"] == pytest.approx(asked / 100, rel=0.01)
