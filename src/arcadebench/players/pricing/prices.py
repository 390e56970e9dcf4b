"""What a call cost: by the user's `--prices` table, else as the server reported, else at list price, else unknown."""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from arcadebench.contract.player import Answer, CostSource, Pricing
from arcadebench.errors import BadInput
from arcadebench.players.http.parsing import dig, text_or_none
from arcadebench.util.files import MB, read_bounded
from arcadebench.util.text import excerpt

# For one 672 px image, by the model's maker: as published for OpenAI's patch models, for Claude and for Gemini 3.
IMAGE_TOKENS = {"openai": 530, "anthropic": 576, "google": 1120}
_INPUT = ("prompt_tokens", "input_tokens", "promptTokenCount")
_OUTPUT = ("completion_tokens", "output_tokens", "candidatesTokenCount")
_TOTAL = ("total_tokens", "totalTokenCount")
_CACHE_READ = (
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "cached_input_tokens",
    "prompt_cache_hit_tokens",
    "cachedContentTokenCount",
)
_CACHE_WRITE = (
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "cache_write_input_tokens",
)
MAX_PRICE_TABLE_BYTES = 1 * MB
MAX_USD_PER_MILLION = 100_000
_EXAMPLE = '{"chat:my-model": {"input_per_million": 2, "output_per_million": 10}}'


class Tokens(NamedTuple):
    input: int  # with those read from and written to the cache
    output: int | None  # with reasoning
    cache_read: int = 0
    cache_write: int = 0  # with those kept for an hour
    cache_write_1h: int = 0


def count_tokens(usage: dict[str, Any] | None) -> Tokens | None:
    """None if the usage is missing, all zeros (as Codex writes a missing one) or at odds with itself."""
    try:
        tokens = _tokens(usage)
    except ValueError:
        return None
    adds_up = tokens.cache_read + tokens.cache_write <= tokens.input and tokens.cache_write_1h <= tokens.cache_write
    return tokens if tokens.input and adds_up else None


def _tokens(usage: dict[str, Any] | None) -> Tokens:
    """genai-prices reads only a provider's own format, and gateways, Codex and users' endpoints mix them."""
    given, output = _count(usage, *_INPUT) or 0, _count(usage, *_OUTPUT)
    read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    if (read or written) and _count(usage, "prompt_tokens") is None:
        given += (read or 0) + (written or 0)  # only Anthropic's own shape leaves the cache out of the input
    if (thoughts := _count(usage, "thoughtsTokenCount")) is not None:
        output = (output or 0) + thoughts
    if (total := _count(usage, *_TOTAL)) is not None and total >= given:
        output = max(output or 0, total - given)  # xAI counts reasoning on top of the completion
    return Tokens(
        given,
        output,
        read or _count(usage, *_CACHE_READ) or 0,
        written or _count(usage, *_CACHE_WRITE) or 0,
        _count(usage, "cache_creation.ephemeral_1h_input_tokens") or 0,
    )


def _count(usage: dict[str, Any] | None, *paths: str) -> int | None:
    for path in paths:
        value = dig(usage, *path.split("."))
        if value is None:
            continue
        if type(value) not in (int, float) or not 0 <= value < 1e12 or value % 1:
            raise ValueError(path)
        return int(value)
    return None


Rate = Annotated[float, msgspec.Meta(ge=0, le=MAX_USD_PER_MILLION)]


