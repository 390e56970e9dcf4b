"""The user's `--prices` file: JSON, from a player or model to its dollars per million tokens."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct

from arcadebench.errors import BadInput
from arcadebench.files import MB, read_bounded
from arcadebench.players.tokens import Tokens
from arcadebench.text import excerpt

MAX_PRICE_TABLE_BYTES = 1 * MB
MAX_USD_PER_MILLION = 100_000
_REQUIRED = ("input_per_million", "output_per_million")
_EXAMPLE = '{"chat:my-model": {"input_per_million": 2, "output_per_million": 10}}'


class Rates(Struct, frozen=True):
    input_per_million: float
    output_per_million: float
    cache_read_per_million: float | None = None
    cache_write_per_million: float | None = None
    cache_write_1h_per_million: float | None = None

    def cost(self, tokens: Tokens) -> float:
        read = _given(self.cache_read_per_million, self.input_per_million)
        write = _given(self.cache_write_per_million, self.input_per_million)
        return (
            (tokens.input - tokens.cache_read - tokens.cache_write) * self.input_per_million
            + tokens.cache_read * read
            + (tokens.cache_write - tokens.cache_write_1h) * write
            + tokens.cache_write_1h * _given(self.cache_write_1h_per_million, write)
            + (tokens.output or 0) * self.output_per_million
        ) / 1_000_000


def _given(rate: float | None, otherwise: float) -> float:
    return otherwise if rate is None else rate


def blank_entry(name: str) -> str:
    """A whole table of one entry, with null where a price goes."""
    return json.dumps({name: dict.fromkeys((*_REQUIRED, "cache_read_per_million"))})


def table_key(name: str) -> str:
    return name.strip().rstrip("/").casefold()


def read_price_table(path: Path) -> dict[str, Rates]:
    """Keyed by `table_key`."""
    content = read_bounded(path, MAX_PRICE_TABLE_BYTES)
    try:
        table = json.loads(content, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: cannot be read as JSON ({excerpt(str(error))}). Write it like {_EXAMPLE}") from None
    if not isinstance(table, dict):
        raise BadInput(f"{path}: a price table is one JSON object, like {_EXAMPLE}")
    return {table_key(name): _rates(f'{path}: "{excerpt(name)}"', entry) for name, entry in table.items()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for name, times in Counter(table_key(name) for name, _ in pairs).items():
        if times > 1:
            raise ValueError(f'"{name}" is there twice')
    return dict(pairs)


def _rates(where: str, entry: Any) -> Rates:
    if not isinstance(entry, dict):
        raise BadInput(f"{where} must hold an object of prices, as in {_EXAMPLE}")
    for field, rate in entry.items():
        if field not in Rates.__struct_fields__:
            raise BadInput(f'{where} has "{excerpt(field)}". The prices are: {", ".join(Rates.__struct_fields__)}.')
        if rate is not None and (type(rate) not in (int, float) or not 0 <= rate <= MAX_USD_PER_MILLION):
            raise BadInput(
                f"{where} has {excerpt(repr(rate), 40)} for {field}. "
                f"Write dollars as a bare number from 0 to {MAX_USD_PER_MILLION}, like 2.5."
            )
    for field in _REQUIRED:
        if entry.get(field) is None:
            raise BadInput(f"{where} has no {field}. Fill in the dollars per million tokens, or 0 if they are free.")
    return Rates(**entry)
