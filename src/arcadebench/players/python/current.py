"""Tells a Python player which game and turn the call under way belongs to."""

from typing import NamedTuple

from arcadebench.contract.player import OPEN_CALL
from arcadebench.errors import BadInput


class CurrentCall(NamedTuple):
    game: str | None  # opaque. It differs between games and repeats, and stays the same across a resume
    turn: int | None  # from 0. A request that is repeated has the same
    warmup: bool  # it is no part of a game, and has neither


def current_call() -> CurrentCall:
    """Inside a Python player, sync or async: which game and turn it is being asked about."""
    if (call := OPEN_CALL.get(None)) is None:
        raise BadInput("current_call() works only inside a player's function, in the thread or task that was called.")
    return CurrentCall(call.game, call.turn, call.game is None)
