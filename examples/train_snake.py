"""Trains a Snake policy by PPO on one core, and plays it in the benchmark. Training needs torch.

python examples/train_snake.py [EPISODES] [--seed N]
arcadebench run snake python:examples/train_snake.py:play --clock fast
"""

import argparse
import hashlib
import time
from functools import cache
from pathlib import Path

import gymnasium
import numba
import numpy as np

from arcadebench.games.snake.env import direction, observe

WEIGHTS = Path("snake_policy.npy")
EPISODES = 1600
MOST_GAMES, ROLLOUT, MINIBATCHES, HIDDEN = 256, 32, 8, 48
LEARNING_RATE, DISCOUNT, LAMBDA, CLIP, ENTROPY, CRASH_REWARD = 3e-3, 0.99, 0.9, 0.2, 0.005, -3.0
SIDE, SIGHT, FIGURES = 18, 2, 23  # the board with its wall; cells seen each way; features besides those cells
FEATURES = FIGURES + (2 * SIGHT + 1) ** 2
SHAPES = (HIDDEN, FEATURES), (HIDDEN,), (HIDDEN, HIDDEN), (HIDDEN,), (2, HIDDEN), (2,)


@numba.njit
def spread(blocked, source, steps, queue):
    """Fills in the steps from the source to each cell round the snake: -1 where there is no way, -2 where blocked."""
    for cell in range(len(steps)):
        steps[cell] = -1 - np.int16(blocked[cell])
    steps[source], queue[0], done, known = 0, source, 0, 1
    while done < known:
        cell, done = queue[done], done + 1
        for other in (cell - SIDE, cell + 1, cell + SIDE, cell - 1):
            if steps[other] == -1:
                steps[other], queue[known], known = steps[cell] + 1, other, known + 1


