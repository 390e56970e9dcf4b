"""Each kind of model player through `arcadebench run`."""

import gzip
import json
import re
import time

import pytest

from tests.players import apis
from tests.players.apis import Raw
from tests.players.asking import COST_AT_RATES, RATES, corridor, run_and_verify
from tests.players.fake_programs import claude_result, codex_turn

DRIVE = "t=0.5 throttle=1\nt=0.5 throttle=1"


def first_option(seen):
    return re.search(r"\\n- (\w+):", json.dumps(seen.body))[1]


def chooser(says):
    def answer(seen):
        said = says(json.dumps({"choice": first_option(seen)}))
        return said(seen) if callable(said) else said

    return answer


def system_one(seen):
    choice = next(iter(seen.body["questions"]["snake"]["criteria"]))
    return {"model": "m-1", "answers": {"snake": {"choice": choice}}, "usage": apis.RESPONSES_USAGE}


def decisions(seen):
    choice = seen.body["questions"][0]["choices"][0]["value"]
    return {"model": "m-1", "answers": [{"name": "snake", "choice": choice}], "usage": apis.RESPONSES_USAGE}


def stored(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return b"".join(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("spec", "answer", "adapted"),
    [
        ("system-one:m", system_one, False),
        ("openai-decisions:m", decisions, False),
        ("chat:m", chooser(apis.completion), True),
        ("openai:m", chooser(apis.response), True),
        ("anthropic:m", chooser(apis.message), True),
        ("google:m", chooser(apis.generated), True),
        ("openrouter:a/m", chooser(apis.completion), True),
    ],
)
def test_an_api_plays_snake_under_a_cap(spec, answer, adapted, api, cli, here, price_table):
    api.answers(answer)
    options = "--base-url", api.url, "--clock", "paused", "--prices", price_table({spec: RATES}), "--max-cost", 5
    printed = run_and_verify(cli, "snake", spec, *options)
    [game] = printed["games"]
    assert game["late"] == 0
    assert printed["summary"]["cost_usd"] == pytest.approx(game["steps"] * COST_AT_RATES)
    assert printed["summary"]["spent_usd"] == pytest.approx(len(api.seen + api.checks) * COST_AT_RATES)
    manifest = json.loads((here / "run" / "run.json").read_bytes())
    assert (manifest["model"], manifest["identity"].get("adapted", False)) == ("m-1", adapted)


def test_claude_code_plays_micro_mouse(claude, cli, here):
    claude.prints(claude_result(DRIVE))
    printed = run_and_verify(cli, "micromouse", "claude-code:opus", "--maze", corridor(here), "--max-cost", 5)
    assert printed["games"][0]["reached"]
    assert printed["summary"]["spent_usd"] == pytest.approx(len(claude.seen) * 0.00158)


def test_codex_plays_micro_mouse(codex, cli, here):
    codex.prints(*codex_turn(DRIVE))
    printed = run_and_verify(cli, "micromouse", "codex:gpt-6.2-sol", "--effort", "high", "--maze", corridor(here))
    assert printed["games"][0]["retries"] == 0
    assert printed["summary"]["cost_usd"] == pytest.approx(len(codex.seen) * COST_AT_RATES)


def test_a_cap_without_a_price_is_refused_with_an_entry_that_then_works(api, cli, here, price_table):
    options = "--base-url", api.url, "--max-cost", 5, "--maze", corridor(here)
    stopped = cli("run", "micromouse", "chat:m", "--out", "run", *options)
    assert (stopped.status, api.seen) == (2, [])
    filled_in = re.search(r"\{.*\}", stopped.err, re.DOTALL)[0].replace("null", "1")
    api.answers(apis.completion(None, "length"), apis.completion(f"<think>t=0.1 brake=1</think>{DRIVE}"))
    printed = run_and_verify(cli, "micromouse", "chat:m", *options, "--prices", price_table(filled_in))
    assert printed["games"][0]["retries"] == 1
    assert printed["summary"]["cost_usd"] == pytest.approx(len(api.seen) * 0.00105)


def test_a_usage_limit_stops_the_run_and_says_when_to_resume(claude, cli):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"resetsAt": time.time() + 7200}}
    claude.prints(limit, claude_result(DRIVE, is_error=True, api_error="usage_limit_reached"), status=1)
    stopped = cli("run", "snake", "claude-code:opus", "--out", "run")
    assert (stopped.status, len(claude.seen)) == (1, 1)
    assert "resets in 2.0 h" in " ".join(stopped.err.split())


def test_a_key_that_the_server_echoes_is_in_no_file_and_no_output(api, cli, here, monkeypatch):
    monkeypatch.setenv("MINE", "sk-canary/4f9a1c")
    echo = apis.completion("0 0 1\nsk-canary/4f9a1c", model="sk-canary/4f9a1c", usage={"key": "sk-canary/4f9a1c"})
    rejection = {"error": {"message": "Wrong key: sk-canary/4f9a1c"}}
    # PHP and some Java servers write a slash as \/.
    api.answers(Raw(json.dumps(echo).replace("/", "\\/")), Raw(json.dumps(rejection).replace("/", "\\/"), 401))
    options = "--base-url", api.url, "--api-key-env", "MINE", "--games", 1, "--out", "run"
    stopped = cli("run", "micromouse", "chat:m", *options)
    assert stopped.status == 1 and "[secret]" in stopped.err and b"[secret]" in stored(here / "run")
    assert "canary" not in stopped.out + stopped.err and b"canary" not in stored(here / "run")
