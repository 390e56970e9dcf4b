"""A loopback server that stands in for model APIs, and each protocol's answers. Every figure in them is made up."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from arcadebench.players.forms import GREEDY_TOKENS


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


@dataclass
class Raw:
    content: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def events(*documents):
    names = (f"event: {document['type']}\n" if "type" in document else "" for document in documents)
    text = "".join(f"{name}data: {json.dumps(document)}\n\n" for name, document in zip(names, documents, strict=True))
    return Raw(text, headers={"Content-Type": "text/event-stream"})


def is_check(body):
    settings = body.get("generationConfig", body)
    limits = (
        settings.get(name) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
    )
    return settings.get("temperature") == 0 and GREEDY_TOKENS in limits


class MockApi(ThreadingHTTPServer):
    """Gives its answers in order, and the last one from then on. One that is a function gets the request."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen, self.checks = [], []
        self.pages, self.fetched = {}, []  # what a GET gives by its path, and the paths that were asked for
        self._answers = deque()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answers(self, *answers):
        self._answers = deque(answers)

    def next_answer(self, seen):
        """A check of which model is playing is noted apart, and uses up no answer."""
        (self.checks if is_check(seen.body) else self.seen).append(seen)
        answer = self._answers.popleft() if len(self._answers) > 1 and not is_check(seen.body) else self._answers[0]
        answer = answer(seen) if callable(answer) else answer
        return answer if isinstance(answer, Raw) else Raw(answer)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.send(self.server.next_answer(Seen(self.path, headers, body)))

    def do_GET(self):
        self.server.fetched.append(self.path)
        self.send(self.server.pages.get(self.path, Raw("404 page not found", 404)))

    def send(self, answer):
        content = (answer.content if isinstance(answer.content, str) else json.dumps(answer.content)).encode()
        self.send_response(answer.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **answer.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = answer.headers.get("Content-Length", 0) > len(content)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


# In every shape: 1,000 tokens in, 900 of them cached, and 50 out, 30 of them reasoning.
CHAT_USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 50,
    "total_tokens": 1050,
    "prompt_tokens_details": {"cached_tokens": 900},
    "completion_tokens_details": {"reasoning_tokens": 30},
}
RESPONSES_USAGE = {
    "input_tokens": 1000,
    "output_tokens": 50,
    "total_tokens": 1050,
    "input_tokens_details": {"cached_tokens": 900},
    "output_tokens_details": {"reasoning_tokens": 30},
}
ANTHROPIC_USAGE = {
    "input_tokens": 100,
    "cache_read_input_tokens": 900,
    "cache_creation_input_tokens": 0,
    "output_tokens": 50,
    "output_tokens_details": {"thinking_tokens": 30},
}
GOOGLE_USAGE = {
    "promptTokenCount": 1000,
    "cachedContentTokenCount": 900,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 30,
    "totalTokenCount": 1050,
}


def completion(text, stop="ok", *, model="m-1", usage=CHAT_USAGE, **message):
    finish = {"ok": "stop", "refusal": "content_filter"}.get(stop, stop)
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    envelope = {"id": "c", "object": "chat.completion", "created": 1, "provider": "Mock"}
    return {**envelope, "model": model, "choices": [choice], "usage": usage}


def completion_chunks(whole):
    """The reply comes three letters at a time, and the usage last."""
    [choice] = whole["choices"]
    texts = ((name, text or "") for name, text in choice["message"].items() if name != "role")
    deltas = [{name: text[start : start + 3]} for name, text in texts for start in range(0, len(text), 3)]
    parts = [*({"delta": delta, "finish_reason": None} for delta in deltas), {**choice, "message": None, "delta": {}}]
    return [*({**whole, "choices": [part], "usage": None} for part in parts), {**whole, "choices": []}]


def response_message(text, **more):
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part], **more}


