"""Trains on a batched environment with Stable-Baselines3. It needs `pip install stable-baselines3`.

python examples/sb3.py Snake|MicroMouse [STEPS]
"""

import sys

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

KEYS = {"Snake": ("moves", "counters"), "MicroMouse": ("robot", "route")}  # the parts that a small network needs


class Batch(VecEnv):
    """Stable-Baselines3 wants the next episode's first observation with an ending, and a batch gives it a step later.

    So an ending is reported at that later step, which ignores its action and has no reward.
    """

    def __init__(self, game: str, num_envs: int, keys: tuple[str, ...] | None = None, **settings) -> None:
        self.envs = gymnasium.make_vec(f"arcadebench.gym:arcadebench/{game}Batch-v0", num_envs, copy=False, **settings)
        spaces = {key: self.envs.single_observation_space[key] for key in keys or KEYS[game]}
        super().__init__(num_envs, gymnasium.spaces.Dict(spaces), self.envs.single_action_space)

    def reset(self) -> dict:
        seen, _ = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        self._endings = {}
        return self._kept(seen)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple:
        seen, rewards, terminated, truncated, info = self.envs.step(self._actions)
        seen, infos = self._kept(seen), [self._endings.get(game, {}) for game in range(self.num_envs)]
        self._endings = {
            game: {
                **{key: info[key][game] for key in info if f"_{key}" in info and info[f"_{key}"][game]},
                "terminal_observation": {key: array[game] for key, array in seen.items()},
                "TimeLimit.truncated": bool(truncated[game]),
            }
            for game in np.flatnonzero(terminated | truncated).tolist()
        }
        return seen, rewards.astype(np.float32), np.array(list(map(bool, infos))), infos

    def _kept(self, seen: dict) -> dict:
        return {key: seen[key].copy() for key in self.observation_space}

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name, indices=None) -> list:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name, value, indices=None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name, *arguments, indices=None, **keywords) -> list:
        return [getattr(self.envs, method_name)(*arguments, **keywords)] * len(self._get_indices(indices))

    def env_is_wrapped(self, wrapper_class, indices=None) -> list:
        return [False for _ in self._get_indices(indices)]


def train(game: str, steps: int) -> PPO:
    settings = {"n_steps": 32, "batch_size": 1024, "n_epochs": 4, "learning_rate": 3e-3, "gamma": 0.97}
    return PPO("MultiInputPolicy", VecMonitor(Batch(game, 128)), seed=0, verbose=1, **settings).learn(
        steps, log_interval=10
    )


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in KEYS:
        sys.exit(__doc__)
    train(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000).save(f"sb3_{sys.argv[1].lower()}")
