"""Claude Code and Codex, played by fake programs."""

import asyncio
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from arcadebench.contract.player import Fatal, RateLimited, Transient
from arcadebench.errors import BadInput, Refused
from arcadebench.players.programs import base
from tests.mocks import wait_until
from tests.players.apis import ANTHROPIC_USAGE
from tests.players.asking import COST_AT_RATES, PROMPT, choose, corridor, opened, reply
from tests.players.fake_programs import CODEX_USAGE, claude_result, claude_says, codex_failure, codex_item, codex_turn

pytestmark = pytest.mark.slow
CLAUDE, CODEX = "claude-code:opus", "codex:gpt-6.2-sol"
UP = '{"choice": "up"}'
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it looks for processes with ps")


def after(arguments, flag):
    return arguments[arguments.index(flag) + 1]


def living(pids):
    listed = subprocess.run(["/bin/ps", "-o", "stat=", "-p", ",".join(map(str, pids))], capture_output=True, text=True)
    return [state for state in listed.stdout.split() if not state.startswith("Z")]


async def test_claude_code_replies(claude):
    claude.prints(
        "A new version is out!", claude_says({"type": "thinking", "thinking": "hmm"}), claude_result("é\u2028")
    )
    answer = await reply(CLAUDE, effort="high", max_tokens=900)
    assert (answer.text, answer.reasoning, answer.model) == ("é\u2028", "hmm", "claude-opus-5-6")
    assert (answer.usage, answer.cost_usd, answer.cost_source) == (ANTHROPIC_USAGE, 0.00158, "reported")
    [seen] = claude.seen
    assert [after(seen["arguments"], flag) for flag in ("--tools", "--model", "--effort")] == ["", "opus", "high"]
    assert seen["environment"]["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] == "900"


async def test_codex_replies(codex):
    asides = codex_item("error", "A warning"), codex_item("reasoning", "hmm")
    codex.prints(*asides, *codex_turn("é"), codex_item("agent_message", "Let me see", phase="commentary"))
    answer = await reply(CODEX, effort="high")
    assert (answer.text, answer.reasoning, answer.model) == ("é", "hmm", None)
    assert (answer.usage, answer.cost_usd, answer.cost_source) == (CODEX_USAGE, COST_AT_RATES, "list")
    [seen] = codex.seen
    assert {"model_reasoning_effort=high", "features.shell_tool=false"} <= set(seen["arguments"])
    [entry] = json.loads(seen["files"]["catalogue.json"])["models"]
    assert (entry["tool_mode"], entry["apply_patch_tool_type"]) == (None, None)


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
async def test_each_request_is_fresh_and_sees_no_key(spec, claude, codex, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "OPENAI_API_KEY", "CODEX_API_KEY", "AWS_SECRET"):
        monkeypatch.setenv(variable, "canary")
    monkeypatch.setenv("CLAUDE_CODE_EFFORT_LEVEL", "canary")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "the-subscription")
    claude.prints(claude_result("x"))
    codex.prints(*codex_turn("x"))
    async with opened(spec) as player:
        await asyncio.gather(player.reply(PROMPT), player.reply(PROMPT))
    first, second = claude.seen + codex.seen
    assert (player.traits.route, first["in_folder"], first["input"]) == ("CLI", [], PROMPT.prompt)
    assert first["files"]["system.txt"] == PROMPT.system
    assert "canary" not in first["environment"].values() and "PATH" in first["environment"]
    assert ("the-subscription" in first["environment"].values()) == (spec == CLAUDE)
    assert first["folder"] != second["folder"] and not Path(first["folder"]).parent.exists()


@pytest.mark.parametrize(
    ("result", "cost"),
    [
        (claude_result("x", model="claude-new", basis="unknown"), None),
        (claude_result("x", model="claude-sonnet-5-5", basis=None), COST_AT_RATES),
        (claude_result("x", total_cost_usd=0, usage={"input_tokens": 0, "output_tokens": 0}), None),
    ],
)
async def test_claude_codes_own_cost_counts_only_at_list_price(claude, result, cost):
    claude.prints(result)
    assert (await reply(CLAUDE)).cost_usd == cost


@pytest.mark.parametrize(
    ("changes", "kind", "words"),
    [
        ({"api_error_status": 429, "api_error": "usage_limit_reached"}, Fatal, r"resets in 2\.0 h"),
        ({"api_error_status": 429}, RateLimited, "choice"),
        ({"api_error_status": 529}, Transient, "choice"),
        ({"api_error_status": 401}, Fatal, "log in"),
        ({"api_error": "no_credential"}, Fatal, "log in"),
        ({"api_error_status": 404}, Fatal, "choice"),
        ({"is_error": False, "num_turns": 0}, Fatal, "did not ask the model"),
        ({"is_error": False, "subtype": "error_during_execution"}, Transient, "choice"),
    ],
)
async def test_claude_codes_error_dressed_as_a_result_is_a_failure(claude, changes, kind, words):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"resetsAt": time.time() + 7200}}
    claude.prints(limit, claude_result(UP, **{"is_error": True, **changes}))
    with pytest.raises(kind, match=words):
        await choose(CLAUDE)


