"""What is dealt, what is taken back, and what stays hidden."""

import http.client
import json
import queue
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from arcadebench.games.micromouse.drivers.pilot import drive_pilot
from arcadebench.games.micromouse.engine.tape import tape_steps
from arcadebench.games.micromouse.mazes.catalog import find_track
from arcadebench.games.micromouse.medians import MAX_PERSON_STEPS
from arcadebench.games.snake.baselines import BASELINES
from arcadebench.server import api
from arcadebench.server.limits import DEAL_GRACE_S
from arcadebench.site.builder import build_site
from tests.mocks import crash
from tests.server.scripted import LEVEL, MAZE, TODAY, snake_game, tape_of
from tests.simulated import Scripted, simulate

DAY_S = 86_400


def refused(reply, status, words):
    return reply.status == status and words in reply.json["error"]


def test_the_server_times_a_tape_itself(server, ada):
    assert ada.race(wait=60)["score"] == (tape_steps(tape_of(MAZE)) + 60) / 120
    assert server.database.run("SELECT game, rules_version, course FROM entries") == [("micromouse", 1, MAZE)]


def test_snake_is_dealt_fresh_seeds_and_scored_by_replay(server, ada):
    first, second = ada.deal_snake().json, ada.deal_snake("planner").json
    assert first["scene"] != second["scene"]
    seed = second["scene"]["seed"]
    assert (second["opponent"]["inputs"], second["opponent"]["score"]) == snake_game(seed, 1000, "planner")
    moves, apples = snake_game(seed)
    server.now += 100
    assert ada.finish(second["deal"], moves, "snake").json["score"] == apples >= 2


def test_a_forged_score_is_refused(server, ada):
    deal, tape = ada.deal().json["deal"], tape_of(MAZE)
    server.now += 200
    assert refused(ada.post(f"micromouse/finish/{deal}", {"inputs": tape, "score": 1}), 400, "score")
    assert refused(ada.finish(deal, tape[:-3]), 422, "does not reach the dock")
    assert refused(ada.finish(deal, tape_of(LEVEL)), 422, "does not reach the dock")
    assert refused(ada.finish(deal, [*tape, [5, 0, 0, 0]]), 422, "goes on after")
    assert refused(ada.finish(deal, [[-600, 0, 0, 0], [600, 0, 0, 0], *tape]), 422, "1 or more")
    assert refused(ada.finish(deal, [[600, 900, 0, 0]]), 422, "throttle")
    assert refused(ada.finish(deal, [[MAX_PERSON_STEPS, 0, 0, 0], *tape]), 422, "longer than the limit")
    assert server.count("entries") == 0


@pytest.mark.parametrize("game", ["snake", "micromouse"])
def test_inputs_of_any_other_shape_are_refused(server, ada, game):
    deal = (ada.deal_snake() if game == "snake" else ada.deal()).json["deal"]
    server.now += 300
    for inputs in (None, 7, "", "x", "s" * 8 + "\n", "s" * 1001, {}, [], [[1]], [[1.5, 0, 0, 0]], [[10**30, 0, 0, 0]]):
        assert ada.finish(deal, inputs, game).status == 422, inputs


def test_a_snake_game_must_end_with_its_last_move(server, ada):
    hand = ada.deal_snake().json
    moves, _ = snake_game(hand["scene"]["seed"])
    server.now += 100
    assert refused(ada.finish(hand["deal"], moves[:-1], "snake"), 422, "before the game is over")
    assert refused(ada.finish(hand["deal"], moves + "s", "snake"), 422, "after the game ended")


def test_a_copy_of_a_reference_player_is_refused(server, ada):
    deal, track = ada.deal().json["deal"], find_track(MAZE)
    hand = ada.deal_snake().json
    server.now += 300
    split = [[1, *hold[1:]] for hold in track.bot_tape for _ in range(hold.steps)]
    assert refused(ada.finish(deal, split), 422, "exact copy of a game by the bot")
    assert refused(ada.finish(deal, drive_pilot(track.maze).tape), 422, "test pilot")
    games = [snake_game(hand["scene"]["seed"], 1000, name) for name in BASELINES]
    for moves in (moves for moves, apples in games if apples > 10):
        assert refused(ada.finish(hand["deal"], moves, "snake"), 422, "exact copy of a game by baseline/")
    assert games[-1][1] > 10


def test_a_game_that_anybody_might_play_alike_is_no_copy(here, start, few_references):
    simulate("snake", Scripted(lambda body, _: (0.1, crash(body))), games=1, out="runs/straight")
    server = start(site=build_site([here / "runs"], here / "site"))
    newcomer, (model,) = server.visitor("Ada"), server.context.dealers["snake"].arena._recorded()
    hand = newcomer.deal_snake(model).json
    server.now += 300
    assert hand["opponent"]["inputs"] == "s" * 8 and newcomer.finish(hand["deal"], "s" * 8, "snake").status == 200


@pytest.mark.parametrize("nickname", ["The bot", " the  BOT", "The b\u043et", "The test pilot", "you"])
def test_nobody_takes_a_name_that_the_boards_give_to_others(server, nickname):
    assert refused(server.visitor().post("join", {"nickname": nickname}), 400, "looks like a nickname that is taken")


