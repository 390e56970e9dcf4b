"""The `people` commands, on the database of a server that is running."""

import json
import os
import shutil
from urllib.parse import urlsplit

import pytest

from arcadebench.games.micromouse.engine.tape import tape_steps
from arcadebench.games.micromouse.mazes.catalog import find_track
from arcadebench.server.security import Access
from tests.server.scripted import BENCHMARK, LEVEL, MAZE, tape_of


def test_scripted_people_rescore_a_run_to_the_value_worked_out_by_hand(cli, succeed, here, server):
    assert cli("run", "micromouse", "baseline/bot", "--out", "bot").status == 0
    for name, waits in {"Ada": [500, 0], "Bo": [120], "Cy": [240, 900], "Di": [1200]}.items():
        person = server.visitor(name)
        for maze in BENCHMARK:
            for wait in waits:
                person.race(maze, wait)
    person.race(MAZE, ranked=False)  # Di's quick practice does not count
    server.visitor("Ed").spend_tries(MAZE, 1)

    assert cli("people", "freeze", "--out", "medians.json").status == 1
    frozen = succeed("people", "freeze", "--out", "medians.json", "--min-people", 4, "--json").json["frozen"]

    # The bests waited 0, 120, 240 and 1200 steps, so each median is 180 steps over the tape's own.
    medians = [tape_steps(tape_of(maze)) + 180 for maze in BENCHMARK]
    assert [board["median"] for board in frozen] == pytest.approx([steps / 120 for steps in medians])
    assert (frozen[0]["finishers"], frozen[0]["starters"]) == (4, 5)
    by_hand = sum(100 * steps / find_track(maze).bot_steps for maze, steps in zip(BENCHMARK, medians, strict=True)) / 6
    (row,) = succeed("board", "micromouse", "bot", "--people", "medians.json", "--json").json["rows"]
    assert (row["score"], row["score_against"]) == (pytest.approx(by_hand), "the median person")
    assert (row["beat_median"], row["people_count"]) == (6, "4 people")
    assert cli("verify", "medians.json").status == 0

    document = json.loads(text := (here / "medians.json").read_text())
    assert not any(name in text for name in ("Ada", "Bo", "Cy", "Di"))
    document["mazes"][MAZE]["median_s"] += 1
    (here / "medians.json").write_text(json.dumps(document))
    assert cli("verify", "medians.json").status == 1


def test_a_maze_needs_twenty_finishers(succeed, here, server):
    for number in range(20):
        person = server.visitor(f"scripted {number}")
        for maze in BENCHMARK[: 2 if number else 1]:
            person.race(maze, number)
    printed = succeed("people", "freeze")
    assert "20 of 20" in printed.out and f"Left out {BENCHMARK[1]}: 19 finishers of 20" in printed.out
    assert list(json.loads((here / "leaderboard/people.json").read_text())["mazes"]) == [MAZE]


def test_freeze_writes_over_nothing_but_medians(cli, here, ada):
    ada.race()
    (here / "prices.json").write_text("{}")
    for out in ("prices.json", "people-data/people.sqlite"):
        assert cli("people", "freeze", "--min-people", 1, "--out", out).status == 2
    assert (here / "prices.json").read_text() == "{}"
    assert cli("people", "freeze", "--min-people", 1, "--game", "snake").status == 2
    assert [cli("people", "freeze", "--min-people", 1).status for _ in range(2)] == [0, 0]


