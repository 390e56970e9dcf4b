import json

import pytest
from genai_prices import extract_usage

from arcadebench.contract.player import Answer
from arcadebench.errors import BadInput
from arcadebench.players.pricing.prices import (
    MAX_PRICE_TABLE_BYTES,
    Prices,
    Rates,
    Tokens,
    count_tokens,
    read_price_table,
)
from arcadebench.runner.budget import Budget, Meter
from tests.players import apis
from tests.players.asking import COST_AT_RATES, RATES, ask, opened
from tests.players.fake_programs import CODEX_USAGE

WRITES = {
    "input_tokens": 100,
    "cache_read_input_tokens": 200,
    "cache_creation_input_tokens": 700,
    "cache_creation": {"ephemeral_5m_input_tokens": 300, "ephemeral_1h_input_tokens": 400},
    "output_tokens": 50,
}


def priced(usage, *, model="gpt-6.2-sol", price_list="openai", table=None, answered=None, reported=None):
    answer = Answer(usage=usage, model=answered, cost_usd=reported)
    Prices(f"kind:{model}", table, model, price_list).settle(answer)
    return answer.cost_usd, answer.cost_source


@pytest.mark.parametrize(
    "usage",
    [
        apis.CHAT_USAGE,
        apis.RESPONSES_USAGE,
        apis.ANTHROPIC_USAGE,
        apis.GOOGLE_USAGE,
        CODEX_USAGE,
        pytest.param(apis.CHAT_USAGE | {"completion_tokens": 20}, id="reasoning on top"),
        pytest.param(apis.CHAT_USAGE | {"cache_read_input_tokens": 900}, id="two shapes from a proxy"),
        pytest.param(apis.GOOGLE_USAGE | {"totalTokenCount": None}, id="no total"),
        pytest.param(apis.CHAT_USAGE | {"completion_tokens_details": {"reasoning_tokens": -1}}, id="a junk detail"),
        {"prompt_tokens": 1000.0, "prompt_cache_hit_tokens": 900, "completion_tokens": 50},
    ],
)
def test_every_shape_of_usage_counts_alike(usage):
    assert count_tokens(usage) == Tokens(1000, 50, cache_read=900)


@pytest.mark.parametrize(
    ("provider", "api", "usage"),
    [
        ("openai", "chat", apis.CHAT_USAGE | {"prompt_tokens_details": {"cached_tokens": 9, "cache_write_tokens": 7}}),
        ("openai", "responses", apis.RESPONSES_USAGE | {"input_tokens_details": {"cache_write_tokens": 7}}),
        ("anthropic", "default", WRITES),
        ("google", "default", apis.GOOGLE_USAGE),
    ],
)
def test_a_providers_own_usage_is_read_as_genai_prices_reads_it(provider, api, usage):
    theirs = extract_usage({"usage": usage, "usageMetadata": usage}, provider_id=provider, api_flavor=api).usage
    assert count_tokens(usage) == tuple(getattr(theirs, f"{kind}_tokens") for kind in Tokens._fields)


def test_cached_tokens_are_billed_once(price_table):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 900}}
    assert priced(usage) == (0.00029, "list")
    assert priced(usage, table=price_table({"gpt-6.2-sol": RATES})) == (0.00029, "table")


def test_cache_writes_cost_the_same_by_list_by_table_and_by_the_librarys_own_reading(price_table):
    rates = RATES | {"cache_write_per_million": 2.5, "cache_write_1h_per_million": 4}
    sonnet = {"model": "claude-sonnet-5-5", "price_list": "anthropic"}
    theirs = extract_usage({"model": "claude-sonnet-5-5", "usage": WRITES}, provider_id="anthropic").calc_price()
    assert priced(WRITES, **sonnet) == (float(theirs.total_price), "list")
    assert priced(WRITES, **sonnet, table=price_table({"claude-sonnet-5-5": rates})) == (0.00307, "table")
    assert float(theirs.total_price) == 0.00307


@pytest.mark.parametrize(
    ("model", "price_list", "rates", "usd"),
    [
        ("gpt-6.2-sol", "openai", None, 0.003),
        ("claude-sonnet-5-5", "anthropic", None, 0.0045),
        ("m", None, RATES, 0.0025),
        ("m", None, RATES | {"cache_write_per_million": 0}, 0.0025),
        ("m", None, RATES | {"cache_write_per_million": 5, "cache_write_1h_per_million": 3}, 0.0055),
        ("m", "openai", None, None),
    ],
)
def test_the_most_that_a_call_costs_is_with_the_dearest_cache(model, price_list, rates, usd, price_table):
    assert Prices("spec", rates and price_table({model: rates}), model, price_list).most(1000, 50) == usd


def test_a_long_request_is_priced_at_its_own_tier():
    assert priced({"input_tokens": 300_000, "output_tokens": 0}) == (1.2, "list")


