import hashlib
import math

import numpy as np
import pytest
from msgspec.structs import replace

import arcadebench
from arcadebench.errors import BadInput
from arcadebench.games.micromouse.drivers import bot
from arcadebench.games.micromouse.engine.maze import PADS, beside
from arcadebench.games.micromouse.engine.tape import start_state
from arcadebench.games.micromouse.env import boards
from arcadebench.games.micromouse.env.environment import MicroMouseEnv
from arcadebench.games.micromouse.env.kernels import SIGHT
from arcadebench.games.micromouse.mazes.catalog import load_set
from arcadebench.games.micromouse.mazes.generator import TIERS, candidates
from arcadebench.games.micromouse.mazes.text import draw_maze, parse_maze
from arcadebench.games.micromouse.protocol.turns import clock_limit

HOOK = """\
+---+---+---+
| S  >>> ice|
+---+---+   +
| G      mud|
+---+---+---+"""


def follow(observation):
    """Steers for the next cell, from the observation alone."""
    ahead, right = observation["route"][0, :2]
    slowly = observation["route"][:2, 2].any()
    return [0.36 if slowly else 0.55, 2 * math.atan2(right, ahead), 0, 0]


def flail(seed):
    rng = np.random.default_rng(seed)
    return lambda _: rng.uniform(-1.2, 1.2, 4)


def episode(env, policy, **reset):
    observation, total = env.reset(**reset)[0], 0.0
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        assert observation in env.observation_space
        total += reward
        if terminated or truncated:
            return total, (terminated, truncated), info


def benchmarked(info, maze, folder):
    answers = iter(info["answers"])
    arcadebench.run("micromouse", lambda _: next(answers), maze=maze, out=folder / "run", quiet=True)
    (game,) = arcadebench.verify(folder / "run")[0].games
    assert next(answers, None) is None
    assert (game["clamped"], game["cut"], game["skipped"], game["retries"]) == (0, 0, 0, 0)
    return game


@pytest.fixture
def hook(tmp_path):
    (tmp_path / "hook.txt").write_text(HOOK)
    return {"board": tmp_path / "hook.txt"}


@pytest.mark.slow
def test_an_episode_on_a_drawn_maze_replays_in_the_benchmark(tmp_path):
    total, flags, info = episode(MicroMouseEnv(tier="workbench"), follow, seed=0)
    (tmp_path / "maze.txt").write_text(info["maze"])
    game = benchmarked(info, tmp_path / "maze.txt", tmp_path)
    assert (game["end"], game["time_s"], game["wall_hits"]) == ("dock", info["time_s"], info["wall_hits"])
    assert flags == (True, False)
    maze = parse_maze(info["maze"])
    assert total == pytest.approx(maze.distances[maze.start] - info["time_s"])


@pytest.mark.parametrize(
    ("hold", "policy", "end"),
    [(7, follow, "dock"), (6, flail(0), "clock"), (41, flail(1), "clock"), (60, flail(2), "clock")],
)
def test_an_episode_on_a_named_maze_ends_and_scores_as_in_the_benchmark(hold, policy, end, tmp_path):
    _, flags, info = episode(MicroMouseEnv(hold=hold), policy, options={"board": "1-1"})
    game = benchmarked(info, info["board"], tmp_path)
    assert (game["end"], game["score"], game["wall_hits"]) == (info["end"], info["score"], info["wall_hits"])
    assert (info["end"], flags) == (end, (end == "dock", end == "clock"))


def test_drawing_mazes_never_waits_for_the_bot(monkeypatch):
    monkeypatch.delattr(bot, "drive_bot")
    env = MicroMouseEnv("ansi")
    env.reset(seed=0)
    assert len({(env.reset(), env.render())[1] for _ in range(20)}) == 20


def test_a_public_maze_is_passed_over_even_when_mirrored(monkeypatch):
    mirrored = boards.views(load_set()[5].maze)[3].maze
    fresh = next(candidates("daily", 1))
    monkeypatch.setattr(boards, "candidates", lambda *_: iter([load_set()[0].maze, mirrored, fresh]))
    assert boards.practice_boards("daily", 0)[0].maze == fresh


