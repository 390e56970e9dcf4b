"""Requests with a player's answers to them, by which a later command can tell whether the same model is playing."""

import random
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from arcadebench.contract.player import Answer, Call, Prompt, Question, Request
from arcadebench.errors import BadInput
from arcadebench.store.open_games import open_journals, read_game
from arcadebench.store.recordings import MAX_RECORDING_BYTES, recording_paths
from arcadebench.util.files import decode, read_bounded, write_whole

SAMPLE = "sample.gz"
FED = "fed.txt"  # one request as it came out of a chat template
_MOST_GAMES = 8
Q = TypeVar("Q", bound=Request)
T = TypeVar("T")


class Sampled(msgspec.Struct, Generic[Q]):
    request: Q
    answer: Answer
    opens_game: bool = False  # so no memory of earlier turns can have shaped its answer


Sample = list[Sampled[Request]]


def spread(items: Sequence[T], most: int) -> list[T]:
    """At even steps, from the first to the last."""
    return list(items) if len(items) <= most else [items[(len(items) - 1) * step // (most - 1)] for step in range(most)]


def saved_sample(folder: Path, size: int) -> Sample:
    """From all through a run's finished and open games. It is shuffled, so that any start of it is spread too."""
    found: Sample = []
    for path in spread([*recording_paths(folder), *open_journals(folder)], _MOST_GAMES):
        with suppress(BadInput):  # as for a journal with no answer yet
            decisions = enumerate(read_game(path).replay.as_sent())
            own = [
                Sampled(each.request, each.answer, not turn) for turn, each in decisions if not each.answer.server_fault
            ]
            found += spread(own, size)
    sample = spread(found, size)
    return sample[:1] + random.Random(0).sample(sample[1:], len(sample[1:]))


def read_sample(folder: Path, call: Call) -> Sample | None:
    """The answers that the player is known to repeat. Empty if it is known not to, and None if nothing is known."""
    kind: type = list[Sampled[Question]] if call == "choose" else list[Sampled[Prompt]]
    with suppress(BadInput):
        return decode(folder / SAMPLE, read_bounded(folder / SAMPLE, MAX_RECORDING_BYTES), kind, "a sample")
    return None


def write_sample(folder: Path, sample: Sample | None) -> None:
    if sample is None:
        (folder / SAMPLE).unlink(missing_ok=True)
    else:
        write_whole(folder / SAMPLE, msgspec.json.encode(sample))
