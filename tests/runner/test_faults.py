"""A fault of the set-up is never a score, and all that was billed is counted. Through real sockets."""

import asyncio
import json
import random
import time
from contextlib import suppress
from pathlib import Path

import pytest

from arcadebench import load
from arcadebench.contract.player import Answer
from arcadebench.players.http import credentials
from arcadebench.runner import retries
from arcadebench.util import clock
from tests.players import apis
from tests.players.apis import Raw, completion, completion_chunks, events
from tests.runner.billing import CALL_USD, USAGE, as_asked, broken_off, error, played, text_of
from tests.simulated import Scripted, simulate

pytestmark = pytest.mark.slow
MODES = {
    "paused snake": ("snake", "--clock", "paused"),
    "fast snake": ("snake", "--clock", "fast"),
    "paused mouse": ("micromouse",),
    "mouse at a fixed latency": ("micromouse", "--latency", 0.5),
    "mouse on the wall clock": ("micromouse", "--clock", "wall"),
}
NOTHING = {
    "blank answer": lambda seen: as_asked(seen, ""),
    "guardrail": lambda _: error(403, message="Blocked by a guardrail"),
    "repetition": lambda seen: as_asked(seen, stop="repetition"),
}


def moves(out="run"):
    games = load(out).recordings()
    return [game.get("tape") or [step["move"] for step in game["steps"]] for game in games]


def replies():
    return next(load("run").recordings())["replies"]


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        *((mode, words) for mode in MODES for words in NOTHING if "wall" not in mode),
        pytest.param("mouse on the wall clock", "blank answer", marks=pytest.mark.slow),
    ],
)
def test_requests_that_bring_nothing_stop_the_run_and_leave_no_trace(server, mode, words):
    assert server.run(*MODES[mode], out="clean").status == 0
    first_bad = len(server.seen) + (8 if "snake" in mode else 2)
    server.fault = lambda seen, number: number >= first_bad and NOTHING[words](seen)
    stopped = server.run(*MODES[mode])
    assert (stopped.status, stopped.json["games"], len(server.seen) - first_bad) == (1, [], 5)
    assert words in stopped.err and "--insist" in stopped.json["stopped"]
    server.fault = lambda *_: None
    (game,) = server.run(*MODES[mode]).json["games"]
    assert game.get("held", 0) == (5 if "fast" in mode or "wall" in mode else 0)
    assert not game.get("late") and not game.get("unreadable")
    assert "wall" in mode or moves() == moves("clean")


def test_insisting_scores_them(server):
    server.fault = lambda seen, _: as_asked(seen, "")
    printed = server.run("micromouse", "--insist")
    assert (printed.status, printed.json["summary"]["unreadable_share"]) == (0, 1)


@pytest.mark.parametrize("lasts", [False, True])
def test_a_game_ends_on_a_blank_only_if_the_server_still_answers(server, lasts):
    server.fault = lambda seen, _: as_asked(seen, "t=0.01")
    last = server.run("micromouse", out="clean").json["games"][0]["replies"] * 2 - 1
    is_blank = (lambda number: number >= last) if lasts else (lambda number: number in (last, last + 1))
    server.fault = lambda seen, number: as_asked(seen, "" if is_blank(number) else "t=0.01")
    printed = server.run("micromouse")
    assert [game["unreadable"] for game in printed.json["games"]] == ([] if lasts else [2])


@pytest.mark.parametrize("own", [Answer(reasoning="hmm"), Answer(stop="length"), Answer(text="No.", stop="refusal")])
def test_reasoning_a_cut_and_a_written_refusal_are_the_models_own(here, own):
    player = Scripted(lambda _, call: (1, own if 0 < call < 6 else "t=1"))
    (run,) = simulate("micromouse", player, games=1).runs
    assert run.games[0]["unreadable"] == 5


