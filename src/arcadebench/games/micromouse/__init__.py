"""Micro Mouse, in paused time: a robot racer in a maze, after Chach16's game."""
