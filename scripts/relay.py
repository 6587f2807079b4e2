"""An OpenAI-compatible server on loopback whose model is whoever reads a folder.

    python scripts/relay.py FOLDER [--port 8765]
    sceneproof ... --model NAME --base-url http://127.0.0.1:8765/v1 --timeout 1800

Each request becomes FOLDER/001/ with instructions.md, text.md, image-1.png ... and, unless it is
part of the instructions, schema.json. The request is answered once reply.txt appears beside them.
"""

import argparse
import base64
import io
import itertools
import json
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from PIL import Image

POLL = 0.25


def unpack(request: dict[str, Any], folder: Path) -> None:
    instructions: list[str] = []
    texts: list[str] = []
    numbers = itertools.count(1)
    for message in request["messages"]:
        content = message["content"]
        parts: list[Any] = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            if "image_url" in part:
                data = base64.b64decode(part["image_url"]["url"].partition(",")[2])
                Image.open(io.BytesIO(data)).save(folder / f"image-{next(numbers)}.png")
            else:
                (texts if message["role"] == "user" else instructions).append(part["text"])
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    for tool in request.get("tools", []):
        schema = tool["function"]["parameters"]
    if schema:
        (folder / "schema.json").write_text(json.dumps(schema, indent=1), encoding="utf-8")
    (folder / "instructions.md").write_text("\n\n".join(instructions), encoding="utf-8")
    # Written last: whoever sees it has the whole request.
    (folder / "text.md").write_text("\n\n".join(texts), encoding="utf-8")


def await_reply(path: Path) -> str:
    """Its text, once it has stopped growing."""
    seen = b""
    while True:
        time.sleep(POLL)
        now = path.read_bytes() if path.is_file() else b""
        if now and now == seen:
            return now.decode(errors="replace")
        seen = now


def completion(request: dict[str, Any], reply: str) -> dict[str, Any]:
    """It counts no tokens, so the caller records its own estimate."""
    message: dict[str, Any] = {"role": "assistant", "content": reply}
    for tool in request.get("tools", []):
        function = {"name": tool["function"]["name"], "arguments": reply}
        call = {"id": "call", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    return {
        "id": "relay",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": request.get("model", ""),
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
    }


def next_folder(root: Path) -> Path:
    number = 0
    while True:
        number += 1
        try:
            (root / f"{number:03}").mkdir()
        except FileExistsError:
            continue
        return root / f"{number:03}"


def server(root: Path, port: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                folder = next_folder(root)
                unpack(request, folder)
            except (ValueError, LookupError, TypeError, OSError) as error:
                self.send_error(400, explain=f"not a chat completion request: {error!r}")
                return
            print(f"waiting for {folder / 'reply.txt'}", flush=True)
            body = json.dumps(completion(request, await_reply(folder / "reply.txt"))).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    root.mkdir(parents=True, exist_ok=True)
    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=8765, help="0 takes any free one")
    arguments = parser.parse_args()
    with server(arguments.folder, arguments.port) as relay:
        print(f"--base-url http://127.0.0.1:{relay.server_port}/v1", flush=True)
        relay.serve_forever()
