"""Requests to a generator, bounded in time, in size and in where they may go."""

import http.client
import json
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from typing import Any

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.models.addresses import without_key

_CHUNK = 1 << 16
_LONGEST_QUOTE = 200


class ServiceError(InputError):
    """A generator gave nothing usable. The text follows its name, and never holds a key."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """One would take the key to wherever it leads."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


@dataclass(frozen=True)
class Errand:
    """The requests for one thing, which share one time limit."""

    key: str | None
    seconds: float
    most_bytes: int
    started: float

    @property
    def left(self) -> float:
        return self.started + self.seconds - time.monotonic()

    @property
    def overdue(self) -> ServiceError:
        return ServiceError(f"gave no result within {wording.seconds(self.seconds)}")

    def fetch(self, url: str, body: object = None, *, with_key: bool = True) -> bytes:
        """A POST of JSON if there is a body, else a GET."""
        headers = {"User-Agent": "Sceneproof", "Content-Type": "application/json"}
        if self.key and with_key:
            headers["Authorization"] = f"Bearer {self.key}"
        data = None if body is None else json.dumps(body).encode()
        if (left := self.left) <= 0:
            raise self.overdue
        try:
            request = urllib.request.Request(url, data, headers)
            try:
                with urllib.request.build_opener(_NoRedirects).open(request, None, left) as reply:
                    return self._read(reply)
            except urllib.error.HTTPError as error:
                with error:
                    said = self.quote(self._read(error))
                failure = ServiceError(f"answered HTTP {error.code} ({said})", error.code)
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, TimeoutError):
                raise self.overdue from None
            failure = ServiceError(f"cannot be reached ({self.quote(reason)})")
        raise failure  # Out here the error, which holds the request's headers, is not chained.

    def fetch_object(self, url: str, body: object = None) -> dict[str, Any]:
        data = self.fetch(url, body)
        if not isinstance(value := _parsed(data), dict):
            raise ServiceError(f"sent something that is not a reply ({self.quote(data)})")
        return value

    def quote(self, said: object) -> str:
        """The server's own words, on one line."""
        if isinstance(said, bytes):
            said = _parsed(said) or said[: 50 * _LONGEST_QUOTE].decode(errors="replace")
        for field in ("error", "message", "text", "detail"):
            if isinstance(said, dict):
                said = said.get(field, said)
        words = " ".join(without_key(str(said), self.key).split()).rstrip(".")
        shown = "".join(filter(str.isprintable, words[:_LONGEST_QUOTE]))
        return f"{shown}…" if len(words) > _LONGEST_QUOTE else shown or "nothing"

    def _read(self, reply: Any) -> bytes:
        data = bytearray()
        while chunk := reply.read1(_CHUNK):
            data += chunk
            if len(data) > self.most_bytes:
                raise ServiceError(f"sent over {wording.number(self.most_bytes / 1e6)} MB")
            if self.left <= 0:
                raise self.overdue
        return bytes(data)


def _parsed(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
