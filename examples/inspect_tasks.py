"""Both games as Inspect AI tasks, in paused time on the benchmark's boards. It needs `pip install inspect-ai`.

    inspect eval examples/inspect_tasks.py@micromouse --model openai/gpt-6-luna
    inspect eval examples/inspect_tasks.py@snake --model openai/gpt-6-luna -T games=10

The scores are those that `arcadebench run` gives for the same replies, but leave no recording to verify or submit.
"""

import gymnasium
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, grouped, mean, scorer, stderr
from inspect_ai.solver import solver

from arcadebench.contract.game import find_game


@task
def snake(games: int = 100) -> Task:
    seeds = map(find_game("snake").public_board, range(games))
    samples = [Sample(f"Seed {seed}", id=seed) for seed in seeds]
    return Task(samples, solver=play("SnakeText-v0"), scorer=game_score(), metrics=[mean(), stderr()])


@task
def micromouse(games: int = 14) -> Task:
    """The mean of the daily tier is the leaderboard's score."""
    mazes = map(find_game("micromouse").public_board, range(games))
    samples = [Sample(f"Maze {maze.id}", id=maze.id, metadata={"tier": maze.tier}) for maze in mazes]
    return Task(samples, solver=play("MicroMouseText-v0"), scorer=game_score(), metrics=[grouped(mean(), "tier")])


@solver
def play(name: str):
    async def solve(state, generate):
        env = gymnasium.make(f"arcadebench.gym:arcadebench/{name}")
        seen, info = env.reset(options={"board": state.sample_id})
        while "score" not in info:
            # Each request stands alone: the model has no memory of earlier ones.
            messages = [ChatMessageSystem(content=seen["system"]), ChatMessageUser(content=seen["prompt"])]
            output = await get_model().generate(messages)
            is_whole = output.stop_reason in ("stop", "unknown")  # one that was cut off or refused is unreadable
            seen, *_, info = env.step(output.completion if is_whole else "")
        state.store.set("ending", {"score": info["score"], "end": info["end"]})
        return state

    return solve


@scorer(metrics=[mean()])
def game_score():
    async def score(state, target):
        ending = state.store.get("ending")
        return Score(value=ending["score"], explanation=f"It ended by: {ending['end']}.")

    return score
