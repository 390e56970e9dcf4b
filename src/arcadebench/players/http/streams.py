"""Puts each provider's stream of events together into the answer that it would have sent in one piece.

One that broke off lacks its stop reason, and keeps whatever usage and error came.
"""

import re
from collections.abc import Callable
from typing import Any

import httpx2

from arcadebench.contract.player import Transient
from arcadebench.players.http.parsing import dig, objects, parse_json, text_or_none

Event = dict[str, Any]
Fold = Callable[[list[Event]], Event]
_WRITTEN = re.compile(rb'"(?:content|text|thinking|reasoning\w*|delta)": ?"((?:[^"\\]+|\\.)*+)')
_LOOP_PIECES = 25


def written_chars(content: bytearray) -> int:
    """About how much the model wrote in a stream of any provider's, however that ended."""
    return sum(map(len, _WRITTEN.findall(content)))


def read_events(content: bytes) -> list[Event]:
    """A damaged event becomes an error, so that the rest is paid for and not played."""
    whole = content + b"\n\n"  # some servers do not end their last event
    kind, request = {"content-type": "text/event-stream"}, httpx2.Request("POST", "/")
    source = httpx2.EventSource(httpx2.Response(200, headers=kind, content=whole, request=request), None)
    return objects([_read_event(data) for event in source if (data := event.data.strip())])


def _read_event(data: str) -> Any:
    try:
        return {"done": True} if data == "[DONE]" else parse_json("The stream", data.encode())
    except Transient:
        return {"error": {"message": "its stream broke off, or holds an event that is not JSON"}}


def content_text(content: Any, kind: str = "text") -> str:
    """A chat message's content is text, null, or a list of parts. A part of thinking holds the same again."""
    if not isinstance(content, list):
        return text_or_none(content) or "" if kind == "text" else ""
    parts = (part.get(kind, part.get("text")) for part in objects(content) if part.get("type") == kind)
    return "".join(map(content_text, parts))


def reasoning_text(message: Any) -> str:
    named = text_or_none(dig(message, "reasoning")) or text_or_none(dig(message, "reasoning_content"))
    return named or content_text(dig(message, "content"), "thinking")


def fold_completion(events: list[Event]) -> Event:
    choices = [choice for event in events for choice in objects(event.get("choices"))[:1]]
    deltas = objects([choice.get("delta") or choice.get("message") for choice in choices])
    said, thought = [content_text(delta.get("content")) for delta in deltas], list(map(reasoning_text, deltas))
    message = {"content": "".join(said), "reasoning": "".join(thought), "refusal": joined(deltas, "refusal")}
    choice = _latest(choices)
    last = [piece.strip() for piece in map(str.__add__, thought, said) if piece][-_LOOP_PIECES:]
    if last == last[:1] * _LOOP_PIECES != []:  # Ollama ends a reply that repeats itself, and gives no reason
        choice.setdefault("finish_reason", "length")
    choice["logprobs"] = {"content": [token for each in choices for token in objects(dig(each, "logprobs", "content"))]}
    choice["message"] = message if choice.get("finish_reason") else None
    whole = _latest(events)
    return whole | {
        "choices": [choice],
        "usage": whole.get("usage") or dig(whole, "x_groq", "usage") or choice.get("usage"),
    }


def fold_response(events: list[Event]) -> Event:
    """OpenAI's last event holds the whole response. Some gateways leave its items out."""
    whole = _latest(objects([event.get("response") for event in events]))
    items = [event.get("item") for event in events if event.get("type") == "response.output_item.done"]
    errors = (event.get("error") or event for event in events if event.get("error") or event.get("type") == "error")
    return whole | {"output": whole.get("output") or items, "error": whole.get("error") or next(errors, None)}


def fold_message(events: list[Event]) -> Event:
    """Anthropic's."""
    start = _latest(objects([event.get("message") for event in events]))
    ending = _latest(objects([event.get("delta") for event in events if event.get("type") == "message_delta"]))
    content = objects([event.get("content_block") or event.get("delta") for event in events if "index" in event])
    usage = _latest(objects([holder.get("usage") for holder in (start, *events)]))
    return start | ending | {"content": content, "usage": usage, "error": _latest(events).get("error")}


def fold_generated(events: list[Event]) -> Event:
    """Gemini's."""
    candidates = [candidate for event in events for candidate in objects(event.get("candidates"))[:1]]
    parts = [part for candidate in candidates for part in objects(dig(candidate, "content", "parts"))]
    candidate = _latest(candidates) | {"content": {"parts": parts}}
    return _latest(events) | ({"candidates": [candidate]} if candidates else {})


def _latest(parts: list[Event]) -> Event:
    return {name: value for part in parts for name, value in part.items() if value not in (None, "", {})}


def joined(parts: list[Event], name: str) -> str:
    return "".join(text_or_none(part.get(name)) or "" for part in parts)
