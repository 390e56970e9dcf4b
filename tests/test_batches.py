"""The native vector environments, held to the single ones."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import FlattenObservation, vector
from hypothesis import given, settings
from hypothesis import strategies as st

import arcadebench.gym  # noqa: F401
from arcadebench.errors import BadInput
from arcadebench.games.micromouse.env.boards import Board
from arcadebench.games.micromouse.env.environment import BOARDS_IN_PLAY
from arcadebench.games.micromouse.mazes.text import parse_maze
from arcadebench.games.snake import engine, kernels
from arcadebench.games.snake.baselines import planned_moves
from arcadebench.games.snake.env import FIRST_TRAINING_SEED, SnakeEnv

both = pytest.mark.parametrize("game", ["Snake", "MicroMouse"])


def batch(game, count, **arguments):
    return gymnasium.make_vec(f"arcadebench/{game}Batch-v0", count, **arguments)


def single(game, **arguments):
    return gymnasium.make(f"arcadebench/{game}-v0", **arguments).unwrapped


def row(arrays, index):
    return {key: array[index] for key, array in arrays.items()}


def info_of(infos, index):
    return {key: infos[key][index] for key in infos if not key.startswith("_") and infos[f"_{key}"][index]}


def play_together(envs, singles, boards, policy, steps):
    """Steps a batch and single environments with the same actions, and compares all they give. Gives the last infos."""
    seen, infos = envs.reset(seed=0, options={"board": boards})
    expected = [env.reset(options={"board": board}) for env, board in zip(singles, boards, strict=True)]
    ended, endings = [False] * len(singles), []
    for _ in range(steps):
        for index, (observation, *_, info) in enumerate(expected):
            assert data_equivalence(row(seen, index), observation, exact=True)
            assert info_of(infos, index) == {key: value for key, value in info.items() if key != "answers"}
        actions = np.array([policy(index, observation) for index, (observation, *_) in enumerate(expected)])
        seen, *outcomes, infos = envs.step(actions)
        for index, env in enumerate(singles):
            if ended[index]:
                observation, info = restart_like(env, envs, index, infos)
                expected[index] = observation, 0, False, False, info
            else:
                expected[index] = env.step(actions[index])
            assert [values[index] for values in outcomes] == list(expected[index][1:4])
            ended[index] = any(expected[index][2:4])
            endings += [expected[index][4]] * ended[index]
    return endings


def restart_like(env, envs, index, infos):
    if "board" in info_of(infos, index):
        return env.reset(options={"board": infos["board"][index]})
    env._boards._drawn = [Board.of(envs._episodes._boards[index].maze)]
    return env.reset()


def snake_policy(seed, slips):
    """Seeks room and then apples, which grows a snake that splits the board. Now and then it slips."""
    rng = np.random.default_rng(seed)
    return lambda _, seen: rng.integers(3) if rng.random() < slips else (seen["moves"] @ (9, 1, -4)).argmin()


def mouse_policy(seed, slips):
    rng = np.random.default_rng(seed)

    def act(_, seen):
        ahead, right = seen["route"][0, :2]
        return rng.uniform(-1.2, 1.2, 4) if rng.random() < slips else [0.55, 2 * math.atan2(right, ahead), 0, 0]

    return act


@settings(max_examples=12)
@given(st.lists(st.integers(0, engine.WORD), min_size=1, max_size=3), st.sampled_from([0, 0.01, 1]), st.booleans())
@pytest.mark.slow
def test_snakes_batch_equals_single_environments_step_for_step(seeds, slips, copy):
    envs = batch("Snake", len(seeds), copy=copy)
    play_together(envs, [single("Snake") for _ in seeds], seeds, snake_policy(seeds[0], slips), 400)


@pytest.mark.slow
def test_snakes_batch_has_every_ending_that_play_can_reach():
    singles = [single("Snake") for _ in range(4)]
    wander = snake_policy(0, 0.05)

    def policy(index, seen):
        if index == 0:
            return engine.MOVES.index(next(planned_moves(singles[0]._state)))
        return 0 if index == 1 else wander(index, seen)

    endings = play_together(batch("Snake", 4), singles, [1, 2, 3, 4], policy, 1010)
    assert {info["end"] for info in endings} == {"wall", "body", "starved", "steps"}
    assert max(info["score"] for info in endings) > 40


def test_the_last_apple_fills_the_board():
    """No game is long enough for that, so both start from a snake that lacks one cell."""
    path = [16 * y + (15 - x if y % 2 else x) for y in range(16) for x in range(16)]
    envs, env = batch("Snake", 1), SnakeEnv()
    envs.reset(seed=0)
    env.reset(seed=0)
    game, state = envs._games[0], env._state
    game["ring"][:255], game["length"], game["apple"], game["heading"] = path[1:], 255, 0, 3
    game["free"], envs._arrays["board"][0, 5] = (1, 0, 0, 0), 0
    envs._arrays["board"][0, 5, 1, 1] = 1
    state.body.clear()
    state.body.extend(engine.CELLS[cell] for cell in path[1:])
    state.apple, state.free, state.heading = engine.CELLS[0], 1 << engine.CELLS[0], 3
    seen, rewards, terminated, _, infos = envs.step([1])
    expected, *_, info = env.step(1)
    assert (rewards[0], terminated[0], infos["end"][0], info["end"]) == (1, True, "full", "full")
    assert infos["score"][0] == kernels.AREA - 3
    assert np.array_equal(seen["moves"][0], expected["moves"]) and not seen["board"][0, 5].any()


@settings(max_examples=6)
@given(
    st.lists(st.sampled_from(["1-1", "2-3", "3-9", "4-10"]), min_size=1, max_size=3),
    st.sampled_from([0, 0.3, 1]),
    st.integers(20, 60),
    st.booleans(),
)
@pytest.mark.slow
def test_micro_mouses_batch_equals_single_environments_step_for_step(boards, slips, hold, copy):
    envs, singles = (
        batch("MicroMouse", len(boards), hold=hold, copy=copy),
        [single("MicroMouse", hold=hold) for _ in boards],
    )
    assert play_together(envs, singles, boards, mouse_policy(hold, slips), 15_000 // hold)


@both
def test_a_batch_of_one_draws_the_single_environments_boards(game):
    arguments = {"hold": 60} if game == "MicroMouse" else {}
    envs = batch(game, 1, **arguments)
    singles = gymnasium.make_vec(f"arcadebench/{game}-v0", 1, **arguments)
    assert data_equivalence(envs.reset(seed=5)[0], singles.reset(seed=5)[0], exact=True)
    envs.action_space.seed(0)
    ends = 0
    for actions in (envs.action_space.sample() for _ in range(400)):
        stepped = envs.step(actions)
        assert data_equivalence(stepped[:4], singles.step(actions)[:4], exact=True)
        ends += stepped[2][0] or stepped[3][0]
    assert ends > 1


@both
def test_a_seed_gives_the_same_games_whatever_came_before(game):
    envs = batch(game, 5, **({"hold": 60} if game == "MicroMouse" else {}))

    def last_step(seed):
        envs.reset(seed=seed)
        envs.action_space.seed(0)
        return [envs.step(envs.action_space.sample()) for _ in range(200)][-1][0]

    first, other, again = last_step(1), last_step(2), last_step(1)
    assert first in envs.observation_space
    assert data_equivalence(first, again, exact=True) and not data_equivalence(first, other)


def test_drawn_snake_boards_are_outside_the_benchmark_and_do_not_repeat():
    envs = batch("Snake", 64)
    seeds = envs.reset(seed=0)[1]["board"].tolist()
    for _ in range(100):
        infos = envs.step(np.ones(64, int))[4]
        seeds += infos["board"][infos["_board"] & ~infos["_end"]].tolist()
    assert len(set(seeds)) == len(seeds) > 600 and min(seeds) >= FIRST_TRAINING_SEED


def test_a_large_batch_shares_its_mazes():
    envs = batch("MicroMouse", 2 * BOARDS_IN_PLAY, render_mode="ansi", tier="cold-storage")
    envs.reset(seed=0)
    mazes = {parse_maze(text.rpartition("\n")[0].replace("@", "S")) for text in set(envs.render())}
    assert len(mazes) == BOARDS_IN_PLAY and {maze.width for maze in mazes} == {6}


@both
def test_observations_are_copies_unless_asked_and_then_read_only(game):
    key = "counters" if game == "Snake" else "robot"
    for copy in (True, False):
        envs = batch(game, 2, copy=copy)
        first = envs.reset(seed=0)[0][key]
        second = envs.step(np.ones(envs.action_space.shape, int) * (1 if game == "Snake" else [1, 0, 0, 0]))[0][key]
        assert np.array_equal(first, second) != copy
        assert second.flags.writeable == copy


@pytest.mark.parametrize(
    ("game", "actions", "message"),
    [
        ("Snake", [1, 3], "environment 1 got 3"),
        ("Snake", [-1, 1], "environment 0 got -1"),
        ("Snake", [1.0, 1.0], r"whole numbers of shape \(2,\), not float64"),
        ("Snake", [1], r"not int64 of shape \(1,\)"),
        ("Snake", None, "not object"),
        ("MicroMouse", [[1, 0, 0, 0], [0, math.nan, 0, 0]], r"environment 1 got \[0.0, nan"),
        ("MicroMouse", [1, 0, 0, 0], r"of shape \(2, 4\), not int64 of shape \(4,\)"),
        ("MicroMouse", [[1, 0, 0, 0], [1]], "unequal length"),
    ],
)
def test_bad_actions_are_refused_and_move_nothing(game, actions, message):
    envs = batch(game, 2, render_mode="ansi")
    envs.reset(seed=0)
    before = envs.render()
    with pytest.raises(BadInput, match=message):
        envs.step(actions)
    assert envs.render() == before


@both
def test_bad_settings_are_refused(game):
    with pytest.raises(BadInput, match="no max_episode_steps"):
        gymnasium.make_vec(f"arcadebench/{game}Batch-v0", 2, max_episode_steps=5)
    with pytest.raises(BadInput, match="num_envs is a whole number"):
        batch(game, 0)
    envs = batch(game, 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        envs.step(envs.action_space.sample())
    for options, message in (
        ({"board": [1] * 3}, "each of the 2"),
        ({"board": 0.5}, "not 0.5"),
        ({"seed": 1}, "no option"),
    ):
        with pytest.raises(BadInput, match=message):
            envs.reset(options=options)


@both
@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
def test_each_game_is_drawn_as_the_single_environment_draws_it(game, mode):
    envs, env = batch(game, 2, render_mode=mode), single(game, render_mode=mode)
    options, policy = ({"board": 7}, snake_policy(0, 0)) if game == "Snake" else ({"board": "3-1"}, mouse_policy(0, 0))
    envs.reset(options=options)
    seen = env.reset(options=options)[0]
    for _ in range(60):
        envs.step([action := policy(0, seen)] * 2)
        seen = env.step(action)[0]
    assert data_equivalence(envs.render(), (env.render(),) * 2, exact=True)


@both
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("copy", [True, False])
def test_gymnasiums_vector_wrappers_work(game, copy):
    envs = batch(game, 3, copy=copy, **({"hold": 60} if game == "MicroMouse" else {}))
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    envs = vector.NormalizeObservation(vector.FlattenObservation(vector.RecordEpisodeStatistics(envs)))
    envs = vector.DictInfoToList(vector.NormalizeReward(envs))
    envs.reset(seed=0)
    envs.action_space.seed(0)
    steps = [envs.step(envs.action_space.sample()) for _ in range(160)]
    lasts = [info for *_, infos in steps for info in infos if "episode" in info]
    assert steps[-1][0].shape == envs.observation_space.shape and len(lasts) >= 3
    for info in lasts:
        assert (
            info["episode"]["r"] == info["score"]
            if game == "Snake"
            else info["episode"]["l"] == math.ceil(2 * info["time_s"])
        )


@both
def test_the_single_names_still_take_wrappers_in_make_vec(game):
    envs = gymnasium.make_vec(f"arcadebench/{game}-v0", 2, wrappers=[FlattenObservation])
    assert envs.reset(seed=0)[0].ndim == 2
