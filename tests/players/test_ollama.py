"""Requests that do not fit Ollama's context. The mock's answers have the shape that Ollama 0.24 gave."""

import pytest

from arcadebench.contract.player import OPEN_CALL, Exchanged, Fatal, OpenCall, Prompt
from tests.players import apis
from tests.players.apis import Raw
from tests.players.asking import PROMPT, RATES, ask, corridor, opened

LONG_PAST = Prompt("You drive.", "Go on", history=(Exchanged("a b " * 3000, "ok"),))
SHORT_PAST = Prompt("You drive.", "Go on", history=(Exchanged("a b " * 100, "ok"),))
DRIVE = "t=0.5 throttle=1\nt=0.5 throttle=1"


def counting(given, written, fingerprint="fp_ollama"):
    usage = {"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written}
    whole = apis.completion(DRIVE, usage=usage) | {"system_fingerprint": fingerprint}
    return lambda seen: apis.events(*apis.completion_chunks(whole)) if seen.body["stream"] else whole


def load(api, **sizes):
    models = [{"name": f"{name}:latest", "context_length": size} for name, size in sizes.items()]
    api.pages["/api/ps"] = Raw({"models": models})


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize(
    ("prompt", "given", "written", "loss"),
    [
        (PROMPT, 3000, 1500, "pushes the rules out"),
        (PROMPT, 4096, 1, "pushes the rules out"),
        (Prompt("rule " * 5000, "Go on"), 2050, 5, "start of the request"),
        (LONG_PAST, 23, 5, "earlier turn"),
    ],
)
async def test_an_answer_to_a_cut_request_is_billed_and_not_played(api, paused, prompt, given, written, loss):
    load(api, m=4096, other=65536)
    api.answers(counting(given, written))
    async with opened("chat:m", base_url=api.url) as player:
        with pytest.raises(Fatal, match=f"4,096 tokens.*{loss}.*OLLAMA_CONTEXT_LENGTH=32768") as failure:
            await ask(player, prompt, paused)
    assert failure.value.paid.usage["prompt_tokens"] == given


@pytest.mark.parametrize(
    ("prompt", "given", "written"),
    [(PROMPT, 3000, 1095), (Prompt("rule " * 2040, "Go"), 2050, 5), (SHORT_PAST, 3000, 5)],
)
async def test_one_that_fits_is_played_and_the_context_is_asked_for_once(api, prompt, given, written):
    load(api, m=4096, other=512)
    api.answers(counting(given, written))
    async with opened("chat:M", base_url=api.url) as player:
        assert [(await ask(player, prompt)).text for _ in range(3)] == [DRIVE] * 3
    assert api.fetched == ["/api/ps"]


async def test_a_reply_that_loops_has_no_usage_and_is_judged_by_its_length(api):
    load(api, m=4096)
    chunk = {"system_fingerprint": "fp_ollama", "choices": [{"delta": {"content": " and"}, "finish_reason": None}]}
    api.answers(apis.events(*[chunk] * 31))
    async with opened("chat:m", base_url=api.url) as player:
        assert (await ask(player, paused=True)).stop == "length"
        with pytest.raises(Fatal, match="may have filled it"):
            await ask(player, Prompt("a b " * 2025, "Go on"), paused=True)


async def test_another_server_is_asked_nothing(api):
    load(api, m=4096)
    api.answers(counting(5000, 5000, "b9222"))
    async with opened("chat:m", base_url=api.url) as player:
        assert (await ask(player, LONG_PAST)).text == DRIVE
    assert api.fetched == []


async def test_a_gateway_that_hides_the_context_is_told_of(api):
    api.answers(counting(5000, 5))
    OPEN_CALL.set(call := OpenCall())
    async with opened("chat:m", base_url=api.url) as player:
        assert (await ask(player)).text == DRIVE
    assert "/api/ps" in call.warning


def test_the_run_stops_and_goes_on_with_a_longer_context(api, cli, here, price_table):
    load(api, loaded_first=4096)
    api.answers(counting(3000, 2000))
    options = "--base-url", api.url, "--maze", corridor(here), "--prices", price_table({"chat:m": RATES}), "--json"
    stopped = cli("run", "micromouse", "chat:m", *options)
    assert (stopped.status, stopped.json["games"], stopped.json["summary"]["spent_usd"]) == (1, [], 0.026)
    load(api, m=32768)
    assert cli("run", "micromouse", "chat:m", *options).json["games"][0]["reached"]
