"""Lines and tags on a picture, anti-aliased, with no tag on top of another. Pixels throughout."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from sceneproof.geometry.arrays import Floats
from sceneproof.render.camera import Size

Color = tuple[int, int, int]
INK: Color = (28, 33, 42)
WHITE: Color = (255, 255, 255)

_ZOOM = 3
_WIDE_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf", "Arial.ttf")
_PLAIN = str.maketrans({"×": "x", "−": "-", "–": "-", "…": "...", "≤": "<=", "≥": ">="})
_RINGS = (0.5, 1.5, 3, 5, 8, 12)
"""How far a tag may stand from its point, in heights of a tag."""
_BEARINGS = np.radians(
    [90, 45, 135, 0, 180, -45, -135, -90, 68, 112, 22, 158, -22, -158, -68, -112]
)


class Sheet:
    """A transparent sheet to lay over a picture."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self.em = float(np.clip(min(size) / 44, 11, 40))
        """The height of its letters."""
        self._strokes: list[tuple[Floats, Color, float]] = []
        self._dots: list[tuple[Floats, float, Color, bool]] = []
        self._words: list[tuple[Floats, str, Color, bool]] = []
        self.taken: list[Floats] = []
        """Rectangles that a tag keeps off: left, top, right, bottom."""

    @property
    def written(self) -> dict[str, Floats]:
        """Each text, with its rectangle."""
        return {text: box for box, text, _, _ in self._words}

    def line(self, points: ArrayLike, color: Color, weight: float = 1.0) -> None:
        self._strokes.append((np.asarray(points, dtype=np.float64), color, weight * self.em / 7))

    def dot(self, point: Floats, radius: float, color: Color, filled: bool = True) -> None:
        self._dots.append((point, radius, color, filled))
        self.taken.append(np.concatenate((point - radius, point + radius)))

    def arrow(self, start: Floats, end: Floats, color: Color) -> None:
        length = float(np.linalg.norm(end - start))
        back = (start - end) / (length or 1) * min(0.6 * self.em, length / 2)
        side = 0.5 * np.array([-back[1], back[0]])
        self.line([start, end], color)
        self.line([end + back + side, end, end + back - side], color)

    def text(self, centre: Floats, text: str, color: Color = INK) -> bool:
        """Bare letters, if there is room just there."""
        half = self._half(text) * 0.8
        box = np.concatenate((centre - half, centre + half))
        if not self._free(box[None])[0]:
            return False
        self._write(box, text, color, False)
        return True

    def caption(self, text: str, corner: tuple[int, int]) -> None:
        """In a corner, (0, 0) being the top left and (1, 1) the bottom right, or next to it."""
        half, side = self._half(text), np.array(corner)
        centre = side * self.size + (1 - 2 * side) * (half + 0.5 * self.em)
        centres = centre + np.arange(8)[:, None] * (0, (1 - 2 * side[1]) * (2 * half[1] + 3))
        boxes = np.hstack((centres - half, centres + half))
        self._write(boxes[self._free(boxes).argmax()], text, INK, True)

    def tag(
        self,
        point: Floats,
        text: str,
        color: Color = INK,
        clear_of: float = 0.0,
        may_cover: bool = False,
    ) -> bool:
        """Near the point, with a line to it; False if there is no room.

        It keeps `clear_of` pixels away. With `may_cover` it is first tried on the point itself.
        """
        half = self._half(text)
        headings = np.column_stack((np.cos(_BEARINGS), -np.sin(_BEARINGS)))
        to_edge = headings / np.abs(headings / half).max(axis=1, keepdims=True)
        gaps = clear_of + np.array(_RINGS)[:, None, None] * 2 * half[1]
        centres = point + (to_edge + gaps * headings).reshape(-1, 2)
        centres = np.vstack((point, centres)) if may_cover else centres
        centres = np.clip(centres, half + 2, np.maximum(self.size - half - 2, half + 2))
        boxes = np.hstack((centres - half, centres + half))
        free = self._free(boxes)
        if not free.any():
            return False
        box = boxes[free.argmax()]
        if not np.array_equal(nearest := np.clip(point, box[:2], box[2:]), point):
            self.line([point, nearest], color, 0.5)
            self.dot(point, 0.16 * self.em, color)
        self._write(box, text, color, True)
        return True

    def over(self, picture: Image.Image) -> Image.Image:
        if not (self._strokes or self._dots or self._words):
            return picture
        zoom = _ZOOM if max(self.size) <= 2048 else 1
        layer = Image.new("RGBA", (self.size[0] * zoom, self.size[1] * zoom))
        draw, halo = ImageDraw.Draw(layer), 0.07 * self.em
        for is_halo in (True, False):
            for points, color, width in self._strokes:
                wide = max(1, round((width + 2 * halo * is_halo) * zoom))
                fill = (*WHITE, 170) if is_halo else color
                draw.line(_flat(points * zoom), fill, wide, joint="curve")
            for point, radius, color, filled in self._dots:
                reach, fill = radius + halo * is_halo, WHITE if is_halo else color
                wide = round((self.em / 7 + 2 * halo * is_halo) * zoom)
                around = _flat(np.array([point - reach, point + reach]) * zoom)
                draw.ellipse(around, fill if filled else None, fill, wide)
        for box, text, color, boxed in self._words:
            if boxed:
                draw.rounded_rectangle(_flat(box * zoom), 0.3 * self.em * zoom, (*color, 235))
            x, y = (box[:2] + box[2:]) / 2 * zoom
            font, shown = lettered(text, round(self.em * zoom))
            outline = 0 if boxed else round(2 * halo * zoom)
            ink = WHITE if boxed else color
            draw.text((x, y), shown, ink, font, "mm", stroke_width=outline, stroke_fill=WHITE)
        return Image.alpha_composite(picture.convert("RGBA"), layer.reduce(zoom)).convert("RGB")

    def area_of(self, text: str) -> float:
        """Of its tag."""
        return 4 * float(self._half(text).prod())

    def _write(self, box: Floats, text: str, color: Color, boxed: bool) -> None:
        self._words.append((box, text, color, boxed))
        self.taken.append(box)

    def _half(self, text: str) -> Floats:
        font, shown = lettered(text, round(self.em * _ZOOM))
        return np.array([font.getlength(shown) / _ZOOM / 2 + 0.4 * self.em, 0.72 * self.em])

    def _free(self, boxes: Floats) -> Any:
        taken = np.array(self.taken).reshape(-1, 4)
        meets = (boxes[:, None, :2] < taken[:, 2:] + 1) & (boxes[:, None, 2:] > taken[:, :2] - 1)
        inside = (boxes[:, :2] >= 0).all(axis=1) & (boxes[:, 2:] <= self.size).all(axis=1)
        return inside & ~np.any(meets[..., 0] & meets[..., 1], axis=1)


def _flat(values: Floats) -> list[float]:
    return list(values.ravel().tolist())


def lettered(text: str, size: int) -> tuple[Any, str]:
    """Pillow's own font is the same everywhere, but has little beyond ASCII."""
    text = " ".join(text.split())
    if not text.isascii() and (font := _system_font(_WIDE_FONTS, size)):
        return font, text
    return _own_font(size), text.translate(_PLAIN)


@cache
def _own_font(size: int) -> Any:
    return ImageFont.load_default(size)


@cache
def _system_font(names: Iterable[str], size: int) -> Any:
    for name in names:
        with suppress(OSError):
            return ImageFont.truetype(name, round(size * 0.94))
    return None