def test_a_deal_belongs_to_its_person_and_cannot_be_altered(server, ada):
    deal, tape = ada.deal().json["deal"], tape_of(MAZE)
    server.now += 200
    assert ada.finish(deal[:-1] + "x", tape).status == 404
    assert ada.finish(deal, "s" * 8, "snake").status == 404
    assert server.visitor("Bo").finish(deal, tape).status == 404
    assert server.visitor("Cy").post(f"micromouse/give-up/{deal}", {}).status == 404
    assert server.visitor().finish(deal, tape).status == 401
    assert ada.finish(deal, tape).status == 200


def test_a_deal_is_used_once_and_a_repeated_post_counts_once(server, ada):
    deal = ada.deal().json["deal"]
    server.now += 200
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: ada.finish(deal, tape_of(MAZE, 9)).json, range(6)))
    server.now += DAY_S
    assert answers == [ada.finish(deal, tape_of(MAZE, 9)).json] * 6
    assert refused(ada.finish(deal, tape_of(MAZE)), 409, "has been used")
    assert server.count("entries") == 1


def test_a_deal_that_was_given_up_is_used(server, ada):
    deal = ada.deal().json["deal"]
    ada.post(f"micromouse/give-up/{deal}", {})
    server.now += 200
    assert ada.finish(deal, tape_of(MAZE)).status == 409


def test_a_game_cannot_come_back_sooner_than_it_takes(server, ada):
    deal, hand, dealt = ada.deal().json["deal"], ada.deal_snake().json, server.now
    moves, _ = snake_game(hand["scene"]["seed"])
    games = [(deal, tape_of(MAZE), "micromouse"), (hand["deal"], moves, "snake")]
    for game, seconds in zip(games, (tape_steps(tape_of(MAZE)) / 120, len(moves) * 0.275), strict=True):
        server.now = dealt + seconds - 0.001
        assert refused(ada.finish(*game), 425, "sooner than it takes")
        server.now = dealt + seconds + 0.001
        assert ada.finish(*game).status == 200


def test_a_deal_expires(server, ada):
    first, second = ada.deal().json["deal"], ada.deal().json["deal"]
    server.now += 600 + DEAL_GRACE_S
    assert ada.finish(first, tape_of(MAZE)).status == 200
    server.now += 1
    assert refused(ada.finish(second, tape_of(MAZE)), 410, "expired")


def test_a_sixth_try_is_refused_and_practice_is_free_and_counted(server, ada):
    ranked = ada.race(wait=120)
    ada.spend_tries(tries=4)
    assert refused(ada.deal(), 409, "5 ranked tries are spent")
    assert [ada.race(ranked=False)["ranked"] for _ in range(2)] == [False, False]
    page = " ".join(ada.get(f"/play/micromouse/{MAZE}").text.split())
    assert f'{ranked["score"]:.2f} s</a> </td> <td class="number">5</td> <td class="number">2</td>' in page
    assert ada.deal(TODAY).status == 200


def test_a_campaign_level_has_no_limit_on_tries(ada):
    assert [ada.deal(LEVEL, ranked=False).json["ranked"] for _ in range(7)] == [True] * 7


def test_of_tries_racing_for_the_last_slot_one_gets_it(start):
    servers = [start(), start()]  # two connections, so that only the database stands between them
    for number in range(5):
        person, twin = servers[0].visitor(f"racer {number}"), servers[1].visitor()
        twin.cookie = person.cookie
        person.spend_tries(tries=4)
        with ThreadPoolExecutor(8) as pool:
            statuses = sorted(pool.map(lambda each: each.deal().status, [person, twin] * 4))
        assert statuses == [200] + [409] * 7


def test_asking_again_after_a_lost_answer_spends_no_second_try(server, ada):
    assert ada.deal(request="one").json == ada.deal(request="one").json
    assert ada.deal(TODAY, request="one").status == 409
    assert server.count("deals") == 1


def test_a_deal_is_picked_up_with_all_its_time_until_it_has_started(server, ada):
    ada.spend_tries(tries=4)
    deal = ada.deal(request="last").json["deal"]
    server.now += DAY_S
    assert "1 left" in ada.get(f"/play/micromouse/{MAZE}").text
    assert ada.get(f"/play/micromouse/{MAZE}/bot").status == 403
    assert refused(ada.deal(), 409, "only the browser that asked")
    assert ada.deal(request="last", ranked=False).status == 409
    assert ada.deal(request="last").json["deal"] == deal
    assert server.visitor("Bo").start(deal).status == 404
    assert ada.start(deal).status == 200
    assert refused(ada.deal(request="last"), 409, "has had its deal")
    server.now += 200
    assert ada.finish(deal, tape_of(MAZE)).json["ranked"]