@pytest.mark.parametrize(
    ("before", "changes", "stop"),
    [
        ({"type": "user", "message": "Output token limit hit."}, {"num_turns": 2}, "length"),
        ({"type": "user", "refusal_retry": True}, {"num_turns": 2}, "refusal"),
        ({}, {"num_turns": 2}, "ok"),
        ({}, {"is_error": True, "api_error": "max_output_tokens"}, "length"),
        ({}, {"is_error": True, "stop_reason": "refusal"}, "refusal"),
        (claude_says({"type": "server_tool_use"}), {}, "ok"),
    ],
)
async def test_claude_codes_second_try_or_tool_call_is_paid_for_and_not_played(claude, before, changes, stop):
    claude.prints(before, claude_result(UP, **changes))
    answer = await choose(CLAUDE)
    assert (answer.choice, answer.text, answer.stop, answer.cost_usd) == (None, "", stop, 0.00158)


@pytest.mark.parametrize(
    ("spec", "login", "words"),
    [
        (CLAUDE, '{\n  "loggedIn": true,\n  "authMethod": "api_key"\n}', "an API key"),
        (CLAUDE, "error: unknown command", "unknown command"),
        (CODEX, "API key configured - sk-proj-***90123", r"\(an API key\)"),
        (CODEX, "Logged in using workload identity", "workload identity"),
    ],
)
async def test_a_login_that_is_billed_plays_only_under_a_cap(claude, codex, spec, login, words):
    claude.prints(claude_result("x"), login=login)
    codex.prints(*codex_turn("x"), login=login)
    with pytest.raises(Refused, match=f"{words}.*--max-cost"):
        await reply(spec)
    assert not claude.seen + codex.seen
    assert (await reply(spec, max_cost=5)).text == "x"


@pytest.mark.parametrize("flag", ["isUsingOverage", "overageInUse"])
def test_extra_usage_stops_the_run_at_once_and_goes_on_under_a_cap(claude, cli, here, flag):
    past = {"type": "rate_limit_event", "rate_limit_info": {"overageStatus": "allowed", flag: True}}
    claude.prints(past, claude_result("t=0.5 throttle=1\nt=0.5 throttle=1"))
    command = "run", "micromouse", CLAUDE, "--maze", corridor(here), "--json"
    stopped = cli(*command)
    assert (stopped.status, len(claude.seen), stopped.json["summary"]["spent_usd"]) == (1, 1, 0.00158)
    assert "--max-cost" in stopped.err
    assert cli(*command, "--max-cost", 5).json["games"][0]["reached"]


async def test_a_tool_that_is_really_there_stops_the_run(claude, codex):
    claude.prints({"type": "system", "subtype": "init", "tools": ["Bash"]}, claude_result(UP))
    codex.prints({"type": "item.started", "item": {"type": "command_execution"}}, *codex_turn(UP))
    for spec, tool in ((CLAUDE, "Bash"), (CODEX, "command_execution")):
        with pytest.raises(Fatal, match=f"{tool}.*not played"):
            await choose(spec)


@pytest.mark.parametrize(
    ("message", "kind", "words"),
    [
        ("You\u2019ve hit your usage limit. Try again at 1:43 PM.", Fatal, "1:43 PM.*usage limit is reached"),
        ("exceeded retry limit, last status: 429 Too Many Requests", RateLimited, "429"),
        ("unexpected status 401 Unauthorized", Fatal, "codex login"),
        ('{"error": {"message": "nope"}}', Fatal, "nope"),
        ("stream disconnected before completion", Transient, "disconnected"),
    ],
)
async def test_a_codex_turn_that_failed_is_a_failure(codex, message, kind, words):
    codex.prints(codex_item("agent_message", UP), *codex_failure(message), status=1)
    with pytest.raises(kind, match=words):
        await choose(CODEX)


