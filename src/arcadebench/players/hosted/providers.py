"""`openai:`, `anthropic:` and `google:`: each one's request and answer, as its API spells them."""

import os
import re
from base64 import b64encode
from typing import Any
from urllib.parse import quote

from arcadebench.options import EFFORTS
from arcadebench.players.forms import Shaped
from arcadebench.players.hosted.base import Body, Hosted
from arcadebench.players.http import credentials
from arcadebench.players.http.parsing import dig, objects
from arcadebench.players.http.streams import fold_generated, fold_message, fold_response, joined

# OpenAI's own breakpoint lies at the end of a request, so each request would pay to write the cache, and none read it.
EXPLICIT = {"mode": "explicit"}


class OpenAI(Hosted):
    service, efforts, fold = credentials.OPENAI, EFFORTS, staticmethod(fold_response)

    @property
    def optional_parts(self) -> frozenset[str]:  # type: ignore[override]
        reasons = self.effort != "none" if self.effort else self.profile.get("openai_supports_reasoning")
        return frozenset(["summary"] if reasons and dig(self._extra, "reasoning", "summary") is None else [])

    def route(self, shaped: Shaped) -> str:
        return "/responses"

    def headers(self) -> dict[str, str]:
        accounts = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
        return {name: value for name in accounts if self.access.service and (value := os.environ.get(accounts[name]))}

    def body(self, shaped: Shaped) -> Body:
        cache, summarises = self.traits.caches_system, shaped.summary and self.optional_parts
        cached = [{"type": "input_text", "text": shaped.system, "prompt_cache_breakpoint": EXPLICIT}]
        # Not as `instructions`, which take no breakpoint, and which some models read after the prompt.
        system = [{"role": "system", "content": cached if cache else shaped.system}] if shaped.system else []
        parts = [
            {"type": "input_text", "text": part}
            if isinstance(part, str)
            else {"type": "input_image", "image_url": f"data:image/png;base64,{_base64(part)}", "detail": "high"}
            for part in shaped.parts
        ]
        earlier = [{"role": role, "content": text} for role, text in shaped.earlier()]
        schema = {"type": "json_schema", "name": "choice", "schema": shaped.schema, "strict": True}
        return {
            "model": self.model,
            "input": [*system, *earlier, {"role": "user", "content": parts}],
            "stream": shaped.stream,
            "max_output_tokens": shaped.max_tokens,
            "reasoning": {"effort": self.effort, "summary": "auto" if summarises else None},
            "text": shaped.schema and {"format": schema},
            "prompt_cache_options": EXPLICIT if cache else None,
            "store": False,  # or it would keep a private suite's prompts
        }

    def stop_reason(self, whole: Any) -> Any:
        status = dig(whole, "status")
        if status == "incomplete":
            return dig(whole, "incomplete_details", "reason") or status
        refused = any(part.get("type") == "refusal" for part in _output(whole, "message", "content"))
        return None if status != "completed" else "refusal" if refused else status

    def written(self, whole: Any) -> tuple[str, str]:
        summaries = (joined([part], "text") for part in _output(whole, "reasoning", "summary"))
        return joined(_output(whole, "message", "content"), "text"), "\n\n".join(summaries)


