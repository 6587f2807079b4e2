"""The sources of assets that an owner configures, and the clients of the generators."""

import base64
import http.client
import io
import ipaddress
import json
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import HTTPErrorProcessor, Request, build_opener

from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from sceneproof.basics import wording
from sceneproof.basics.errors import InputError
from sceneproof.models.settings import key_in, require_plain, without_key

IMAGE_KEY, MESH_KEY = "SCENEPROOF_IMAGE_KEY", "SCENEPROOF_MESH_KEY"
_GENERATIONS = "/images/generations"
_LONGEST_SIDE = 4096
_CHUNK = 1 << 16
_LONGEST_EXCERPT = 200


class ServiceError(InputError):
    """A generator gave nothing usable. The text follows its name, and never holds a key."""


class _PlainReplies(HTTPErrorProcessor):
    """Passes on every reply. To follow a redirect would carry the API key to another address."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


@dataclass(frozen=True)
class ServiceSession:
    """The HTTP requests for one image or mesh, which share one time limit."""

    key: str | None
    seconds: float
    most_bytes: int
    started: float = field(default_factory=time.monotonic)

    def fetch(self, url: str, body: object = None, *, with_key: bool = True) -> bytes:
        """A POST of JSON if there is a body, else a GET."""
        headers = {"User-Agent": "Sceneproof", "Content-Type": "application/json"}
        if self.key and with_key:
            headers["Authorization"] = f"Bearer {self.key}"
        data = None if body is None else json.dumps(body).encode()
        try:
            request = Request(url, data, headers)
            with build_opener(_PlainReplies).open(request, timeout=self._seconds_left()) as reply:
                content = self._read(reply)
            if 200 <= reply.status < 300:
                return content
            failure = ServiceError(f"answered HTTP {reply.status} ({self.excerpt(content)})")
        except (OSError, http.client.HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, TimeoutError):
                failure = ServiceError(f"gave no result within {wording.seconds(self.seconds)}")
            else:
                failure = ServiceError(f"cannot be reached ({self.excerpt(reason)})")
        # Raised out here so that the original error, which holds the key, is not chained.
        raise failure

    def fetch_json(self, url: str, body: object = None) -> dict[str, Any]:
        data = self.fetch(url, body)
        if not isinstance(value := _json_or_none(data), dict):
            raise ServiceError(f"sent something that is not a reply ({self.excerpt(data)})")
        return value

    def excerpt(self, text: object) -> str:
        """What the server said, on one short line and without the key."""
        if isinstance(text, bytes):
            text = _json_or_none(text) or text[: 50 * _LONGEST_EXCERPT].decode(errors="replace")
        for name in ("error", "message", "text", "detail"):
            if isinstance(text, dict):
                text = text.get(name, text)
        words = " ".join(without_key(str(text), self.key).split()).rstrip(".")
        shown = "".join(filter(str.isprintable, words[:_LONGEST_EXCERPT]))
        return f"{shown}…" if len(words) > _LONGEST_EXCERPT else shown or "nothing"

    def _read(self, reply: Any) -> bytes:
        data = bytearray()
        while chunk := reply.read1(_CHUNK):
            data += chunk
            if len(data) > self.most_bytes:
                raise ServiceError(f"sent over {wording.number(self.most_bytes / 1e6)} MB")
            self._seconds_left()  # The socket's timeout holds only for each read.
        return bytes(data)

    def _seconds_left(self) -> float:
        if (left := self.started + self.seconds - time.monotonic()) <= 0:
            raise TimeoutError
        return left


def _json_or_none(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


@dataclass(frozen=True)
class ImageService:
    """Text to image, in the manner of OpenAI's API."""

    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 120.0
    most_bytes: int = 32_000_000

    def draw(self, prompt: str) -> Image.Image:
        session = ServiceSession(self.key, self.timeout, self.most_bytes)
        base = self.url.rstrip("/").removesuffix(_GENERATIONS)
        address = f"{base}{'' if urlsplit(base).path else '/v1'}{_GENERATIONS}"
        # Some models refuse `response_format`, so either form of reply has to do.
        reply = session.fetch_json(address, {"model": self.model, "prompt": prompt, "n": 1})
        match reply.get("data"):
            case [{"b64_json": str(text)}, *_] if text:
                return _image(_from_base64(text))
            case [{"url": str(link)}, *_] if link.startswith("data:"):
                return _image(_from_base64(link))
            case [{"url": str(link)}, *_]:
                return _image(session.fetch(_permitted_link(link, address), with_key=False))
        raise ServiceError(f"sent no image ({session.excerpt(reply)})")


