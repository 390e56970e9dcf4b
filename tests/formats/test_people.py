"""People's database and medians, as each release wrote them. Scripts played these games, and no person did."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.server.scripted import MAZE, Server

V1 = Path(__file__).with_name("v1")
V2_DUMP = Path(__file__).with_name("v2") / "scripted-people.sql"
V3_DUMP = Path(__file__).with_name("v3") / "scripted-people.sql"
MEDIANS = V1 / "scripted-medians.json"
COOKIE = "arcadebench-05a061c8=cc3781ae5c12dbf83b44b9bfd409930c.e0NSM05_g2pqYHmIneYp_eC7FqCsyU_1uSSiA2UT4dk"


@pytest.fixture
def dump():
    return V1 / "scripted-people.sql"


@pytest.fixture
def server(here, dump):
    (data := here / "people-data").mkdir()
    with closing(sqlite3.connect(data / "people.sqlite")) as connection:
        connection.executescript(dump.read_text(encoding="utf-8"))
    with closing(Server(data)) as running:
        yield running


@pytest.mark.parametrize(("dump", "stored"), [(V1 / "scripted-people.sql", 11), (V2_DUMP, 2), (V3_DUMP, 1)])
def test_every_stored_entry_replays_to_its_score(server, stored):
    entries = server.database.run("SELECT game, id FROM entries")
    assert len(entries) == stored
    for game, number in entries:
        dealer = server.context.dealers[game]
        entry = dealer.entry_store.entry("id", number)
        verdict = dealer.arena.judge(dealer.course(entry.course), entry.board, dealer.entry_store.inputs(entry))
        assert verdict.score == entry.score


def test_cookies_invitations_and_tries_still_hold(server):
    walk_in, invited = server.visitor(), server.visitor()
    walk_in.cookie = COOKIE
    assert "Ranked try (4 left)" in walk_in.get(f"/play/micromouse/{MAZE}").text
    invited.post("join", {"invitation": server.database.value("SELECT max(invitation) FROM people")})
    assert "You are done" in invited.get("/play/baseline").text


@pytest.mark.parametrize("dump", [V1 / "scripted-people.sql", V2_DUMP])
def test_an_older_schema_becomes_the_newest_with_every_row(server, dump):
    with closing(sqlite3.connect(":memory:")) as older, closing(sqlite3.connect(":memory:")) as newest:
        older.executescript(dump.read_text(encoding="utf-8"))
        newest.executescript(V3_DUMP.read_text(encoding="utf-8"))
        for table in ("secrets", "people", "deals", "entries"):
            columns = f"PRAGMA table_info({table})"
            rows = f"SELECT {', '.join(column[1] for column in older.execute(columns))} FROM {table}"
            assert server.database.run(rows) == older.execute(rows).fetchall() != []
            assert server.database.run(columns) == newest.execute(columns).fetchall()
    assert all(
        person.invited_as == (person.invitation and person.nickname)
        for person in server.context.people_store.everyone()
    )


def test_the_first_schema_leaves_no_try_to_pick_up(server):
    assert server.database.run("SELECT DISTINCT started FROM deals") == [(1,)]


@pytest.mark.parametrize("dump", [V2_DUMP])
def test_a_stored_try_that_never_started_can_be_picked_up(server):
    invited = server.visitor()
    invited.post("join", {"invitation": server.database.value("SELECT max(invitation) FROM people")})
    assert "Ranked try (4 left)" in invited.get(f"/play/micromouse/{MAZE}").text
    assert invited.deal(request="unstarted").json["deal"] == server.database.value(
        "SELECT id FROM deals WHERE NOT started"
    )


def test_the_medians_verify_and_follow_from_the_database(cli, here, server):
    assert cli("verify", MEDIANS).status == 0
    assert cli("people", "freeze", "--min-people", 1, "--out", "again.json").status == 0
    assert json.loads((here / "again.json").read_bytes())["mazes"] == json.loads(MEDIANS.read_bytes())["mazes"]
