"""The built-in games. Each folder has the same shape, and is reached only through its `game.py`."""
