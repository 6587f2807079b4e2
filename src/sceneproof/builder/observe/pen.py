"""Smooth lines and letters, drawn straight onto a picture. Pixels throughout."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from sceneproof.geometry.arrays import Floats

Color = tuple[int, int, int]
INK: Color = (20, 24, 32)
GREY: Color = (88, 96, 110)
WHITE: Color = (255, 255, 255)
FRONT: Color = (225, 0, 170)
"""Few things have this colour."""
TEXT = 15
_FINER = 3


class Pen:
    def __init__(self, image: Image.Image) -> None:
        self.image, self._draw = image, ImageDraw.Draw(image)
        self.taken: list[Floats] = []
        """Rectangles that a label keeps off: left, top, right, bottom."""

    def line(self, points: ArrayLike, color: Color, width: float, halo: bool = False) -> None:
        self._stroke(np.asarray(points, dtype=np.float64), None, color, width, halo)

    def arrow(self, start: Floats, end: Floats, color: Color, width: float = 2.4) -> None:
        length = float(np.linalg.norm(end - start))
        back = (start - end) / (length or 1) * min(4 * width, 0.7 * length)
        side = 0.48 * np.array([-back[1], back[0]])
        head = np.array([end, end + back + side, end + back - side])
        self._stroke(np.array([start, end + back]), head, color, width, True)
        ends = np.vstack((head, start))
        self.taken.append(np.concatenate((ends.min(axis=0), ends.max(axis=0))))

    def dot(self, point: Floats, color: Color, radius: float) -> None:
        turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
        ring = point + radius * np.column_stack((np.cos(turns), np.sin(turns)))
        self._stroke(np.array([point, point]), ring, color, 0.5, True)

    def box(self, box: ArrayLike, fill: Color, outline: Color | None = None) -> None:
        self._draw.rectangle(np.rint(box).astype(int).ravel().tolist(), fill, outline)

    def text(
        self,
        place: ArrayLike,
        text: str,
        color: Color = INK,
        size: int = TEXT,
        anchor: tuple[float, float] = (0.5, 0.5),
        halo: bool = False,
        upright: bool = False,
    ) -> None:
        """`anchor` is the point of the text that lies at `place`, from its top left corner."""
        masks = [_letters(text, size, outline) for outline in (0, 2)[: 1 + halo]]
        mask, *halos = (each.rotate(90, expand=True) if upright else each for each in masks)
        corner = np.rint(np.asarray(place) - np.multiply(anchor, mask.size)).astype(int)
        for each in halos:
            self.image.paste(WHITE, tuple(corner.tolist()), each)
        self.image.paste(color, tuple(corner.tolist()), mask)
        self.taken.append(np.concatenate((corner, corner + mask.size)))

    def _stroke(
        self, points: Floats, patch: Floats | None, color: Color, width: float, halo: bool
    ) -> None:
        every = points if patch is None else np.vstack((points, patch))
        corner = np.floor(every.min(axis=0) - width - 2)
        size = (np.ceil(every.max(axis=0) + width + 2) - corner).astype(int) * _FINER
        for ink, extra in [(WHITE, 1.6)] * halo + [(color, 0.0)]:
            mask = Image.new("L", tuple(size.tolist()))
            draw, wide = ImageDraw.Draw(mask), round((width + extra) * _FINER)
            draw.line(((points - corner) * _FINER).ravel().tolist(), 255, wide)
            if patch is not None:
                around = ((np.vstack((patch, patch[:2])) - corner) * _FINER).ravel().tolist()
                draw.polygon(around, 255)
                draw.line(around, 255, round(extra * _FINER), joint="curve")
            self.image.paste(ink, tuple(corner.astype(int).tolist()), mask.reduce(_FINER))


def size_of(text: str, size: int = TEXT) -> tuple[int, int]:
    return _letters(text, size, 0).size


def shortened(text: str, width: float, size: int = TEXT) -> str:
    """Its end is kept, since that is where copies differ."""
    keep = len(text) // 2
    while _font(size).getlength(text) > width and keep > 2:
        keep -= 1
        text = f"{text[:keep]}...{text[-keep:]}"
    return text


@cache
def _font(size: int) -> Any:
    """Pillow's own, which is the same everywhere."""
    return ImageFont.load_default(size)


@lru_cache(4096)
def _letters(text: str, size: int, outline: int) -> Image.Image:
    font = _font(size)
    mask = Image.new("L", (round(font.getlength(text)) + 6, round(size * 1.2)))
    weight = outline or (size / 40 if size > TEXT else 0)
    ImageDraw.Draw(mask).text((3, round(size * 0.9)), text, 255, font, "ls", stroke_width=weight)
    return mask
