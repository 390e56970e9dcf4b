"""Draws Snake's board, for Gymnasium and for a film of a game. It loads numpy and Pillow."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from arcadebench.contract.replay import LONGEST_FILM_MS, Film
from arcadebench.games.snake.engine import STRIDE, TICK_MS, State, position
from arcadebench.games.snake.recording import SnakeRecording
from arcadebench.games.snake.verification import walk
from arcadebench.util.text import count

_CELL_PIXELS = 20
_FLOOR, _WALL, _APPLE, _HEAD = (22, 26, 34), (84, 94, 112), (236, 78, 70), (222, 255, 190)
_NECK, _TAIL = np.array((110, 216, 110)), np.array((36, 122, 92))
_FONT = ImageFont.load_default(15)
_ENDINGS = {"wall": "hit the wall", "body": "hit itself", "starved": "starved", "steps": "survived", "full": "full"}


def film(recording: SnakeRecording, steps: range) -> Film:
    """A picture before each step, and one after the last."""
    return Film(_pictures(recording, steps), min(TICK_MS, LONGEST_FILM_MS / len(steps)))


def _pictures(recording: SnakeRecording, steps: range) -> Iterator[Image.Image]:
    for state, step in walk(recording):
        if state.steps == steps.stop:
            break
        if state.steps in steps:
            yield _picture(state, "late" if step.late else "")
    yield _picture(state, _ENDINGS[state.end] if state.end else "")


def _picture(state: State, remark: str) -> Image.Image:
    """The caption is written on the top wall."""
    image = Image.fromarray(board_picture(state))
    for left, text in (20, f"Step {state.steps}"), (120, count(state.score, "apple")), (240, remark):
        ImageDraw.Draw(image).text((left, 1), text, _HEAD, _FONT)
    return image.quantize(palette=_palette(), dither=Image.Dither.NONE)


@cache
def _palette() -> Image.Image:
    shades = [*np.linspace(_NECK, _TAIL, 24), *np.linspace(_WALL, _HEAD, 6)]
    return Image.fromarray(np.array([[_FLOOR, _APPLE, *shades]], np.uint8)).quantize()


def board_picture(state: State) -> NDArray[np.uint8]:
    picture = np.full((STRIDE * _CELL_PIXELS, STRIDE * _CELL_PIXELS, 3), _WALL, np.uint8)
    picture[_CELL_PIXELS:-_CELL_PIXELS, _CELL_PIXELS:-_CELL_PIXELS] = _FLOOR
    body = list(state.body)
    picture[_pixels(state.apple, state.apple)] = _APPLE
    for place in range(len(body) - 1, 0, -1):
        picture[_pixels(body[place], body[place - 1])] = _NECK + (_TAIL - _NECK) * place // len(body)
    picture[_pixels(body[0], body[0])] = _HEAD
    return picture


def _pixels(one: int, other: int) -> tuple[slice, ...]:
    """The rows and columns that join two cells, less a margin that keeps the snake's coils apart."""
    spans = zip(position(one)[::-1], position(other)[::-1], strict=True)
    return tuple(slice((min(span) + 1) * _CELL_PIXELS + 2, (max(span) + 2) * _CELL_PIXELS - 2) for span in spans)
