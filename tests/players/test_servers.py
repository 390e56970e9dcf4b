"""Servers that differ from the usual one, through `arcadebench run`. The run's spend is always what was served."""

import json
import re
import threading
import time
from pathlib import Path

import pytest

from arcadebench.contract.player import Fatal, RateLimited, Transient
from arcadebench.players.forms import DEFAULT_MAX_TOKENS
from arcadebench.players.http import credentials
from tests.players import apis
from tests.players.apis import WIRE_FORMS, Raw, as_asked, completion, events, is_streamed
from tests.players.asking import COST_AT_RATES, RATES, ask, corridor, opened, reply
from tests.simulated import Scripted, simulate

DRIVE = "t=0.5 throttle=1\nt=0.5 throttle=1"
CHAT, ROUTER, OPENAI, CLAUDE, GEMINI = WIRE_FORMS


def error(message, status=400, **more):
    return Raw({"error": {"message": message, **more}}, status)


class Server:
    """Answers well unless `quirk` gives something else, and counts the answers that it bills."""

    def __init__(self, api, cli, prices):
        self.api, self.cli, self.prices, self.billed = api, cli, prices, 0

    def bills(self, answer):
        self.billed += 1
        return answer

    def play(self, spec, quirk, *options, game="micromouse", status=0, in_checks=False):
        def answer(seen):
            option = re.search(r"\\n- (\w+):", json.dumps(seen.body))
            text = json.dumps({"choice": option[1]}) if game == "snake" else DRIVE
            return ((in_checks or not apis.is_check(seen.body)) and quirk(seen)) or self.bills(
                as_asked(spec, seen, text)
            )

        self.api.answers(answer)
        board = ("--clock", "paused") if game == "snake" else ("--maze", corridor(Path.cwd()))
        reach = "--base-url", self.api.url, "--prices", self.prices({spec: RATES}), "--max-cost", 5
        games = () if "--games" in options else ("--games", 1)
        printed = self.cli("run", game, spec, *board, *reach, *games, "--out", "run", "--json", *options)
        assert printed.status == status, printed.err
        assert (printed.json["summary"]["spent_usd"] or 0) == pytest.approx(self.billed * COST_AT_RATES)
        self.said = " ".join(printed.err.split())
        self.form = json.loads(Path("run/run.json").read_bytes()).get("form", {}) if Path("run").exists() else None
        return printed.json["games"]

    def first(self, *answers):
        """A quirk that gives these billed answers first."""
        waiting = list(answers)
        return lambda _: waiting and self.bills(waiting.pop(0))


@pytest.fixture
def server(api, cli, here, price_table, quick_retries):
    return Server(api, cli, price_table)


