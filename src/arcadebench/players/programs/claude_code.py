"""`claude-code:MODEL`: Claude Code on the user's subscription, with every tool off."""

import json
import os
import re
from typing import Any

from msgspec.structs import replace

from arcadebench.contract.player import Answer, Failure, Fatal, Filtered, Prompt, RateLimited, Stop, Transient
from arcadebench.errors import BadInput
from arcadebench.options import Named
from arcadebench.players.http.credentials import optional_key
from arcadebench.players.http.errors import is_filtered, usage_limit
from arcadebench.players.http.parsing import amount_or_none, dig, model_or_none, objects, text_or_none, usage_or_none
from arcadebench.players.pricing.prices import count_tokens
from arcadebench.players.programs.base import MOST_OUTPUT_TOKENS, Output, Program
from arcadebench.util.text import excerpt

EFFORTS = ("low", "medium", "high", "xhigh", "max")
_LOGIN_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_NO_SETTINGS = ("--safe-mode", "--setting-sources", "")
_ARGUMENTS = (
    "-p",
    *("--output-format", "stream-json", "--verbose"),
    *("--tools", "", "--strict-mcp-config", "--disable-slash-commands", "--no-chrome"),
    *(*_NO_SETTINGS, "--no-session-persistence"),
    *("--system-prompt-file", "../system.txt"),
)
_SETTINGS = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or @NAME in a prompt uploads that file
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
}


class ClaudeCode(Program):
    price_list = "anthropic"
    takes = "instructions", "effort", "max_tokens"

    def __init__(self, named: Named) -> None:
        kind, _, options, _ = named
        options.check_effort(f"{kind}:", EFFORTS)
        if (options.max_tokens or 0) > MOST_OUTPUT_TOKENS:
            raise BadInput(f"{kind}: takes a --max-tokens of at most {MOST_OUTPUT_TOKENS}.")
        super().__init__(named, name="claude", package="@anthropic-ai/claude-code")
        self.traits = replace(self.traits, may_report_cost=True, caches_system=True)
        own = {
            _LOGIN_TOKEN: optional_key(_LOGIN_TOKEN),
            "CLAUDE_CONFIG_DIR": self.folder_variable("CLAUDE_CONFIG_DIR"),
            "CLAUDE_CODE_GIT_BASH_PATH": os.environ.get("CLAUDE_CODE_GIT_BASH_PATH"),
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": options.max_tokens,
        }
        self.environment |= _SETTINGS | {variable: str(value) for variable, value in own.items() if value}

    async def billed_login(self) -> str | None:
        output = await self.inquire(*_NO_SETTINGS, "auth", "status", "--json")
        method = re.search(r'"authMethod":\s*"(.*?)"', output.stdout)
        if method is None:
            return str(self.no_result(output))
        return None if method[1] in ("claude.ai", "oauth_token", "none") else method[1].replace("api_key", "an API key")

    async def reply(self, prompt: Prompt) -> Answer:
        """The schema stays out, because Claude Code would offer a tool for it."""
        effort = ["--effort", self.options.effort] if self.options.effort else []
        arguments = [*_ARGUMENTS, "--model", self.model, *effort]
        given = prompt.prompt
        if prompt.images:
            arguments += ["--input-format", "stream-json"]
            sources = [{"type": "base64", "media_type": "image/png", "data": data} for data in prompt.base64_images()]
            content = [*({"type": "image", "source": source} for source in sources), {"type": "text", "text": given}]
            given = json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"
        return self._read(await self.run(arguments, given, {"system.txt": prompt.system}))

    def _read(self, output: Output) -> Answer:
        events = output.events()
        for event in events:
            if event.get("subtype") == "init" and (offered := event.get("tools") or event.get("mcp_servers")):
                raise self.tool_failure("offered", offered)
        result = next((event for event in reversed(events) if event.get("type") == "result"), None)
        if result is None:
            raise self.no_result(output)
        stop = _stop(result, events)
        failed = output.status or result.get("is_error") or result.get("subtype") != "success"
        said = [event.get("message") for event in events if event.get("type") == "assistant"]
        blocks = [block for message in said for block in objects(dig(message, "content"))]
        used_tool = any(str(block.get("type")).endswith("tool_use") for block in blocks)
        # After a cut-off, a refusal or an empty reply it asks again by itself. No other player gets that second try.
        is_whole = not (failed or used_tool or result.get("permission_denials")) and result.get("num_turns") == 1
        models = result["modelUsage"] if isinstance(result.get("modelUsage"), dict) else {}
        at_list_price = models and all(dig(entry, "costBasis") == "list" for entry in models.values())
        names = [dig(message, "model") for message in said] + list(models)
        answer = Answer(
            text=(text_or_none(result.get("result")) or "") if is_whole else "",
            reasoning="\n".join(filter(None, (text_or_none(block.get("thinking")) for block in blocks))) or None,
            stop=stop,
            model=next((model_or_none(name) for name in names if name and name != "<synthetic>"), None),
            usage=usage_or_none(result.get("usage")),
            cost_usd=(amount_or_none(result.get("total_cost_usd")) or None) if at_list_price else None,
        )
        if self.options.max_cost is None and count_tokens(answer.usage) and _is_past_the_plan(events):
            raise Fatal(
                "Claude Code is now billing extra usage, beyond your plan. "
                "Wait until the plan's limit resets, or give --max-cost to pay up to that much."
            ).billing(answer)
        if (failed and not _is_the_models_doing(result)) or not result.get("num_turns"):
            failure = _failure(result, events).complaining(str(result.get("result")))
            raise failure.billing(answer if count_tokens(answer.usage) else None)
        if dropped := next((text for text in _own_notices(said) if "image" in text), None):
            # It has asked again without the image, so this reply is a blind one.
            raise Fatal(f"Claude Code says: {excerpt(dropped)}").complaining(dropped).billing(answer)
        return answer


