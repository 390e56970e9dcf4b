import random
from statistics import mean

import pytest

from arcadebench.games.micromouse.drivers import lookahead, teacher
from arcadebench.games.micromouse.drivers.teacher import teacher_reply, time_to_go
from arcadebench.games.micromouse.engine.tape import start_state
from arcadebench.games.micromouse.mazes.catalog import custom_track, fresh_track, load_set
from arcadebench.games.micromouse.mazes.generator import TIERS
from arcadebench.games.micromouse.mazes.text import parse_maze
from benchmarks.training import teach


@pytest.mark.parametrize("tier", TIERS)
def test_it_scores_85_on_every_tier_in_a_few_segments(tier):
    games = [teach(track) for track in [track for track in load_set() if track.tier == tier][:2]]
    assert min(game.score for game in games) >= 85
    assert mean(len(lesson.reply.splitlines()) for game in games for lesson in game.lessons) <= 6


def test_it_drives_mazes_that_it_has_never_seen():
    open_room = parse_maze("+---+---+---+\n| S         |\n+   +   +   +\n|         G |\n+---+---+---+")
    assert min(teach(track).score for track in (fresh_track("fast-lane", 1), custom_track(open_room, "room"))) >= 85


def test_it_recovers_from_random_driving():
    dice = random.Random(0)
    assert all(teach(dice.choice(load_set()[:14]), dice).score for _ in range(25))


def test_a_reply_depends_on_nothing_but_the_maze_and_the_robot():
    track = load_set()[0]
    first = teach(track, random.Random(1)).lessons
    teacher._reference_guides.cache_clear()
    teacher._guide_from.cache_clear()
    teach(track, random.Random(2))
    assert [lesson.reply for lesson in teach(track, random.Random(1)).lessons] == [lesson.reply for lesson in first]


def test_compiled_and_plain_give_the_same_reply(monkeypatch):
    maze = load_set()[0].maze
    compiled = teacher_reply(maze, start_state(maze))
    monkeypatch.setattr(teacher, "_plan", lookahead.plan)
    assert teacher_reply(maze, start_state(maze)) == compiled


def test_the_estimate_is_near_the_bots_time():
    assert all(0.9 < time_to_go(t.maze, start_state(t.maze)) / t.bot_time_s < 1.25 for t in load_set()[:14])


def test_it_is_a_reference_player_whose_run_verifies(cli):
    (game,) = cli("run", "micromouse", "baseline/teacher", "--games", 1, "--out", "run", "--json").json["games"]
    assert game["score"] == teach(load_set()[0]).score and game["replies"] > 10
    assert cli("verify", "run").status == 0
