"""Making a player contacts nothing, so these tests can name hosted services. None opens a player."""

import pytest

from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player


def make(spec, call="choose", **options):
    return make_player(spec, RunOptions(**options), call)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("ollama:qwen3", "'ollama' is not a kind of player.*system-one, openai-decisions, chat, openai, .*codex"),
        ("typesafe:jev-latest", "not a kind of player"),
        ("gpt-6-luna", "does not say how to reach.*KIND:MODEL"),
        ("", "does not say how to reach"),
        ("localhost:8787", "Write http://localhost:8787"),
        ("10.0.0.5:8000/play", "Write http://10.0.0.5:8000/play"),
        ("bot.py:play", "python:FILE.py:NAME"),
        ("openai:", "needs a model's name"),
        ("openai:a\x1b[2J", "needs a model's name"),
        ("chat:m", "--base-url"),
        ("openrouter:gpt-6-luna", "MAKER/gpt-6-luna"),
        pytest.param("chat:" + "m" * 1000, "at most 1000", id="long"),
    ],
)
def test_a_wrong_player_is_told_the_way_out(spec, words):
    with pytest.raises(BadInput, match=words):
        make(spec)


@pytest.mark.parametrize(
    "spec", ["hunter2:x@host:80", "htp://me:hunter2@host", "host:80/?key=hunter2", "chat:http://me:hunter2@host"]
)
def test_credentials_in_a_mistyped_url_are_not_repeated(spec):
    with pytest.raises(BadInput) as error:
        make(spec)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("spec", ["system-one:jev-latest", "openai-decisions:gpt-6-luna"])
def test_a_decision_model_cannot_write_replies(spec):
    with pytest.raises(BadInput, match="is a decision model"):
        make(spec, "reply")


@pytest.mark.parametrize(
    ("spec", "variable"),
    [
        ("system-one:jev-latest", "TYPESAFE_API_KEY"),
        ("openai-decisions:gpt-6-luna", "OPENAI_API_KEY"),
        ("openai:gpt-6-luna", "OPENAI_API_KEY"),
        ("anthropic:claude-haiku-5-5", "ANTHROPIC_API_KEY"),
        ("google:gemini-3.8-flash", "GOOGLE_API_KEY"),
        ("openrouter:openai/gpt-6-luna", "OPENROUTER_API_KEY"),
    ],
)
def test_a_hosted_player_names_its_missing_key_and_knows_its_price_unopened(spec, variable, monkeypatch):
    with pytest.raises(BadInput, match=f"{variable} is not set"):
        make(spec)
    monkeypatch.setenv(variable, "k")
    player = make(spec)
    assert (player.traits.spec, player.traits.base_url, player.traits.route, player.traits.paid) == (
        spec,
        None,
        "API",
        True,
    )
    assert player.traits.pricing.price(1000, 1000) > 0


def test_only_a_chat_model_that_chooses_is_adapted():
    local = {"base_url": "http://127.0.0.1:1"}
    players = [make("chat:m", **local), make("chat:m", "reply", **local), make("system-one:m", **local)]
    assert [player.traits.adapted for player in players] == [True, False, False]


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "openai"),
        ("https://API.openai.com:443/v1", "openai"),
        ("https://openrouter.ai/api/v1", "openrouter"),
        ("http://api.openai.com/v1", None),
        ("https://api.openai.com:8443/v1", None),
        ("https://api.openai.com.example/v1", None),
        ("https://api.openai.com@other.example/v1", None),
    ],
)
def test_a_key_belongs_to_its_services_exact_origin(url, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai")
    monkeypatch.setenv("OPENROUTER_API_KEY", "openrouter")
    assert make("openai:m", base_url=url).access.key == key


def test_a_services_own_url_variable_takes_its_key_along_and_is_recorded(monkeypatch):
    monkeypatch.setenv("TYPESAFE_BASE_URL", "http://127.0.0.1:1/")
    monkeypatch.setenv("TYPESAFE_API_KEY", "k")
    player = make("system-one:jev-latest")
    assert (player.traits.base_url, player.access.key, player.traits.pricing.price(1, 1)) == (
        "http://127.0.0.1:1",
        "k",
        None,
    )


def test_google_has_a_second_variable(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "k")
    assert make("google:m").access.key == "k"


def test_a_named_variable_must_be_set_and_a_pasted_key_is_not_repeated():
    with pytest.raises(BadInput, match="MY_KEY is not set"):
        make("openai:m", api_key_env="MY_KEY")
    with pytest.raises(BadInput, match="not the key itself") as error:
        make("openai:m", api_key_env="sk-hunter2")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("cap", [0, -1, 10**9])
def test_max_tokens_has_bounds(cap):
    with pytest.raises(BadInput, match="--max-tokens"):
        RunOptions(max_tokens=cap)
