"""Trains a small Snake policy by policy gradient (REINFORCE), with numpy alone, and plays it in the benchmark.

python examples/train_snake.py [EPISODES]
arcadebench run snake python:examples/train_snake.py:play --clock fast
"""

import hashlib
import sys
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np

import arcadebench.gym  # noqa: F401 (registers the environments)
from arcadebench.games.snake.env import direction, observe

WEIGHTS = Path("snake_policy.npy")
FEATURES = 5
DISCOUNT = 0.95
CRASH_REWARD = -3.0
LEARNING_RATE = 0.1


def features(observation: dict) -> np.ndarray:
    """A row for each move. Whether each feature is good or bad, and how much, is for training to find."""
    deadly, distance, reachable = observation["moves"].T
    safe, length = 1 - deadly, observation["counters"][0]
    nearest = distance == distance.min(where=safe > 0, initial=1)
    roomiest = reachable == reachable.max()
    return np.stack([deadly, safe * nearest, safe * roomiest, np.minimum(reachable / length, 1), [0, 1, 0]], axis=1)


def play_episode(env: gymnasium.Env, weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Samples moves from a softmax of their scores. Gives the policy gradient, and the apples eaten."""
    observation, _ = env.reset()
    trace, gradient = np.zeros(FEATURES), np.zeros(FEATURES)
    while True:
        rows = features(observation)
        odds = np.exp(rows @ weights)
        chances = odds / odds.sum()
        action = rng.choice(3, p=chances)
        observation, reward, terminated, truncated, info = env.step(action)
        # A reward is credited to the moves that led to it, the latest most.
        trace = DISCOUNT * trace + rows[action] - chances @ rows
        gradient += (CRASH_REWARD if terminated else reward) * trace
        if terminated or truncated:
            return gradient, info["score"]


def train(episodes: int) -> np.ndarray:
    env, rng = gymnasium.make("arcadebench/Snake-v0"), np.random.default_rng(0)
    env.reset(seed=0)  # every board that follows is outside the benchmark
    weights, scores = np.zeros(FEATURES), []
    for episode in range(1, episodes + 1):
        gradient, score = play_episode(env, weights, rng)
        weights += LEARNING_RATE * gradient / max(1, np.linalg.norm(gradient))
        scores.append(score)
        if episode % 50 == 0:
            print(f"Episode {episode}: {np.mean(scores[-50:]):.1f} apples a game", flush=True)
    return weights


@cache
def trained() -> tuple[np.ndarray, str]:
    """The name changes with the weights, so that a run never mixes two policies."""
    weights = np.load(WEIGHTS)
    return weights, f"reinforce-{hashlib.sha256(weights.tobytes()).hexdigest()[:12]}"


def play(request: dict) -> dict:
    """The `python:` player."""
    weights, model = trained()
    action = np.argmax(features(observe(request)) @ weights)
    return {"model": model, "answers": {"snake": {"type": "choice", "choice": direction(request, action)}}}


if __name__ == "__main__":
    np.save(WEIGHTS, train(int(sys.argv[1]) if len(sys.argv) > 1 else 200))
    print(f"Saved {WEIGHTS}.")
