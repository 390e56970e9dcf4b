"""What holds for every chat API, each through its real client, and then the quirks of chat servers."""

import asyncio
import threading

import pytest

from arcadebench.contract.adapter import as_prompt
from arcadebench.contract.player import Fatal, RateLimited, Starting, Transient
from arcadebench.errors import BadInput
from arcadebench.players.forms import DEFAULT_MAX_TOKENS
from arcadebench.players.http.parsing import dig
from tests.players import apis
from tests.players.apis import CHAT_USAGE, Raw, completion
from tests.players.asking import COST_AT_RATES, PROMPT, QUESTION, RATES, ask, choose, opened, reply

# For each player: its answers, its usage, its route, and where its request holds the effort, the cap and the schema.
PROTOCOLS = {
    "chat:m": (
        (completion, CHAT_USAGE, "/v1/chat/completions"),
        ("reasoning_effort", "max_tokens", "response_format.json_schema.schema"),
    ),
    "openrouter:openai/gpt-6-luna": (
        (completion, CHAT_USAGE, "/v1/chat/completions"),
        ("reasoning.effort", "max_tokens", "response_format.json_schema.schema"),
    ),
    "openai:gpt-6.2-sol": (
        (apis.response, apis.RESPONSES_USAGE, "/v1/responses"),
        ("reasoning.effort", "max_output_tokens", "text.format.schema"),
    ),
    "anthropic:claude-sonnet-5-5": (
        (apis.message, apis.ANTHROPIC_USAGE, "/v1/messages"),
        ("output_config.effort", "max_tokens", "output_config.format.schema"),
    ),
    "google:gemini-3.8-flash": (
        (apis.generated, apis.GOOGLE_USAGE, "/v1beta/models/gemini-3.8-flash:generateContent"),
        (
            "generationConfig.thinkingConfig.thinking_level",
            "generationConfig.maxOutputTokens",
            "generationConfig.responseJsonSchema",
        ),
    ),
}