@numba.njit
def describe(boards, hints, counters):
    """A row for each move of each game, as seen from where it leads, and mirrored so that the apple is to the right."""
    rows = np.zeros((len(boards), 3, FEATURES), np.float32)
    to_apple, to_tail, queue = np.empty((3, SIDE * SIDE), np.int16)
    for game, board in enumerate(boards):
        blocked = board[0] | board[1]
        head, neck, tail, apple = board[2].argmax(), board[3].argmax(), board[4].argmax(), board[5].argmax()
        spread(blocked, apple, to_apple, queue)
        spread(blocked, tail, to_tail, queue)
        body = np.flatnonzero(board[1])
        places = np.array([complex(cell % SIDE, cell // SIDE) for cell in (head, neck, apple, tail)])
        bulk = complex((body % SIDE).mean(), (body // SIDE).mean())
        for move, turn in enumerate((-1j, 1 + 0j, 1j)):
            ahead, row = (places[0] - places[1]) * turn, rows[game, move]
            at = places[0] + ahead
            cell = int(at.imag) * SIDE + int(at.real)
            if hints[game, move, 0]:
                continue
            right = ahead * (1j if ((places[2] - at) * ahead.conjugate()).imag >= 0 else -1j)
            for place, other in enumerate((places[2], places[3], bulk, 8.5 + 8.5j)):
                row[2 * place] = ((other - at) * ahead.conjugate()).real / 6
                row[2 * place + 1] = ((other - at) * right.conjugate()).real / 6
            row[8], row[9], row[10] = to_apple[cell] >= 0, max(0, to_apple[cell]) / 12, cell == apple
            row[11], row[12] = to_tail[cell] >= 0, max(0, to_tail[cell]) / 12
            row[13], row[14] = 32 * hints[game, move, 1] / 12, hints[game, move, 2]
            row[15], row[16] = min(2.0, hints[game, move, 2] / counters[game, 0]), 5 * counters[game, 0]
            row[17], row[18], row[19] = counters[game, 1], move == 1, 1
            for place in range(FEATURES - FIGURES):
                near = at + (place // (2 * SIGHT + 1) - SIGHT) * ahead + (place % (2 * SIGHT + 1) - SIGHT) * right
                x, y = min(max(int(near.real), 0), SIDE - 1), min(max(int(near.imag), 0), SIDE - 1)
                row[FIGURES + place] = board[1, y * SIDE + x] + 0.5 * board[0, y * SIDE + x]
        for column, figure in enumerate((9, 13, 14), 20):  # how each move compares with the other safe ones
            own, safe = rows[game, :, figure], rows[game, :, 8 if figure == 9 else 19]
            mean = (own * safe).sum() / max(1, safe.sum())
            for move in range(3):
                rows[game, move, column] = safe[move] * min(max(12 * (own[move] - mean), -2), 2)
    return rows


def features(seen: dict) -> np.ndarray:
    """Whether each feature is good or bad, and when, is for training to find."""
    return describe(seen["board"].reshape(-1, 6, SIDE * SIDE), seen["moves"], seen["counters"])


def train(episodes: int, seed: int) -> np.ndarray:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    games = min(MOST_GAMES, 8 + episodes // 20)
    envs = gymnasium.make_vec("arcadebench.gym:arcadebench/SnakeBatch-v0", games, copy=False)
    seen = envs.reset(seed=seed)[0]  # every board that it draws is outside the benchmark
    now, was_over = torch.from_numpy(features(seen)), torch.zeros(games, dtype=torch.bool)
    net = nn.Sequential(
        nn.Linear(FEATURES, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 2)
    )
    optimizer = torch.optim.Adam(net.parameters(), LEARNING_RATE, betas=(0.9, 0.99), fused=True)

    def judge(inputs):
        """One network gives each move a logit and a value. A deadly move is taken only if all three are."""
        logits, values = net(inputs).permute(2, 1, 0).contiguous()
        odds = (logits - 30 * (1 - inputs[..., 19].T)).log_softmax(0)
        return odds.T, 5 * (odds.detach().exp() * values).sum(0)

    scores, shown = [], 0
    while len(scores) < episodes:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - len(scores) / episodes)
        rollout = []
        with torch.no_grad():
            for _ in range(ROLLOUT):
                odds, value = judge(now)
                chosen = (odds - (-torch.rand(odds.shape).log()).log()).argmax(1)  # a draw from the odds
                seen, *outcome, info = envs.step(chosen.numpy())
                apples, died, timed_out = map(torch.from_numpy, outcome)
                reward, taken = apples.float() + CRASH_REWARD * died, chosen[:, None]
                rollout.append((now, taken, odds.gather(1, taken)[:, 0], value, reward, died, ~was_over))
                now, was_over = torch.from_numpy(features(seen)), died | timed_out
                scores += info["score"][info["_score"]].tolist()
            inputs, taken, old_odds, values, rewards, deaths, counts = map(torch.stack, zip(*rollout, strict=True))
            # The step after an episode's last only starts the next, so it does not count and passes nothing back.
            advantages, advantage, next_value = torch.zeros_like(values), 0, judge(now)[1]
            for step in reversed(range(ROLLOUT)):
                surprise = rewards[step] + DISCOUNT * next_value * ~deaths[step] - values[step]
                advantages[step] = advantage = (surprise + DISCOUNT * LAMBDA * advantage) * counts[step]
                next_value = values[step]
            batch = [each[counts] for each in (inputs, taken, old_odds, advantages, advantages + values)]

        for rows in torch.randperm(len(batch[0])).chunk(MINIBATCHES):
            inputs, taken, old_odds, advantage, target = (each[rows] for each in batch)
            odds, value = judge(inputs)
            ratio = (odds.gather(1, taken)[:, 0] - old_odds).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage).mean()
            entropy = -(odds.exp() * odds).sum(1).mean()
            optimizer.zero_grad()
            (0.25 * (value - target).square().mean() - gain - ENTROPY * entropy).backward()
            nn.utils.clip_grad_norm_(net.parameters(), 0.5)
            optimizer.step()

        if len(scores) >= shown + episodes / 20:
            print(
                f"{time.process_time():.0f} s of CPU, {len(scores):,} episodes: {np.mean(scores[shown:]):.1f} apples",
                flush=True,
            )
            shown = len(scores)
    return nn.utils.parameters_to_vector(net.parameters()).detach().numpy()


def best_actions(weights: np.ndarray, seen: dict) -> np.ndarray:
    parts = np.split(weights, np.cumsum([np.prod(shape) for shape in SHAPES])[:-1])
    first, first_bias, second, second_bias, last, _ = map(np.reshape, parts, SHAPES)
    inputs = features(seen)
    hidden = np.maximum(0, np.maximum(0, inputs @ first.T + first_bias) @ second.T + second_bias)
    return np.where(inputs[..., 19], hidden @ last[0], -np.inf).argmax(axis=1)


@cache
def trained() -> tuple[np.ndarray, str]:
    """The name changes with the weights, so that a run never mixes two policies."""
    weights = np.load(WEIGHTS)
    if len(weights) != sum(map(np.prod, SHAPES)):
        raise ValueError(f"{WEIGHTS} is of another network. Train again.")
    return weights, f"ppo-{hashlib.sha256(weights.tobytes()).hexdigest()[:12]}"


def play(request: dict) -> dict:
    """The `python:` player."""
    weights, model = trained()
    (action,) = best_actions(weights, {key: array[None] for key, array in observe(request).items()})
    return {"model": model, "answers": {"snake": {"type": "choice", "choice": direction(request, action)}}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("episodes", type=int, nargs="?", default=EPISODES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    np.save(WEIGHTS, train(options.episodes, options.seed))
    print(f"Saved {WEIGHTS}.")