class Anthropic(Hosted):
    service, fold = credentials.ANTHROPIC, staticmethod(fold_message)
    efforts = ("low", "medium", "high", "xhigh", "max")
    key_header, version_path = "x-api-key", "/v1"
    always_streams = True  # as its SDK does with a limit as high as the default one

    def route(self, shaped: Shaped) -> str:
        return "/v1/messages"

    def headers(self) -> dict[str, str]:
        return {"anthropic-version": "2026-10-21"}

    def body(self, shaped: Shaped) -> Body:
        system = [{"type": "text", "text": shaped.system, "cache_control": {"type": "ephemeral"}}]
        parts = [
            {"type": "text", "text": part}
            if isinstance(part, str)
            else {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": _base64(part)}}
            for part in shaped.parts
        ]
        # It refuses a blank message.
        earlier = [{"role": role, "content": text} for role, text in shaped.earlier() if text.strip()]
        # A model that pydantic-ai does not know is taken to be a new one.
        knows = self.profile.get
        is_adaptive = knows("anthropic_supports_adaptive_thinking") or not knows("anthropic_supports_effort")
        schema = shaped.schema and {"type": "json_schema", "schema": shaped.schema}
        return {
            "model": self.model,
            "system": system if shaped.system else None,
            "messages": [*earlier, {"role": "user", "content": parts}],
            "stream": shaped.stream,
            "max_tokens": shaped.max_tokens or 8192,  # it needs a limit, even where it refuses the default one
            "output_config": {"effort": self.effort, "format": schema},
            "thinking": {"type": "adaptive"} if self.effort and is_adaptive else None,
        }

    def written(self, whole: Any) -> tuple[str, str]:
        blocks = objects(dig(whole, "content"))
        return joined(blocks, "text"), joined(blocks, "thinking")


class Google(Hosted):
    service, fold = credentials.GOOGLE, staticmethod(fold_generated)
    efforts = ("minimal", "low", "medium", "high", "xhigh")
    key_header, version_path = "x-goog-api-key", "/v1beta"
    _FILTERED = re.compile(r"SAFETY|RECITATION|BLOCKLIST|PROHIBITED_CONTENT|SPII|MODEL_ARMOR")

    def route(self, shaped: Shaped) -> str:
        name = self.model if self.model.startswith(("models/", "tunedModels/")) else f"models/{self.model}"
        return f"/v1beta/{quote(name)}:{'streamGenerateContent?alt=sse' if shaped.stream else 'generateContent'}"

    def body(self, shaped: Shaped) -> Body:
        parts = [
            {"text": part}
            if isinstance(part, str)
            else {"inlineData": {"mimeType": "image/png", "data": _base64(part)}}
            for part in shaped.parts
        ]
        earlier = [{"role": role, "parts": [{"text": text}]} for role, text in shaped.earlier("model")]
        return {
            "systemInstruction": {"parts": [{"text": shaped.system}]} if shaped.system else None,
            "contents": [*earlier, {"role": "user", "parts": parts}],
            "generationConfig": {
                "maxOutputTokens": shaped.max_tokens,
                "responseModalities": ["TEXT"],
                "responseMimeType": shaped.schema and "application/json",
                "responseJsonSchema": shaped.schema,
                "thinkingConfig": self.effort and {"thinking_level": self.effort.upper(), "include_thoughts": True},
            },
        }

    def spelled(self, sampling: Body) -> Body:
        return {"generationConfig": {re.sub("_(.)", lambda at: at[1].upper(), key): sampling[key] for key in sampling}}

    def stop_reason(self, whole: Any) -> Any:
        reason = _candidate(whole).get("finishReason")
        return (
            "refusal" if dig(whole, "promptFeedback", "blockReason") or self._FILTERED.search(str(reason)) else reason
        )

    def written(self, whole: Any) -> tuple[str, str]:
        parts = objects(dig(_candidate(whole), "content", "parts"))
        said, thought = ([part for part in parts if bool(part.get("thought")) is wanted] for wanted in (False, True))
        return joined(said, "text"), joined(thought, "text")

    def continuation(self, whole: Any) -> Body | None:
        token = _candidate(whole).get("continuationToken")
        return {"continuationToken": token} if token and self.stop_reason(whole) == "CONTINUATION" else None


def _base64(image: bytes) -> str:
    return b64encode(image).decode()


def _output(whole: Any, kind: str, field: str) -> list[Body]:
    """The parts of OpenAI's items of one kind. Commentary is no part of the answer."""
    items = (item for item in objects(dig(whole, "output")) if item.get("phase") != "commentary")
    return [part for item in items if item.get("type") == kind for part in objects(item.get(field))]


def _candidate(whole: Any) -> Body:
    return next(iter(objects(dig(whole, "candidates"))), {})
