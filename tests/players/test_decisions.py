import json

import pytest

from arcadebench.contract.player import Fatal, RateLimited, Transient
from arcadebench.errors import BadInput
from arcadebench.players.http import credentials
from tests.players.apis import Raw
from tests.players.asking import QUESTION, choose

JEV, LUNA = "system-one:jev-latest", "openai-decisions:gpt-6-luna"
USAGE = {"input_tokens": 1000, "output_tokens": 21}


def system_one(choice="up", model="jev-1.14.0", usage=USAGE):
    answer = {"type": "choice", "choice": choice, "confidence": 0.8, "probabilities": {"up": 0.9, "left": 0.11}}
    return {"model": model, "answers": {"snake": answer}, "usage": usage}


def decisions(*answers):
    return {"model": "gpt-6-luna", "answers": list(answers), "usage": USAGE}


@pytest.mark.parametrize("path", ["", "/v1/", "/v1/systemone"])
async def test_system_one(api, pose_as, path):
    pose_as(credentials.TYPESAFE)
    api.answers(system_one())
    answer = await choose(JEV, base_url=api.url + path)
    [seen] = api.seen
    assert (seen.path, seen.headers["authorization"]) == ("/v1/systemone", "Bearer the-usual-key")
    assert seen.body == {"model": "jev-latest", **QUESTION.body()}
    assert list(seen.body["questions"]["snake"]["criteria"]) == ["up", "left", "down"]
    assert (answer.choice, answer.probabilities, answer.model) == ("up", {"up": 0.9, "left": 0.11}, "jev-1.14.0")
    assert (answer.usage, answer.cost_usd, answer.cost_source) == (USAGE, 0.000042, "list")


@pytest.mark.parametrize("answer", [system_one(usage=None), system_one(model="jev-9.0.0")])
async def test_missing_usage_or_an_alias_that_moved_to_an_unlisted_model_has_no_cost(api, pose_as, answer):
    pose_as(credentials.TYPESAFE)
    api.answers(answer)
    answer = await choose(JEV, base_url=api.url)
    assert (answer.choice, answer.cost_usd, answer.cost_source) == ("up", None, None)


async def test_opper_reports_its_cost_in_a_header(api, pose_as):
    pose_as(credentials.OPPER)
    api.answers(Raw(system_one(), headers={"X-Opper-Cost": "0.00003"}))
    answer = await choose("system-one:typesafe/jev-1.14.0", base_url=f"{api.url}/v3/compat")
    assert (api.seen[0].path, answer.cost_usd, answer.cost_source) == ("/v3/compat/v1/systemone", 0.00003, "reported")


async def test_openai_decisions(api, pose_as):
    pose_as(credentials.OPENAI)
    shares = [{"value": "up", "probability": 0.25}, {"value": "down", "probability": 0.75}]
    api.answers(decisions({"type": "choice", "name": "snake", "choice": "down", "probabilities": shares}))
    answer = await choose(LUNA, base_url=f"{api.url}/v1")
    assert (answer.choice, answer.probabilities) == ("down", {"up": 0.25, "down": 0.75})
    assert (answer.cost_usd, answer.cost_source) == (0.0001, "list"), "its output is free"

    from openai import AsyncOpenAI

    choices = [{"value": option, "description": text} for option, text in QUESTION.options.items()]
    async with AsyncOpenAI(base_url=f"{api.url}/v1") as sdk:
        asked = {"type": "choice", "name": "snake", "instructions": "Which way?", "choices": choices}
        theirs = await sdk.decisions.create(model="gpt-6-luna", input=json.dumps(QUESTION.state), questions=[asked])
    ours, sdks = api.seen
    assert (ours.path, ours.body, answer.choice) == (sdks.path, sdks.body, theirs.answers[0].choice)


@pytest.mark.parametrize(
    ("answers", "stop"),
    [
        ([{"type": "refusal", "name": "snake"}], "refusal"),
        ([], "ok"),
        ([{"name": "another", "choice": "up"}], "ok"),
        ([{"choice": "up"}, {"choice": "left"}], "ok"),
        ([{"choice": True, "probabilities": 3}, None], "ok"),
    ],
)
async def test_an_answer_without_one_choice_is_kept_and_not_guessed_at(api, answers, stop):
    api.answers(decisions(*answers))
    answer = await choose(LUNA, base_url=api.url)
    assert (answer.choice, answer.stop, answer.usage) == (None, stop, USAGE)


@pytest.mark.parametrize("spec", [JEV, LUNA])
@pytest.mark.parametrize(
    ("answer", "kind", "words"),
    [
        (Raw({}, 403), Fatal, "forbidden.*--api-key-env"),
        (Raw({"error": "max_tokens_exceeded"}, 400), Fatal, "max_tokens_exceeded"),
        (Raw({"detail": [{"loc": ["body", "state"], "msg": "Field required"}]}, 422), Fatal, "Field required"),
        (Raw("File Not Found", 404), Fatal, "Check the address"),
        (Raw({}, 429), RateLimited, "429"),
        (Raw({}, 529), Transient, "529"),
        (Raw({"error": {"code": 402, "message": "Add credit"}}), Fatal, "Add credit"),
    ],
)
async def test_a_failure_is_typed_and_is_not_retried(api, spec, answer, kind, words):
    api.answers(answer)
    with pytest.raises(kind, match=words):
        await choose(spec, base_url=api.url)
    assert len(api.seen) == 1


async def test_a_wait_in_milliseconds_comes_first(api):
    api.answers(Raw({}, 429, {"retry-after-ms": 250, "retry-after": 1}))
    with pytest.raises(RateLimited) as failure:
        await choose(JEV, base_url=api.url)
    assert failure.value.retry_after_s == 0.25


@pytest.mark.parametrize("spec", [JEV, LUNA])
@pytest.mark.parametrize("option", [{"effort": "low"}, {"max_tokens": 9}])
async def test_options_that_would_not_reach_the_model_are_refused(api, spec, option):
    with pytest.raises(BadInput, match="does not apply"):
        await choose(spec, base_url=api.url, **option)