@dataclass(frozen=True)
class MeshService:
    """Image to 3D, in the manner of Hunyuan3D-2's server."""

    url: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 600.0
    """A job that crashed is "processing" for ever, so only this ends the wait."""
    most_bytes: int = 200_000_000
    pause: float = 2.0

    def model(self, image: Image.Image) -> bytes:
        """A binary glTF file. An address that ends in /generate is asked once, not polled."""
        session = ServiceSession(self.key, self.timeout, self.most_bytes)
        file = io.BytesIO()
        image.save(file, "PNG")
        body = {"image": base64.b64encode(file.getvalue()).decode(), "texture": True}
        base = self.url.rstrip("/").removesuffix("/send")
        if base.endswith("/generate"):
            return session.fetch(base, body)
        reply = session.fetch_json(f"{base}/send", body)
        if not isinstance(job := reply.get("uid"), str):
            raise ServiceError(f"started no job ({session.excerpt(reply)})")
        while True:
            reply = session.fetch_json(f"{base}/status/{quote(job, '', errors='replace')}")
            match reply:
                case {"status": "completed", "model_base64": str(text)}:
                    return _from_base64(text)
                case {"status": "processing" | "texturing" | "pending" | "queued"}:
                    time.sleep(self.pause)
                case _:
                    raise ServiceError(f"failed ({session.excerpt(reply)})")


def _permitted_link(link: str, service: str) -> str:
    """A link in a reply may lead to the service itself, or by HTTPS to a public host."""
    with suppress(OSError, ValueError):
        whole = urljoin(service, link)
        parts, own = urlsplit(whole), urlsplit(service)
        if (parts.scheme, parts.netloc) == (own.scheme, own.netloc):
            return whole
        if parts.scheme == "https" and parts.hostname and "@" not in parts.netloc:
            found = socket.getaddrinfo(parts.hostname, parts.port or 443)
            if all(ipaddress.ip_address(each[4][0]).is_global for each in found):
                return whole
    raise ServiceError("gave a link that is neither to itself nor to a public HTTPS host")


def _from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text.partition(",")[2] if text.startswith("data:") else text)
    except ValueError:
        raise ServiceError("sent a file that is not base64") from None


def _image(data: bytes) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(data), formats=("PNG", "JPEG", "WEBP"))
        if max(image.size) <= _LONGEST_SIDE:
            return image.convert("RGBA" if image.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError, SyntaxError):
        raise ServiceError("sent a file that is no PNG, JPEG or WebP image") from None
    raise ServiceError(f"sent an image of over {_LONGEST_SIDE} pixels a side")


@dataclass(frozen=True)
class Sources:
    library: Path | None = None
    images: ImageService | None = None
    meshes: MeshService | None = None
    write_parts: Callable[[str], object] | None = None
    """Asks a model for the parts of a description."""
    spend: Callable[[str], None] = lambda service: None
    """Called with `image`, `mesh` or `model` before each paid call, and raises to prevent it."""


class SourceSettings(BaseModel):
    """The sources as a world saves them. API keys come from the environment, and are not saved."""

    model_config = ConfigDict(frozen=True)

    library: Path | None = None
    image_url: str | None = None
    image_model: str | None = None
    mesh_url: str | None = None
    allowance: int | None = None
    """How many paid calls may be made. None means the default."""
    shared_from: int = Field(default=0, ge=0)
    """How many folders above the world its paid calls are counted, with those of other worlds."""

    def require_sound(self) -> None:
        if self.allowance is not None and self.allowance < 0:
            raise InputError(f"--allowance must be 0 or more, not {self.allowance}.")
        if self.library is not None and not self.library.is_dir():
            raise InputError(f"--library {self.library} is not a folder. Check the path.")
        if (self.image_url is None) != (self.image_model is None):
            raise InputError("--image-url and --image-model go together. Give both.")
        if self.image_url is not None:
            require_plain(self.image_url, "--image-url", IMAGE_KEY)
        if self.mesh_url is not None:
            require_plain(self.mesh_url, "--mesh-url", MESH_KEY)
            if self.image_url is None:
                raise InputError("--mesh-url turns images into meshes. Give --image-url too.")

    def sources(self) -> Sources:
        """With the keys that the environment holds now."""
        images = meshes = None
        if self.image_url and self.image_model:
            images = ImageService(self.image_url, self.image_model, key_in(IMAGE_KEY))
        if self.mesh_url:
            meshes = MeshService(self.mesh_url, key_in(MESH_KEY))
        return Sources(self.library, images, meshes)
