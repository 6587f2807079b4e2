"""Anti-aliased lines and text, drawn straight onto an image. All lengths are pixels."""

from collections.abc import Sequence
from contextlib import suppress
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
RED: Color = (214, 40, 40)
GREEN: Color = (16, 128, 64)
BLUE: Color = (25, 105, 220)
AMBER: Color = (200, 110, 0)
TEXT_SIZE = 15

_SUPERSAMPLING = 3
_LARGEST_SUPERSAMPLED = 2048
"""A stroke that spans more pixels is drawn without supersampling, to bound memory."""
_HALO = 1.6
_default_font = cache(ImageFont.load_default)
_UNICODE_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf", "Arial.ttf")
_TO_ASCII = str.maketrans({"×": "x", "−": "-", "–": "-", "…": "...", "≤": "<=", "≥": ">="})


class Pen:
    """Draws on `image`. A halo is a white rim that keeps a mark legible on any background."""

    def __init__(self, image: Image.Image) -> None:
        self.image, self._draw = image, ImageDraw.Draw(image)
        self.taken: list[Floats] = []
        """Rectangles that labels must keep off: left, top, right, bottom."""

    def reserve(self, points: ArrayLike, margin: float = 0.0) -> None:
        """Keep labels off the rectangle around the points."""
        places = np.reshape(points, (-1, 2))
        self.taken.append(np.append(places.min(axis=0) - margin, places.max(axis=0) + margin))

    def lines(self, lines: Sequence[ArrayLike], color: Color, width: float) -> None:
        """Polylines that share one halo, so that it does not cut them where they meet."""
        self._stroke([np.asarray(line, np.float64) for line in lines], color, width)

    def arrow(self, start: Floats, end: Floats, color: Color, width: float = 2.4) -> None:
        length = float(np.linalg.norm(end - start))
        back = (start - end) / (length or 1) * min(4 * width, 0.7 * length)
        side = 0.48 * np.array([-back[1], back[0]])
        head = np.array([end, end + back + side, end + back - side])
        self._stroke([np.array([start, end + back])], color, width, head)
        self.reserve([*head, start])

    def dot(self, center: Floats, color: Color, radius: float) -> None:
        self._stroke([], color, 0.0, _circle(center, radius))

    def ring(self, center: Floats, color: Color, radius: float, width: float) -> None:
        self._stroke([_circle(center, radius)], color, width)
        self.reserve(center, radius)

    def box(self, box: ArrayLike, fill: Color) -> None:
        self._draw.rectangle(np.rint(box).astype(int).ravel().tolist(), fill)

    def tag(self, box: Floats, text: str, fill: Color, size: int) -> None:
        """Text on a plate: dark on a white one, and white on any other."""
        ink, outline = (INK, GREY) if fill == WHITE else (WHITE, fill)
        self._draw.rounded_rectangle(np.rint(box).tolist(), size // 6, fill, outline)
        self.text((box[:2] + box[2:]) / 2, text, ink, size)

    def text(
        self,
        place: ArrayLike,
        text: str,
        color: Color = INK,
        size: int = TEXT_SIZE,
        anchor: tuple[float, float] = (0.5, 0.5),
        halo: bool = False,
        upright: bool = False,
    ) -> None:
        """`anchor` is the point of the text that lies at `place`; (0, 0) is its top left."""
        for ink, outline in [(WHITE, 2)] * halo + [(color, 0)]:
            mask = _text_mask(text, size, outline).rotate(90 * upright, expand=True)
            corner = np.rint(np.asarray(place) - np.multiply(anchor, mask.size)).astype(int)
            self.image.paste(ink, tuple(corner.tolist()), mask)
        self.reserve([corner, corner + mask.size])

    def blend(self, color: Color, strength: Floats) -> None:
        """Mix a colour into each pixel by its strength, from 0 to 1."""
        self.image.paste(color, mask=Image.fromarray((255 * strength + 0.5).astype(np.uint8)))

    def _stroke(
        self, lines: list[Floats], color: Color, width: float, polygon: Floats | None = None
    ) -> None:
        points = np.vstack(lines if polygon is None else [*lines, polygon])
        ends = np.floor(points.min(axis=0) - width - 2), np.ceil(points.max(axis=0) + width + 2)
        corner, far_corner = np.clip(ends, 0, self.image.size).astype(int)
        size = np.maximum(far_corner - corner, 1)
        scale = _SUPERSAMPLING if size.max() <= _LARGEST_SUPERSAMPLED else 1

        def scaled(places: Floats) -> list[float]:
            return list(((places - corner) * scale).ravel().tolist())

        for ink, extra in ((WHITE, _HALO), (color, 0.0)):
            mask = Image.new("L", tuple((size * scale).tolist()))
            draw = ImageDraw.Draw(mask)
            for line in lines:
                draw.line(scaled(line), 255, round((width + extra) * scale), joint="curve")
            if polygon is not None:
                rim = scaled(np.vstack((polygon, polygon[:2])))
                draw.polygon(rim, 255)
                draw.line(rim, 255, round(extra * scale))
            self.image.paste(ink, tuple(corner.tolist()), mask.reduce(scale))


def size_of(text: str, size: int = TEXT_SIZE) -> tuple[int, int]:
    return _text_mask(text, size, 0).size


def shortened(text: str, width: float, size: int = TEXT_SIZE) -> str:
    """Cut out the middle of the text until it fits. The end is where copies' names differ."""
    font, _ = font_for(text, size)
    keep = min(len(text) // 2, int(width))
    while font.getlength(text) > width and keep > 2:
        keep -= 1
        text = f"{text[:keep]}...{text[-keep:]}"
    return text


def font_for(text: str, size: int) -> tuple[Any, str]:
    """A font that can show the text, and the text on one line as that font shows it.

    Pillow's own font is the same on every machine, but has little beyond ASCII.
    """
    text = " ".join(text.split())
    if not text.isascii() and (font := _unicode_font(size)):
        return font, text
    return _default_font(size), text.translate(_TO_ASCII)


@cache
def _unicode_font(size: int) -> Any:
    for name in _UNICODE_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, round(size * 0.94))
    return None


@lru_cache(4096)
def _text_mask(text: str, size: int, outline: int) -> Image.Image:
    font, shown = font_for(text, size)
    mask = Image.new("L", (round(font.getlength(shown)) + 6, round(size * 1.2)))
    weight = outline or (size / 40 if size > TEXT_SIZE else 0)
    ImageDraw.Draw(mask).text((3, round(size * 0.9)), shown, 255, font, "ls", stroke_width=weight)
    return mask


def _circle(center: Floats, radius: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 9 + int(2 * radius))
    return np.asarray(center + radius * np.column_stack((np.cos(angles), np.sin(angles))))
