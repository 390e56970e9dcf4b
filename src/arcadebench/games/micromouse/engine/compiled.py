"""The physics, compiled by numba. Importing this takes about a second, so others import it on use.

Compiled code checks no bounds: give it only the cells of a `Maze`, and tapes that passed `check_tape`.
"""

from collections.abc import Sequence
from typing import Any

from arcadebench.games.compiling import compiler
from arcadebench.games.micromouse.engine import constants, physics
from arcadebench.games.micromouse.engine.physics import State


@compiler(constants, physics)
def _play_from_tuple(
    state: Any, cells: Sequence[int], width: int, holds: Sequence[int], _sources: object = None
) -> tuple[Any, int]:
    after, steps = physics.play(State(*state), cells, width, holds)
    return after[:], steps


def play(state: State, cells: Sequence[int], width: int, holds: Sequence[int]) -> tuple[State, int]:
    """The state goes in and out as a plain tuple, since numba is slow to convert a named one."""
    after, steps = _play_from_tuple(state[:], cells, width, holds)
    return tuple.__new__(State, after), steps
