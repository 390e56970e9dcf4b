"""The kernels, compiled by numba. Importing this takes about a second, so others import it on use.

Compiled code checks no bounds: give it only the cells of a `Maze`, and tapes that passed `check_tape`.
"""

from collections.abc import Sequence
from typing import Any

from arcadebench.games.compiling import compiler
from arcadebench.games.micromouse.drivers import racing_line
from arcadebench.games.micromouse.engine import constants, physics
from arcadebench.games.micromouse.engine.physics import State

_compile = compiler(constants, physics, racing_line)

relax = _compile(racing_line.relax)
measure = _compile(racing_line.measure)
follow = _compile(racing_line.follow)


@_compile
def _play_from_tuple(
    state: Any, cells: Sequence[int], width: int, holds: Sequence[int], _sources: object = None
) -> tuple[Any, int]:
    after, steps = physics.play(State(*state), cells, width, holds)
    return after[:], steps


def play(state: State, cells: Sequence[int], width: int, holds: Sequence[int]) -> tuple[State, int]:
    """numba takes longer to pass a named tuple in and out than to drive a segment, so it gets a plain one."""
    after, steps = _play_from_tuple(state[:], cells, width, holds)
    return tuple.__new__(State, after), steps