@pytest.mark.parametrize("spec", WIRE_FORMS)
class TestStreams:
    def test_a_paused_game_is_streamed(self, spec, server):
        [game] = server.play(spec, lambda _: None)
        assert game["reached"] and all(map(is_streamed, server.api.seen)) and server.form == {}

    @pytest.mark.parametrize("stop", ["ok", "length", "refusal"])
    async def test_a_stream_and_a_whole_answer_to_it_read_alike(self, spec, stop, api):
        says, stream = WIRE_FORMS[spec]
        whole = says("é → 迷路\u2028 x", stop, reasoning="hmm hmm")
        api.answers(whole, stream(whole))
        async with opened(spec, base_url=api.url) as player:
            answers = [await ask(player, paused=True) for _ in range(2)]
        one, other = ((answer.text, answer.reasoning, answer.stop, answer.model, answer.usage) for answer in answers)
        assert one == other and one[2:4] == (stop, "m-1") and player.traits.pricing.tokens(answers[1])[0] == 1000

    @pytest.mark.parametrize("hangs_up", [False, True])
    async def test_a_stream_that_breaks_off_anywhere_is_not_played(self, spec, hangs_up, api):
        says, stream = WIRE_FORMS[spec]
        text = stream(says(DRIVE)).content
        ending = re.search(r'finish_reason": "|response.completed|"end_turn"|finishReason', text).start()
        async with opened(spec, base_url=api.url) as player:
            for cut in (*range(9, ending, ending // 7), text.rindex("\n\n", 0, ending) + 2):
                api.answers(Raw(text[:cut], headers={"Content-Length": cut + hangs_up}))
                with pytest.raises(Transient):
                    await ask(player, paused=True)


@pytest.mark.parametrize(
    "spelling",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: ": waiting\n\n" + text.rstrip(),
        lambda text: text.replace('"choices":', '\ndata:"choices":'),
    ],
)
async def test_every_spelling_of_a_stream_reads_alike(api, spelling):
    api.answers(Raw(spelling(events(*apis.completion_chunks(completion(DRIVE))).content)))
    answer = await reply(CHAT, base_url=api.url)
    assert (answer.text, answer.usage) == (DRIVE, apis.CHAT_USAGE)


def has_system(seen):
    return seen.body["messages"][0]["role"] == "system"


def has_default_limit(seen):
    return str(DEFAULT_MAX_TOKENS) in json.dumps(seen.body)


def unstreamed(seen):
    return not is_streamed(seen)


TPM = "Request too large on tokens per minute (TPM): Limit 8000, Requested 66000, please reduce your message size."
NO_SYSTEM, NO_LIMIT, NO_STREAM = {"system": "user"}, {"limit": "none"}, {"stream": "never"}
REFUSALS = [
    (CHAT, has_system, Raw({"object": "error", "message": "System role not supported", "code": 400}, 400), NO_SYSTEM),
    (CHAT, has_system, error("Conversation roles must alternate user/assistant/user/assistant/...", 500), NO_SYSTEM),
    (ROUTER, has_system, error("'messages[0].role' does not support 'system' with this model."), NO_SYSTEM),
    (GEMINI, lambda seen: "systemInstruction" in seen.body, error("Developer instruction is not enabled"), NO_SYSTEM),
    (CHAT, has_default_limit, error(TPM, 413, code="rate_limit_exceeded"), NO_LIMIT),
    (OPENAI, has_default_limit, error("Request too large for m on tokens per min (TPM): Limit 30000", 429), NO_LIMIT),
    (CLAUDE, has_default_limit, error("max_tokens: 64000 > 32000, which is the maximum allowed"), NO_LIMIT),
    (
        CHAT,
        lambda seen: "max_tokens" in seen.body,
        error("Unknown parameter: max_tokens"),
        {"limit_field": "max_completion_tokens"},
    ),
    (CHAT, is_streamed, error("Streaming is not implemented", 501), NO_STREAM),
    (CHAT, lambda seen: "stream_options" in seen.body, error("Extra inputs: stream_options", 422), NO_STREAM),
    (OPENAI, is_streamed, error("Your organization must be verified to stream this model."), NO_STREAM),
    (
        OPENAI,
        lambda seen: "summary" in seen.body.get("reasoning", {}),
        error("Be verified to generate reasoning summaries"),
        {"reasoning_summary": "none"},
    ),
]


@pytest.mark.parametrize(("spec", "when", "refusal", "form"), REFUSALS)
def test_a_refused_form_is_found_once_told_and_recorded(server, spec, when, refusal, form):
    [game] = server.play(spec, lambda seen: when(seen) and refusal)
    assert game["reached"] and game["retries"] == 0 and server.form == form
    assert sum(map(bool, map(when, server.api.seen))) == server.said.count("To suit the server") == 1
    first, later = (json.dumps(seen.body) for seen in server.api.seen[:2])
    assert abs(len(first) - len(later)) < 200, "no text is lost"


def test_timed_requests_stream_where_they_must_and_a_resumed_run_starts_from_the_form(server):
    def quirk(seen):
        if unstreamed(seen):
            return error("parameter.enable_thinking must be set to false for non-streaming calls")
        return "stream_options" in seen.body and error("Unknown field: stream_options")

    server.play(CHAT, quirk, "--games", 1, "--clock", "fast", game="snake")
    assert server.form == {"stream": "always", "stream_options": "none"}
    server.play(CHAT, quirk, "--games", 2, "--clock", "fast", game="snake")
    assert len(server.api.seen + server.api.checks) == server.billed + 2


def test_the_first_paused_request_goes_alone(server):
    def quirk(seen):
        return is_streamed(seen) and not time.sleep(0.05) and error("stream=true is not supported")

    games = server.play(CHAT, quirk, "--games", 3, "--parallel", 3, game="snake")
    assert [game["late"] for game in games] == [0] * 3 and len(server.api.seen + server.api.checks) == server.billed + 1


def test_a_server_whose_streams_give_no_stop_reason_is_asked_without_them(server):
    unsure = Raw(events(*apis.completion_chunks(completion("t=0.5 brake=1", None))).content + "data: [DONE]\n\n")
    [game] = server.play(CHAT, lambda seen: is_streamed(seen) and server.bills(unsure), in_checks=True)
    assert (game["retries"], server.form, len(server.api.seen)) == (0, NO_STREAM, game["replies"])


def test_a_form_that_brought_no_answer_is_not_kept(server):
    server.play(CHAT, lambda _: error("No stream for you, and no system role"), status=1)
    assert (server.form, len(server.api.seen)) == ({}, 4)


def test_a_schema_that_sends_the_answer_to_the_reasoning_is_given_up_and_paid_for(server):
    hidden = completion("", reasoning_content='{"choice": "down"}')
    [game] = server.play(CHAT, lambda seen: "response_format" in seen.body and server.bills(hidden), game="snake")
    assert (game["late"], server.form) == (0, {"schema": "none"})


@pytest.mark.parametrize(
    ("refusal", "options"),
    [
        (error("This request requires more credits, or fewer max_tokens. You can only afford 30000.", 402), ()),
        (error(TPM, 413), ("--max-tokens", 9000)),
    ],
)
def test_a_limit_that_cannot_give_way_names_its_option(server, refusal, options):
    server.play(ROUTER, lambda _: refusal, *options, status=1)
    assert "--max-tokens" in server.said and "is spent" not in server.said and len(server.api.seen) == 1


@pytest.mark.parametrize(
    ("spec", "refusal"),
    [
        (CHAT, error("The response was filtered due to the prompt.", code="content_filter")),
        (CHAT, error("Content Exists Risk")),
        (ROUTER, error("This model requires moderation. Your input was flagged.", 403, metadata={"reasons": ["x"]})),
        (OPENAI, events({"type": "error", "code": "invalid_prompt", "message": "Invalid prompt"})),
        (CLAUDE, error("Output blocked by content filtering policy")),
    ],
)
def test_a_filtered_prompt_is_a_refusal_and_the_game_goes_on(server, spec, refusal):
    [game] = server.play(spec, lambda _: len(server.api.seen) == 2 and refusal)
    assert game["reached"] and game["retries"] == 1


@pytest.mark.parametrize(
    ("spec", "answer", "retries"),
    [
        *((GEMINI, apis.generated(DRIVE, reason), 1) for reason in ("OTHER", "LANGUAGE", "MALFORMED_RESPONSE")),
        (GEMINI, apis.generated(None, "UNEXPECTED_TOOL_CALL"), 1),
        (CLAUDE, apis.whole_message(DRIVE, "schema_enforcement_failed"), 1),
        (CHAT, completion("") | {"choices": [{"finish_reason": "content_filter"}]}, 1),
        (CHAT, completion(DRIVE, "error"), 0),
        (CHAT, Raw({"error": "boom", "usage": apis.CHAT_USAGE}, 500), 0),
        (ROUTER, events(*apis.completion_chunks(completion(DRIVE)), {"error": {"code": 502}}), 0),
        (OPENAI, apis.response_stream(apis.response(DRIVE) | {"status": "failed", "error": {"code": "x"}}), 0),
        (GEMINI, events(apis.generated(DRIVE, None)), 0),
    ],
)
def test_whatever_came_with_usage_is_paid_for(server, spec, answer, retries):
    [game] = server.play(spec, server.first(answer))
    assert (game["retries"], len(server.api.seen)) == (retries, game["replies"] + 1)


def hop(text, token="aG9w"):
    whole = apis.generated(text, "CONTINUATION")
    whole["candidates"][0]["continuationToken"] = token
    return events(*apis.generated_chunks(whole))


def test_geminis_hop_is_followed_and_paid_for(server):
    [game] = server.play(GEMINI, server.first(hop("t=0.5 thr"), apis.generated("ottle=1")))
    assert game["retries"] == 0 and server.api.seen[1].body["continuationToken"] == "aG9w"
    assert len(server.api.seen) == game["replies"] + 1


async def test_geminis_hops_end_at_the_token_limit(api, price_table):
    api.answers(hop("x"))
    answer = await reply(GEMINI, base_url=api.url, max_tokens=120, prices=price_table({GEMINI: RATES}))
    assert (answer.stop, answer.text, answer.cost_usd) == ("length", "xxx", pytest.approx(3 * COST_AT_RATES))


def test_a_request_that_timed_out_is_charged_the_usual_cost(server):
    over = threading.Event()

    def quirk(_):
        return len(server.api.seen) == 2 and server.bills(True) and over.wait(10) and Raw({})

    server.play(ROUTER, quirk, "--timeout", 0.5)
    over.set()


def test_a_first_request_that_timed_out_is_charged_by_its_length(api, cli, here, price_table, quick_retries):
    api.answers(lambda _: time.sleep(0.3))
    options = "--base-url", api.url, "--prices", price_table({CHAT: RATES}), "--timeout", 0.05, "--games", 1
    printed = cli("run", "micromouse", CHAT, *options, "--json")
    assert printed.json["summary"]["spent_usd"] > 0 and printed.json["summary"]["spent_approximate"]
    assert "includes an estimate for 6 requests" in cli("run", "micromouse", CHAT, *options).out


async def test_a_stream_without_usage_is_estimated_and_is_the_last(api, price_table):
    api.answers(events(*apis.completion_chunks(completion("x" * 400))[:-1]), completion("x"))
    async with opened(CHAT, base_url=api.url, prices=price_table({CHAT: RATES})) as player:
        answers = [await ask(player, paused=True) for _ in range(2)]
    assert [answer.cost_source for answer in answers] == ["estimated", "table"] and answers[0].cost_usd > 0.001
    assert list(map(is_streamed, api.seen)) == [True, False]


@pytest.mark.parametrize(
    ("answer", "kind", "words", "wait_s"),
    [
        (
            Raw({"error": {"metadata": {"limit_source": "openrouter_in_flight_budget"}}}, 402, {"Retry-After": 7}),
            RateLimited,
            "402",
            7,
        ),
        (Raw({}, 503, {"Retry-After": 60}), Transient, "503", 60),
        (Raw({}, 529, {"Retry-After": 60}), Transient, "529", 60),
        (error("Country, region, or territory not supported", 403), Fatal, "from this region", None),
        (error("Your account was suspended under our usage policies", 403), Fatal, "forbidden", None),
        (
            Raw({"detail": [{"msg": "bad", "input": {"stream": False, "text": "flagged"}}]}, 422),
            Fatal,
            "as it is",
            None,
        ),
    ],
)
async def test_a_failure_is_given_its_true_cause(api, answer, kind, words, wait_s):
    api.answers(answer)
    with pytest.raises(kind, match=words) as failure:
        await reply(ROUTER, base_url=api.url)
    assert failure.value.retry_after_s == wait_s and "key was rejected" not in str(failure.value)


async def test_openai_keeps_nothing_summarises_its_reasoning_and_is_priced_by_its_tier(api, pose_as):
    pose_as(credentials.OPENAI)
    api.answers(apis.response("x", model="gpt-6.2-sol") | {"service_tier": "priority"})
    answer = await reply(OPENAI, base_url=api.url)
    assert (api.seen[0].body["store"], api.seen[0].body["reasoning"]["summary"]) == (False, "auto")
    assert (answer.cost_usd, answer.usage["service_tier"]) == (2 * COST_AT_RATES, "priority")


def test_an_outage_is_waited_out_for_as_long_as_the_server_asks(here):
    outage = Transient("overloaded")
    outage.retry_after_s = 60
    player = Scripted(lambda _, number: (0, DRIVE if number else outage))
    simulate("micromouse", player, maze=[corridor(here)])
    assert player.calls[1][0] - player.calls[0][0] == pytest.approx(60, abs=0.1)
