"""OpenAI's prompt cache, on a mock that follows its guide to prompt caching."""

import json

import pytest

from arcadebench.contract.player import Prompt
from arcadebench.players.http import credentials
from arcadebench.players.pricing.prices import count_tokens
from tests.players import apis
from tests.players.asking import ask, opened

RULES = "rule " * 2000


class Cache:
    """A prefix is matched exactly, at a breakpoint. One lies at the request's end, unless the mode is explicit."""

    def __init__(self):
        self.kept = set()

    def __call__(self, seen):
        words, prefixes = (), []
        for message in seen.body.get("input") or seen.body["messages"]:
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                words += tuple(block["text"].split())
                if block.get("prompt_cache_breakpoint") == {"mode": "explicit"}:
                    prefixes.append(words)
        if seen.body.get("prompt_cache_options") != {"mode": "explicit"}:
            prefixes.append(words)
        read = max(map(len, self.kept.intersection(prefixes)), default=0)
        self.kept.update(prefixes)
        details = {"cached_tokens": read, "cache_write_tokens": max(map(len, prefixes), default=0) - read}
        if "input" in seen.body:
            usage = {"input_tokens": len(words), "output_tokens": 1, "input_tokens_details": details}
            return apis.response("x", usage=usage)
        usage = {"prompt_tokens": len(words), "completion_tokens": 1, "prompt_tokens_details": details}
        return apis.completion("x", usage=usage)


@pytest.mark.parametrize(
    ("spec", "service"),
    [
        ("openai:gpt-5.6", credentials.OPENAI),
        ("openai:gpt-6.2-sol", credentials.OPENAI),
        ("openai:gpt-7-unheard-of", credentials.OPENAI),
        ("chat:gpt-6-luna", credentials.OPENAI),
        ("openrouter:openai/gpt-6-luna", credentials.OPENROUTER),
    ],
)
async def test_the_system_text_is_written_once_and_then_read(api, pose_as, spec, service):
    pose_as(service)
    api.answers(Cache())
    async with opened(spec, base_url=api.url) as player:
        counts = [count_tokens((await ask(player, Prompt(RULES, f"Step {step}"))).usage) for step in range(3)]
    assert [(tokens.cache_write, tokens.cache_read) for tokens in counts] == [(2000, 0), (0, 2000), (0, 2000)]
    assert player.traits.caches_system


@pytest.mark.parametrize(
    ("spec", "service"),
    [
        *(
            (f"openai:{model}", credentials.OPENAI)
            for model in ("gpt-5.5", "gpt-5-mini", "gpt-4o", "o3", "gpt-oss-20b")
        ),
        ("openrouter:openai/gpt-4.1", credentials.OPENROUTER),
        ("openrouter:other/gpt-6", credentials.OPENROUTER),
        ("openai:gpt-6.2-sol", None),
        ("chat:gpt-6.2-sol", None),
    ],
)
async def test_an_older_model_or_an_unknown_server_is_sent_no_breakpoint(api, pose_as, spec, service):
    if service:
        pose_as(service)
    api.answers(Cache())
    async with opened(spec, base_url=api.url) as player:
        await ask(player, Prompt(RULES, "Step"))
    assert "cache" not in json.dumps(api.seen[0].body) and not player.traits.caches_system
