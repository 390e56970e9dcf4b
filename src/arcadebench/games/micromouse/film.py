"""Draws a run as a series of screenshots, for an animation or for the site. Import it late: it loads Pillow."""

import math
import zlib
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from arcadebench.contract.replay import LONGEST_FILM_MS, Film
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.frame import frame_image
from arcadebench.games.micromouse.engine.maze import Maze
from arcadebench.games.micromouse.engine.tape import FRAME_PIXELS, Controls, Snapshot, Tape, TracedDrive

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
        yield frame_image(maze, drive.snapshot())


def packed_screenshots(maze: Maze, snapshots: Sequence[Snapshot]) -> dict[str, object]:
    """Each as the pixels in which it differs from the one before, which takes a small part of a PNG's room.

    web/viewer.js reads it. A change is 32 bits: the distance from the last change, and then the XOR of the two colours.
    """
    before, changes = np.zeros(FRAME_PIXELS**2, np.uint8), []
    for snapshot in snapshots:
        pixels = np.asarray(image := frame_image(maze, snapshot)).ravel()
        places = np.flatnonzero(pixels != before)
        changes.append((np.diff(places, prepend=0) << 8 | pixels[places] ^ before[places]).astype("<u4"))
        before = pixels
    packed = zlib.compress(np.concatenate(changes).tobytes())
    return {"side": FRAME_PIXELS, "palette": image.getpalette(), "counts": list(map(len, changes)), "changes": packed}
