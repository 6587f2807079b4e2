"""The generators that an owner may configure."""

import base64
import io
import ipaddress
import socket
import time
from dataclasses import dataclass, field
from urllib.parse import quote, urljoin, urlsplit

from PIL import Image

from sceneproof.builder.assets.sources.web import Errand, ServiceError

IMAGE_KEY, MESH_KEY = "SCENEPROOF_IMAGE_KEY", "SCENEPROOF_MESH_KEY"
_GENERATIONS = "/images/generations"
_LONGEST_SIDE = 4096


@dataclass(frozen=True)
class ImageService:
    """Text to image, in the manner of OpenAI's API."""

    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    timeout: float = 120.0
    most_bytes: int = 32_000_000

    def draw(self, prompt: str) -> Image.Image:
        errand = Errand(self.key, self.timeout, self.most_bytes, time.monotonic())
        base = self.url.rstrip("/").removesuffix(_GENERATIONS)
        address = f"{base}{'' if urlsplit(base).path else '/v1'}{_GENERATIONS}"
        # Some models refuse `response_format`, so either form of reply has to do.
        reply = errand.fetch_object(address, {"model": self.model, "prompt": prompt, "n": 1})
        match reply.get("data"):
            case [{"b64_json": str(text)}, *_] if text:
                return _image(_decoded(text))
            case [{"url": str(link)}, *_] if link.startswith("data:"):
                return _image(_decoded(link))
            case [{"url": str(link)}, *_]:
                return _image(errand.fetch(permitted(link, address), with_key=False))
        raise ServiceError(f"sent no image ({errand.quote(reply)})")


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
        errand = Errand(self.key, self.timeout, self.most_bytes, time.monotonic())
        file = io.BytesIO()
        image.save(file, "PNG")
        body = {"image": base64.b64encode(file.getvalue()).decode(), "texture": True}
        base = self.url.rstrip("/").removesuffix("/send")
        if base.endswith("/generate"):
            return errand.fetch(base, body)
        reply = errand.fetch_object(f"{base}/send", body)
        if not isinstance(job := reply.get("uid"), str):
            raise ServiceError(f"started no job ({errand.quote(reply)})")
        while True:
            reply = errand.fetch_object(f"{base}/status/{quote(job, '', errors='replace')}")
            match reply:
                case {"status": "completed", "model_base64": str(text)}:
                    return _decoded(text)
                case {"status": "processing" | "texturing" | "pending" | "queued"}:
                    time.sleep(max(0.0, min(self.pause, errand.left)))
                case _:
                    raise ServiceError(f"failed ({errand.quote(reply)})")


def permitted(link: str, service: str) -> str:
    """A link in a reply may lead to the service itself, or by HTTPS to a public host."""
    try:
        whole = urljoin(service, link)
        parts, own = urlsplit(whole), urlsplit(service)
        if (parts.scheme, parts.netloc) == (own.scheme, own.netloc):
            return whole
        if parts.scheme == "https" and parts.hostname and "@" not in parts.netloc:
            found = socket.getaddrinfo(parts.hostname, parts.port or 443)
            if all(ipaddress.ip_address(each[4][0]).is_global for each in found):
                return whole
    except (OSError, ValueError):
        pass
    raise ServiceError("gave a link that is neither to itself nor to a public HTTPS host")


def _decoded(text: str) -> bytes:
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
