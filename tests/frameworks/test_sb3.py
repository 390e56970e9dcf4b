import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from examples.sb3 import Batch, train


def test_an_ending_comes_with_its_score_and_the_next_episodes_first_observation():
    envs = VecMonitor(Batch("Snake", 4))
    envs.seed(0)
    seen, ended = envs.reset(), []
    while len(ended) < 8:
        seen, _, dones, infos = envs.step((seen["moves"] @ (9, 1, 0)).argmin(axis=1))
        ended += [(infos[game], seen["counters"][game]) for game in np.flatnonzero(dones)]
    for info, counters in ended:
        assert info["episode"]["r"] == info["score"] > 0
        assert counters[2] == 0 < info["terminal_observation"]["counters"][2]


@pytest.mark.trains
@pytest.mark.parametrize(("game", "gain"), [("Snake", 5), ("MicroMouse", 2)])
def test_ppo_learns(game, gain):
    def mean_return(model):
        (envs := VecMonitor(Batch(game, 16))).seed(1)
        return evaluate_policy(model, envs, 16)[0]

    assert mean_return(train(game, 400_000)) > mean_return(train(game, 0)) + gain
