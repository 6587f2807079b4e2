"""Captures and evidence files, as much of them as the page can hold."""

import io
from collections.abc import Mapping
from contextlib import suppress

from PIL import Image, ImageOps

from sceneproof.basics.limits import IMAGE_FORMATS
from sceneproof.report.exhibits import Attachment, FindingImage

_PREVIEW = (1280, 960)
_MOST_BYTES = 3_000_000
"""Of all previews. Later files are only linked."""
_MOST_PIXELS = 64_000_000
_LINES, _CHARACTERS = 12, 1200


def attach(files: Mapping[str, bytes]) -> dict[str, Attachment]:
    attachments, spent = {}, 0
    for path, data in files.items():
        preview = _preview(data) if spent < _MOST_BYTES else None
        spent += len(preview.webp) if preview else 0
        attachments[path] = Attachment(len(data), preview, "" if preview else _excerpt(data))
    return attachments


def encoded(image: Image.Image, notes: tuple[str, ...] = ()) -> FindingImage:
    data = io.BytesIO()
    image.save(data, "WEBP", quality=85, method=2)
    return FindingImage(data.getvalue(), image.size, notes)


def _preview(data: bytes) -> FindingImage | None:
    """Drawn afresh, so that the page holds none of the file's own bytes."""
    with suppress(Exception), Image.open(io.BytesIO(data), formats=IMAGE_FORMATS) as image:
        if image.width * image.height <= _MOST_PIXELS:
            small = ImageOps.exif_transpose(image).convert("RGBA")
            small.thumbnail(_PREVIEW)
            return encoded(small)
    return None


def _excerpt(data: bytes) -> str:
    """How a text file begins."""
    start = data[:_CHARACTERS].decode("utf-8-sig", "replace").rstrip("\ufffd")
    if "\0" in start or "\ufffd" in start or start.startswith("%PDF"):
        return ""
    lines = start.expandtabs().splitlines()
    return "\n".join(lines[:_LINES] + ["…"] * (len(lines) > _LINES or len(data) > _CHARACTERS))
