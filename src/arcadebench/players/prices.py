"""What a call cost: by the user's table, else as the server reported, else at list price, else unknown."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from arcadebench.player import Answer, CostSource, Player
from arcadebench.players.price_table import Rates, blank_entry, read_price_table, table_key
from arcadebench.players.tokens import Tokens, count_tokens

Tariff = Callable[[Tokens], float]
_SNAPSHOT_SUFFIX = re.compile(r"[-@]\d{3}[\d-]*")


class PricedPlayer(Player):
    model: str | None = None  # as the user named it
    price_list: str | None = None  # the provider's id in genai-prices, where its list prices apply

    def __init__(self, spec: str, prices: Path | None) -> None:
        self.spec = spec
        self._table = read_price_table(prices) if prices else {}

    async def open(self) -> None:
        """Loads the price list, which would otherwise hold up the first answer."""
        if self.price(1, 1):
            self.paid = True

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        rates = self._own_rates(None)
        return _cost(rates.cost if rates else self._listed(None), Tokens(input_tokens, output_tokens))

    def price_entry(self) -> str:
        return blank_entry(self.spec)

    def priced(self, answer: Answer) -> Answer:
        """`answer.cost_usd` comes in as what the server reported, if anything."""
        rates = self._own_rates(answer.model)
        tokens = count_tokens(answer.usage) if rates or self.price_list else None
        if rates and (cost := _cost(rates.cost, tokens)) is not None:
            return _costing(answer, cost, "table")
        if answer.cost_usd is not None:
            return _costing(answer, answer.cost_usd, "reported")
        return _costing(answer, _cost(self._listed(answer.model), tokens), "list")

    def _own_rates(self, answered: str | None) -> Rates | None:
        names = filter(None, (self.spec, self.model, answered))
        return next((self._table[key] for key in map(table_key, names) if key in self._table), None)

    def _listed(self, answered: str | None) -> Tariff | None:
        """An alias that has moved on to an unlisted model does not lend it the old price. A dated snapshot has it."""
        if not (self.price_list and self.model):
            return None
        if answered and (tariff := _list_tariff(self.price_list, answered)):
            return tariff
        same = not answered or _SNAPSHOT_SUFFIX.fullmatch(answered.removeprefix(self.model))
        return _list_tariff(self.price_list, self.model) if same else None


def _costing(answer: Answer, cost: float | None, source: CostSource) -> Answer:
    answer.cost_usd, answer.cost_source = cost, None if cost is None else source
    return answer


def _cost(tariff: Tariff | None, tokens: Tokens | None) -> float | None:
    if not (tariff and tokens):
        return None
    cost = tariff(tokens)
    uncounted_output_matters = tokens.output is None and tariff(tokens._replace(output=1)) != cost
    return None if uncounted_output_matters else round(cost, 12)


@lru_cache(maxsize=256)
def _list_tariff(provider: str, model: str) -> Tariff | None:
    from genai_prices import Usage, calc_price

    def tariff(tokens: Tokens) -> float:
        usage = Usage(**{f"{kind}_tokens": count or 0 for kind, count in tokens._asdict().items()})
        return float(calc_price(usage, model, provider_id=provider).total_price)

    try:
        # A listed model may have no rates at all, which is not the same as free.
        return tariff if tariff(Tokens(1, 1)) or model.endswith(":free") else None
    except LookupError:
        return None
