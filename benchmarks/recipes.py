"""The two PPO recipes, each from three seeds, and their learning curves in docs/images. It needs torch."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from statistics import mean, median
from types import ModuleType
from typing import NamedTuple

import gymnasium
import numpy as np

import arcadebench
from arcadebench.contract.game import find_game
from benchmarks.figure import Figure, best_seconds
from examples import train_micromouse, train_snake

SEEDS = range(3)
PICTURE = Path(__file__).parents[1] / "docs/images/learning-curves.svg"
_PROGRESS = re.compile(r"^(\d+) s of CPU, .*: (-?[\d.]+) ", re.MULTILINE)
_WIDTH, _HEIGHT, _MARGIN, _MOST_S = 300, 180, 45, 120

Curve = list[tuple[float, float]]


class Trained(NamedTuple):
    cpu_s: float
    curve: Curve
    weights: object
    scores: list[float]  # on the ranked boards, in the environment


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        snakes, mice, played = [_train(train_snake, "Snake", seed) for seed in SEEDS], [], []
        for seed in SEEDS:
            mice.append(_train(train_micromouse, "MicroMouse", seed))
            played.append(arcadebench.run("micromouse", train_micromouse.play, out=str(seed), quiet=True))
    PICTURE.write_text(
        _picture(
            _panel(0, "Snake: apples a game", snakes, 80), _panel(1, "Micro Mouse: cells gained a second", mice, 1.4)
        )
    )
    for name, runs in ("Snake", snakes), ("Micro Mouse", mice):
        seconds = [run.cpu_s for run in runs]
        yield Figure(f"Recipes: seconds of CPU to train {name}", _spread(seconds), "120", max(seconds) <= 120)
    apples, scores = [mean(run.scores) for run in snakes], [run.summary["score"] for run in played]
    yield Figure("Recipes: apples on the 100 ranked seeds", _spread(apples), "65", min(apples) >= 65)
    yield Figure("Recipes: Micro Mouse's score through `as_player`", _spread(scores), "95", min(scores) >= 95)
    yield Figure("Recipes: its campaign score", _spread([run.summary["campaign"] for run in played]))
    docks = [run.summary["reached"] for run in played]
    yield Figure("Recipes: its docks", str(docks), "14 of 14", min(docks) == 14)
    gaps = [mean(game["score"] for game in run.games) - mean(own.scores) for run, own in zip(played, mice, strict=True)]
    what = "Recipes: `as_player` less the environment, over the 14 mazes"
    yield Figure(what, _spread(gaps), "within 3", max(map(abs, gaps)) <= 3)
    for games in (1024, 64):
        random, trained = batch_rates(games, mice[0].weights)
        measured = f"{trained / random:.2f} times random actions ({trained:,.0f} and {random:,.0f} steps/s)"
        yield Figure(
            f"MicroMouseBatch-v0 with that policy, {games:,} games", measured, "2/3", 3 * trained >= 2 * random
        )


def _spread(values: list[float]) -> str:
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def _batch(game: str, games: int) -> gymnasium.vector.VectorEnv:
    return gymnasium.make_vec(f"arcadebench.gym:arcadebench/{game}Batch-v0", games, copy=False)


def _train(recipe: ModuleType, name: str, seed: int) -> Trained:
    before = sum(os.times()[2:4])
    printed = subprocess.check_output([sys.executable, str(recipe.__file__), "--seed", str(seed)], text=True)
    cpu_s = sum(os.times()[2:4]) - before
    recipe.trained.cache_clear()
    game, weights = find_game(name.lower()), recipe.trained()[0]
    boards = [game.public_board(place) for place in range(game.ranking_games)]
    envs, scores = _batch(name, len(boards)), {}
    seen = envs.reset(options={"board": [getattr(board, "id", board) for board in boards]})[0]
    while len(scores) < len(boards):
        seen, _, terminated, truncated, info = envs.step(recipe.best_actions(weights, seen))
        scores = {
            place: float(info["score"][place])
            for place in np.flatnonzero(terminated | truncated)
            if place not in scores
        } | scores
    return Trained(
        cpu_s, [(float(at), float(value)) for at, value in _PROGRESS.findall(printed)], weights, [*scores.values()]
    )


def batch_rates(games: int, weights: object) -> list[float]:
    """With random actions and with the policy's, timed in turn."""
    replays = [_recorded(games, each) for each in (None, weights)]
    turns = [[games * steps / best_seconds(play, 1) for play, steps in replays] for _ in range(5)]
    return list(map(max, zip(*turns, strict=True)))


def _recorded(games: int, weights: object) -> tuple[Callable[[], None], int]:
    """The actions are recorded first, so that the policy's own time does not count."""
    envs, actions = _batch("MicroMouse", games), []
    envs.action_space.seed(0)
    seen = envs.reset(seed=0)[0]
    for _ in range(1000 if games > 100 else 3000):
        actions.append(train_micromouse.best_actions(weights, seen) if weights else envs.action_space.sample())
        seen = envs.step(actions[-1])[0]

    def play() -> None:
        envs.reset(seed=0)
        for action in actions:
            envs.step(action)

    return play, len(actions)


def _panel(column: int, title: str, runs: list[Trained], top: float) -> str:
    def at(seconds: float, value: float) -> str:
        return f"{seconds / _MOST_S * _WIDTH:.0f},{(1 - max(0, value) / top) * _HEIGHT:.0f}"

    parts = [f'<text y="-14" font-weight="bold">{title}</text>']
    for value in (0, top / 2, top):
        parts.append(f'<path d="M{at(0, value)}H{_WIDTH}" stroke="#ddd"/>')
        parts.append(f'<text transform="translate({at(-3, value)})" y="4" text-anchor="end">{value:g}</text>')
    for seconds in range(0, _MOST_S + 1, 60):
        parts.append(f'<text transform="translate({at(seconds, 0)})" y="18" text-anchor="middle">{seconds} s</text>')
    for run in runs:
        points = " ".join(at(*point) for point in run.curve)
        parts.append(f'<polyline points="{points}" fill="none" stroke="#2563eb" stroke-width="1.5" opacity=".7"/>')
    return f'<g transform="translate({_MARGIN + column * (_WIDTH + 2 * _MARGIN)},{_MARGIN})">{"".join(parts)}</g>'


def _picture(*panels: str) -> str:
    size = f"0 0 {2 * _WIDTH + 4 * _MARGIN} {_HEIGHT + 2 * _MARGIN}"
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}" font-family="sans-serif" font-size="13">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *panels, "</svg>\n"])