def test_one_game_that_is_always_filtered_stops_the_run_although_the_others_are_answered(here):
    def script(body, _):
        return 1, "" if body["prompt"].count("nothing was driven") or len(player.calls) == 5 or "coasted" in body[
            "prompt"
        ] else "t=1"

    outcome = simulate("micromouse", player := Scripted(script), games=3, parallel=3)
    assert "5 requests in a row" in str(outcome.stop) and len(outcome.runs[0].games) == 2


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (
            error(
                403,
                code=403,
                metadata={"limit_source": "openrouter_guardrail_budget", "resets_at": "2099-06-15T12:00:00.000Z"},
            ),
            ("limit is reached", "2099-06-1"),
        ),
        (error(400, code=400, metadata={"error_type": "invalid_prompt"}), ("refuses the request",)),
        (events({"error": {"code": "insufficient_quota"}}), ("credit or quota is spent",)),
        (events({"error": {"type": "billing_error"}}), ("credit or quota is spent",)),
    ],
)
def test_a_spent_account_stops_at_once_and_the_same_command_goes_on(server, answer, words):
    server.fault = lambda _, number: number >= 5 and answer
    options = "--games", 14, "--parallel", 3
    printed = server.run("micromouse", *options, spec="openrouter:x/m")
    assert (printed.status, printed.json["games"]) == (1, []) and len(server.seen) <= 5 + 3
    assert all(word in printed.err for word in words)
    assert printed.json["summary"]["spent_usd"] == pytest.approx(server.ledger_usd)
    assert server.cli("submit", "run", "--name", "A", "--by", "B").status != 0
    server.fault = lambda *_: None
    printed = server.run("micromouse", "--games", 1, spec="openrouter:x/m")
    assert (printed.status, printed.json["games"][0]["unreadable"]) == (0, 0)


def looping(_):
    chunk = {"choices": [{"delta": {"content": " t=0.1"}, "finish_reason": None}]}
    return events(*[chunk] * 31)


@pytest.mark.parametrize("at", [0, 1])
@pytest.mark.parametrize(
    ("answer", "stop"),
    [
        (lambda seen: as_asked(seen, "t=0.5 throttle=1\nt=0.5 thr", "repetition"), "length"),
        (looping, "length"),
        (lambda _: events({"error": {"code": "bio_policy"}}), "refusal"),
        (lambda _: events({"error": {"code": "misalignment_policy_violation"}}), "refusal"),
        *((lambda seen, name=name: as_asked(seen, stop=name), "ok") for name in ("eos", "eos_token", "STOP")),
        (lambda seen: Raw(completion(played(seen), None)), "ok"),
    ],
)
def test_each_ending_is_read_as_what_it_is(server, answer, stop, at):
    server.fault = lambda seen, number: number == at and answer(seen)
    (game,) = server.run("micromouse").json["games"]
    assert (replies()[at].get("stop", "ok"), game["unreadable"]) == (stop, stop != "ok")
    assert len(server.seen) == len(replies())


@pytest.mark.parametrize("streamed", [False, True])
def test_thinking_that_comes_as_a_part_is_kept(server, streamed):
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "t=1 throttle=1"},
    ]
    chunks = [{"choices": [{"delta": {"content": [part]}, "finish_reason": "stop"}]} for part in parts]
    server.fault = lambda *_: events(*chunks) if streamed else Raw(completion(parts))
    server.run("micromouse")
    assert (replies()[0]["reasoning"], replies()[0]["text"]) == ("Hm.", "t=1 throttle=1")


def test_each_answer_keeps_its_host_and_the_run_names_them(server):
    server.fault = lambda seen, number: as_asked(seen, provider=["Alpha", "Beta"][number % 2])
    printed = server.run("micromouse", "--temperature", 0, spec="openrouter:x/m")
    assert [reply["host"] for reply in replies()[:2]] == printed.json["summary"]["hosts"] == ["Alpha", "Beta"]
    assert "Alpha, Beta" in printed.err and "served by Alpha, Beta" in server.cli("board", "micromouse", "run").out
    assert server.seen[0].body["provider"] == {"require_parameters": True}


@pytest.mark.parametrize(("model", "ignored"), [("gemini-3.8-flash", ["temperature"]), ("gemini-2.5-pro", [])])
def test_sampling_that_a_model_ignores_is_named(server, model, ignored):
    printed = server.run("micromouse", "--temperature", 0, spec=f"openrouter:google/{model}")
    assert printed.json["summary"]["ignored"] == ignored and ("ignores temperature" in printed.err) == bool(ignored)
    assert ("temperature 0.0, ignored" in server.cli("board", "micromouse", "run").out) == bool(ignored)


def test_a_pasted_wrapper_is_refused_unless_it_is_googles(server):
    printed = server.run("micromouse", "--extra-body", '{"extra_body": {"top_k": 1}}')
    assert (printed.status, server.seen) == (2, []) and "only what is inside" in printed.err
    assert server.run("micromouse", "--extra-body", '{"extra_body": {"google": {"a": 1}}}').status == 0


