"""A decision as a row of a dataset in each format, and the two kinds of file that hold rows."""

import base64
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import Any

from arcadebench.contract.adapter import as_prompt, as_reply
from arcadebench.contract.player import Answer, Prompt, Question
from arcadebench.contract.replay import Decision
from arcadebench.errors import BadInput
from arcadebench.store.recordings import Verified

Row = dict[str, Any]
Images = tuple[bytes, ...]
Write = Callable[[Row, Images], None]

FORMATS = ("decisions", "chat", "prompts")
_GROUP_ROWS = 256  # held in memory, and written as one of Parquet's row groups
_FEATURES = {"info": {"features": {"images": [{"_type": "Image"}]}}}  # tells Hugging Face datasets to decode them


def decision_row(verified: Verified, decision: Decision) -> Row:
    played = verified.played
    return {
        "game": verified.game.name,
        "board": played.result.board,
        "repeat": played.origin.repeat,
        "player": played.origin.identity.label,
        "request": decision.request.body(),
        "answer": {field: getattr(decision.answer, field) for field in Answer.__struct_fields__},
        "played": decision.played,
        "outcome": decision.outcome,
        "final_score": played.result.score,
    }


def chat_row(decision: Decision) -> Row | None:
    """A decision that was late or unreadable is no example to learn from."""
    if decision.played is None:
        return None
    reply = as_reply(decision.played) if isinstance(decision.request, Question) else decision.played
    return {"messages": [*_messages(decision), {"role": "assistant", "content": reply}]}


def prompt_row(decision: Decision, state: str) -> Row:
    return {"prompt": _messages(decision), "state": state}


def images_of(decision: Decision) -> Images:
    return decision.request.images if isinstance(decision.request, Prompt) else ()


def _messages(decision: Decision) -> list[dict[str, str]]:
    request = as_prompt(decision.request) if isinstance(decision.request, Question) else decision.request
    return [{"role": "system", "content": request.system}, {"role": "user", "content": request.prompt}]


@contextmanager
def json_lines(file: BufferedIOBase, form: str) -> Iterator[Write]:
    def write(row: Row, images: Images) -> None:
        if images:
            row = row | {"images": [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in images]}
        # All but ASCII is escaped, so no reader or terminal takes a model's text for a line break or a command.
        file.write(_json(row).encode() + b"\n")

    yield write


@contextmanager
def parquet(file: BufferedIOBase, form: str) -> Iterator[Write]:
    """A format has one schema for all games and runs, so what differs between them is stored as JSON text."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ModuleNotFoundError:
        raise BadInput('Parquet needs pyarrow. In the arcadebench checkout, run: pip install ".[parquet]"') from None
    schema, group = _schema(pa, form), list[Row]()

    def flush() -> None:
        if group:
            writer.write_table(pa.Table.from_pylist(group, schema))
            group.clear()

    def write(row: Row, images: Images) -> None:
        group.append(
            (_flat_decision(row) if form == "decisions" else row) | {"images": [{"bytes": png} for png in images]}
        )
        if len(group) == _GROUP_ROWS:
            flush()

    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        yield write
        flush()


def _schema(pa: Any, form: str) -> Any:
    text, number = pa.string(), pa.float64()
    messages = pa.list_(pa.struct({"role": text, "content": text}))
    answer = dict.fromkeys(Answer.__struct_fields__, text) | {"cost_usd": number, "latency_ms": number}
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
    images = pa.list_(pa.struct({"bytes": pa.binary(), "path": text}))
    return pa.schema(columns[form] | {"images": images}, metadata={"huggingface": _json(_FEATURES)})


def _flat_decision(row: Row) -> Row:
    answer = {key: _json(value) if isinstance(value, dict) else value for key, value in row["answer"].items()}
    request = {key: value for key, value in row["request"].items() if key != "images"}  # they have their own column
    return row | {"request": _json(request), "answer": answer, "outcome": _json(row["outcome"])}


def _json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
