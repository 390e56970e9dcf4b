"""Resuming, locking, and what survives a crash."""

import errno
import json
import os
import random
import signal
import threading
import time
from pathlib import Path

import pytest

from arcadebench import load
from arcadebench.runner.same_model import FEW
from arcadebench.store import writer
from tests.mocks import choice, crash, process, read, recordings, wait_until

GREEDY = ("run", "snake", "baseline/greedy", "--out", "run")
CIRCLING = "t=0.5 throttle=0.3 steer={}\nt=0.5 throttle=0.3"


def stored(run="run"):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in recordings(run)}


def test_running_again_plays_only_what_is_missing(succeed):
    succeed(*GREEDY, "--games", 2)
    before = stored()
    printed = succeed(*GREEDY, "--games", 5, "--json")
    assert (printed.json["summary"]["games"], printed.json["summary"]["reused"]) == (5, 2)
    assert "Reused 2 games in run, played from 20" in printed.err
    assert before.items() <= stored().items()
    assert len(succeed(*GREEDY, "--games", 3, "--json").json["games"]) == 3
    assert [sitting["options"]["games"] for sitting in read(Path("run/run.json"))["sittings"]] == [2, 5, 3]


def test_another_identity_is_refused_naming_the_difference(cli, succeed):
    succeed(*GREEDY, "--games", 1)
    printed = cli(*GREEDY, "--clock", "fast", "--name", "mine")
    assert printed.status == 2
    assert "clock is wall there and fast here" in printed.err and "--name is None there and mine here" in printed.err


def test_fresh_moves_the_old_run_aside(cli, succeed):
    succeed(*GREEDY, "--games", 2)
    before = stored()
    assert succeed(*GREEDY, "--games", 1, "--fresh", "--json").json["summary"]["reused"] == 0
    assert stored("run-old-1") == before
    assert cli("verify", "run", "run-old-1").status == 0


def test_a_folder_of_other_things_is_left_alone(cli, here):
    (here / "run").mkdir()
    (here / "run/notes.txt").write_text("mine")
    assert cli(*GREEDY, "--fresh").status == 2
    assert [path.name for path in (here / "run").iterdir()] == ["notes.txt"]


def test_a_game_that_was_removed_and_played_again_does_not_rank(guess, succeed):
    command = ("run", "guess", "python:guess:halving", "--out", "run")
    succeed(*command)
    recordings("run")[3].unlink()
    assert "will not rank" in succeed(*command).err
    (row,) = succeed("board", "guess", "run", "--json").json["rows"]
    assert (row["rank"], row["unranked"]) == (None, "a finished game was removed and played again")


def test_two_processes_never_write_one_run(cli, endpoint):
    release = threading.Event()
    server = endpoint(lambda body: release.wait() and choice(crash(body)))
    command = ("run", "snake", server.url, "--games", 1, "--clock", "paused")
    with process(*command) as first:
        wait_until(lambda: server.requests)
        refusals = [cli(*command), cli(*command, "--fresh")]
        release.set()
        first.communicate()
    assert [(second.status, "another process" in second.err) for second in refusals] == [(2, True)] * 2
    assert first.returncode == 0


@pytest.mark.slow
def test_kills_at_any_moment_lose_and_repeat_no_game(succeed):
    dice, kept = random.Random(1), {}
    for _ in range(5):
        with process(*GREEDY, "--games", 150) as running:
            wait_until(lambda: len(recordings("run")) > len(kept) or running.poll() is not None)  # noqa: B023
            time.sleep(dice.random() / 30)
            running.kill()
        assert kept.items() <= stored().items()
        kept = stored()
        assert len(load("run").games) == len(kept)
    summary = succeed(*GREEDY, "--games", 150, "--json").json["summary"]
    assert (summary["games"], summary["reused"]) == (150, len(kept))
    assert kept.items() <= stored().items()
    assert len(read(Path("run/run.json"))["attempts"]) == 150


def test_a_second_kill_does_not_break_into_the_clean_up(succeed):
    succeed("--help")
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_IGN


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT", "SIGTERM"])
@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.slow
def test_a_maze_goes_on_from_its_last_saved_reply(succeed, endpoint, here, how):
    def behave(body):
        if len(server.in_games) == 8:
            running.send_signal(getattr(signal, how))
            running.wait()
        return {"reply": CIRCLING.format(len(body["prompt"]) % 7 / 7), "costUsd": 0.01}

    server = endpoint(behave)
    command = ("run", "micromouse", server.url, "--games", 1, "--json", "--out")
    with process(*command, "run") as running:
        _, err = running.communicate()
    assert running.returncode == (-9 if how == "SIGKILL" else 130) and "Traceback" not in err
    assert (load("run").games, load("run").summary["spent_usd"]) == ([], pytest.approx(0.08))
    with next(here.glob("run/*.journal")).open("ab") as journal:
        journal.write(b'{"answer":{"text":"t=0.5 thro')

    resumed = succeed(*command, "run").json
    asked_in_all = server.in_games[:7] + server.in_games[8:]
    unbroken = succeed(*command, "unbroken").json
    assert asked_in_all == server.in_games[len(asked_in_all) + 1 :]
    assert read(recordings("run")[0])["tape"] == read(recordings("unbroken")[0])["tape"]
    checked = FEW["reply"] / 100
    assert resumed["summary"]["spent_usd"] == pytest.approx(unbroken["summary"]["spent_usd"] + 0.01 + checked)
    assert resumed["summary"]["spent_approximate"]
    assert not any(here.glob("run/*.journal"))


def test_a_full_disk_stops_the_run_and_loses_nothing(cli, succeed, monkeypatch):
    write_whole = writer.write_whole

    def until_full(path, content):
        if len(recordings("run")) >= 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        write_whole(path, content)

    with monkeypatch.context() as full:
        full.setattr(writer, "write_whole", until_full)
        printed = cli(*GREEDY, "--games", 5)
    assert printed.status == 1 and "No space left" in printed.err
    assert succeed(*GREEDY, "--games", 5, "--json").json["summary"]["reused"] == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_manifest_saved_by_an_editor_still_opens(succeed, here, encoding):
    succeed(*GREEDY, "--games", 1)
    manifest = here / "run/run.json"
    manifest.write_text(json.dumps(read(manifest), indent=4, sort_keys=True), encoding=encoding, newline="\r\n")
    assert succeed(*GREEDY, "--games", 1, "--json").json["summary"]["reused"] == 1


@pytest.mark.parametrize("damage", [b"", b"{", b"[" * 100_000, b"\xff\xfe", b'{"format": 1}', b"null"])
@pytest.mark.parametrize("name", ["run.json", "001-1327217880.json.gz"])
def test_a_damaged_file_is_named_and_kept(cli, succeed, here, name, damage):
    succeed(*GREEDY, "--games", 1)
    (here / "run" / name).write_bytes(damage)
    for command in (("verify", "run"), GREEDY):
        printed = cli(*command)
        assert printed.status == 2 and name in printed.err
    assert (here / "run" / name).read_bytes() == damage
