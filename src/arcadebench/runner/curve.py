"""A training job's checkpoints as players, in the order of their steps."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from arcadebench.contract.game import AnyGame
from arcadebench.contract.records import Identity
from arcadebench.contract.tables import Summary
from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.runner.entrants import Entrant, enter
from arcadebench.runner.folders import runs_in
from arcadebench.store.discovery import is_set_aside
from arcadebench.store.load import is_run, load_run
from arcadebench.store.manifest import default_folder

SUITE = "checkpoints"  # choosing by the benchmark's own boards would flatter the one that is chosen
_STEP = re.compile(r"checkpoint-(\d+)$")


@dataclass
class Point:
    step: int | None  # None for the final model, which lies beside the checkpoints
    player: str | None  # None once the trainer has deleted it
    run: Path | None = None
    summary: Summary | None = None  # only once all its games are played
    stopped: str | None = None  # why they are not

    @property
    def label(self) -> str:
        return "final" if self.step is None else f"checkpoint-{self.step}"


def curve_of(game: AnyGame, spec: str, options: RunOptions) -> tuple[list[Point], dict[str | None, Entrant]] | None:
    """If `spec` is a trainer's output folder: its points, and by `Point.player` those that can be played."""
    job = Path(os.path.expanduser(spec.removeprefix("hf:")))  # noqa: PTH111 (Path's raises on an unknown user)
    is_folder = spec.startswith("hf:") and os.path.isdir(job) and not spec.endswith("/.")  # noqa: PTH112
    steps = {int(step[1]): each for each in (job.iterdir() if is_folder else ()) if (step := _STEP.match(each.name))}
    if not steps:
        return None
    if options.out and is_run(options.out):
        raise BadInput(f"{options.out} holds one run, and each checkpoint needs its own. Give another --out.")
    if options.suite is None and not game.custom_boards(options.game):
        options = replace(options, suite=SUITE)
    points, entrants = [Point(step, f"hf:{steps[step]}") for step in sorted(steps)], dict[str | None, Entrant]()
    if any(job.glob("*.safetensors")) or any(job.glob("pytorch_model*.bin")):
        points.append(Point(None, f"hf:{job}/."))
    for point in points:
        try:
            own = replace(options, name=options.name and f"{options.name} {point.label}")
            entrants[point.player] = enter(game, str(point.player), own, list(entrants.values()), out_is_own=False)
        except BadInput as error:  # it may still be being written
            point.stopped = str(error)
    if not (identities := [entrant.identity for entrant in entrants.values()]):
        raise BadInput(points[0].stopped)
    weights = [identity.player_hash for identity in identities]
    if points[-1].step is None and not points[-1].stopped and weights[-1] in weights[:-1]:
        del entrants[points.pop().player]  # the final model is one of the checkpoints
    whole = structs.replace(_of_job(identities[0]), name=f"{job.resolve().name} curve", player_hash=str(job.resolve()))
    folder = options.out or default_folder(whole)
    entrants = {player: replace(each, options=replace(each.options, out=folder)) for player, each in entrants.items()}
    points += [point for point in _earlier([*entrants.values()], max(steps)) if point.step not in steps]
    return sorted(points, key=lambda point: (point.step is None, point.step)), entrants


def _of_job(identity: Identity) -> Identity:
    """What all the checkpoints of a job share."""
    name = identity.name and _STEP.sub("", identity.name)
    return structs.replace(identity, player=_STEP.sub("", identity.player), name=name, player_hash=None)


def _earlier(entrants: list[Entrant], last_step: int) -> list[Point]:
    """The job's other finished runs, whose checkpoints are gone. Not those of an earlier training into its folder."""
    first, weights = entrants[0], {each.identity.player: each.identity.player_hash for each in entrants}
    points, played, is_stale = list[Point](), dict[str, str | None](), False
    runs = (run for run in runs_in(first.folder.parent) if _of_job(run.manifest.identity) == _of_job(first.identity))
    for path, run in sorted(runs, key=lambda each: each.manifest.created):
        player, own = run.identity.player, run.identity.player_hash
        if played.setdefault(player, own) != own or weights.get(player, own) != own:  # the training began again
            points, played, is_stale = [], {player: own}, weights.get(player, own) != own
        step, is_whole = _STEP.search(player), set(first.slots) <= run.finished.keys() and not is_set_aside(path)
        if step and int(step[1]) < last_step and player not in weights and is_whole and not is_stale:
            loaded = load_run(path)
            results = [game.result for game in loaded.played if game.origin.slot in first.slots]
            points.append(Point(int(step[1]), None, path, loaded.summarize(results)))
    return points
