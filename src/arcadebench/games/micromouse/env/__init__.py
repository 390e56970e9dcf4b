"""The Gymnasium environments, and the way from a policy for them to a player."""

from arcadebench.games.micromouse.env.environment import as_player

__all__ = ["as_player"]