def response(text, stop="ok", *, model="m-1", usage=RESPONSES_USAGE, reasoning=None):
    output = [] if text is None else [response_message(text)]
    if stop == "refusal":
        output = [response_message("", content=[{"type": "refusal", "refusal": "No."}])]
    if reasoning:
        output.insert(0, {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": reasoning}]})
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}} if stop == "length" else {}
    envelope = {"id": "resp_1", "object": "response", "created_at": 1, "status": "completed"}
    return {**envelope, "model": model, "output": output, "usage": usage, **cut}


def response_stream(whole):
    items = [{"type": "response.output_item.done", "item": item} for item in whole["output"]]
    created = {"type": "response.created", "response": {"id": whole["id"]}}
    return events(created, *items, {"type": f"response.{whole['status']}", "response": whole})


def message_events(whole):
    start = {**whole, "content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 1}}
    stream = [{"type": "message_start", "message": start}]
    for index, block in enumerate(whole["content"]):
        kind = block["type"]
        opening = block if kind == "tool_use" else {**block, kind: ""}
        stream.append({"type": "content_block_start", "index": index, "content_block": opening})
        if kind != "tool_use":
            delta = {"type": f"{kind}_delta", kind: block[kind]}
            stream.append({"type": "content_block_delta", "index": index, "delta": delta})
        stream.append({"type": "content_block_stop", "index": index})
    counts = {"output_tokens": whole["usage"]["output_tokens"]}
    ending = {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": counts}
    return [*stream, ending, {"type": "message_stop"}]


def whole_message(text, stop="ok", *, model="m-1", usage=ANTHROPIC_USAGE, reasoning=None):
    content = [{"type": "thinking", "thinking": reasoning, "signature": "s"}] if reasoning else []
    content += [] if text is None else [{"type": "text", "text": text}]
    reason = {"ok": "end_turn", "length": "max_tokens"}.get(stop, stop)
    envelope = {"id": "msg_1", "type": "message", "role": "assistant"}
    return {**envelope, "model": model, "content": content, "stop_reason": reason, "usage": usage}


def message(*arguments, **keywords):
    """Anthropic's, streamed if that was asked for."""
    whole = whole_message(*arguments, **keywords)
    return lambda seen: events(*message_events(whole)) if seen.body.get("stream") else whole


def generated(text, stop="ok", *, model="m-1", usage=GOOGLE_USAGE, reasoning=None):
    parts = [{"text": reasoning, "thought": True}] if reasoning else []
    parts += [] if text is None else [{"text": text}]
    finish = {"ok": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}.get(stop, stop)
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": finish}
    return {"candidates": [candidate], "modelVersion": model, "usageMetadata": usage}


def generated_chunks(whole):
    [candidate] = whole["candidates"]
    texts = ((part, letter) for part in candidate["content"]["parts"] for letter in part["text"])
    pieces = ({"content": {"role": "model", "parts": [{**part, "text": letter}]}} for part, letter in texts)
    ending = {**candidate, "content": {"role": "model", "parts": [{"text": ""}]}}
    return [*({"candidates": [piece]} for piece in pieces), {**whole, "candidates": [ending]}]


def is_streamed(seen):
    return bool(seen.body.get("stream")) or ":streamGenerateContent?alt=sse" in seen.path


# For each chat player: its whole answer, and that answer as a stream.
WIRE_FORMS = {
    "chat:m": (completion, lambda whole: events(*completion_chunks(whole))),
    "openrouter:openai/gpt-6-luna": (completion, lambda whole: events(*completion_chunks(whole))),
    "openai:gpt-6.2-sol": (response, response_stream),
    "anthropic:claude-sonnet-5-5": (whole_message, lambda whole: events(*message_events(whole))),
    "google:gemini-3.8-flash": (generated, lambda whole: events(*generated_chunks(whole))),
}


def as_asked(spec, seen, *arguments, **keywords):
    says, stream = WIRE_FORMS[spec]
    whole = says(*arguments, **keywords)
    return stream(whole) if is_streamed(seen) else whole