async def test_codexs_cut_off_tool_call_and_missing_usage(codex):
    codex.prints(codex_item("agent_message", UP), *codex_failure("Incomplete, reason: max_output_tokens"), status=1)
    answer = await choose(CODEX)
    assert (answer.choice, answer.stop, answer.cost_usd) == (None, "length", None)
    codex.prints(*codex_turn(UP), stderr="ERROR codex_core::tools::router: error=unsupported call: shell")
    answer = await choose(CODEX)
    assert (answer.choice, answer.cost_usd) == (None, COST_AT_RATES)
    codex.prints(*codex_turn(UP, dict.fromkeys(CODEX_USAGE, 0)))
    answer = await choose(CODEX)
    assert (answer.choice, answer.cost_usd) == ("up", None)


@pytest.mark.parametrize("spec", [CLAUDE, CODEX])
@pytest.mark.parametrize(("stderr", "kind"), [("Segmentation fault", Transient), ("unknown option '--x'", Fatal)])
async def test_a_program_without_a_result_is_quoted(claude, codex, spec, stderr, kind):
    for fake in (claude, codex):
        fake.prints(codex_item("agent_message", UP), stderr=stderr, status=3)
    with pytest.raises(kind, match=f"status 3.*{stderr}"):
        await choose(spec)


async def test_endless_output_is_cut_short(claude, monkeypatch):
    monkeypatch.setattr(base, "MAX_OUTPUT_BYTES", 100_000)
    claude.prints(claude_result(UP), repeat=10**9)
    with pytest.raises(Transient, match="more than the limit"):
        await choose(CLAUDE)


@pytest.mark.parametrize(
    ("spec", "options", "words"),
    [
        (CLAUDE, {"effort": "minimal"}, "It takes: low"),
        (CLAUDE, {"max_tokens": 200_000}, "at most 128000"),
        (CLAUDE, {"base_url": "http://127.0.0.1:1"}, "--base-url does not apply"),
        (CODEX, {"api_key_env": "PATH"}, "--api-key-env does not apply"),
        (CODEX, {"max_tokens": 5}, "--max-tokens does not apply"),
        (CODEX, {"effort": "ultra"}, "no --effort 'ultra'"),
        (CODEX, {"effort": "max"}, "It takes: low, high."),
        ("codex:gpt-99", {}, "does not know gpt-99.*gpt-6.2-sol"),
        ("claude-code:--help", {}, "not the name of a model"),
        ("codex:a&b", {}, "not the name of a model"),
    ],
)
async def test_what_would_not_reach_the_model_is_refused(claude, codex, spec, options, words):
    with pytest.raises(BadInput, match=words):
        await reply(spec, **options)
    assert not claude.seen + codex.seen


async def test_a_missing_program_is_named(only_fakes):
    with pytest.raises(BadInput, match="npm install -g @openai/codex"):
        await reply(CODEX)


async def test_a_codex_without_a_catalogue_is_refused(codex):
    codex.prints(catalogue="no such command")
    with pytest.raises(Refused, match=r"did not list its models.*no such command"):
        await reply(CODEX)


async def test_codex_may_not_bring_the_users_instructions(codex, tmp_path, monkeypatch):
    (Path.home() / ".codex").mkdir()
    (Path.home() / ".codex" / "AGENTS.md").write_text("Always go left.", encoding="utf-8")
    with pytest.raises(BadInput, match=r"AGENTS\.md.*CODEX_HOME"):
        await reply(CODEX)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CODEX_HOME", "own")
    codex.prints(*codex_turn("x"))
    await reply(CODEX)
    assert codex.seen[0]["environment"]["CODEX_HOME"] == str(Path.cwd() / "own")


@posix_only
async def test_a_child_that_the_program_leaves_behind_is_ended(claude):
    claude.prints(claude_result("x"), linger=True)
    assert (await reply(CLAUDE)).text == "x"
    wait_until(lambda: not living(claude.seen[0]["pids"]))


@posix_only
async def test_a_cancelled_call_ends_its_processes(claude):
    claude.prints(hang=True, linger=True)
    async with opened(CLAUDE) as player:
        call = asyncio.create_task(player.reply(PROMPT))
        await asyncio.to_thread(wait_until, lambda: claude.seen)
        assert len(living(claude.seen[0]["pids"])) == 3
        call.cancel()
        await asyncio.to_thread(wait_until, lambda: not living(claude.seen[0]["pids"]))


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_no_process_or_folder_outlives_the_run(claude, tmp_path, name, status):
    claude.prints(hang=True, linger=True)
    command = [sys.executable, "-m", "arcadebench", "run", "snake", CLAUDE]
    with subprocess.Popen(command, cwd=tmp_path) as harness:
        try:
            wait_until(lambda: claude.seen)
            [seen] = claude.seen
            assert len(living(seen["pids"])) == 3
        finally:
            harness.send_signal(getattr(signal, name))
    assert harness.returncode == status
    wait_until(lambda: not living(seen["pids"]))
    assert not Path(seen["folder"]).parent.exists()
