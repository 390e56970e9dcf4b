"""Writes the decisions of verified runs as a dataset, in JSON Lines or Parquet."""

import itertools
import json
import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from io import BufferedIOBase
from pathlib import Path
from typing import Any, Self

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.contract.coach import NoReward, named_state
from arcadebench.contract.game import AnyGame
from arcadebench.contract.player import Answer, Question
from arcadebench.contract.records import REFERENCE_PREFIX, Slot
from arcadebench.contract.replay import Decision
from arcadebench.errors import BadInput
from arcadebench.store.discovery import run_paths
from arcadebench.store.load import is_run, load_run
from arcadebench.store.manifest import MANIFEST
from arcadebench.store.recordings import RECORDING_SUFFIX, Verified
from arcadebench.util.files import MB, whole_file
from arcadebench.util.text import count, excerpt

Row = dict[str, Any]
Images = tuple[bytes, ...]
Write = Callable[[Row, Images], None]

FORMATS = ("decisions", "chat", "prompts")
_ANSWER_FIELDS = [name for name in Answer.__struct_fields__ if name not in ("error", "host")]  # those are the server's
_GROUP_ROWS = 256  # held in memory, and written as one of Parquet's row groups
_TYPED_BY_BYTES = 8 * MB  # Hugging Face datasets takes the types of JSON Lines from the first 10 MB
_FEATURES = {"info": {"features": {"images": [{"_type": "Image"}]}}}  # tells Hugging Face datasets to decode them


class _NeedsImages(Exception):
    """A row has screenshots, and the file was begun without a column for them."""


@dataclass
class Export:
    """What was asked for, and what has been written so far."""

    form: str
    min_score: float | None
    rewards: bool
    label: str | None  # the reference player whose answers take the place of those played
    has_images: bool = False
    games: int = 0
    lines: int = 0
    left_out: int = 0  # decisions that were late or unreadable, and so no example to learn from
    public_games: int = 0
    below_min_score: int = 0  # games
    passed_over: dict[Path, str] = field(default_factory=dict)  # the runs that have nothing to export, and why
    _seen: set[tuple[str, Slot]] = field(default_factory=set)  # a submitted run lies in two folders

    def write(self, path: Path, out: Path) -> Self:
        writer = _parquet if out.suffix.lower() == ".parquet" else _json_lines
        try:
            with whole_file(out) as file, writer(file, self) as write:
                for place in run_paths(path):
                    load_run(place, visit=partial(self._add_game, write, place))
                if not self.lines:
                    raise BadInput(f"{path}: {self._why_empty(path)}")
        except OSError as error:
            raise BadInput(f"Cannot write {out}: {error.strerror}.") from None
        return self

    def _add_game(self, write: Write, place: Path, verified: Verified) -> None:
        played, before = verified.played, self.lines + self.left_out
        if played.foreign:
            self.passed_over[place] = f"was {verified.game.foreign_mark}, so its exact requests are not known."
            return
        if (key := (played.origin.run_id, played.origin.slot)) in self._seen:
            return
        self._seen.add(key)
        if self.min_score is not None and played.result.score < self.min_score:
            self.below_min_score += 1
            return
        try:
            for row, images in _rows(verified, self):
                if images and not self.has_images:
                    raise _NeedsImages
                if row:
                    write(row, images)
                    self.lines += 1
                else:
                    self.left_out += 1
        except NoReward as error:
            self.passed_over[place] = str(error)
            return
        if self.lines + self.left_out == before:
            why = f"{excerpt(played.origin.identity.player)} is asked nothing"
            self.passed_over[place] = f"has no decisions, since {why}. Export another player's run."
        else:
            self.games += 1
            self.public_games += _is_public(verified)

    def _why_empty(self, path: Path) -> str:
        if self.left_out:
            decisions = count(self.left_out, "decision")
            return f"has {decisions}, all late or unreadable. --format decisions or --label exports those too."
        if self.below_min_score:
            return f"has no game to export with a score of {self.min_score:g} or more. Lower --min-score."
        for place, why in self.passed_over.items():
            return why if place == path else f"has nothing to export. {place} {why}"
        return "has no finished game to export."


def export(
    path: Path, out: Path, form: str, min_score: float | None = None, *, rewards: bool = False, label: str | None = None
) -> Export:
    """One recording is in memory at a time, and `out` appears only once every run has verified."""
    if form not in FORMATS:
        raise BadInput(f"There is no format '{excerpt(form, 40)}'. --format takes {' or '.join(FORMATS)}.")
    if min_score is not None and not math.isfinite(min_score):
        raise BadInput(f"--min-score takes a number, not {min_score}.")
    if label is not None and form != "chat":
        raise BadInput("--label gives the chat format. Its rows join any other's by run, board, repeat and turn.")
    _check_destination(path, out)
    try:
        return Export(form, min_score, rewards, label).write(path, out)
    except _NeedsImages:
        return Export(form, min_score, rewards, label, has_images=True).write(path, out)


