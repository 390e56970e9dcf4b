"""The real programs against a loopback mock. test_real_clis.py installs them and runs this file."""

import asyncio
import base64
import json
import os
import shlex
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

from arcadebench.contract.player import Fatal, Prompt, RateLimited, Transient
from arcadebench.errors import Refused
from tests.players import apis
from tests.players.apis import Raw, message, response, response_stream
from tests.players.asking import (
    COST_AT_RATES,
    PICTURE,
    PNG,
    PROMPT,
    ask,
    choose,
    corridor,
    opened,
    reply,
    run_and_verify,
)

pytestmark = pytest.mark.real_cli
OPUS = "claude-opus-5-6"
CLAUDE, CODEX = f"claude-code:{OPUS}", "codex:gpt-6.2-sol"


@pytest.fixture(autouse=True)
def real_programs(api, only_fakes, monkeypatch):
    """Puts on PATH two scripts that add the mock's address, and nothing else, to what the player asked for."""
    assert [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl"))] == ["lo"]
    installed = shlex.quote(os.environ["INSTALLED_PROGRAMS"])
    provider = f'name="mock",base_url="{api.url}/v1",wire_api="responses",request_max_retries=0,stream_max_retries=0'
    to_mock = shlex.join(["-c", "model_provider=mock", "-c", f"model_providers.mock={{{provider}}}"])
    scripts = {
        "claude": f'ANTHROPIC_BASE_URL={api.url} exec {installed}/claude "$@"',
        "codex": f'[ "$1" = exec ] && set -- "$@" {to_mock}\nexec {installed}/codex "$@"',
    }
    for name, script in scripts.items():
        (only_fakes / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (only_fakes / name).chmod(0o755)
    (only_fakes / "node").symlink_to(os.environ["NODE"])
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "dummy-subscription")
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "CODEX_API_KEY"):
        monkeypatch.setenv(variable, "canary-key")
    yield
    for seen in api.seen:
        assert not seen.body.get("tools")
        assert not [
            item for item in seen.body.get("input", []) if item["type"] != "message" and "tools" in item["type"]
        ]
        assert "canary" not in str(seen)


def plant(file, text="canary"):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, encoding="utf-8")
    return file


async def test_claude_code_sends_one_request_without_the_users_files(api):
    plant(Path.home() / ".claude" / "CLAUDE.md")
    note = plant(Path.home() / "note.txt")
    api.answers(message("é → 迷路", model=OPUS, reasoning="hmm"))
    async with opened(CLAUDE, effort="xhigh", max_tokens=4321) as player:
        answer = await ask(player, Prompt("You drive.", f"Look at @{note} é"))
    [seen] = api.seen
    assert seen.headers["authorization"] == "Bearer dummy-subscription"
    assert (seen.body["model"], seen.body["output_config"]["effort"], seen.body["max_tokens"]) == (OPUS, "xhigh", 4321)
    assert seen.body["system"][-1]["text"] == "You drive." and f"@{note} é" in str(seen.body["messages"][0])
    assert (answer.text, answer.reasoning, answer.model, answer.stop) == ("é → 迷路", "hmm", OPUS, "ok")
    assert (answer.cost_usd, answer.cost_source) == (pytest.approx(0.00158), "reported")


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
async def test_the_very_png_arrives_before_the_prompt_and_a_refusal_of_it_stops_the_run(api, spec):
    answer = message("x", model=OPUS) if spec == CLAUDE else lambda _: response_stream(response("x"))
    api.answers(answer)
    async with opened(spec) as player:
        assert (await ask(player, PICTURE)).text == "x"
        [sent] = (json.dumps(seen.body) for seen in api.seen)
        assert sent.index(base64.b64encode(PNG).decode()) < sent.index(PICTURE.prompt)
        refusal = {"type": "invalid_request_error", "message": "messages.0.content.0.image: Could not process image"}
        api.answers(
            lambda seen: (
                Raw({"type": "error", "error": refusal}, 400) if "image/png" in str(seen.body) else answer(seen)
            )
        )
        with pytest.raises(Fatal, match="refuses images"):
            await ask(player, PICTURE)


async def test_claude_codes_guess_at_an_unknown_models_price_is_not_taken(api):
    api.answers(message("x", model="claude-unheard-of"))
    assert (await reply("claude-code:claude-unheard-of")).cost_usd is None


@pytest.mark.parametrize("recovers", [True, False])
@pytest.mark.parametrize(("text", "stop"), [("up", "length"), ("up", "refusal"), (None, "ok")])
async def test_claude_codes_own_second_try_is_paid_for_and_not_played(api, text, stop, recovers):
    api.answers(message(text, stop, model=OPUS), *[message("up", model=OPUS)] * recovers)
    answer = await choose(CLAUDE)
    assert (answer.choice, answer.text, answer.stop, answer.model) == (None, "", stop, OPUS)
    assert answer.cost_usd == pytest.approx(len(api.seen) * 0.00158)


