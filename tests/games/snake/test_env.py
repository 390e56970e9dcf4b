import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import arcadebench
from arcadebench.contract.records import MAX_GAMES
from arcadebench.errors import BadInput
from arcadebench.games.snake.engine import MAX_STEPS, STARVE_STEPS, public_seed
from arcadebench.games.snake.env import SnakeEnv, direction, observe


def careful(observation):
    deadly, distance, reachable = observation["moves"].T
    return np.argmin(9 * deadly + distance - 5 * reachable)


def episode(policy, **reset):
    env = SnakeEnv()
    observations, rewards = [env.reset(**reset)[0]], []
    while True:
        observation, reward, terminated, truncated, info = env.step(policy(observations[-1]))
        observations.append(observation)
        rewards.append(reward)
        if terminated or truncated:
            return observations, rewards, (terminated, truncated), info


def test_drawn_boards_are_in_no_suite():
    env = SnakeEnv()
    env.reset(seed=0)
    drawn = [env.reset()[1]["board"] for _ in range(1000)]
    assert len(set(drawn)) == 1000
    assert min(drawn) >= 2**31 > max(map(public_seed, range(MAX_GAMES)))


@pytest.mark.parametrize(
    "policy",
    [pytest.param(careful, marks=pytest.mark.slow), lambda _: 0, lambda _: 1],
    ids=["careful", "circling", "straight"],
)
def test_an_episode_replays_in_the_benchmark_which_shows_the_same(policy, tmp_path):
    observations, rewards, _, info = episode(policy, seed=5)
    requests = {}  # by step, since a run asks some questions again after its games

    def repeat(request):
        requests[request["state"]["step"]] = request
        return info["answers"][request["state"]["step"]]

    arcadebench.run("snake", repeat, seed=info["board"], clock="paused", out=tmp_path / "run", quiet=True)
    (game,) = arcadebench.verify(tmp_path / "run")[0].games
    assert (game["score"], game["steps"], game["end"], game["late"]) == (sum(rewards), len(rewards), info["end"], 0)
    assert info["score"] == sum(rewards)
    asked = [requests[step] for step in range(len(rewards))]
    assert data_equivalence([observe(request) for request in asked], observations[:-1], exact=True)
    assert [direction(request, policy(observe(request))) for request in asked] == info["answers"]


def test_only_the_step_limit_truncates():
    policies = careful, lambda seen: np.argmin(seen["moves"] @ (9, 1, 0)), lambda _: 0, lambda _: 1
    episodes = [episode(policy, seed=seed) for policy in policies for seed in range(6)]
    endings = {(info["end"], flags) for _, _, flags, info in episodes}
    assert endings == {("steps", (False, True)), *((end, (True, False)) for end in ("wall", "body", "starved"))}
    lengths = {info["end"]: len(rewards) for _, rewards, _, info in episodes}
    assert (lengths["steps"], lengths["starved"]) == (MAX_STEPS, STARVE_STEPS)


def test_the_planes_the_text_and_the_picture_show_one_board():
    text, pixels = SnakeEnv("ansi"), SnakeEnv("rgb_array")
    for env in (text, pixels):
        observation, _ = env.reset(options={"board": np.int64(public_seed(0))})
        for _ in range(80):
            observation, *_ = env.step(careful(observation))
    marks = np.array([list(row) for row in text.render().splitlines()[:-1]])
    for plane, letters in zip(observation["board"], ("#", "Hnot", "H", "n", "t", "A"), strict=True):
        assert plane.any()
        assert np.array_equal(plane, np.isin(marks, list(letters)))
    middles = pixels.render()[10::20, 10::20]
    colours = [{tuple(colour) for colour in middles[marks == mark]} for mark in "#.HAo"]
    assert [len(found) for found in colours[:4]] == [1, 1, 1, 1]
    assert len(set.union(*colours)) == sum(map(len, colours))


def test_moves_hold_what_the_options_say():
    env = SnakeEnv()
    env.reset(options={"board": public_seed(0)})
    for _ in range(7):
        observation, *_ = env.step(1)
    (apple_y,), (apple_x,) = observation["board"][5].nonzero()
    up, down = (16 - apple_x + abs(y - apple_y) for y in (8, 10))
    assert (observation["moves"] * (1, 32, 256)).tolist() == [[0, up, 253], [1, 0, 0], [0, down, 253]]
    assert observation["counters"] == pytest.approx([3 / 256, 7 / 150, 7 / 1000])


@pytest.mark.parametrize("action", [3, -1, 1.5, "left", None, np.array([0, 1])])
def test_a_bad_action_moves_nothing(action):
    env = SnakeEnv("ansi")
    env.reset(seed=0)
    with pytest.raises(BadInput, match=r"0 \(left\)"):
        env.step(action)
    assert env.render().endswith("Step 0, 0 apples")


@pytest.mark.parametrize("board", [-1, 2**32, 1.5, "workbench-07"])
def test_a_bad_board_is_refused(board):
    with pytest.raises(BadInput, match="a seed from 0"):
        SnakeEnv().reset(options={"board": board})


def test_another_games_request_is_refused():
    with pytest.raises(BadInput, match="not a Snake request"):
        observe({"system": "", "prompt": ""})
