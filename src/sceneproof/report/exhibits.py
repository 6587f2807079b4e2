"""What the page shows beside the words: pictures, plots, and previews of the files beside it."""

from __future__ import annotations

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from PIL import Image, ImageOps

from sceneproof.basics.limits import IMAGE_FORMATS

if TYPE_CHECKING:
    from sceneproof.report.kinematics import Kinematics

Tick = tuple[float, str]
"""Percent of the way across a plot or down it, and a label."""
_PREVIEW = (1280, 960)
_MOST_BYTES = 3_000_000
"""Of all previews. Later files are only linked."""
_MOST_PIXELS = 64_000_000
_LINES, _CHARACTERS = 12, 1200


@dataclass(frozen=True)
class FindingImage:
    webp: bytes
    size: tuple[int, int]
    notes: tuple[str, ...] = ()
    """Sentences on what is not as the scene has it."""


@dataclass(frozen=True)
class Plot:
    """Places are percentages, from the top left corner."""

    title: str
    interval: tuple[float, float]
    samples: int
    path: str
    times: list[Tick]
    values: list[Tick]
    limits: list[Tick]
    forbidden: list[tuple[float, float]]
    """The top and the height of each band that breaks a limit."""
    worst: tuple[float, float, str] | None
    dips: bool = False
    """The worst is a low point, so the room for its label is beneath it."""


@dataclass(frozen=True)
class Attachment:
    """A file beside the page."""

    bytes: int
    preview: FindingImage | None = None
    excerpt: str = ""


@dataclass
class Exhibits:
    numbers: dict[str, int] = field(default_factory=dict)
    """Of the findings that have a place in the scene."""
    pictures: dict[str, FindingImage] = field(default_factory=dict)
    plots: dict[str, Plot] = field(default_factory=dict)
    excuses: dict[str, list[str]] = field(default_factory=dict)
    """Why a finding lacks its picture or its plot."""
    attachments: dict[str, Attachment] = field(default_factory=dict)
    """By path."""
    view: bytes | None = None
    """The 3D view's packed document."""
    view_notes: list[str] = field(default_factory=list)
    simulates: bool = False
    """The 3D view holds a simulation."""
    kinematics: Kinematics | None = None
    layer: str | None = None
    """The name of the USD layer beside the page."""
    omissions: list[str] = field(default_factory=list)
    """Sentences on whatever else was left out."""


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
