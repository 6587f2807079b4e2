"""A server on loopback that speaks each provider's wire format, from a script."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, DROP = object(), object()


@dataclass
class Says:
    """A good reply of 100 tokens in and 20 out. A dict is sent as a call of the tool."""

    content: str | dict
    ending: str = "complete"


@dataclass
class Raw:
    status: int
    body: str | dict
    headers: dict = field(default_factory=dict)


def failure(status, message, **headers):
    return Raw(status, {"error": {"code": status, "message": message, "type": "error"}}, headers)


@dataclass
class Heard:
    path: str
    headers: dict
    body: dict


def _openai(says):
    message = {"role": "assistant", "content": says.content}
    if isinstance(says.content, dict):
        function = {"name": "reply", "arguments": json.dumps(says.content)}
        call = {"id": "c1", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    reason = {"complete": "stop", "cut_off": "length", "declined": "content_filter"}[says.ending]
    return {
        "id": "r1", "object": "chat.completion", "created": 1, "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }  # fmt: skip


def _anthropic(says):
    block = {"type": "text", "text": says.content}
    if isinstance(says.content, dict):
        block = {"type": "tool_use", "id": "c1", "name": "reply", "input": says.content}
    reason = {"complete": "end_turn", "cut_off": "max_tokens", "declined": "refusal"}[says.ending]
    return {
        "id": "r1", "type": "message", "role": "assistant", "model": "m", "content": [block],
        "stop_reason": reason, "usage": {"input_tokens": 100, "output_tokens": 20},
    }  # fmt: skip


def _gemini(says):
    part = {"text": says.content}
    if isinstance(says.content, dict):
        part = {"functionCall": {"name": "reply", "args": says.content}}
    reason = {"complete": "STOP", "cut_off": "MAX_TOKENS", "declined": "SAFETY"}[says.ending]
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 20},
        "modelVersion": "m",
    }


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.heard.append(Heard(self.path, headers, body))
        answer = self.server.script.pop(0) if self.server.script else failure(400, "script ended")
        if answer is HANG:
            self.server.closing.wait()
        if answer is HANG or answer is DROP:
            return
        if isinstance(answer, Says):
            wires = {"/chat/completions": _openai, "/messages": _anthropic, ":generate": _gemini}
            answer = Raw(200, next(wires[end] for end in wires if end in self.path)(answer))
        is_json = isinstance(answer.body, dict)
        data = (json.dumps(answer.body) if is_json else answer.body).encode()
        self.send_response(answer.status)
        self.send_header("content-type", "application/json" if is_json else "text/html")
        self.send_header("content-length", str(len(data)))
        for name, value in answer.headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(*script):
    """The server has `url`, and `heard`: the requests so far."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.script, server.heard, server.closing = list(script), [], threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=(0.005,))
    thread.start()
    try:
        yield server
    finally:
        server.closing.set()
        server.shutdown()
        thread.join()
        server.server_close()
