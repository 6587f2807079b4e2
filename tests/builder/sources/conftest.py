"""Generators on loopback, which answer from a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        key = self.headers.get("authorization")
        self.server.heard.append(
            SimpleNamespace(path=self.path, key=key, body=json.loads(sent or "0"))
        )
        answers = self.server.routes.get(self.path, [(404, {"detail": "Not Found"})])
        answer = answers.pop(0) if answers[1:] else answers[0]
        if answer == "hang":
            self.server.closing.wait()
            return
        status, body, *headers = answer if isinstance(answer, tuple) else (200, answer)
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        try:
            while body == "trickle" and not self.server.closing.wait(0.01):
                self.wfile.write(b" ")
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())
        except OSError:
            pass

    do_GET = do_POST = _answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve():
    """Takes each path's answers, the last of which repeats. The server has `url` and `heard`."""
    servers = []

    def start(routes):
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.routes, server.heard, server.closing = routes, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.closing.set()
        server.shutdown()
        server.server_close()
