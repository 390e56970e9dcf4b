"""A decision as a row of a dataset in each format, and the two kinds of file that hold rows."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import Any

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.contract.coach import Coach
from arcadebench.contract.player import Answer, Prompt, Question
from arcadebench.contract.replay import Decision
from arcadebench.errors import BadInput
from arcadebench.store.recordings import Verified
from arcadebench.util.files import MB

Row = dict[str, Any]
Images = tuple[bytes, ...]
Write = Callable[[Row, Images], None]

FORMATS = ("decisions", "chat", "prompts")
_ANSWER_FIELDS = [name for name in Answer.__struct_fields__ if name not in ("error", "host")]  # those are the server's
_GROUP_ROWS = 256  # held in memory, and written as one of Parquet's row groups
_TYPED_BY_BYTES = 8 * MB  # Hugging Face datasets takes the types of JSON Lines from the first 10 MB
_FEATURES = {"info": {"features": {"images": [{"_type": "Image"}]}}}  # tells Hugging Face datasets to decode them


def decision_row(verified: Verified, decision: Decision) -> Row:
    played = verified.played
    return {
        "game": verified.game.name,
        "board": played.result.board,
        "repeat": played.origin.repeat,
        "player": played.origin.identity.label,
        "request": decision.request.body(),
        "answer": {field: getattr(decision.answer, field) for field in _ANSWER_FIELDS},
        "played": decision.played,
        "outcome": decision.outcome,
        "final_score": played.result.score,
    }


def chat_row(decision: Decision) -> Row | None:
    """A decision that was late or unreadable is no example to learn from."""
    reply = _played_reply(decision)
    return None if reply is None else {"messages": [*_messages(decision), {"role": "assistant", "content": reply}]}


def reward_columns(decision: Decision, coach: Coach, state: str) -> Row:
    reply, request = _played_reply(decision), decision.request
    row: Row = {"reward": None if reply is None else coach.reward(state, reply)}
    if isinstance(request, Question):
        row["option_rewards"] = {option: coach.reward(state, as_reply(option)) for option in request.options}
    return row


def _played_reply(decision: Decision) -> str | None:
    return decision.played and (
        as_reply(decision.played) if isinstance(decision.request, Question) else decision.played
    )


def prompt_row(decision: Decision, state: str) -> Row:
    return {"prompt": _messages(decision), "state": state}


def images_of(decision: Decision) -> Images:
    return decision.request.images if isinstance(decision.request, Prompt) else ()


def _messages(decision: Decision) -> list[dict[str, str]]:
    request = as_prompt(decision.request) if isinstance(decision.request, Question) else decision.request
    return request.messages()


@contextmanager
def json_lines(file: BufferedIOBase, form: str, rewards: bool, has_images: bool) -> Iterator[Write]:
    """In a large file, a late row that is the first to show a key or a type goes to the top, where readers look."""
    if has_images:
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
def parquet(file: BufferedIOBase, form: str, rewards: bool, has_images: bool) -> Iterator[Write]:
    """A format has one schema for all games, so what differs between them is stored as JSON text."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ModuleNotFoundError:
        raise BadInput('Parquet needs pyarrow. In the arcadebench checkout, run: pip install ".[parquet]"') from None
    schema, group = _schema(pa, form, rewards), list[Row]()
    if has_images:  # only then, since TRL takes the column as a sign of a vision model
        schema = schema.append(pa.field("images", pa.list_(pa.struct({"bytes": pa.binary(), "path": pa.string()}))))
        schema = schema.with_metadata({"huggingface": _json(_FEATURES)})

    def flush() -> None:
        if group:
            writer.write_table(pa.Table.from_pylist(group, schema))
            group.clear()

    def write(row: Row, images: Images) -> None:
        row = row | ({"option_rewards": _json(row["option_rewards"])} if "option_rewards" in row else {})
        group.append(
            (_flat_decision(row) if form == "decisions" else row) | {"images": [{"bytes": png} for png in images]}
        )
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
            **dict.fromkeys(("game", "board"), text),
            "repeat": pa.int64(),
            **dict.fromkeys(("player", "request"), text),
            "answer": pa.struct(answer),
            "played": text,
            "outcome": text,
            "final_score": number,
        },
        "chat": {"messages": messages},
        "prompts": {"prompt": messages, "state": text},
    }
    more = {"reward": number, "option_rewards": text} if rewards else {}
    return pa.schema(columns[form] | more)


def _flat_decision(row: Row) -> Row:
    answer = {key: _json(value) if isinstance(value, dict) else value for key, value in row["answer"].items()}
    request = {key: value for key, value in row["request"].items() if key != "images"}  # they have their own column
    return row | {"request": _json(request), "answer": answer, "outcome": _json(row["outcome"])}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
