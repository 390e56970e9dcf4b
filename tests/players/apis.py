"""A loopback server that stands in for model APIs, and each protocol's answers. Every figure in them is made up."""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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
    text = "".join(f"event: {document['type']}\ndata: {json.dumps(document)}\n\n" for document in documents)
    return Raw(text, headers={"Content-Type": "text/event-stream"})


class MockApi(ThreadingHTTPServer):
    """Gives its answers in order, and the last one from then on. One that is a function gets the request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen = []
        self._answers = deque()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answers(self, *answers):
        self._answers = deque(answers)

    def next_answer(self, seen):
        self.seen.append(seen)
        answer = self._answers.popleft() if len(self._answers) > 1 else self._answers[0]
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
        answer = self.server.next_answer(Seen(self.path, headers, body))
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