class Rates(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    input_per_million: Rate
    output_per_million: Rate
    cache_read_per_million: Rate | None = None
    cache_write_per_million: Rate | None = None
    cache_write_1h_per_million: Rate | None = None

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
    try:
        return msgspec.convert(entry, Rates)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(
            f"{where}: {excerpt(str(error))}. Fill in the dollars per million tokens as bare numbers, or 0 if they are "
            f"free, like {_EXAMPLE}. The prices are: {', '.join(Rates.__struct_fields__)}."
        ) from None


Tariff = Callable[[Tokens], float]
Tier = tuple[tuple[str, str], ...]
# From a usage's field to its name in genai-prices.
_TIER_FIELDS = {"service_tier": "service_tier", "serviceTier": "service_tier", "speed": "speed"}
_SNAPSHOT_SUFFIX = re.compile(r"[-@]\d{3}[\d-]*")


class Prices(Pricing):
    """`model` is as the user named it. `price_list` is the provider's id in genai-prices, where its prices apply."""

    def __init__(self, spec: str, table: Path | None, model: str | None = None, price_list: str | None = None) -> None:
        self.spec, self.model, self.price_list = spec, model, price_list
        self._table = read_price_table(table) if table else {}

    def price(self, input_tokens: int, output_tokens: int, cached_tokens: int = 0) -> float | None:
        rates = self._own_rates(None)
        return _cost(rates.cost if rates else self._listed(None), Tokens(input_tokens, output_tokens, cached_tokens))

    def most(self, input_tokens: int, output_tokens: int) -> float | None:
        """The most that one call of this size can cost: with all its input written to the dearest cache."""
        rates, plain = self._own_rates(None), Tokens(input_tokens, output_tokens)
        written = plain._replace(cache_write=input_tokens)
        ways = plain, written, written._replace(cache_write_1h=input_tokens)
        costs = (_cost(rates.cost if rates else self._listed(None), tokens) for tokens in ways)
        return max((cost for cost in costs if cost is not None), default=None)

    def tokens(self, answer: Answer) -> tuple[int, int]:
        tokens = count_tokens(answer.usage)
        return (tokens.input, tokens.output or 0) if tokens else (0, 0)

    def entry(self) -> str:
        return json.dumps({self.spec: dict.fromkeys(Rates.__struct_fields__[:3])})

    def settle(self, answer: Answer) -> None:
        if answer.usage is None and answer.cost_usd is None:
            return
        rates, tokens = self._own_rates(answer.model), count_tokens(answer.usage)
        named = ((key, text_or_none(dig(answer.usage, field))) for field, key in _TIER_FIELDS.items())
        tier = tuple((key, name.lower()) for key, name in named if name)
        source: CostSource = answer.cost_source or "reported"
        if rates and (cost := _cost(rates.cost, tokens)) is not None:
            answer.cost_usd, source = cost, "table"
        elif answer.cost_usd is None:
            answer.cost_usd, source = _cost(self._listed(answer.model, tier), tokens), "list"
        answer.cost_source = None if answer.cost_usd is None else source

    def _own_rates(self, answered: str | None) -> Rates | None:
        names = filter(None, (self.spec, self.model, answered))
        return next((self._table[key] for key in map(table_key, names) if key in self._table), None)

    def _listed(self, answered: str | None, tier: Tier = ()) -> Tariff | None:
        """An alias that has moved on to an unlisted model does not lend it the old price. A dated snapshot has it."""
        if not (self.price_list and self.model):
            return None
        if answered and (tariff := _list_tariff(self.price_list, answered, tier)):
            return tariff
        same = not answered or _SNAPSHOT_SUFFIX.fullmatch(answered.removeprefix(self.model))
        return _list_tariff(self.price_list, self.model, tier) if same else None


def _cost(tariff: Tariff | None, tokens: Tokens | None) -> float | None:
    if not (tariff and tokens):
        return None
    cost = tariff(tokens)
    uncounted_output_matters = tokens.output is None and tariff(tokens._replace(output=1)) != cost
    return None if uncounted_output_matters else round(cost, 12)


@lru_cache(maxsize=256)
def _list_tariff(provider: str, model: str, tier: Tier) -> Tariff | None:
    from genai_prices import Usage, calc_price

    def tariff(tokens: Tokens) -> float:
        usage = Usage(**{f"{kind}_tokens": count or 0 for kind, count in tokens._asdict().items()})
        return float(calc_price(usage, model, provider_id=provider, price_context=dict(tier)).total_price)

    try:
        # A listed model may have no rates at all, which is not the same as free.
        return tariff if tariff(Tokens(1, 1)) or model.endswith(":free") else None
    except LookupError:
        return None
