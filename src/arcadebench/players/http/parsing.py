"""Reads the endpoint protocol's answers. A malformed optional field is dropped, and never costs a step."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from arcadebench.contract.player import OPEN_CALL, Answer, OpenCall, Question, Request, Stop, Transient
from arcadebench.util.text import excerpt, redact

MAX_ANSWER_BYTES = 4_000_000
MAX_USAGE_CHARS = 4000
MAX_MODEL_CHARS = 300
MAX_CALL_USD = 1e6
TOO_LARGE = f"sent an answer too large to read: the limit is {MAX_ANSWER_BYTES // 1_000_000} MB"
_STOPS: dict[str, Stop] = {  # servers' own names, in lower case
    **dict.fromkeys(("", "stop", "stopped", "eos", "eos_token", "end", "end_turn", "stop_sequence"), "ok"),
    **dict.fromkeys(("complete", "completed", "finished", "done", "normal", "null", "none"), "ok"),
    **dict.fromkeys(("length", "model_length", "max_tokens", "max_output_tokens", "continuation"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("content_filter", "refusal", "sensitive", "safety"), "refusal"),
}


def parse_json(where: str, content: bytes) -> Any:
    """The standard reader, because Python servers write NaN for an optional number and only it accepts that."""
    text = redact(content.decode("utf-8-sig", errors="replace"))
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        kind = "HTML" if text.lstrip().startswith("<") else "something"
        raise Transient(f"{where} answered with {kind} that is not JSON: {excerpt(text) or '(nothing)'}") from None


def read_answer(where: str, request: Request, document: Any) -> Answer:
    """`document` is an endpoint's whole answer, or the bare choice or text."""
    if isinstance(document, str):
        return Answer(choice=storable(document)) if isinstance(request, Question) else Answer(text=storable(document))
    answer = _read_choice(where, request, document) if isinstance(request, Question) else _read_reply(where, document)
    answer.reasoning = text_or_none(dig(document, "reasoning"))
    answer.model = model_or_none(dig(document, "model"))
    answer.usage = usage_or_none(dig(document, "usage"))
    answer.cost_usd = amount_or_none(dig(document, "costUsd"))
    return answer


def _read_choice(where: str, question: Question, document: Any) -> Answer:
    if dig(document, "error") and dig(document, "answers") is None and dig(document, "choice") is None:
        raise Transient(f"{where} answered with an error: {excerpt(quoted(document))}").billing(billed(document))
    entry = dig(document, "answers", question.name) or document
    choice = text_or_none(dig(entry, "choice"))
    if choice is None:
        return Answer(text=excerpt(quoted(document), 1000))
    given = dig(entry, "probabilities")
    if not (probabilities := probabilities_or_none(given, question)) and given:
        OPEN_CALL.get(OpenCall()).warning = (
            f"{where} gives probabilities that are left out: {excerpt(quoted(given))}. "
            "They should map each option to a number from 0 to 1, and add up to 1. The choice is played all the same."
        )
    return Answer(choice=choice, probabilities=probabilities)


def _read_reply(where: str, document: Any) -> Answer:
    if document is None:
        return Answer()
    if not isinstance(document, dict) or not isinstance(document.get("reply", 0), str | None):
        raise Transient(f'{where} answered without a "reply" text: {excerpt(quoted(document))}').billing(
            billed(document)
        )
    stop = document.get("stop")
    return Answer(text=storable(document["reply"] or ""), stop=stop if stop in ("length", "refusal") else "ok")


def end_answer(answer: Answer, reason: Any, *, refused: bool = False) -> Answer:
    """One that ends for an unknown reason may be half a reply, so it is cut off."""
    stop = "refusal" if refused else _STOPS.get(str(reason or "").lower())
    answer.stop = stop or "length"
    if stop is None:
        answer.error = f"A reply that ended for an unknown reason, '{excerpt(str(reason), 80)}'"
    return answer


def billed(document: Any) -> Answer | None:
    """The model, usage and reported cost in any provider's answer or error, if it has a usage or a cost."""
    usage = usage_or_none(dig(document, "usage") or dig(document, "usageMetadata")) or None
    if usage and (tier := model_or_none(dig(document, "service_tier"))):
        usage = usage | {"service_tier": tier}
    cost = amount_or_none(dig(document, "costUsd"))
    cost = reported_cost(usage, {}) if cost is None else cost
    return Answer(model=version(document), usage=usage, cost_usd=cost) if usage or cost is not None else None


def version(document: Any) -> str | None:
    return model_or_none(dig(document, "model") or dig(document, "modelVersion"))


def quoted(document: Any) -> str:
    try:
        return json.dumps(document)
    except RecursionError:
        return "(nested too deeply)"


def dig(document: Any, *keys: str) -> Any:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def storable(text: str) -> str:
    """JSON can spell half a surrogate pair, which no UTF-8 file can hold."""
    return text.encode(errors="replace").decode()


def text_or_none(value: Any) -> str | None:
    return storable(value) if isinstance(value, str) else None


def model_or_none(value: Any) -> str | None:
    return (text_or_none(value) or "")[:MAX_MODEL_CHARS] or None


def amount_or_none(value: Any) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value <= MAX_CALL_USD else None


def reported_cost(usage: Any, headers: Mapping[str, str]) -> float | None:
    """Opper gives it in a header. OpenRouter gives it in the usage, apart from what the user's own key is billed."""
    with suppress(KeyError, ValueError):
        return amount_or_none(float(headers["x-opper-cost"]))
    cost = amount_or_none(dig(usage, "cost"))
    if cost is None or dig(usage, "is_byok") is not True:
        return cost
    upstream = amount_or_none(dig(usage, "cost_details", "upstream_inference_cost"))
    return None if upstream is None else cost + upstream


def usage_or_none(value: Any) -> dict[str, Any] | None:
    return value if isinstance(value, dict) and _is_plain(value, 5) and len(str(value)) <= MAX_USAGE_CHARS else None


def _is_plain(value: Any, depth: int) -> bool:
    """Whether it can be stored and read back as it is."""
    if isinstance(value, dict | list):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    if isinstance(value, str):
        return value == storable(value)
    return math.isfinite(value) if isinstance(value, float) else value is None or abs(value) < 2**63


def probabilities_or_none(value: Any, question: Question) -> dict[str, float] | None:
    if not isinstance(value, dict):
        return None
    shares = {str(option).strip().lower(): amount_or_none(share) for option, share in value.items()}
    kept = {option: share for option in question.options if (share := shares.get(option.lower())) is not None}
    is_sound = kept and max(kept.values()) <= 1.001 and sum(kept.values()) <= 1.05  # servers round
    return kept if is_sound and all(shares.get(option.lower(), 0) is not None for option in question.options) else None
