"""What `show` takes from a replay: some of its steps, the pictures that a model was sent, and an animation."""

import io
from pathlib import Path

from arcadebench.contract.player import Prompt
from arcadebench.errors import BadInput
from arcadebench.store.load import is_run
from arcadebench.store.recordings import Verified
from arcadebench.util.files import write_whole

_GIF_TICK_MS, _SHORTEST_PICTURE_MS = 10, 20  # browsers slow down anything shorter
_LAST_PICTURE_MS = 2000


def chosen_steps(verified: Verified, step: int | None, last: int | None) -> range:
    """The `last` steps up to `step`, or as many as there are. With neither, all of them."""
    numbers, path = verified.replay.step_numbers(), verified.played.path
    if step is None and last is None:
        return range(0) if numbers is None else numbers
    if numbers is None:
        raise BadInput(f"{verified.game.title} does not number its steps, so it takes no --step or --last.")
    if not numbers:
        raise BadInput(f"{path}: its player was asked nothing, so there are no steps for --step or --last.")
    if step is not None and step not in numbers:
        raise BadInput(f"{path}: has no step {step}. Its steps are {numbers[0]} to {numbers[-1]}.")
    if last is not None and last < 1:
        raise BadInput(f"--last must be 1 or more, not {last}.")
    return range(numbers.start, numbers.stop if step is None else step + 1)[-(last or 1) :]


def write_gif(verified: Verified, steps: range, path: Path) -> None:
    """It loops, and rests on its last picture."""
    if path.suffix.lower() != ".gif" or path.is_dir():
        raise BadInput(f"{path}: --gif needs the name of a file that ends in .gif.")
    film = verified.replay.film(steps)
    if film is None:
        raise BadInput(f"{verified.game.title} draws no pictures, so it takes no --gif.")
    first, *rest = film.pictures
    picture_ms = max(round(film.picture_ms / _GIF_TICK_MS) * _GIF_TICK_MS, _SHORTEST_PICTURE_MS)
    durations = [picture_ms] * len(rest) + [_LAST_PICTURE_MS]
    first.save(gif := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, gif.getvalue())


def write_frames(verified: Verified, folder: Path) -> int:
    """Writes the pictures that were sent as 0001.png and so on, and gives their number."""
    if is_run(folder):
        raise BadInput(f"{folder}: is a run's folder. Give --frames another.")
    requests = (decision.request for decision in verified.replay.decisions())
    written = 0
    for written, image in enumerate(
        (image for each in requests if isinstance(each, Prompt) for image in each.images), 1
    ):
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / f"{written:04d}.png", image)
    if not written:
        raise BadInput(f"{verified.played.path}: its player was sent no pictures, so there are no frames.")
    return written
