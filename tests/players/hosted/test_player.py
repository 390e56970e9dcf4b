import re
import subprocess
import sys
import time

import pytest

from arcadebench.contract.player import Exchanged, Fatal, Prompt, RateLimited, Transient
from arcadebench.players.http import client, credentials
from tests.players import apis
from tests.players.apis import Raw, events, message_events, whole_message
from tests.players.asking import ask, choose, opened, reply

SONNET = "anthropic:claude-sonnet-5-5"


@pytest.mark.parametrize(
    ("spec", "service", "says", "header", "cost"),
    [
        ("openai:gpt-6.2-sol", credentials.OPENAI, apis.response, "authorization", 0.00079),
        (SONNET, credentials.ANTHROPIC, apis.message, "x-api-key", 0.00079),
        ("google:gemini-3-flash-preview", credentials.GOOGLE, apis.generated, "x-goog-api-key", 0.000245),
        ("openrouter:openai/gpt-6-luna", credentials.OPENROUTER, apis.completion, "authorization", 0.000044),
        ("chat:gpt-6.2-sol", credentials.OPENAI, apis.completion, "authorization", 0.00079),
    ],
)
async def test_a_provider_gets_its_usual_key_and_costs_list_price(api, pose_as, spec, service, says, header, cost):
    api.answers(says("x", model=spec.partition(":")[2]))
    assert (await reply(spec, base_url=api.url)).cost_usd is None
    pose_as(service)
    answer = await reply(spec, base_url=api.url)
    assert api.seen[1].headers[header].removeprefix("Bearer ") == "the-usual-key"
    assert (answer.cost_usd, answer.cost_source) == (cost, "list")


@pytest.mark.parametrize(
    ("spec", "says", "effort", "sent"),
    [
        ("openai:a-new-model", apis.response, "none", "'effort': 'none'"),
        ("openai:gpt-5.5", apis.response, "minimal", "'effort': 'minimal'"),
        ("openrouter:a/new-model", apis.completion, "max", "'effort': 'max'"),
        ("anthropic:claude-opus-9", apis.message, "max", "'effort': 'max'"),
        ("anthropic:claude-opus-9", apis.message, "low", "'thinking': {'type': 'adaptive'"),
        ("google:gemini-9", apis.generated, "minimal", "MINIMAL"),
    ],
)
async def test_an_effort_is_sent_as_it_is_to_any_model(api, spec, says, effort, sent):
    api.answers(says("x"))
    await reply(spec, base_url=api.url, effort=effort)
    assert sent in str(api.seen[0].body)


async def test_a_cap_is_never_lowered(api):
    api.answers(apis.message("x"))
    await reply(SONNET, base_url=api.url, max_tokens=900_000)
    assert api.seen[0].body["max_tokens"] == 900_000


@pytest.mark.parametrize(
    ("spec", "field", "roles"),
    [
        ("openai:gpt-6.2-sol", "input", "system user assistant user assistant user"),
        (SONNET, "messages", "user assistant user user"),
        ("google:gemini-3.8-flash", "contents", "user model user model user"),
    ],
)
async def test_earlier_turns_go_in_order_and_anthropic_gets_no_blank_one(api, spec, field, roles):
    api.answers(lambda seen: apis.as_asked(spec, seen, "x"))
    async with opened(spec, base_url=api.url) as player:
        await ask(player, Prompt("S!", "P3!", history=(Exchanged("P1!", "R1!"), Exchanged("P2!", " "))))
    assert [message["role"] for message in api.seen[0].body[field]] == roles.split()
    assert re.findall(r"\w+!", str(api.seen[0].body)) == ["S!", "P1!", "R1!", "P2!", "P3!"]


async def test_only_openai_itself_is_told_the_account(api, pose_as, monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "mine")
    api.answers(apis.response("x"))
    await reply("openai:gpt-6.2-sol", base_url=api.url)
    pose_as(credentials.OPENAI)
    await reply("openai:gpt-6.2-sol", base_url=api.url)
    assert [seen.headers.get("openai-project") for seen in api.seen] == [None, "mine"]


async def test_a_long_anthropic_reply_is_streamed(api):
    api.answers(apis.message("x"))
    await reply(SONNET, base_url=f"{api.url}/v1")
    assert api.seen[0].body["stream"] and api.seen[0].path.startswith("/v1/messages")


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ([], Transient),
        ([{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}], Transient),
        ([{"type": "error", "error": {"type": "rate_limit_error", "message": "Slow"}}], RateLimited),
    ],
)
async def test_a_stream_that_fails_after_its_200_is_not_played(api, ending, kind):
    api.answers(events(*message_events(whole_message("up"))[:-2], *ending))
    with pytest.raises(kind):
        await choose(SONNET, base_url=api.url)
    assert len(api.seen) == 1


async def test_a_full_context_window_is_a_cut_off(api):
    api.answers(apis.message("up", "model_context_window_exceeded"))
    assert (await reply(SONNET, base_url=api.url)).stop == "length"


async def test_commentary_is_not_the_answer(api):
    whole = apis.response("left")
    whole["output"].insert(0, apis.response_message("up", id="msg_0", phase="commentary"))
    api.answers(whole)
    assert (await reply("openai:gpt-6.2-sol", base_url=api.url)).text == "left"


async def test_a_prompt_that_google_blocks_is_a_refusal(api):
    api.answers({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": {"promptTokenCount": 9}})
    answer = await reply("google:gemini-3.8-flash", base_url=api.url)
    assert (answer.stop, answer.usage) == ("refusal", {"promptTokenCount": 9})


async def test_a_reply_that_names_no_version_is_not_given_one(api):
    api.answers(apis.generated("x", model=None))
    assert (await reply("google:gemini-3.8-flash", base_url=api.url)).model is None


async def test_google_gives_its_wait_and_its_bad_key_in_the_body(api):
    api.answers(
        Raw({"error": {"details": [{"retryDelay": "17.2s"}]}}, 429),
        Raw({"error": {"details": [{"reason": "API_KEY_INVALID"}]}}, 400),
    )
    with pytest.raises(RateLimited) as failure:
        await reply("google:gemini-3.8-flash", base_url=api.url)
    assert failure.value.retry_after_s == 18
    with pytest.raises(Fatal, match="key was rejected"):
        await reply("google:gemini-3.8-flash", base_url=api.url)


async def test_a_usage_limit_says_when_it_resets(api):
    api.answers(Raw({"error": {"type": "usage_limit_reached", "resets_at": time.time() + 7200}}, 429))
    with pytest.raises(Fatal, match=r"resets in 2\.0 h, at 20\d\d-"):
        await reply("openai:gpt-6.2-sol", base_url=api.url)


async def test_an_endless_answer_is_cut_short(api, monkeypatch):
    monkeypatch.setattr(client, "MAX_STREAM_BYTES", 1000)
    api.answers(apis.response_stream(apis.response("x" * 2000)))
    with pytest.raises(Transient, match="more than the limit"):
        await reply("openai:gpt-6.2-sol", base_url=api.url)


def test_the_slow_imports_wait_for_open(api):
    script = f"""
import sys
from arcadebench.players.registry import RunOptions, make_player
assert "aiohttp" not in sys.modules
make_player("openai:m", RunOptions(base_url="{api.url}"), "reply").traits.pricing.price(1, 1)
print(sorted({{"pydantic_ai", "openai", "genai_prices"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
