"""Each sampling option reaches the server as it was given, or is refused before anything is sent."""

import pytest

from arcadebench.contract.player import Fatal
from arcadebench.errors import BadInput
from arcadebench.options import RunOptions
from arcadebench.players.registry import make_player
from tests.players.apis import WIRE_FORMS, as_asked
from tests.players.asking import choose, reply


@pytest.mark.parametrize("spec", WIRE_FORMS)
async def test_a_chat_api_gets_them_as_given(spec, api):
    api.answers(lambda seen: as_asked(spec, seen, "x"))
    extra = {"seed": 0, "chat_template_kwargs": {"enable_thinking": False, "empty": None}}
    await reply(spec, base_url=api.url, effort="high", temperature=0, top_p=0.25, extra_body=extra)
    body = api.seen[0].body
    settings = body.get("generationConfig", body)
    assert (settings["temperature"], settings["topP" if "google" in spec else "top_p"]) == (0, 0.25)
    assert body.items() >= extra.items()


async def test_objects_merge_in_either_spelling_and_are_never_replaced(api):
    spec = "google:gemini-3.8-flash"
    api.answers(lambda seen: as_asked(spec, seen, "x"))
    await reply(spec, base_url=api.url, max_tokens=9, extra_body='{"generation_config": {"seed": 3}}')
    assert api.seen[0].body["generationConfig"].items() >= {"seed": 3, "maxOutputTokens": 9}.items()
    with pytest.raises(Fatal, match="would replace all of generationConfig"):
        await reply(spec, base_url=api.url, extra_body={"generationConfig": None})
    assert len(api.seen) == 1


async def test_the_users_own_format_goes_in_place_of_the_schema(api):
    api.answers(lambda seen: as_asked("chat:m", seen, "up"))
    await choose("chat:m", base_url=api.url, extra_body={"response_format": {"type": "json_object"}})
    assert api.seen[0].body["response_format"] == {"type": "json_object"}


@pytest.mark.parametrize("given", [{"temperature": 0}, {"top_p": 1}, {"extra_body": {"seed": 1}}])
def test_every_other_player_refuses_them(given, tmp_path):
    (tmp_path / "bot.py").touch()
    others = "http://127.0.0.1:1", print, f"python:{tmp_path}/bot.py:f", "system-one:m", "openai-decisions:m"
    for spec in (*others, "claude-code:m", "codex:m"):
        with pytest.raises(BadInput, match=f"--{next(iter(given)).replace('_', '-')} does not apply"):
            make_player(spec, RunOptions(**given), "choose")


def test_the_same_settings_are_the_same_however_they_are_written():
    as_text = RunOptions(temperature=1, extra_body='{"b": {"z": 1, "stop_token_ids": [2]}, "a": 1}')
    as_dict = RunOptions(temperature=1.0, extra_body={"a": 1, "b": {"stop_token_ids": (2,), "z": 1}})
    expected = "{'temperature': 1.0, 'extra_body': {'a': 1, 'b': {'stop_token_ids': [2], 'z': 1}}}"
    assert repr(as_text.sampling) == repr(as_dict.sampling) == expected
    assert RunOptions().sampling == RunOptions(extra_body="{}").sampling == {}


RESERVED = "model models messages input contents system systemInstruction system_instruction instructions tools Tools"
RESERVED += " toolConfig functions stream stream_options max_tokens"


@pytest.mark.parametrize(
    ("given", "words"),
    [
        *(({"temperature": bad}, "--temperature must be a number") for bad in (-1, float("nan"), "1", True)),
        ({"top_p": 1.5}, "--top-p must be a number from 0 to 1"),
        *(({"extra_body": bad}, "is not JSON") for bad in ("", "{a: 1}", '{"a": NaN}', '{"a": 1, "a": 2}', {"a": {1}})),
        ({"extra_body": "[1]"}, "one JSON object"),
        ({"extra_body": '{"a":' * 900 + "1" + "}" * 900}, "nested|not JSON"),
        ({"extra_body": {"a": "x" * 10_000}}, "at most 10,000"),
        *(({"extra_body": {name: "hunter2"}}, f"cannot set {name}") for name in RESERVED.split()),
        ({"extra_body": {"generationConfig": {"maxOutputTokens": 1}}}, "--max-tokens"),
        ({"extra_body": {"generation_config": {"topP": 1}}, "top_p": 0.5}, "so does --top-p"),
        ({"extra_body": {"reasoning": {"effort": "low"}}, "effort": "high"}, "so does --effort"),
        ({"extra_body": {"a": [{"apiKey": "hunter2"}]}}, "looks like a secret"),
        ({"extra_body": {"user": "sk-hunter2hunter2hunter2"}}, "looks like a secret"),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(given, words):
    with pytest.raises(BadInput, match=words) as refusal:
        RunOptions(**given)
    assert "hunter2" not in str(refusal.value)
