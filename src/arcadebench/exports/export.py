"""Writes the decisions of verified runs as a dataset."""

import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from arcadebench.contract.coach import NoReward, named_state
from arcadebench.contract.game import AnyGame
from arcadebench.contract.records import Slot
from arcadebench.contract.replay import Decision
from arcadebench.errors import BadInput
from arcadebench.exports import datasets
from arcadebench.exports.datasets import FORMATS, Row, Write
from arcadebench.store.discovery import run_paths
from arcadebench.store.load import is_run, load_run
from arcadebench.store.manifest import MANIFEST
from arcadebench.store.recordings import RECORDING_SUFFIX, Verified
from arcadebench.util.files import whole_file
from arcadebench.util.text import count, excerpt


@dataclass
class Exported:
    path: Path
    games: int = 0
    lines: int = 0
    left_out: int = 0  # decisions that were late or unreadable, and so no example to learn from
    public_games: int = 0
    below_min_score: int = 0  # games
    passed_over: dict[Path, str] = field(default_factory=dict)  # the runs that have nothing to export, and why


class _NeedsImages(Exception):
    """A row has screenshots, and the file was begun without a column for them."""


def export(path: Path, out: Path, form: str, min_score: float | None = None, *, rewards: bool = False) -> Exported:
    """One recording is in memory at a time, and `out` appears only once every run has verified."""
    if form not in FORMATS:
        raise BadInput(f"There is no format '{excerpt(form, 40)}'. --format takes {' or '.join(FORMATS)}.")
    if min_score is not None and not math.isfinite(min_score):
        raise BadInput(f"--min-score takes a number, not {min_score}.")
    _check_destination(path, out)
    try:
        return _write(path, out, form, min_score, rewards, has_images=False)
    except _NeedsImages:
        return _write(path, out, form, min_score, rewards, has_images=True)


def _write(path: Path, out: Path, form: str, min_score: float | None, rewards: bool, *, has_images: bool) -> Exported:
    writer = datasets.parquet if out.suffix.lower() == ".parquet" else datasets.json_lines
    done = Exported(path.parent if path.name == MANIFEST else path)
    try:
        with whole_file(out) as file, writer(file, form, rewards, has_images) as write:
            exporter = _Exporter(done, write, form, min_score, rewards, has_images)
            for place in run_paths(path):
                exporter.add_run(place)
            if not done.lines:
                raise BadInput(f"{path}: {_why_empty(done, min_score)}")
    except OSError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}.") from None
    return done


@dataclass
class _Exporter:
    done: Exported
    write: Write
    form: str
    min_score: float | None
    rewards: bool
    has_images: bool
    seen: set[tuple[str, Slot]] = field(default_factory=set)  # a submitted run lies in two folders

    def add_run(self, place: Path) -> None:
        def visit(verified: Verified) -> None:
            if why := self._add_game(verified):
                self.done.passed_over[place] = why

        load_run(place, visit=visit)

    def _add_game(self, verified: Verified) -> str | None:
        """Writes the game's rows, or gives the reason why its run has none."""
        played, done = verified.played, self.done
        if played.foreign:
            return f"was {verified.game.foreign_mark}, so its exact requests are not known."
        if (key := (played.origin.run_id, played.origin.slot)) in self.seen:
            return None
        self.seen.add(key)
        if self.min_score is not None and played.result.score < self.min_score:
            done.below_min_score += 1
            return None
        before = done.lines + done.left_out
        try:
            for decision, row in _rows(verified, self.form, self.rewards):
                if (images := datasets.images_of(decision)) and not self.has_images:
                    raise _NeedsImages
                if row:
                    self.write(row, images)
                    done.lines += 1
                else:
                    done.left_out += 1
        except NoReward as error:
            return str(error)
        if done.lines + done.left_out == before:
            player = excerpt(played.origin.identity.player)
            return f"has no decisions, since {player} is asked nothing. Export another player's run."
        done.games += 1
        done.public_games += _is_public(verified)
        return None


def _rows(verified: Verified, form: str, rewards: bool) -> Iterator[tuple[Decision, Row | None]]:
    game, coach = verified.game, verified.game.coach()
    states: Iterator[str] = itertools.repeat("")
    if rewards or form == "prompts":
        if coach is None:
            raise NoReward(f"is a run of {game.title}, which has no reward, and so no prompts or rewards to export.")
        states = coach.states(verified.replay)
    for state, decision in zip(states, verified.replay.as_sent(), strict=False):
        row: Row | None
        if form == "prompts":
            row = datasets.prompt_row(decision, named_state(game.name, state))
        else:
            row = datasets.chat_row(decision) if form == "chat" else datasets.decision_row(verified, decision)
        yield decision, row and (row | datasets.reward_columns(decision, coach, state) if coach and rewards else row)


def _why_empty(done: Exported, min_score: float | None) -> str:
    if done.left_out:
        return f"has {count(done.left_out, 'decision')}, all late or unreadable. --format decisions exports those too."
    if done.below_min_score:
        return f"has no game to export with a score of {min_score:g} or more. Lower --min-score."
    for place, why in done.passed_over.items():
        return why if place == done.path else f"has nothing to export. {place} {why}"
    return "has no finished game to export."


def _is_public(verified: Verified) -> bool:
    """Boards that the user named may be public ones too."""
    kind = verified.played.origin.identity.suite.kind
    return kind == "public" or (kind == "custom" and verified.played.result.board in _public_boards(verified.game))


@cache
def _public_boards(game: AnyGame) -> set[str]:
    return {game.board_id(game.public_board(place)) for place in range(game.public_games or game.ranking_games)}


def _check_destination(path: Path, out: Path) -> None:
    if out.is_symlink():  # replacing it, or what lies behind it, would be a surprise: think of /dev/stdout
        raise BadInput(f"{out}: is a link. Give --out a plain file.")
    target, source = Path(os.path.realpath(out)), Path(os.path.realpath(path))
    if not target.parent.is_dir() or (out.exists() and not out.is_file()):
        raise BadInput(f"Cannot write {out}. Give --out a file in a folder that exists.")
    if (
        target == source
        or is_run(target.parent)
        or any(is_run(folder) for folder in target.parents if folder.is_relative_to(source))
    ):
        raise BadInput(f"{out}: is part of a run, or in its folder. Give --out a file elsewhere.")
    if target.name.lower() == MANIFEST or target.name.lower().endswith(RECORDING_SUFFIX):
        raise BadInput(f"{out}: is named like a run's own files. Give --out a name that ends in .jsonl or .parquet.")
    if target.name.lower().endswith(".parquet.gz"):
        raise BadInput(f"{out}: Parquet is compressed already. Give --out a name that ends in .parquet.")