async def test_a_call_to_a_tool_that_is_not_there_is_not_played(api):
    calling = apis.whole_message("up", "tool_use", model=OPUS)
    calling["content"].append({"type": "tool_use", "id": "t1", "name": "absent", "input": {}})
    api.answers(apis.events(*apis.message_events(calling)), message("up", model=OPUS))
    assert (await choose(CLAUDE)).choice is None
    calling = response(None) | {
        "output": [{"type": "function_call", "call_id": "c", "name": "absent", "arguments": "{}"}]
    }
    api.answers(response_stream(calling), response_stream(response("up")))
    assert (await choose(CODEX)).choice is None


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
@pytest.mark.parametrize(("status", "kind"), [(400, Fatal), (401, Fatal), (429, RateLimited), (529, Transient)])
async def test_an_error_is_a_typed_failure(api, spec, status, kind):
    api.answers(Raw({"type": "error", "error": {"type": "api_error", "message": "up"}}, status))
    with pytest.raises(kind):
        await choose(spec)


async def test_a_plan_limit_says_when_it_resets(api):
    resets = int(time.time()) + 7200
    limit = {"status": "rejected", "reset": resets, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    api.answers(Raw({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets}}, 429, headers))
    with pytest.raises(Fatal, match=r"resets in 2\.0 h"):
        await choose(CLAUDE)
    with pytest.raises(Fatal, match=r"try again at .*\d:\d\d.*usage limit is reached"):
        await choose(CODEX)


async def test_claude_code_without_a_login_does_not_fall_back_on_the_api_key(api, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    with pytest.raises(Fatal, match="log in"):
        await choose(CLAUDE)
    assert not api.seen


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
async def test_a_saved_api_key_is_billed_only_under_a_cap(api, spec, monkeypatch):
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN")
    plant(Path.home() / ".claude.json", '{"primaryApiKey": "sk-ant-dummy"}')
    plant(Path.home() / ".codex" / "auth.json", '{"OPENAI_API_KEY": "sk-dummy-1234567890123"}')
    api.answers(message("x", model=OPUS) if spec == CLAUDE else response_stream(response("x")))
    with pytest.raises(Refused, match="an API key"):
        await reply(spec)
    assert not api.seen
    assert (await reply(spec, max_cost=5)).text == "x"


async def test_extra_usage_is_billed_only_under_a_cap(api):
    answer = apis.events(*apis.message_events(apis.whole_message("x", model=OPUS)))
    limit = {"status": "rejected", "reset": int(time.time()) + 7200, "overage-status": "allowed"}
    answer.headers |= {f"anthropic-ratelimit-unified-{name}": value for name, value in limit.items()}
    api.answers(answer)
    with pytest.raises(Fatal, match="extra usage"):
        await reply(CLAUDE)
    assert (await reply(CLAUDE, max_cost=5)).text == "x"


async def test_codex_offers_no_tool_to_any_model_that_it_knows(api):
    plant(Path.home() / ".codex" / "config.toml", 'developer_instructions = "canary"')
    listing = await asyncio.to_thread(subprocess.check_output, ["codex", "debug", "models", "--bundled"])
    models = [entry["slug"] for entry in json.loads(listing)["models"]]
    api.answers(response_stream(response("é → 迷路", reasoning="hmm")))
    for model in models:
        answer = await reply(f"codex:{model}", effort="high")
        body = api.seen[-1].body
        texts = [body.get("instructions"), *(part["text"] for item in body["input"] for part in item["content"])]
        assert list(filter(None, texts)) == [PROMPT.system, PROMPT.prompt]
        assert (body["model"], body["reasoning"]["effort"]) == (model, "high")
        assert (answer.text, answer.reasoning) == ("é → 迷路", "hmm")
    assert len(api.seen) == len(models) > 5


@pytest.mark.parametrize("effort", ["low", "medium", "high", "xhigh", "max"])
async def test_every_effort_is_sent_as_it_is(api, effort):
    api.answers(message("x", model=OPUS), response_stream(response("x")))
    await reply(CLAUDE, effort=effort)
    await reply(CODEX, effort=effort)
    assert api.seen[0].body["output_config"]["effort"] == api.seen[1].body["reasoning"]["effort"] == effort


async def test_codexs_cost_cut_off_and_missing_usage(api):
    api.answers(*map(response_stream, (response("up"), response("up", "length"), response("up", usage=None))))
    answers = [await choose(CODEX) for _ in range(3)]
    expected = [("up", "ok", COST_AT_RATES), (None, "length", None), ("up", "ok", None)]
    assert [(answer.choice, answer.stop, answer.cost_usd) for answer in answers] == expected


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
async def test_closing_ends_a_program_that_is_waiting(api, spec):
    asked, over = threading.Event(), threading.Event()

    def keep_waiting(_):
        asked.set()
        over.wait(60)

    def installed_processes():
        listing = subprocess.check_output(["/bin/ps", "-eww", "-o", "args="], text=True)
        return [line for line in listing.splitlines() if str(Path(os.environ["INSTALLED_PROGRAMS"]).parent) in line]

    api.answers(keep_waiting)
    async with opened(spec) as player:
        call = asyncio.create_task(player.reply(PROMPT))
        assert await asyncio.to_thread(asked.wait, 60) and installed_processes()
        call.cancel()
    assert not installed_processes()
    over.set()


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
def test_a_whole_game_verifies(api, spec, cli, here):
    api.answers(
        message("t=0.5 throttle=1\nt=0.5 throttle=1", model=OPUS)
        if spec == CLAUDE
        else response_stream(response("t=0.5 throttle=1\nt=0.5 throttle=1"))
    )
    printed = run_and_verify(cli, "micromouse", spec, "--maze", corridor(here), "--max-cost", 5)
    assert printed["games"][0]["replies"] == len(api.seen) and printed["summary"]["cost_usd"] > 0
