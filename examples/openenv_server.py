"""Serves whole episodes of both games by OpenEnv's protocol, for TRL and verifiers. It needs `pip install openenv`.

    python examples/openenv_server.py [PORT]

    with GenericEnvClient(base_url="http://127.0.0.1:8000").sync() as env:
        seen = env.reset(game="snake").observation  # its `system` and `prompt` go to the model
        result = env.step({"reply": '{"choice": "up"}'})

An episode's rewards add up to its score. Without `board`, it is played on a board outside the benchmark.
"""

import sys

import gymnasium
import uvicorn
from openenv.core.env_server import Action, Environment, Observation, State, create_app

GAMES = {"snake": "SnakeText-v0", "micromouse": "MicroMouseText-v0"}


class Reply(Action):
    reply: str


class Request(Observation):
    system: str
    prompt: str
    score: float | None = None  # at the end


class Arcade(Environment):
    SUPPORTS_CONCURRENT_SESSIONS = True
    _env = None
    _state = State()

    def reset(self, seed=None, episode_id=None, game="snake", board=None, **_) -> Request:
        if game not in GAMES:
            raise ValueError(f"The games are {' and '.join(GAMES)}.")
        env = gymnasium.make(f"arcadebench.gym:arcadebench/{GAMES[game]}")
        seen, _ = env.reset(seed=seed, options={"board": board})
        self._env, self._state = env, State(episode_id=episode_id)
        return Request(**seen)

    def step(self, action: Reply, timeout_s=None, **_) -> Request:
        if self._env is None:
            raise ValueError("No episode has started. Reset first, in the same WebSocket session.")
        seen, reward, terminated, truncated, info = self._env.step(action.reply)
        self._state.step_count += 1
        return Request(**seen, reward=reward, done=terminated or truncated, score=info.get("score"))

    @property
    def state(self) -> State:
        return self._state


app = create_app(Arcade, Reply, Request, env_name="arcadebench", max_concurrent_envs=256)

if __name__ == "__main__":
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]) if len(sys.argv) > 1 else 8000)
