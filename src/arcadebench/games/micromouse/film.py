"""Draws the screenshot that a model drives by, in the look of web/draw.js, and a run as a series of them.

Pixels are palette indexes throughout, which keeps a PNG small and quick to make. Import it late: it loads Pillow.
"""

import io
import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from arcadebench.contract.replay import LONGEST_FILM_MS, Film
from arcadebench.games.micromouse.engine import constants as c
from arcadebench.games.micromouse.engine.maze import DOWN, ICE, LEFT, MUD, PADS, PLAIN, RIGHT, UP, Cell, Maze
from arcadebench.games.micromouse.engine.physics import State
from arcadebench.games.micromouse.engine.tape import (
    FRAME_PIXELS,
    WALL_WIDTH,
    Controls,
    Snapshot,
    Tape,
    TracedDrive,
    heading,
)

# The first indexes run from white to black, so that text on white is smoothed as it would be in a grey image.
_PAPER, _GAUGE, _RULER, _INK = 0, 3, 11, 15
_COLOURS = {
    "floor": "#fffdf8",
    "floor-mark": "#efe9d9",
    "wall": "#1c1927",
    "ice": "#cfeefc",
    "ice-mark": "#5fb4dd",
    "mud": "#dcc19b",
    "mud-mark": "#98713f",
    "pad": "#ffeb9e",
    "pad-mark": "#c98a00",
    "start": "#a59ebb",
    "dock": "#12803f",
    "trail": "#f57f17",
    "robot": "#e0480a",
    "arrow": "#b400b4",
    "needle": "#2456d6",
}
_INDEX = {name: index for index, name in enumerate(_COLOURS, _INK + 1)}
_PALETTE = bytes(255 - 17 * grey for grey in range(_INK + 1) for _ in "rgb") + b"".join(
    bytes(ImageColor.getrgb(colour)) for colour in _COLOURS.values()
)

# In pixels. The margins leave room for the arrow of a robot that faces the outer wall.
_LEFT, _TOP, _MAZE_SIDE, _LARGEST_CELL = 48, 72, 576, 96
_SHORTEST_ARROW, _LONGEST_ARROW = 18, 38
_LABELS = {"Time": 10, "Speed": 132, "Wheel": 262, "Wall hits": 392, "Charge": 512}
_LABEL_SIZE, _BASELINE, _GAUGE_ROWS = 19, 24, (32, 39)
_GAUGE_UNIT = 50
_GAUGES = {"Speed": (-c.REVERSE_SPEED, c.PAD_TOP_SPEED), "Wheel": (-1.0, 1.0)}

_ARROWS = {mark: complex(*side) for side, mark in PADS.items()}
_WALL_ENDS = {UP: (0, 1), RIGHT: (1, 1 + 1j), DOWN: (1j, 1 + 1j), LEFT: (0, 1j)}
_MIDDLE = 0.5 + 0.5j

_PICTURE_MS = 100


def draw_frame(maze: Maze, snapshot: Snapshot) -> bytes:
    """The screenshot as a PNG. Its bytes change with Pillow's version, so nothing may be verified by them."""
    frame_image(maze, snapshot).save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()


def frame_image(maze: Maze, snapshot: Snapshot) -> Image.Image:
    image, robot = _background(maze).copy(), snapshot.robot
    canvas = _Canvas(image, maze)
    canvas.line((complex(x, y) for x, y in (*snapshot.trail, (robot.x, robot.y))), 0.035, "trail")
    _figures(canvas.pen, snapshot)
    _robot(canvas, robot)
    image.putpalette(_PALETTE)
    return image