def _is_past_the_plan(events: list[dict[str, Any]]) -> bool:
    return any(dig(event, "rate_limit_info", flag) for event in events for flag in ("isUsingOverage", "overageInUse"))


def _own_notices(messages: list[Any]) -> list[str]:
    own = (message for message in messages if dig(message, "model") == "<synthetic>")
    texts = (str(block.get("text")) for message in own for block in objects(message.get("content")))
    return [text for text in texts if text.startswith("API Error")]


def _is_the_models_doing(result: dict[str, Any]) -> bool:
    return result.get("api_error") == "max_output_tokens" or result.get("stop_reason") == "refusal"


def _stop(result: dict[str, Any], events: list[dict[str, Any]]) -> Stop:
    nudges = [event for event in events if event.get("type") == "user"]
    if result.get("stop_reason") == "refusal" or any(nudge.get("refusal_retry") for nudge in nudges):
        return "refusal"
    cut = result.get("api_error") == "max_output_tokens" or result.get("stop_reason") == "max_tokens"
    return "length" if cut or any("token limit" in str(nudge) for nudge in nudges) else "ok"


def _failure(result: dict[str, Any], events: list[dict[str, Any]]) -> Failure:
    said = f"Claude Code says: {excerpt(str(result.get('result') or result.get('subtype')), 400).rstrip('.')}"
    status, error = result.get("api_error_status"), result.get("api_error")
    if error == "usage_limit_reached":
        resets = (dig(event, "rate_limit_info", "resetsAt") for event in reversed(events))
        return usage_limit(said, next(filter(None, resets), None))
    if status in (400, 403) and is_filtered(said):
        return Filtered(said)
    if error == "no_credential" or status in (401, 403):
        return Fatal(f"{said}. Run `claude` and log in with your subscription. An API key is never passed on to it.")
    if status == 429:
        return RateLimited(said)
    if not result.get("num_turns"):
        return Fatal(f"{said}. It did not ask the model.")
    return Fatal(f"{said}.") if status in (400, 402, 404, 413) else Transient(said)
