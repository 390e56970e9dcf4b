"""What holds for both environments."""

import copy
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers import FlattenObservation

import arcadebench.gym  # noqa: F401
from arcadebench.errors import BadInput

both = pytest.mark.parametrize("name", ["arcadebench/Snake-v0", "arcadebench/MicroMouse-v0"])


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def finish(env):
    env.action_space.seed(0)
    steps = [env.step(env.action_space.sample())]
    while not any(steps[-1][2:4]):
        steps.append(env.step(env.action_space.sample()))
    return steps


@both
@pytest.mark.filterwarnings("error")
def test_gymnasiums_checker_passes_without_a_warning(name):
    check_env(gymnasium.make(name).unwrapped)


@both
@pytest.mark.parametrize(("mode", "arguments"), [("sync", {}), ("async", {"context": "spawn"})])
@pytest.mark.slow
def test_vector_environments_play_what_single_ones_do(name, mode, arguments):
    single = gymnasium.make(name)
    single.reset(seed=8)
    expected = finish(single)
    envs = gymnasium.make_vec(name, 2, mode, vector_kwargs=arguments)
    envs.reset(seed=7)
    single.action_space.seed(0)
    for observation, *ending, _ in expected:
        observations, *endings, infos = envs.step(np.array([single.action_space.sample()] * 2))
        assert data_equivalence({key: value[1] for key, value in observations.items()}, observation, exact=True)
        assert [values[1] for values in endings] == ending
    assert infos["answers"][1] == expected[-1][4]["answers"]
    observations, _, terminated, truncated, _ = envs.step(envs.action_space.sample())
    envs.close()
    assert observations in envs.observation_space
    assert not terminated[1] and not truncated[1]


@both
def test_a_seed_gives_the_same_boards_whatever_came_before(name):
    env = FlattenObservation(gymnasium.make(name))
    first, second, other = (
        np.array([env.reset(seed=seed)[0], *(env.reset()[0] for _ in range(10))]) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, second)
    assert not np.array_equal(first, other)
    assert len(np.unique(first, axis=0)) > 8


@both
def test_a_copy_plays_on_by_itself(name):
    env = gymnasium.make(name)
    env.reset(seed=3)
    twin = copy.deepcopy(env)
    steps = finish(env)
    assert data_equivalence(finish(twin), steps, exact=True)
    assert all(observation in env.observation_space for observation, *_ in steps)


@both
def test_an_ended_episode_takes_no_more_steps(name):
    env = gymnasium.make(name)
    env.reset(seed=0)
    finish(env)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(env.action_space.sample())


@both
def test_a_misspelt_option_is_not_ignored(name):
    with pytest.raises(BadInput, match=r"no option 'seed'.*'board'"):
        gymnasium.make(name).reset(options={"seed": 1})


@both
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_an_unknown_render_mode_is_refused(name):
    with pytest.raises(BadInput, match="rgb_array and ansi"):
        gymnasium.make(name, render_mode="pixels")


def test_without_the_extra_the_error_says_what_to_install():
    done = python("import sys; sys.modules['gymnasium'] = None; import arcadebench.gym")
    assert 'pip install ".[gym]"' in done.stderr.splitlines()[-1]


def test_snake_never_imports_numba():
    done = python(
        "import sys, gymnasium\n"
        "env = gymnasium.make('arcadebench.gym:arcadebench/Snake-v0', render_mode='rgb_array')\n"
        "env.reset(); env.step(1); env.render()\n"
        "print('numba' in sys.modules)"
    )
    assert done.stdout == "False\n", done.stderr
