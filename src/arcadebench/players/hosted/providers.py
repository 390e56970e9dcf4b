"""The hosted chat providers that are passed on to pydantic-ai, and how each differs.

Effort goes in each provider's own setting, because pydantic-ai drops or changes its generic one without a word.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from arcadebench.options import EFFORTS
from arcadebench.players.http import credentials
from arcadebench.players.http.parsing import dig, objects
from arcadebench.players.http.streams import Fold, fold_generated, fold_message, fold_response

if TYPE_CHECKING:
    import httpx2
    from pydantic_ai.models import Model

_KEY = "set-by-the-connection"


@dataclass(frozen=True, kw_only=True)
class Provider:
    service: credentials.Service
    connect: Callable[[str, str, "httpx2.AsyncClient"], "Model"]  # from the model's name and the base URL
    efforts: tuple[str, ...]
    effort_settings: Callable[[str, Any], dict[str, Any]]  # from the effort and the model's profile
    effort_path: str  # where the request holds it
    cap_path: str
    fold: Fold
    stop_reason: Callable[[Any], Any]  # from the whole answer. None if that is unfinished
    streamed_route: Callable[[str], str] | None = None  # where the route asks for a stream, and not the body
    always_streams: bool = False
    fallback_limit: int | None = None  # where the default token limit is refused, and a request needs one
    sampling_fields: Callable[[dict[str, Any]], dict[str, Any]] = dict  # from the options, by their own names
    image_settings: dict[str, Any] | None = None
    key_header: str = "authorization"
    own_suffix: str | None = None  # what its SDK adds to the base by itself


def _generation_config(sampling: dict[str, Any]) -> dict[str, Any]:
    return {"generationConfig": {re.sub("_(.)", lambda at: at[1].upper(), name): sampling[name] for name in sampling}}


def _openai(model: str, url: str, http: "httpx2.AsyncClient") -> "Model":
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=url, api_key=_KEY, http_client=http)
    _ = provider.client.responses  # the SDK imports each resource on first use
    return OpenAIResponsesModel(model, provider=provider)


def _anthropic(model: str, url: str, http: "httpx2.AsyncClient") -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(base_url=url, api_key=_KEY, http_client=http)
    _ = client.beta.messages
    return AnthropicModel(model, provider=AnthropicProvider(anthropic_client=client))


def _google(model: str, url: str, http: "httpx2.AsyncClient") -> "Model":
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(model, provider=GoogleProvider(base_url=url, api_key=_KEY, http_client=http))


def _anthropic_effort(effort: str, profile: Any) -> dict[str, Any]:
    """A model that pydantic-ai does not know is taken to be a new one."""
    predates_adaptive = profile.get("anthropic_supports_effort") and not profile.get(
        "anthropic_supports_adaptive_thinking"
    )
    return {"anthropic_effort": effort} | ({} if predates_adaptive else {"anthropic_thinking": {"type": "adaptive"}})


def _openai_stop(whole: Any) -> Any:
    status = dig(whole, "status")
    if status == "incomplete":
        return dig(whole, "incomplete_details", "reason") or status
    return status if status == "completed" else None


def _google_stop(whole: Any) -> Any:
    reasons = (candidate.get("finishReason") for candidate in objects(dig(whole, "candidates")))
    return next(reasons, None) or dig(whole, "promptFeedback", "blockReason")


PROVIDERS = {
    "openai": Provider(
        service=credentials.OPENAI,
        connect=_openai,
        efforts=EFFORTS,
        effort_settings=lambda effort, _: {"openai_reasoning_effort": effort},
        effort_path="reasoning.effort",
        cap_path="max_output_tokens",
        fold=fold_response,
        stop_reason=_openai_stop,
        image_settings={"detail": "high"},  # a low one would shrink it
    ),
    "anthropic": Provider(
        service=credentials.ANTHROPIC,
        connect=_anthropic,
        efforts=("low", "medium", "high", "xhigh", "max"),
        effort_settings=_anthropic_effort,
        effort_path="output_config.effort",
        cap_path="max_tokens",
        fold=fold_message,
        stop_reason=lambda whole: dig(whole, "stop_reason"),
        always_streams=True,  # as its SDK does with a limit as high as the default one
        fallback_limit=8192,
        key_header="x-api-key",
        own_suffix="/v1",
    ),
    "google": Provider(
        service=credentials.GOOGLE,
        connect=_google,
        efforts=("minimal", "low", "medium", "high", "xhigh"),
        effort_settings=lambda effort, _: {
            "google_thinking_config": {"thinking_level": effort.upper(), "include_thoughts": True}
        },
        effort_path="generationConfig.thinkingConfig.thinking_level",
        cap_path="generationConfig.maxOutputTokens",
        fold=fold_generated,
        stop_reason=_google_stop,
        streamed_route=lambda route: route.replace(":generateContent", ":streamGenerateContent?alt=sse"),
        sampling_fields=_generation_config,
        key_header="x-goog-api-key",
        own_suffix="/v1beta",
    ),
}