def _rows(verified: Verified, asked: Export) -> Iterator[tuple[Row | None, Images]]:
    """For each decision. One that was late or unreadable is no example to learn from, so it has no row of `chat`."""
    game, coach, played, form = verified.game, verified.game.coach(), verified.played, asked.form
    states: Iterator[str] = itertools.repeat("")
    if asked.rewards or form == "prompts":
        if coach is None:
            raise NoReward(f"is a run of {game.title}, which has no reward, and so no prompts or rewards to export.")
        states = coach.states(verified.replay)
    place = {"run": played.origin.run_id, "board": played.result.board, "repeat": played.origin.repeat}
    for turn, (state, decision) in enumerate(zip(states, _decisions(verified, asked.label), strict=False)):
        request, reply = decision.request, decision.played
        if isinstance(request, Question):
            prompt, reply = as_prompt(request), reply and as_reply(reply)
        else:
            prompt = request
        row: Row | None = None
        if form == "decisions":
            row = _decision_row(verified, decision)
        elif form == "prompts":
            row = {"prompt": prompt.messages(), "state": named_state(game.name, state)}
        elif reply is not None:
            row = {"messages": [*prompt.messages(), {"role": "assistant", "content": reply}]}
        if row and coach and asked.rewards:
            row["reward"] = None if reply is None else coach.reward(state, reply)
            if isinstance(request, Question):
                row["option_rewards"] = {option: coach.reward(state, as_reply(option)) for option in request.options}
        yield row and place | {"turn": turn} | row, prompt.images


def _decisions(verified: Verified, label: str | None) -> Iterator[Decision]:
    if label is None:
        return verified.replay.as_sent()
    coach = verified.game.coach()
    teachers = [REFERENCE_PREFIX + name for name in (coach.teachers if coach else ())]
    if not coach or label not in teachers:
        known = ", ".join(teachers) or "no program"
        raise NoReward(f"is a run of {verified.game.title}, which takes a --label from {known}.")
    labels = coach.labels(verified.replay, label.removeprefix(REFERENCE_PREFIX))
    return (replace(each, played=answer) for answer, each in zip(labels, verified.replay.as_sent(), strict=True))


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


def _decision_row(verified: Verified, decision: Decision) -> Row:
    played = verified.played
    return {
        "game": verified.game.name,
        "player": played.origin.identity.label,
        "request": decision.request.body(),
        "answer": {field: getattr(decision.answer, field) for field in _ANSWER_FIELDS},
        "played": decision.played,
        "outcome": decision.outcome,
        "final_score": played.result.score,
    }


@contextmanager
def _json_lines(file: BufferedIOBase, asked: Export) -> Iterator[Write]:
    """In a large file, a late row that is the first to show a key or a type goes to the top, where readers look."""
    if asked.has_images:
        raise BadInput("JSON Lines cannot hold screenshots as images. Give --out a name that ends in .parquet.")
    seen = set[object]()

    def write(row: Row, images: Images) -> None:
        shape = set(_shape(row, ""))
        place = file if rest.tell() > _TYPED_BY_BYTES and not shape <= seen else rest
        seen.update(shape)
        # All but ASCII is escaped, so no reader or terminal takes a model's text for a line break or a command.
        place.write(_json(row).encode() + b"\n")

    with tempfile.TemporaryFile() as rest:
        yield write
        rest.seek(0)
        shutil.copyfileobj(rest, file)


def _shape(value: Any, path: str) -> Iterator[object]:
    """The type of each part of a value, and the keys of each object in it."""
    yield path, frozenset(value) if isinstance(value, dict) else type(value)
    if isinstance(value, dict):
        for key, part in value.items():
            yield from _shape(part, f"{path}.{key}")
    elif isinstance(value, list | tuple):
        for part in value:
            yield from _shape(part, f"{path}[]")


@contextmanager
def _parquet(file: BufferedIOBase, asked: Export) -> Iterator[Write]:
    """A format has one schema for all games, so what differs between them is stored as JSON text."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ModuleNotFoundError:
        raise BadInput('Parquet needs pyarrow. In the arcadebench checkout, run: pip install ".[parquet]"') from None
    schema, group = _schema(pa, asked.form, asked.rewards), list[Row]()
    if asked.has_images:  # only then, since TRL takes the column as a sign of a vision model
        schema = schema.append(pa.field("images", pa.list_(pa.struct({"bytes": pa.binary(), "path": pa.string()}))))
        schema = schema.with_metadata({"huggingface": _json(_FEATURES)})

    def flush() -> None:
        if group:
            writer.write_table(pa.Table.from_pylist(group, schema))
            group.clear()

    def write(row: Row, images: Images) -> None:
        row = row | ({"option_rewards": _json(row["option_rewards"])} if "option_rewards" in row else {})
        row["images"] = [{"bytes": png} for png in images]
        group.append(_flat_decision(row) if asked.form == "decisions" else row)
        if len(group) == _GROUP_ROWS:
            flush()

    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        yield write
        flush()


def _schema(pa: Any, form: str, rewards: bool) -> Any:
    text, number = pa.string(), pa.float64()
    messages = pa.list_(pa.struct({"role": text, "content": text}))
    answer = dict.fromkeys(_ANSWER_FIELDS, text) | {"cost_usd": number, "latency_ms": number}
    columns = {
        "decisions": {
            **dict.fromkeys(("game", "player", "request"), text),
            "answer": pa.struct(answer),
            "played": text,
            "outcome": text,
            "final_score": number,
        },
        "chat": {"messages": messages},
        "prompts": {"prompt": messages, "state": text},
    }
    more = {"reward": number, "option_rewards": text} if rewards else {}
    return pa.schema({"run": text, "board": text, "repeat": pa.int64(), "turn": pa.int64()} | columns[form] | more)


def _flat_decision(row: Row) -> Row:
    answer = {key: _json(value) if isinstance(value, dict) else value for key, value in row["answer"].items()}
    request = {key: value for key, value in row["request"].items() if key != "images"}  # they have their own column
    return row | {"request": _json(request), "answer": answer, "outcome": _json(row["outcome"])}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
