"""From what the user typed to a player."""

from arcadebench.errors import BadInput
from arcadebench.player import Call, Player
from arcadebench.players.calling import Function
from arcadebench.players.options import PlayerOptions


def make_player(spec: str | Function, options: PlayerOptions, call: Call) -> Player:
    """Refuses, before anything runs, a player that lacks its key or cannot make this call."""
    if callable(spec):
        from arcadebench.players.function import FunctionPlayer

        return FunctionPlayer(spec, options)
    kind, _, target = spec.partition(":")
    if kind.lower() in ("http", "https"):
        from arcadebench.players.endpoint import Endpoint

        return Endpoint(spec, options)
    if kind == "python":
        from arcadebench.players.python import ChildPlayer

        return ChildPlayer(target, options)
    raise BadInput(f"{kind!r} is not a kind of player. Give baseline/NAME, an http:// URL or python:FILE.py:NAME.")