@pytest.mark.parametrize(
    ("path", "body"), [(f"micromouse/deal/{MAZE}", {"request": "1", "ranked": True}), ("join", {"nickname": "Bo"})]
)
def test_a_post_whose_sender_has_left_takes_no_try_and_no_nickname(server, ada, monkeypatch, path, body):
    requests, held, answered = queue.Queue(), threading.Event(), threading.Event()
    check = api._check_awaited

    def late(request):
        requests.put(request)
        held.wait(10)
        try:
            check(request)
        finally:
            answered.set()

    monkeypatch.setattr(api, "_check_awaited", late)
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        headers = {"Content-Type": "application/json", "Cookie": ada.cookie if "deal" in path else ""}
        connection.request("POST", f"/play/api/{path}", json.dumps(body), headers)
        requests.get(timeout=10)
    assert ada.get("/play/").status == 200  # by now the server has seen that connection close
    held.set()
    assert answered.wait(10)
    server.context.deal_lane.submit(int).result()
    assert (server.count("deals"), server.count("people")) == (0, 1)


def test_a_game_that_is_handed_in_during_a_start_is_asked_for_again(start, ada):
    deal, again = ada.deal().json["deal"], start(starting=True)
    ada.port, again.now = again.port, again.now + 200
    assert refused(ada.finish(deal, tape_of(MAZE)), 503, "is starting")
    again.finish_starting()
    assert ada.finish(deal, tape_of(MAZE)).status == 200


def test_the_quickest_time_has_the_longest_bar_and_the_guide_follows(ada):
    page = ada.get(f"/play/micromouse/{MAZE}?entry={ada.race(wait=1200)['entry']}").text
    bars = [float(value) for value in re.findall(r'<progress value="([^"]+)"', page.partition('id="among"')[2])]
    assert len(bars) == 3 and bars[0] == 1 > bars[1] > bars[2]
    assert "Warm up: done" not in ada.get("/play/baseline").text
    ada.race(LEVEL)
    assert "Warm up: done" in ada.get("/play/baseline").text


def test_ghosts_and_replays_are_hidden_until_the_last_try_is_over(server, ada):
    theirs, own = server.visitor("Bo").race()["entry"], ada.race(wait=7)["entry"]

    def seen():
        pages = [ada.get(f"/play/micromouse/{MAZE}/{replay}").status for replay in (theirs, "bot", own)]
        ghosts = [ada.deal(ranked=False, opponent=ghost).json["opponent"] for ghost in ("bot", "best")]
        return pages, [ghost and ghost["inputs"] for ghost in ghosts]

    hidden = [403, 403, 200], [None, None]
    assert seen() == hidden
    assert server.visitor().get(f"/play/micromouse/{MAZE}/{theirs}").status == 403
    assert ada.get(f"/play/micromouse/{LEVEL}/{theirs}").status == 404
    ada.spend_tries(tries=3)
    last = ada.deal(opponent="bot").json
    assert (last["opponent"], seen()) == (None, hidden)
    ada.post(f"micromouse/give-up/{last['deal']}", {})
    assert seen() == ([200] * 3, json.loads(json.dumps([find_track(MAZE).bot_tape, tape_of(MAZE, 7)])))
    assert ada.get(f"/play/micromouse/{TODAY}/bot").status == 403


def test_at_midnight_a_try_under_way_counts_and_the_day_closes(server, ada):
    server.now += DAY_S / 2 - 5
    deal = ada.deal(TODAY).json["deal"]
    assert ada.deal("daily-2027-03-15").status == 404
    server.now += 200
    entry = ada.finish(deal, tape_of(TODAY)).json["entry"]
    assert refused(ada.deal(TODAY), 410, "closed")
    assert server.visitor().get(f"/play/micromouse/{TODAY}/{entry}").status == 200
    assert ada.deal("daily-2027-03-15").status == 200
    assert "Earlier days" in ada.get("/play/").text


@pytest.mark.parametrize("course", ["daily-2020-01-01", "daily-20270314", "2027-03-14", "workbench-s1", "README.md"])
def test_only_listed_mazes_are_dealt(ada, course):
    assert ada.deal(course).status == ada.get(f"/play/micromouse/{course}").status == 404


def test_entries_of_other_rules_do_not_count(server, ada):
    ada.race()
    deal = ada.deal().json["deal"]
    for table in ("deals", "entries"):
        server.database.run(f"UPDATE {table} SET rules_version = 0")
    server.now += 200
    assert refused(ada.finish(deal, tape_of(MAZE)), 410, "rules have changed")
    page = ada.get(f"/play/micromouse/{MAZE}").text
    assert "Nobody is on this board" in page and "5 left" in page


def test_the_snake_board_keeps_each_persons_most_apples(server, ada, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 7)
    people = {"Ada": ada, "Bo": server.visitor("Bo")}
    for name, apples in (("Ada", 1), ("Bo", 3), ("Ada", 5), ("Ada", 2)):
        deal = people[name].deal_snake().json["deal"]
        server.now += 100
        people[name].finish(deal, snake_game(7, apples)[0], "snake")
    bests = [(entry.nickname, entry.score) for entry in server.context.dealers["snake"].entry_store.bests("classic")]
    assert bests == [("Ada", snake_game(7, 5)[1]), ("Bo", snake_game(7, 3)[1])]
