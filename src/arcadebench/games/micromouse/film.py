"""Draws a run as a series of screenshots, whatever its player was shown. Import it late: it loads Pillow."""

import io
import math
from collections.abc import Iterator

from PIL import Image

from arcadebench.contract.replay import LONGEST_FILM_MS, Film
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.frame import draw_frame
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.tape import Controls, Tape, TracedDrive

_PICTURE_MS = 100


def film(maze: Maze, tape: Tape, first: int, last: int) -> Film:
    """From one step of the tape to another."""
    real_speed = c.STEPS_PER_SECOND * _PICTURE_MS // 1000
    stride = max(real_speed, math.ceil((last - first) * _PICTURE_MS / LONGEST_FILM_MS))
    return Film(_pictures(maze, tape, [*range(first, last, stride), last]), _PICTURE_MS)


def _pictures(maze: Maze, tape: Tape, moments: list[int]) -> Iterator[Image.Image]:
    drive, holds, held_until, controls = TracedDrive(maze), iter(tape), 0, Controls()
    for moment in moments:
        while drive.steps < moment:
            if drive.steps == held_until:
                steps, throttle, steer, switches = next(holds)
                held_until += steps
                controls = Controls(throttle, steer, *(bool(switches & bit) for bit in (c.REVERSE, c.DRIFT, c.BRAKE)))
            drive.hold(controls, min(moment, held_until) - drive.steps)
        yield Image.open(io.BytesIO(draw_frame(maze, drive.snapshot())))