class _Canvas:
    """Draws in the maze's units. A place is the complex number x + yj."""

    def __init__(self, image: Image.Image, maze: Maze) -> None:
        self.image, self.pen = image, ImageDraw.Draw(image)
        self.scale = min(_MAZE_SIDE // max(maze.width, maze.height), _LARGEST_CELL)

    def pixel(self, place: complex) -> tuple[float, float]:
        return _LEFT + place.real * self.scale, _TOP + place.imag * self.scale

    def box(self, first: complex, last: complex, colour: str, border: int = 0) -> None:
        (left, top), (right, bottom) = map(round, self.pixel(first)), map(round, self.pixel(last))
        self.pen.rectangle((left - border, top - border, right + border - 1, bottom + border - 1), _INDEX[colour])

    def line(self, places: Iterable[complex], width: float, colour: str) -> None:
        self.pen.line([self.pixel(place) for place in places], _INDEX[colour], math.ceil(width * self.scale))

    def disc(self, centre: complex, radius: float, colour: str) -> None:
        self.pen.circle(self.pixel(centre), radius * self.scale, _INDEX[colour])


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(maxsize=32)
def _background(maze: Maze) -> Image.Image:
    canvas = _Canvas(Image.new("L", (FRAME_PIXELS, FRAME_PIXELS), _PAPER), maze)
    for cell in maze.cells():
        _floor(canvas, cell, maze.floor(cell))
    start = complex(*maze.start) + _MIDDLE
    canvas.pen.circle(canvas.pixel(start), 0.29 * canvas.scale, None, _INDEX["start"], math.ceil(0.04 * canvas.scale))
    for dock in maze.docks:
        for square in range(25):
            corner = complex(*dock) + complex(square % 5, square // 5) / 5
            canvas.box(corner, corner + (0.2 + 0.2j), "floor" if square % 2 else "dock")
    for cell in maze.cells():
        for side, (first, last) in _WALL_ENDS.items():
            if maze.has_wall(cell, side):
                canvas.box(complex(*cell) + first, complex(*cell) + last, "wall", round(WALL_WIDTH / 2 * canvas.scale))
    _rulers(canvas, maze)
    for label, left in _LABELS.items():
        canvas.pen.text((left, _BASELINE), label, _RULER, _font(_LABEL_SIZE), "ls")
    return canvas.image


def _floor(canvas: _Canvas, cell: Cell, floor: str) -> None:
    corner = complex(*cell)
    middle = corner + _MIDDLE
    tints = {PLAIN: "floor" if sum(cell) % 2 else "floor-mark", ICE: "ice", MUD: "mud"}
    canvas.box(corner, corner + 1 + 1j, tints.get(floor, "pad"))
    if floor == ICE:
        for stroke in (-0.28 + 0.02j, 0.02 - 0.28j), (-0.16 + 0.26j, 0.26 - 0.16j):
            canvas.line((middle + end for end in stroke), 0.035, "ice-mark")
    elif floor == MUD:
        for spot, radius in (-0.2 - 0.17j, 0.08), (0.2 - 0.04j, 0.05), (-0.03 + 0.22j, 0.065):
            canvas.disc(middle + spot, radius, "mud-mark")
    elif floor in _ARROWS:
        for back in -0.28, 0.0:
            chevron = (-0.22j, 0.11 - 0.22j, 0.32, 0.11 + 0.22j, 0.22j, 0.21)
            outline = [canvas.pixel(middle + (back + point) * _ARROWS[floor]) for point in chevron]
            canvas.pen.polygon(outline, _INDEX["pad-mark"])


def _rulers(canvas: _Canvas, maze: Maze) -> None:
    font = _font(min(17, canvas.scale * 2 // 3))
    for x in range(maze.width + 1):
        canvas.pen.text((canvas.pixel(x)[0], _TOP - 9), str(x), _RULER, font, "ms")
    for y in range(maze.height + 1):
        canvas.pen.text((_LEFT - 11, canvas.pixel(y * 1j)[1]), str(y), _RULER, font, "rm")


def _figures(pen: ImageDraw.ImageDraw, snapshot: Snapshot) -> None:
    robot, font = snapshot.robot, _font(_LABEL_SIZE)
    figures = {
        "Time": f"{snapshot.steps / c.STEPS_PER_SECOND:.2f}",
        "Speed": f"{robot.speed:z.2f}",
        "Wheel": f"{robot.wheel:+z.2f}",
        "Wall hits": str(robot.wall_hits),
        "Charge": "boost" if robot.boost else f"{math.trunc(robot.charge * 100)}%",
    }
    for label, figure in figures.items():
        pen.text((_LABELS[label] + font.getlength(label) + 7, _BASELINE), figure, _INK, font, "ls")
    top, bottom = _GAUGE_ROWS
    for label, value in ("Speed", robot.speed), ("Wheel", robot.wheel):
        low, high = _GAUGES[label]
        zero, needle, end = (_LABELS[label] + round((mark - low) * _GAUGE_UNIT) for mark in (0, value, high))
        pen.rectangle((_LABELS[label], top, end, bottom), _GAUGE)
        pen.rectangle((min(zero, needle), top, max(zero, needle), bottom), _INDEX["needle"])


def _robot(canvas: _Canvas, robot: State) -> None:
    """Tests each pixel's centre, since Pillow would round the corners of a shape and so bend the heading."""
    x, y = canvas.pixel(complex(robot.x, robot.y))
    length = min(max(canvas.scale / 2, _SHORTEST_ARROW), _LONGEST_ARROW)
    reach = math.ceil(length) + 1
    left, top = int(x) - reach, int(y) - reach
    patch = np.array(canvas.image.crop((left, top, left + 2 * reach, top + 2 * reach)))
    centres = np.arange(2 * reach) + 0.5
    dx, dy = centres[None, :] + left - x, centres[:, None] + top - y
    cos, sin = math.cos(math.radians(heading(robot))), math.sin(math.radians(heading(robot)))
    ahead, aside = (dx * cos + dy * sin) / length, abs(dy * cos - dx * sin) / length
    arrow = (ahead > 0) & (aside < np.where(ahead < 0.62, 0.065, (1 - ahead) * 0.55))
    distance, free = np.sqrt(dx * dx + dy * dy) / canvas.scale, patch != _INDEX["wall"]
    patch[free & (distance <= c.RADIUS + 0.025)] = _PAPER  # a rim, to stand out from mud
    patch[free & (distance <= c.RADIUS)] = _INDEX["robot"]
    patch[free & arrow] = _INDEX["arrow"]
    patch[distance <= 0.04] = _PAPER
    canvas.image.paste(Image.fromarray(patch), (left, top))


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
                steps, *inputs = next(holds)
                held_until += steps
                controls = Controls.of(*inputs)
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
