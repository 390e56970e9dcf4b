"""What is kept of how a game was played, so that copies can be found without replaying anything."""

import heapq
from collections.abc import Sequence

from msgspec import Struct

_KEPT = 8


class Likeness(Struct, frozen=True):
    sketch: tuple[int, ...] = ()  # two games are alike if they share over half of it
    follows: tuple[str, ...] = ()  # the reference players whose moves it makes
    plain: bool = True  # so simple that two honest players might well play it alike
    learned: tuple[str, ...] = ()  # as `follows`, for players whose rule a model is meant to learn: never a copy


def sketch(moves: Sequence[int | tuple[int, ...]], stretch: int) -> tuple[int, ...]:
    """The least hashes of all stretches of that many moves. Changing or inserting a few moves leaves most of them.

    Moves are numbers, since the hash of a string differs from one process to the next.
    """
    stretches = zip(*(moves[start:] for start in range(min(stretch, len(moves)))), strict=False)
    return tuple(heapq.nsmallest(_KEPT, set(map(hash, stretches))))
