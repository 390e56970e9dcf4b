"""Trains a Micro Mouse policy by PPO on one core, and plays it in the benchmark. Training needs torch.

python examples/train_micromouse.py [STEPS] [--seed N]
arcadebench run micromouse python:examples/train_micromouse.py:play
"""

import argparse
import hashlib
import time
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np

from arcadebench.games.micromouse.env import as_player

WEIGHTS = Path("micromouse_policy.npz")
STEPS = 4_500_000
GAMES, ROLLOUT, MINIBATCH, HIDDEN = 1024, 16, 2048, 96
LEARNING_RATE, DISCOUNT, LAMBDA, CLIP, ENTROPY = 3e-3, 0.985, 0.9, 0.2, 0.003
# The policy makes three choices at once: the pedals as (throttle, brake), the steering, and whether to drift.
PEDALS = np.array([(1, 0), (0.7, 0), (0, 0), (0, 1), (-1, 0)])
STEERS = np.linspace(-1, 1, 9)
CHOICES = (len(PEDALS), len(STEERS), 2)


def features(seen: dict) -> np.ndarray:
    """A row for each game, all in the robot's own frame: a complex number is so far ahead and so far to its right."""
    robot, route = seen["robot"], seen["route"]
    x, y, heading_x, heading_y, speed, slide, wheel, charge, boost, touching, _ = robot.T
    own_middle = (0.5 - x + 1j * (0.5 - y)) * (heading_x - 1j * heading_y)
    middles = np.column_stack([own_middle, route[..., 0] + 1j * route[..., 1]])
    steps = np.diff(middles)
    turns = (steps[:, 1:] * steps[:, :-1].conj()).imag
    off_line = own_middle * steps[:, 0].conj()  # along the route and across it
    places = np.column_stack([2 * own_middle, middles[:, 1:3], steps, 2 * off_line])
    is_full = abs(charge) >= 1  # a request does not give the side of a full charge
    motion = np.column_stack([2 * speed - 1.5, 3 * slide, wheel, charge * ~is_full, is_full, boost, touching])
    floors = seen["maze"][:, 4:10, 7, 7], route[:, :3, 2:].reshape(len(route), -1)
    own_floor = np.column_stack([floors[0][:, :2], floors[0][:, 2:].any(axis=1)])
    return np.column_stack([places.real, places.imag, turns, motion, own_floor, floors[1]]).astype(np.float32)


def controls(chosen: np.ndarray) -> np.ndarray:
    pedals, steer, drift = chosen.T
    return np.column_stack([PEDALS[pedals, 0], STEERS[steer], drift, PEDALS[pedals, 1]])


def train(steps: int, seed: int) -> dict:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    envs = gymnasium.make_vec("arcadebench.gym:arcadebench/MicroMouseBatch-v0", GAMES, copy=False)
    seen = envs.reset(seed=seed)[0]  # every maze that it draws is outside the benchmark
    now, was_over = torch.from_numpy(features(seen)), torch.zeros(GAMES, dtype=torch.bool)
    layers = nn.Linear(now.shape[1], HIDDEN), nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, sum(CHOICES) + 1)
    net = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, betas=(0.9, 0.99), fused=True)
    firsts = torch.tensor([0, CHOICES[0], CHOICES[0] + CHOICES[1]])

    def judge(inputs):
        """The log-probability of every option of the three choices, side by side, and the value."""
        *logits, value = net(inputs).T.split([*CHOICES, 1])
        return torch.cat([each.contiguous().log_softmax(0) for each in logits]).T, 3 * value[0]

    updates, paces = steps // (GAMES * ROLLOUT), []
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - update / updates)
        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT):
                odds, value = judge(now)
                noisy = odds - (-torch.rand(odds.shape).log()).log()  # its greatest is a draw from the odds
                chosen = torch.stack([each.argmax(1) for each in noisy.split(CHOICES, 1)], 1)
                seen, *outcome, _ = envs.step(controls(chosen.numpy()))
                reward, docked, timed_out = map(torch.from_numpy, outcome)
                taken = chosen + firsts
                rollout.append((now, taken, odds.gather(1, taken).sum(1), value, reward.float(), docked, ~was_over))
                now, was_over = torch.from_numpy(features(seen)), docked | timed_out
            inputs, taken, old_odds, values, rewards, docks, counts = map(torch.stack, zip(*rollout, strict=True))
            # The step after an episode's last only starts the next, so it does not count and passes nothing back.
            advantages, advantage, next_value = torch.zeros_like(values), 0, judge(now)[1]
            for step in reversed(range(ROLLOUT)):
                surprise = rewards[step] + DISCOUNT * next_value * ~docks[step] - values[step]
                advantages[step] = advantage = (surprise + DISCOUNT * LAMBDA * advantage) * counts[step]
                next_value = values[step]
            batch = [each[counts] for each in (inputs, taken, old_odds, advantages, advantages + values)]

        for rows in torch.randperm(len(batch[0])).chunk(GAMES * ROLLOUT // MINIBATCH):
            inputs, taken, old_odds, advantage, target = (each[rows] for each in batch)
            odds, value = judge(inputs)
            ratio = (odds.gather(1, taken).sum(1) - old_odds).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            entropy = -(odds.exp() * odds).sum(1).mean()
            optimizer.zero_grad()
            (0.5 * (value - target).square().mean() - gain - ENTROPY * entropy).backward()
            nn.utils.clip_grad_norm_(net.parameters(), 0.5)
            optimizer.step()

        paces.append(10 * rewards[counts].mean().item() + 1)  # a step is 0.1 s, and its reward is cells less seconds
        if (update + 1) % 20 == 0:
            done = (update + 1) * GAMES * ROLLOUT
            print(
                f"{time.process_time():.0f} s of CPU, {done:,} steps: {np.mean(paces[-20:]):.3f} cells a second",
                flush=True,
            )
    return {name: tensor.numpy() for name, tensor in net.state_dict().items()}


def best_actions(weights: dict, seen: dict) -> np.ndarray:
    signal = features(seen)
    for layer in "02":
        signal = np.maximum(0, signal @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"])
    *logits, _ = np.split(signal @ weights["4.weight"].T + weights["4.bias"], np.cumsum(CHOICES), axis=1)
    return controls(np.column_stack([each.argmax(axis=1) for each in logits]))


@cache
def trained() -> tuple[dict, str]:
    """The name changes with the weights, so that a run never mixes two policies."""
    weights = dict(np.load(WEIGHTS))
    return weights, f"ppo-{hashlib.sha256(b''.join(map(bytes, weights.values()))).hexdigest()[:12]}"


def policy(observation: dict) -> np.ndarray:
    return best_actions(trained()[0], {key: array[None] for key, array in observation.items()})[0]


def play(request: dict) -> dict:
    """The `python:` player."""
    return {"model": trained()[1], "reply": as_player(policy)(request)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("steps", type=int, nargs="?", default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    np.savez(WEIGHTS, **train(options.steps, options.seed))
    print(f"Saved {WEIGHTS}.")