@pytest.mark.parametrize("timing", [(), pytest.param(("--clock", "wall"), marks=pytest.mark.slow)])
@pytest.mark.parametrize(("counts", "reads", "checks"), [(True, False, 2), (False, True, 3), (False, False, 3)])
def test_a_server_that_drops_the_picture_is_found_before_the_first_game(server, counts, reads, checks, timing):
    def answer(seen, _):
        tokens = 1800 + 500 * (counts and "image_url" in json.dumps(seen.body))
        text = "7394" if reads and "shows a number" in text_of(seen) else None
        return as_asked(seen, text, usage=USAGE | {"prompt_tokens": tokens})

    server.fault = answer
    printed = server.run("micromouse", "--view", "pixels", *timing)
    assert all(len(text_of(seen)) >= len(text_of(server.seen[0])) for seen in server.seen[:checks])
    if counts or reads:
        assert (printed.status, len(server.seen)) == (0, checks + len(replies()))
    else:
        assert (printed.status, len(server.seen)) == (1, checks) and "seems to drop the picture" in printed.err
        assert server.run("micromouse", "--view", "pixels", *timing, "--insist").status == 0


@pytest.mark.parametrize("mode", ["paused snake", "paused mouse"])
@pytest.mark.parametrize("limit", [error(429, {"Retry-After": 0}), events({"error": {"type": "too_many_requests"}})])
def test_seconds_of_rate_limits_are_waited_out_from_the_first_request(server, monkeypatch, mode, limit):
    waits = []
    monkeypatch.setattr(retries, "sleep", lambda seconds: asyncio.sleep(0, waits.append(seconds)))
    server.fault = lambda *_: sum(waits) < 5 and limit
    assert server.run(*MODES[mode]).status == 0
    assert len(waits) == 4 and all(0.5 * 2**n < wait <= 0.6 * 2**n for n, wait in enumerate(waits))


def test_a_limit_on_tokens_a_minute_ends_the_default_token_limit(server):
    limited = error(429, message="Rate limit reached on tokens per min (TPM): Limit 500000, Requested 66000.")
    server.fault = lambda seen, number: number > 0 and "max_tokens" in seen.body and limited
    assert "server's own token limit" in server.run("micromouse").err and len(server.seen) == len(replies()) + 1


def test_bodies_that_break_off_are_charged_and_the_cap_holds(server):
    server.fault = lambda seen, number: number % 5 in (0, 3) and broken_off(seen)
    printed = server.run("micromouse", "--games", 14, "--max-cost", 0.06)
    summary = printed.json["summary"]
    assert printed.status == 1 and summary["spent_approximate"]
    assert summary["spent_usd"] == pytest.approx(server.ledger_usd) and 0.058 <= server.ledger_usd <= 0.0621


def test_an_answer_over_the_size_limit_is_charged(server):
    server.fault = lambda _, number: number == 1 and Raw(completion("x" * 4_100_000))
    assert server.run("micromouse").json["summary"]["spent_usd"] == pytest.approx(server.ledger_usd)


def test_a_stream_that_breaks_off_is_charged_for_what_it_wrote(server):
    long = events(*completion_chunks(completion("".join(map(str, range(1000, 2000)))))[:-2])
    server.fault = lambda _, number: number == 1 and long
    spent = server.run("micromouse").json["summary"]["spent_usd"]
    assert spent == pytest.approx(server.ledger_usd + (1000 - 20) * 10 / 1e6, rel=0.01)


def test_a_request_that_timed_out_is_charged_for_as_long_as_it_ran(server):
    server.answers(lambda seen: time.sleep(2 if server.seen[2:] == [seen] else 0.15) or server._answer(seen))
    summary = server.run("micromouse", "--timeout", 1.5).json["summary"]
    abandoned_usd = summary["spent_usd"] - summary["cost_usd"] - len(server.checks) * CALL_USD
    assert 1.3 * CALL_USD < abandoned_usd <= CALL_USD + 9 * 20 * 10 / 1e6


