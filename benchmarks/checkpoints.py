"""`hf:` against a plain transformers loop on the same questions. It needs the hf extra."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec

from arcadebench.contract.game import find_game
from arcadebench.contract.player import Prompt, Question
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player
from arcadebench.runner.entrants import entrants_of
from arcadebench.runner.progress import Watcher
from arcadebench.runner.scheduler import play_runs
from benchmarks.figure import Figure

_REST_S = 0.03  # the other side's threads spin for a while after their work
_CHAT_MODEL, _MAZES, _TURNS, _REPLY_TOKENS = "HuggingFaceTB/SmolLM2-135M-Instruct", 14, 3, 64


async def median_ms(name: str, plain, questions: list[Question]) -> list[float]:
    """A whole call to the player's process, and the plain way. They take turns, so that noise meets both."""
    player = make_player(f"hf:{name}", RunOptions(), "choose")
    await player.open(print, {})
    times = []
    try:
        for question in questions:
            await asyncio.sleep(_REST_S)
            started = time.perf_counter()
            await player.choose(question)
            ours = time.perf_counter() - started
            await asyncio.sleep(_REST_S)
            times.append((ours, plain(question)))
    finally:
        await player.close()
    return [1000 * statistics.median(side) for side in zip(*times[1:], strict=True)]


async def first_replies(out: str) -> tuple[float, list[tuple[Prompt, str]]]:
    """The seconds that a real run takes for a few turns of each maze, from its first request, and what was said."""
    options = RunOptions.named({"games": _MAZES, "max_tokens": _REPLY_TOKENS, "insist": True, "out": out})
    (entrant,) = entrants_of(find_game("micromouse"), [f"hf:{_CHAT_MODEL}"], options)
    reply, starts, said = entrant.player.reply, [], []

    async def noted(prompt: Prompt):
        starts.append(time.perf_counter())
        answer = await reply(prompt)
        said.append((prompt, answer.text))
        if len(said) == _MAZES * _TURNS:
            enough.set_result((time.perf_counter() - starts[0], said[:]))
        return answer

    entrant.player.reply, enough = noted, asyncio.get_running_loop().create_future()
    playing = asyncio.create_task(play_runs([entrant], Watcher()))
    await asyncio.wait([enough, playing], return_when=asyncio.FIRST_COMPLETED)
    playing.cancel()
    await asyncio.wait([playing])
    return enough.result()


def replies_a_second(plain) -> Figure:
    """The plain loop gets every fifth of the run's own requests, and must give the same replies."""
    with tempfile.TemporaryDirectory() as out:
        seconds, said = asyncio.run(first_replies(out))
    started, some = time.perf_counter(), said[::5]
    same = [text == plain.reply(prompt.system, prompt.prompt, _REPLY_TOKENS) for prompt, text in some]
    ours, theirs = len(said) / seconds, len(some) / (time.perf_counter() - started)
    return Figure(
        f"Replies a second by {_CHAT_MODEL} in {_MAZES} mazes, against a generate loop",
        f"{ours / theirs:.1f} times ({ours:.2f} against {theirs:.3f}), {sum(same)} of {len(same)} the same",
        "3 or more",
        ours >= 3 * theirs and all(same),
    )


def measure() -> Iterator[Figure]:
    if not find_spec("transformers"):
        yield Figure("Checkpoints", "not measured, since the hf extra is not installed")
        return
    import torch

    from tests.hf.tiny import Plain, questions

    def bare_pass(question: Question) -> float:
        inputs = plain.tokenizer(list(question.options.values()), padding=True, return_tensors="pt")
        started = time.perf_counter()
        with torch.inference_mode():
            plain.model(**inputs)
        return time.perf_counter() - started

    def pass_for_each_option(question: Question) -> float:
        started = time.perf_counter()
        plain.probabilities(question)
        return time.perf_counter() - started

    for name, way, steps, most in (
        ("cross-encoder/ms-marco-MiniLM-L6-v2", bare_pass, 200, 1.1),
        ("google/flan-t5-small", pass_for_each_option, 10, 0.5),
        (_CHAT_MODEL, pass_for_each_option, 5, 0.5),
    ):
        plain = Plain(name)
        ours, theirs = asyncio.run(median_ms(name, way, questions(range(0, 400, 400 // steps))))
        yield Figure(
            f"A choice by {name}, against a {way.__name__.replace('_', ' ')}",
            f"{ours / theirs:.2f} times ({ours:.0f} ms)",
            f"{most} or less",
            ours <= most * theirs,
        )
    yield replies_a_second(Plain(_CHAT_MODEL))