def test_cache_rates_that_are_left_out_are_the_input_rate():
    assert Rates(2, 10).cost(count_tokens(WRITES)) == 0.0025
    assert Rates(2, 10, cache_read_per_million=0).cost(count_tokens(WRITES)) == 0.0021


@pytest.mark.parametrize(
    "usage",
    [
        None,
        {},
        dict.fromkeys(CODEX_USAGE, 0),
        {"input_tokens": 1000},
        {"output_tokens": 5},
        {"input_tokens": "1000", "output_tokens": 5},
        {"input_tokens": True, "output_tokens": 5},
        {"input_tokens": 1000, "output_tokens": -5},
        {"input_tokens": 10**18, "output_tokens": 5},
        CODEX_USAGE | {"cached_input_tokens": 1001},
    ],
)
def test_unusable_usage_is_unknown_and_never_zero(usage, price_table):
    assert priced(usage) == priced(usage, table=price_table({"gpt-6.2-sol": RATES})) == (None, None)


def test_output_need_not_be_counted_where_it_is_free():
    assert priced({"input_tokens": 1000}, model="jev-1.14.0", price_list="typesafe") == (0.000042, "list")


def test_unlisted_models_and_own_servers_have_no_price():
    assert priced(CODEX_USAGE, model="gpt-99") == priced(CODEX_USAGE, price_list=None) == (None, None)


def test_the_model_that_answered_sets_the_list_price():
    assert priced(CODEX_USAGE, answered="gpt-6-luna") == (0.000044, "list")
    assert priced(CODEX_USAGE, answered="gpt-6.2-sol-2031-01-01") == (COST_AT_RATES, "list")
    assert priced(CODEX_USAGE, answered="gpt-99") == (None, None)


@pytest.mark.parametrize("name", ["kind:gpt-6.2-sol", " GPT-6.2-sol", "the-version"])
def test_the_table_comes_before_a_report_and_a_report_before_the_list(price_table, name):
    given = {"table": price_table({name: RATES}), "answered": "the-version", "reported": 7}
    assert priced(CODEX_USAGE, **given) == (COST_AT_RATES, "table")
    assert priced(None, **given) == priced(CODEX_USAGE, reported=7) == (7, "reported")


def function(body):
    return {"reply": "x", "usage": CODEX_USAGE}


@pytest.mark.parametrize("kind", ["endpoint", "function", "file"])
async def test_endpoints_and_functions_are_priced_by_their_filled_in_entry(kind, api, tmp_path, price_table):
    api.answers(function(None))
    (tmp_path / "bot.py").write_text(f"play = lambda body: {function(None)}", encoding="utf-8")
    spec = {"endpoint": f"{api.url}/?token=opensesame", "function": function, "file": f"python:{tmp_path}/bot.py:play"}
    async with opened(spec[kind]) as player:
        assert (player.traits.pricing.price(1, 1), player.traits.paid, (await ask(player)).cost_usd) == (
            None,
            False,
            None,
        )
    [(name, blank)] = json.loads(player.traits.pricing.entry()).items()
    assert "opensesame" not in name
    with pytest.raises(BadInput, match="Fill in"):
        read_price_table(price_table(player.traits.pricing.entry()))
    async with opened(spec[kind], prices=price_table({name: {field: RATES[field] for field in blank}})) as player:
        answer = await ask(player)
    assert player.traits.pricing.price(10**6, 10**6) == 12 and Meter(player, Budget(None)).is_paid
    assert (answer.cost_usd, answer.cost_source) == (COST_AT_RATES, "table")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, encoding):
    text = json.dumps({"chat:modèle": RATES}, indent="\t", ensure_ascii=False).replace("\n", "\r\n")
    (tmp_path / "prices.json").write_bytes(text.encode(encoding))
    assert read_price_table(tmp_path / "prices.json") == {"chat:modèle": Rates(2, 10, 0.1)}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("", "cannot be read as JSON"),
        ('{\n"m": {"input_per_million": 2,}}', "line 2"),
        ('{"m": {}, "M": {}}', '"m" is there twice'),
        ([RATES], "one JSON object"),
        (RATES, '"input_per_million": Expected `object`, got `int`'),
        ({"m": {"input": 2}}, '"m": .*unknown field `input`.*The prices are: input_per_million'),
        ({"m": {"input_per_million": 2}}, '"m": .*missing required field `output_per_million`'),
        *(
            ({"m": RATES | {"input_per_million": bad}}, r'"m": Expected `float`.*\$.input_per_million.*bare numbers')
            for bad in ("2,5", -1, True, None, float("nan"), 1e9)
        ),
        pytest.param("[" * 100_000, "cannot be read as JSON", id="deep"),
        pytest.param(" " * (MAX_PRICE_TABLE_BYTES + 1), "limit of 1 MB", id="large"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(price_table, table, words):
    with pytest.raises(BadInput, match=rf"prices\.json.*{words}"):
        read_price_table(price_table(table))