RETRIED = [
    broken_off,
    lambda seen: Raw(as_asked(seen).content[:150]),
    lambda seen: as_asked(seen, stop="error"),
    lambda _: error(429, {"Retry-After": 0}),
    lambda _: error(500),
    lambda _: error(529),
    lambda _: Raw("<html>Bad gateway</html>"),
    lambda _: Raw({"error": {"code": 502}}),
    lambda _: events({"error": {"code": "server_error"}}),
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("mode", ["paused snake", "paused mouse", "mouse at a fixed latency"])
def test_retried_faults_change_no_game_and_the_spend_follows_the_ledger(server, mode, seed):
    Path("long.txt").write_text("+---+---+---+\n| S       G |\n+---+---+---+\n")
    boards = ("--games", 3) if "snake" in mode else ("--maze", "long.txt", "--games", 1, "--repeats", 3)
    command, dice = (*MODES[mode], *boards, "--parallel", 3), random.Random(seed)
    server.run(*command, out="clean")
    server.billed.clear()
    server.fault = lambda seen, _: dice.random() < 0.35 and dice.choice(RETRIED)(seen)
    printed = next(each for each in (server.run(*command) for _ in range(5)) if each.status == 0)
    assert moves() == moves("clean") and len(moves()) == 3
    assert printed.json["summary"]["spent_usd"] == pytest.approx(server.ledger_usd, abs=CALL_USD)
    assert printed.json["summary"]["spent_usd"] > printed.json["summary"]["cost_usd"]


@pytest.mark.parametrize(
    ("spec", "cached"), [("openrouter:anthropic/claude-sonnet-5-5", True), ("openrouter:x/m", False)]
)
def test_openrouter_asks_only_anthropic_to_cache_the_system_text(server, spec, cached):
    server.run("micromouse", spec=spec)
    system, user = server.seen[0].body["messages"]
    assert ("cache_control" in json.dumps(system), "cache_control" in json.dumps(user)) == (cached, False)


@pytest.mark.parametrize(
    ("spec", "service", "says", "usage", "tier"),
    [
        (
            "anthropic:claude-opus-5-5",
            credentials.ANTHROPIC,
            apis.whole_message,
            apis.ANTHROPIC_USAGE,
            {"speed": "fast"},
        ),
        ("google:gemini-4-argon", credentials.GOOGLE, apis.generated, apis.GOOGLE_USAGE, {"serviceTier": "PRIORITY"}),
    ],
)
def test_a_fast_tier_has_its_own_price(server, monkeypatch, spec, service, says, usage, tier):
    monkeypatch.setattr(credentials, "SERVICES", (credentials.Service(server.url, ("A_TOKEN",), service.price_list),))
    monkeypatch.setenv("A_TOKEN", "dummy")
    model = spec.partition(":")[2]
    server.answers(*(says("t=0.5 throttle=0.5", model=model, usage=each) for each in (usage, usage | tier)))
    server.run("micromouse", spec=spec)
    assert replies()[1]["cost_usd"] >= 1.8 * replies()[0]["cost_usd"] > 0
    if "anthropic" in spec:
        assert server.seen[0].body["system"][-1]["cache_control"]["type"] == "ephemeral"
        assert "cache_control" not in json.dumps(server.seen[0].body["messages"])


def test_an_estimate_needs_no_key_and_allows_for_the_cache(succeed):
    Path("prices.json").write_text(
        '{"m": {"input_per_million": 1, "output_per_million": 0, "cache_read_per_million": 0}}'
    )
    printed = succeed("run", "micromouse", "anthropic:m", "openai:m", "--prices", "prices.json", "--estimate", "--json")
    cached, plain = printed.json["estimates"]
    assert 0.1 < cached["likely_usd"] / plain["likely_usd"] < 0.4 and cached["cost_usd"][1] == plain["cost_usd"][1]


def test_no_timer_fires_early_where_the_systems_clock_is_coarse(monkeypatch):
    fine = time.get_clock_info("perf_counter")
    coarse = type(fine)(resolution=0.0156)
    monkeypatch.setattr(time, "get_clock_info", lambda name: coarse if name == "monotonic" else fine)

    async def fires_early(time_limit):
        started = time.perf_counter()
        with suppress(TimeoutError):
            async with time_limit(0.015):
                while True:  # noqa: ASYNC110
                    await asyncio.sleep(0)
        return time.perf_counter() - started < 0.014

    assert asyncio.run(fires_early(asyncio.timeout)) and not asyncio.run(fires_early(clock.time_limit))