def test_invited_people_are_followed_through_the_mazes(succeed, server):
    invited = succeed("people", "invite", "Ada", "Bo", "--url", "http://office:8000/games", "--json").json[
        "invitations"
    ]
    assert invited[0]["link"].startswith("http://office:8000/games/play/invite/")
    assert invited[0]["link"] in succeed("people", "invite", "ada", "--url", "http://office:8000/games/").out
    ada, path = server.visitor(), urlsplit(invited[0]["link"]).path.removeprefix("/games")
    assert "Ada" in ada.get(path).text and ada.cookie is None  # a chat program's preview signs nobody in
    ada.post("join", {"invitation": path.rpartition("/")[2]})
    ada.race()
    ada.race(LEVEL)
    server.visitor("=Cy [red]").spend_tries(MAZE, 2)
    assert "Race benchmark maze 2" in ada.get("/play/baseline").text

    status = succeed("people", "status", "--json").json
    counts = {board["board"]: (board["finishers"], board["starters"]) for board in status["boards"]}
    assert counts == {**dict.fromkeys(BENCHMARK, (0, 0)), MAZE: (1, 2), LEVEL: (1, 1)}
    assert {each["nickname"]: each["finished"] for each in status["people"]} == {"Ada": 1, "Bo": 0, "=Cy [red]": 0}
    printed = " ".join(succeed("people", "status").out.split())
    assert f"{MAZE} 1 of 2" in printed and "Ada 1 of 6 Bo 0 of 6" in printed
    for maze in BENCHMARK[1:]:
        ada.race(maze)
    assert "You are done" in ada.get("/play/baseline").text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["invite", "Bo", "bo"], "given twice"),
        (["invite", "Bo", "Ada"], "without an invitation"),
        (["invite", "Bo", "\x1b[2J"], "control character"),
        (["invite", "Bo", "--url", "office:8000"], "in full"),
        (["remove"], "either"),
        (["remove", "--person", "Bo"], "Nobody is called"),
        (["remove", "--entry", 10**30], "no entry"),
        (["status", "--data", "elsewhere"], "no such file"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(cli, here, server, ada, arguments, cause):
    printed = cli("people", *arguments)
    assert (printed.status, cause in printed.err, server.count("people")) == (2, True, 1)
    assert not (here / "elsewhere").exists()


def test_a_removed_entry_leaves_the_board_and_cannot_be_posted_again(succeed, server, ada):
    slow, deal = ada.race(wait=600), ada.deal().json["deal"]
    server.now += 200
    quick = ada.finish(deal, tape_of(MAZE)).json
    assert succeed("people", "remove", "--entry", quick["entry"], "--json").json["removed"]["score"] == quick["score"]
    assert ada.finish(deal, tape_of(MAZE)).status == 409
    page = ada.get(f"/play/micromouse/{MAZE}").text
    assert f"{slow['score']:.2f} s" in page and f"{quick['score']:.2f} s" not in page and "3 left" in page


def test_a_removed_person_is_gone_with_all_they_played(succeed, server, ada):
    ada.race()
    server.visitor("Bo").race()
    assert "Removed Ada, with 1 finished game" in succeed("people", "remove", "--person", "ada").out
    assert [server.count(table) for table in ("people", "deals", "entries")] == [1, 1, 1]
    server.visitor("Ada")
    assert ada.deal().status == 401


def test_nothing_of_a_removed_person_stays_in_the_files(succeed, server):
    server.visitor("Zebediah").race()
    succeed("people", "remove", "--person", "Zebediah")
    assert not any(b"ebediah" in path.read_bytes() for path in server.data.iterdir())


def test_the_uninvited_can_be_left_out_of_the_median(succeed, start, server, ada):
    (invited,) = server.context.people_store.invite(["Bo"], server.now)
    (bo := server.visitor()).post("join", {"invitation": invited.invitation})
    quick, slow = ada.race()["score"], bo.race(wait=240)["score"]
    everybody = succeed("people", "freeze", "--min-people", 1, "--json")
    assert everybody.json["frozen"][0]["median"] == pytest.approx(quick + 1) and "--invited-only" in everybody.err
    (board,) = succeed("people", "freeze", "--min-people", 1, "--invited-only", "--json").json["frozen"]
    assert (board["median"], board["finishers"], board["starters"]) == (slow, 1, 1)
    assert len(succeed("people", "status", "--invited-only", "--json").json["people"]) == 1

    ada.port = bo.port = start(access=Access(invite_only=True)).port
    assert [ada.deal().status, ada.post("rename", {"nickname": "Cy"}).status, bo.deal().status] == [403, 403, 200]
    assert f"Median person</dt><dd>{slow:.2f} s" in bo.get(f"/play/micromouse/{MAZE}").text


def test_somebody_with_no_tries_left_is_not_waited_for(succeed, server):
    (invited,) = server.context.people_store.invite(["Ada"], server.now)
    (ada := server.visitor()).post("join", {"invitation": invited.invitation})
    ada.race()
    for maze in BENCHMARK[1:]:
        assert "not yet done" in succeed("people", "status").out
        ada.spend_tries(maze)
    printed = " ".join(succeed("people", "status").out.split())
    assert "not yet done" not in printed and "Ada 1 of 6" in printed.partition("no tries left")[2]
    assert succeed("people", "status", "--json").json["people"][0]["done"]


def test_inviting_says_when_it_has_made_a_new_database(succeed):
    assert ["Made a new database" in succeed("people", "invite", "Ada").err for _ in range(2)] == [True, False]


def test_a_backup_holds_everything_and_overwrites_nothing(cli, succeed, here, server, ada):
    ada.race()
    assert "1 finished game" in succeed("people", "backup", "copies/monday.sqlite").out
    (copy,) = (here / "copies").iterdir()
    assert os.name == "nt" or copy.stat().st_mode & 0o777 == 0o600
    (here / "restored").mkdir()
    shutil.copy(copy, here / "restored/people.sqlite")
    assert succeed("people", "status", "--data", "restored").out == succeed("people", "status").out
    for taken in (copy, server.database.path):
        assert cli("people", "backup", taken).status == 2
    assert server.count("entries") == 1


def test_freezing_fewer_medians_is_refused_unless_it_is_asked_for_and_then_keeps_the_old_file(cli, here, server, ada):
    for maze in BENCHMARK:
        ada.race(maze)
    server.visitor("Bo").race(MAZE, 5)
    freeze, file = ("people", "freeze", "--min-people", 1), here / "leaderboard/people.json"
    assert cli(*freeze).status == cli("people", "remove", "--person", "Ada").status == 0
    six = file.read_bytes()
    refused = cli(*freeze)
    assert (refused.status, file.read_bytes()) == (1, six) and "5 mazes would lose" in refused.err
    assert "people.old-1" in cli(*freeze, "--allow-fewer").err and file.with_suffix(".old-1").read_bytes() == six
    cli("run", "micromouse", "baseline/bot", "--games", 1)
    assert "Only 1 daily maze has a median" in " ".join(cli("board", "micromouse", "--details").out.split())


def test_somebody_who_renamed_keeps_the_link_and_the_name_of_their_invitation(succeed, server):
    (first,) = succeed("people", "invite", "Red", "--json").json["invitations"]
    red = server.visitor()
    red.post("join", {"invitation": first["link"].rpartition("/")[2]})
    assert red.post("rename", {"nickname": "Scarlet"}).status == 200
    assert first["link"] in succeed("people", "invite", "red").out and server.count("people") == 1
    assert "Red, now Scarlet" in succeed("people", "status").out


def test_once_a_server_is_by_invitation_everybody_is_told_what_holds_for_them(succeed, start):
    with_all = start()
    walk_in, removed = with_all.visitor("Ada"), with_all.visitor("Bo")
    deal = walk_in.deal().json["deal"]
    with_all.close()
    succeed("people", "invite", "Red")
    succeed("people", "remove", "--person", "Bo")
    server = start(access=Access(invite_only=True))
    walk_in.port = removed.port = server.port
    server.now += 200
    assert "needs an invitation" in walk_in.finish(deal, tape_of(MAZE)).json["error"]
    assert "needs an invitation" in removed.deal().json["error"]
    assert "--invited-only" in succeed("people", "status").err
    assert succeed("people", "status", "--invited-only").err == ""


def test_ones_own_best_is_offered_as_a_ghost_only_once_there_is_one(ada):
    assert "Your best run" not in ada.get(f"/play/micromouse/{LEVEL}").text
    ada.race(LEVEL)
    assert "Your best run" in ada.get(f"/play/micromouse/{LEVEL}").text