@pytest.mark.parametrize("tier", TIERS)
def test_a_mazes_eight_views_differ_and_are_equally_long(tier):
    def essence(maze):
        pads = [(cell, side) for cell in maze.cells() for side, mark in PADS.items() if maze.floor(cell) == mark]
        floors = [(maze.distances[cell], maze.floor(cell)) for cell in maze.cells() if maze.floor(cell) in ".im"]
        arrows = [(maze.distances[cell], maze.distances[beside(cell, side)]) for cell, side in pads]
        return maze.distances[maze.start], *sorted(floors), *sorted(arrows)

    drawn = boards.practice_boards(tier, 0)
    mazes = [replace(board.maze) for board in drawn]  # checked, and worked out anew
    for board, maze in zip(drawn, mazes, strict=True):
        assert (board.chart == boards.Board.of(maze).chart).all() and board.robot == start_state(maze)
    assert len(set(mazes)) == 8
    assert len(set(map(essence, mazes))) == 1


def test_the_practice_clock_is_shorter_than_the_benchmarks_but_not_by_much():
    shares = [boards.Board.of(track.maze).clock / clock_limit(track) for track in load_set()]
    assert 0.55 < min(shares) <= max(shares) < 1


def test_the_observation_shows_the_maze_around_the_robot(hook):
    observation, _ = MicroMouseEnv().reset(options=hook)
    assert observation["robot"].tolist() == [0.5, 0.5, 1, 0, 0, 0, 0, 0, 0, 0, 5]
    assert observation["route"].tolist() == [[1, 0, 0, 0, 1], [2, 0, 1, 0, 0], [2, 1, 0, 1, 0], [1, 1, 0, 0, 0]]
    assert observation["maze"][:4, SIGHT, SIGHT].tolist() == [1, 0, 1, 1]
    floors = np.argwhere(observation["maze"][4:]) + np.array((4, -SIGHT, -SIGHT))
    assert floors.tolist() == [[4, 0, 2], [5, 1, 2], [7, 0, 1], [10, 1, 0]]


def test_each_control_does_what_it_is_called(hook):
    def after(*actions):
        env = MicroMouseEnv(hold=30)
        env.reset(options=hook)
        robot = [env.step(action)[0]["robot"] for action in actions][-1]
        return dict(zip(("hy", "speed"), robot[3:5], strict=True))

    go = [1, 0, 0, 0]
    assert after(go)["speed"] > 0 > after([-1, 0, 0, 0])["speed"]
    assert after(go, [1, 1, 1, 0])["hy"] > after(go, [1, 1, 0.4, 0])["hy"] > 0 > after(go, [1, -1, 0, 0])["hy"]
    assert after(go, [1, 0, 0, 1])["speed"] == 0


def test_both_renderings_follow_the_robot(hook):
    text, pixels = MicroMouseEnv("ansi"), MicroMouseEnv("rgb_array")
    frames = []
    for env in (text, pixels):
        env.reset(options=hook)
        frames.append(env.render())
        while env.step([1, 0, 0, 0])[0]["robot"][-1] > 4.2:
            pass
    assert frames[0].startswith(draw_maze(parse_maze(HOOK)).replace("S", "@"))
    assert text.render().splitlines()[1] == "| S  >@> ice|"
    changed = (pixels.render() != frames[1]).any(axis=2)
    assert changed[120, 96] and changed[120, 144:240].any()  # in the first two cells of 96 pixels
    assert not changed[168:].any() and not changed[72:, 336:].any()


@pytest.mark.parametrize("action", [[1, 0], [math.nan, 0, 0, 0], [0, 0, 0, math.inf], "fast", None, [[1, 0, 0, 0]]])
def test_a_bad_action_is_refused(action):
    env = MicroMouseEnv()
    env.reset(options={"board": "1-1"})
    with pytest.raises(BadInput, match="four finite numbers"):
        env.step(action)


@pytest.mark.parametrize(
    ("arguments", "board", "message"),
    [
        *(({"hold": hold}, None, "from 6 to 60") for hold in (5, 61, 0.1)),
        ({"tier": "attic"}, None, "no tier 'attic'"),
        ({}, "attic-01", "neither a maze id nor a file"),
        ({}, 7, "a maze id or a maze file"),
    ],
)
def test_bad_settings_are_refused(arguments, board, message):
    with pytest.raises(BadInput, match=message):
        MicroMouseEnv(**arguments).reset(options={"board": board})


def test_a_seed_draws_the_mazes_that_it_drew_in_earlier_releases():
    drawing, random, digest = boards.Boards(None), np.random.default_rng(0), hashlib.sha256()
    drawing.draw(random)
    for board in (drawing.draw(random) for _ in range(800)):
        digest.update(repr((board.text, board.clock)).encode() + board.chart.tobytes())
    assert digest.hexdigest().startswith("1fa0cc4c11e7")
