"""The file: its version, and what a crash or a full disk leaves of it."""

import http.client
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from arcadebench.server import context
from arcadebench.server.db.database import FILE_NAME, SCHEMA_VERSION, Database
from tests.mocks import ROOT
from tests.server.scripted import LEVEL, MAZE, Visitor, tape_of


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        (f"PRAGMA user_version = {SCHEMA_VERSION + 1}", "Upgrade arcadebench"),
        ("CREATE TABLE recipes (name)", "is not arcadebench's database"),
        (None, "cannot be used as people's database"),
    ],
)
def test_a_database_that_is_not_ours_is_refused_and_left_alone(cli, here, statement, cause):
    path = here / FILE_NAME
    if statement:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(statement)
    else:
        path.write_text("notes, and no database " * 20)
    before = path.read_bytes()
    for command in (["people", "status"], ["people", "invite", "Ada"], ["serve", "--port", 0]):
        printed = cli(*command, "--data", here)
        assert (printed.status, cause in printed.err, path.read_bytes()) == (2, True, before)


def test_a_full_disk_acknowledges_nothing_and_keeps_the_deal(server, ada):
    deal = ada.deal().json["deal"]
    server.now += 300
    padded = [*([1, 0, 0, 4 * (step % 2)] for step in range(5000)), *tape_of(MAZE)]
    server.database.run(f"PRAGMA max_page_count = {server.database.value('PRAGMA page_count')}")
    assert ada.finish(deal, padded).status == 503
    server.database.run("PRAGMA max_page_count = 100000")
    assert ada.finish(deal, padded).status == 200


def test_while_another_program_writes_reading_goes_on_and_posts_do_not_queue(succeed, server, ada, monkeypatch):
    monkeypatch.setattr(context, "_LOCK_PAUSES_S", (0.01, 0.01))
    with closing(sqlite3.connect(server.database.path)) as other, ThreadPoolExecutor(4) as pool:
        other.execute("BEGIN IMMEDIATE")
        assert server.database.value("PRAGMA busy_timeout") == 0  # so no post waits in a lane, ahead of the next
        replies = list(pool.map(lambda _: ada.deal(), range(4)))
        assert {(reply.status, reply.json["error"]) for reply in replies} == {(503, "The server's database is locked.")}
        assert "Ada" in ada.get("/play/").text
        assert "Ada" in succeed("people", "status", "--json").out
        assert succeed("people", "backup", "copy.sqlite", "--json").json["entries"] == 0
        monkeypatch.setattr(context, "_LOCK_PAUSES_S", (0.01,) * 3000)
        waiting = pool.submit(ada.deal)
        assert ada.get("/play/").status == 200
        other.rollback()
        assert waiting.result().status == 200
    assert server.count("deals") == 1


@pytest.mark.slow
def test_kill_9_under_load_loses_no_acknowledged_entry(tmp_path):
    tapes, dealt, acknowledged, enough = [tape_of(LEVEL, wait) for wait in range(16)], [], {}, threading.Event()
    command = [sys.executable, "-m", "tests.server.scripted", tmp_path, str(time.time())]

    def play(port, number):
        with suppress(OSError, http.client.HTTPException):
            person = Visitor(port).join(f"scripted {number}")
            while True:
                dealt.append(deal := person.deal(LEVEL).json["deal"])
                while (reply := person.finish(deal, tapes[number])).status == 425:
                    time.sleep(0.01)
                if reply.status != 410:  # on a busy machine the fast clock may expire a deal
                    acknowledged[reply.json["entry"]] = reply.json["score"]
                if len(acknowledged) >= 200:
                    enough.set()

    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) as process,
        ThreadPoolExecutor(len(tapes)) as pool,
    ):
        try:
            port = int(process.stdout.readline())
            players = [pool.submit(play, port, number) for number in range(len(tapes))]
            assert enough.wait(60)
        finally:
            process.kill()
    assert [player.result() for player in players] == [None] * len(tapes)
    with Database(tmp_path) as database:
        assert database.value("PRAGMA integrity_check") == "ok"
        assert dict(database.run("SELECT id, score FROM entries")).items() >= acknowledged.items()
        assert {deal for (deal,) in database.run("SELECT id FROM deals")} >= set(dealt)
        assert database.value("SELECT count(*) FROM deals WHERE closed") == database.value(
            "SELECT count(*) FROM entries"
        )