@pytest.mark.parametrize("spec", PROTOCOLS)
class TestEveryProtocol:
    @pytest.fixture(autouse=True)
    def protocol(self, spec):
        (self.says, self.usage, self.route), self.paths = PROTOCOLS[spec]

    def sent(self, api):
        return [dig(api.seen[-1].body, *path.split(".")) for path in self.paths]

    async def test_a_reply_keeps_text_reasoning_version_raw_usage_and_cost(self, spec, api, price_table):
        api.answers(self.says("1 0 0.5 é", reasoning="hmm"))
        answer = await reply(spec, base_url=api.url, prices=price_table({spec: RATES}))
        assert (answer.text, answer.reasoning, answer.stop, answer.model) == ("1 0 0.5 é", "hmm", "ok", "m-1")
        assert (answer.usage, answer.cost_usd, answer.cost_source) == (self.usage, COST_AT_RATES, "table")
        [seen] = api.seen
        assert seen.path.partition("?")[0] == self.route
        assert PROMPT.system in str(seen.body) and PROMPT.prompt in str(seen.body) and not seen.body.get("tools")
        assert self.sent(api) == [None, DEFAULT_MAX_TOKENS, None]

    async def test_effort_and_max_tokens_reach_the_server(self, spec, api):
        api.answers(self.says("x"))
        answer = await reply(spec, base_url=api.url, effort="xhigh", max_tokens=777)
        effort, cap, _ = self.sent(api)
        assert (effort.lower(), cap, answer.usage) == ("xhigh", 777, self.usage)
        with pytest.raises(BadInput, match=r"no --effort 'bogus'.*low, medium, high"):
            await reply(spec, base_url=api.url, effort="bogus")

    async def test_a_choice_is_asked_for_with_a_schema(self, spec, api):
        api.answers(self.says('{"choice": "down"}'))
        answer = await choose(spec, base_url=api.url)
        assert (answer.choice, answer.text) == ("down", '{"choice": "down"}')
        assert self.sent(api)[2]["properties"]["choice"]["enum"] == ["down", "left", "up"]
        assert repr(as_prompt(QUESTION).prompt) in str(api.seen[0].body)

    @pytest.mark.parametrize(
        ("text", "stop"),
        [
            (None, "length"),
            (None, "ok"),
            (None, "refusal"),
            ('{"choice": "up"}', "length"),
            ('<think>{"choice": "up"}', "ok"),
            ('<thinking>{"choice": "up"}', "ok"),
            ('<think>{"choice": "up"}</think>', "ok"),
            ("Not up, I think", "ok"),
        ],
    )
    async def test_an_unusable_reply_is_one_priced_answer_and_no_choice(self, spec, api, price_table, text, stop):
        api.answers(self.says(text, stop))
        answer = await choose(spec, base_url=api.url, prices=price_table({spec: RATES}))
        assert (answer.choice, answer.stop, answer.cost_usd, len(api.seen)) == (None, stop, COST_AT_RATES, 1)

    @pytest.mark.parametrize(
        ("answer", "kind", "words"),
        [
            (Raw({"error": {"message": "boom"}}, 500), Transient, "HTTP 500: boom"),
            (Raw({"type": "error", "error": {"type": "overloaded_error"}}, 529), Transient, "overloaded"),
            (Raw({"error": {"message": "Loading model"}}, 503), Starting, "Loading"),
            (Raw({"error": {"code": "insufficient_quota"}}, 429), Fatal, "quota is spent"),
            (Raw({"error": {"message": "no credit"}}, 402), Fatal, "credit"),
            (Raw({"error": "no such model"}, 404), Fatal, "model's name"),
            (Raw({"error": {"message": "bad effort"}}, 400), Fatal, "bad effort"),
            (Raw("", 307, {"Location": "/elsewhere"}), Fatal, "Redirects"),
            (Raw({"error": {"code": 502, "message": "upstream died"}}), Transient, "upstream died"),
            (Raw({"error": {"code": 429, "message": "slow down"}}), RateLimited, "slow down"),
            (Raw("<html>Log in</html>"), Transient, "HTML"),
            (Raw({}), Transient, "127.0.0.1"),
            (Raw([1]), Transient, "127.0.0.1"),
        ],
    )
    async def test_a_failure_is_typed_and_is_not_retried(self, spec, api, answer, kind, words):
        api.answers(answer)
        with pytest.raises(kind, match=words):
            await reply(spec, base_url=api.url)
        assert len(api.seen) == 1

    async def test_a_rate_limit_passes_on_its_wait(self, spec, api):
        api.answers(Raw({}, 429, {"Retry-After": 300}))
        with pytest.raises(RateLimited) as failure:
            await reply(spec, base_url=api.url)
        assert (failure.value.retry_after_s, len(api.seen)) == (300, 1)

    async def test_a_server_that_is_gone_is_an_outage(self, spec):
        with apis.MockApi() as gone:
            pass
        with pytest.raises(Transient, match="Cannot connect"):
            await reply(spec, base_url=gone.url)

    async def test_missing_usage_has_no_cost(self, spec, api, price_table):
        api.answers(self.says("x", usage={"output_tokens": 0, "input_tokens": 0} if "anthropic" in spec else None))
        answer = await reply(spec, base_url=api.url, prices=price_table({spec: RATES}))
        assert (answer.text, answer.cost_usd, answer.cost_source) == ("x", None, None)

    async def test_only_a_named_key_goes_to_another_host_and_no_echo_of_it_comes_back(self, spec, api, monkeypatch):
        for variable in ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OPENROUTER"):
            monkeypatch.setenv(f"{variable}_API_KEY", "usual-secret")
        for variable in ("ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
            monkeypatch.setenv(variable, "usual-secret")
        monkeypatch.setenv("MINE", "canary-4f9a1c")
        api.answers(Raw({}, 401), self.says("Yours is canary-4f9a1c"), lambda seen: Raw(str(seen.headers)[-250:], 401))
        with pytest.raises(Fatal, match="--api-key-env"):
            await reply(spec, base_url=api.url)
        assert not {"authorization", "x-api-key", "x-goog-api-key"} & set(api.seen[0].headers)
        assert (await reply(spec, base_url=api.url, api_key_env="MINE")).text == "Yours is [secret]"
        with pytest.raises(Fatal, match="check MINE") as failure:
            await reply(spec, base_url=api.url, api_key_env="MINE")
        assert "canary" not in str(failure.value)
        assert "canary-4f9a1c" in str(api.seen[1].headers) and "usual-secret" not in str(api.seen)

    async def test_credentials_in_the_base_url_are_sent_and_not_kept(self, spec, api):
        api.answers(self.says("x"))
        async with opened(spec, base_url=api.url.replace("//", "//me:hunter2hunter2@") + "/?key=opensesame") as player:
            await ask(player)
        assert api.seen[0].headers["authorization"] == "Basic bWU6aHVudGVyMmh1bnRlcjI="
        assert "key=opensesame" in api.seen[0].path and api.seen[0].path.startswith(self.route)
        assert "hunter2" not in player.traits.base_url and "opensesame" not in player.traits.base_url

    async def test_a_stuck_call_holds_up_no_other_and_can_be_cancelled(self, spec, api):
        release = threading.Event()

        def answer(seen):
            if "Which way?" in str(seen.body):
                release.wait(30)
                return Raw({}, 500)
            said = self.says("x")
            return said(seen) if callable(said) else said

        api.answers(answer)
        async with opened(spec, "choose", base_url=api.url) as player:
            stuck = asyncio.create_task(ask(player, QUESTION))
            answers = await asyncio.gather(*(ask(player) for _ in range(3)))
            stuck.cancel()
            with pytest.raises(asyncio.CancelledError):
                await stuck
            release.set()
            assert (await ask(player)).text == "x"
        assert [answer.usage for answer in answers] == [self.usage] * 3

    async def test_a_server_without_schemas_is_next_asked_without_one(self, spec, api):
        api.answers(Raw({"error": {"message": "response_format is unavailable"}}, 400), self.says("up"))
        async with opened(spec, "choose", base_url=api.url) as player:
            with pytest.raises(Transient, match="without a schema"):
                await ask(player, QUESTION)
            assert (await ask(player, QUESTION)).choice == "up"
        assert self.sent(api)[2] is None

    async def test_the_default_cap_gives_way_and_the_users_does_not(self, spec, api):
        too_large = Raw({"error": {"message": "'max_tokens' or 'max_completion_tokens' is too large"}}, 400)
        api.answers(too_large, self.says("x"), too_large)
        async with opened(spec, base_url=api.url) as player:
            with pytest.raises(Transient, match="own token limit"):
                await ask(player)
            assert (await ask(player)).text == "x"
            assert self.sent(api)[1] != DEFAULT_MAX_TOKENS
            with pytest.raises(Fatal, match="too large"):
                await ask(player)
        with pytest.raises(Fatal, match="too large"):
            await reply(spec, base_url=api.url, max_tokens=9000)


@pytest.mark.parametrize("spec", ["chat:m", "openrouter:a/m"])
class TestChatCompletionQuirks:
    @pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
    async def test_reasoning_in_either_field_is_kept_and_not_played(self, spec, api, field):
        api.answers(completion(None, **{field: '{"choice": "up"}'}))
        async with opened(spec, "choose", base_url=api.url) as player:
            player.form = {"schema": "none"}
            answer = await ask(player, QUESTION)
        assert (answer.choice, answer.text, answer.reasoning) == (None, "", '{"choice": "up"}')

    async def test_content_may_be_a_list_of_parts(self, spec, api):
        parts = [{"type": "thinking", "text": "up"}, {"type": "text", "text": "le"}, {"type": "text", "text": "ft"}, 3]
        api.answers(completion(parts))
        assert (await choose(spec, base_url=api.url)).choice == "left"

    async def test_a_refusal_may_have_a_field_of_its_own(self, spec, api):
        api.answers(completion(None, refusal="up"))
        answer = await choose(spec, base_url=api.url)
        assert (answer.choice, answer.stop) == (None, "refusal")

    async def test_a_reply_that_the_server_broke_off_is_an_outage(self, spec, api):
        api.answers(completion("up", "error"))
        with pytest.raises(Transient, match="finished"):
            await choose(spec, base_url=api.url)

    @pytest.mark.parametrize(
        ("more", "cost"),
        [
            ({"cost": 0.25}, 0.25),
            ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
            ({"cost": 0.25, "is_byok": True}, None),
            ({"cost": "free"}, None),
        ],
    )
    async def test_a_reported_cost_is_taken(self, spec, api, more, cost):
        api.answers(completion("x", usage=CHAT_USAGE | more))
        answer = await reply(spec, base_url=api.url)
        assert (answer.cost_usd, answer.cost_source) == (cost, cost and "reported")


async def test_the_cap_takes_the_name_that_the_server_asks_for(api):
    complaint = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    api.answers(Raw({"error": {"message": complaint}}, 400), completion("x"))
    async with opened("chat:m", base_url=api.url, max_tokens=50) as player:
        with pytest.raises(Transient, match="goes with max_completion_tokens"):
            await ask(player)
        await ask(player)
    assert api.seen[1].body["max_completion_tokens"] == 50 and "max_tokens" not in api.seen[1].body


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
async def test_a_base_url_is_the_same_however_it_is_written(api, path):
    api.answers(completion("x"))
    async with opened("chat:qwen3:8b", base_url=api.url + path) as player:
        await ask(player)
    assert (player.traits.base_url, player.traits.route, player.traits.paid) == (f"{api.url}/v1", "local", False)
    assert (api.seen[0].path, api.seen[0].body["model"]) == ("/v1/chat/completions", "qwen3:8b")
