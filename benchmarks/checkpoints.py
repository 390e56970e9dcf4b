"""`hf:` against a plain transformers loop on the same questions. It needs the hf extra."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from importlib.util import find_spec

from arcadebench.contract.player import Question
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player
from benchmarks.figure import Figure

_REST_S = 0.03  # the other side's threads spin for a while after their work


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
        ("HuggingFaceTB/SmolLM2-135M-Instruct", pass_for_each_option, 5, 0.5),
    ):
        plain = Plain(name)
        ours, theirs = asyncio.run(median_ms(name, way, questions(range(0, 400, 400 // steps))))
        yield Figure(
            f"A choice by {name}, against a {way.__name__.replace('_', ' ')}",
            f"{ours / theirs:.2f} times ({ours:.0f} ms)",
            f"{most} or less",
            ours <= most * theirs,
        )
