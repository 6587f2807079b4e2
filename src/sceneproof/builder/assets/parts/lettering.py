"""Solid letters that stand upright and read from the front."""

import unicodedata
from functools import cache, lru_cache
from typing import Any

import numpy as np
from manifold3d import CrossSection
from PIL import Image, ImageDraw, ImageFont

from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.fields import preview
from sceneproof.builder.assets.parts.limits import MOST_LETTERS, PartError
from sceneproof.builder.assets.parts.solids import PartSolid

_EM = 320
_STROKE_WIDTH = 5
_NO_LETTER = "\uffff"


def text(context: PartContext) -> PartSolid:
    fields = context.fields
    written = fields.take("text")
    if type(written) in (int, float):
        written = preview(written)
    if not isinstance(written, str) or not written.strip() or len(written) > MOST_LETTERS:
        raise PartError(
            f'it needs "text" of 1 to {MOST_LETTERS} characters, not {preview(written)}'
        )
    lines = unicodedata.normalize("NFC", written).strip().splitlines()
    rows = [_line(line).translate((0, -1.2 * _EM * row)) for row, line in enumerate(lines)]
    section = CrossSection([outline for row in rows for outline in row.to_polygons()])
    if section.is_empty():
        raise PartError(f"{preview(written)} has no letter that can be drawn")
    left, low, right, high = section.bounds()
    fields.alias("height", "font_size")
    fields.alias("depth", "thickness")
    fields.require_exclusive("size", "height", "depth")
    if context.size is not None:
        # Letters keep their proportions, so they fit inside the size rather than fill it.
        scale = min(context.size[0] / (right - left), context.size[2] / (high - low))
        depth, context.size = context.size[1], None
    else:
        height = fields.length("height")
        scale = height / np.ptp(np.vstack(_glyph("H")[0])[:, 1])
        depth = fields.length("depth", height / 12)
    solid = section.translate((-(left + right) / 2, -(low + high) / 2)).scale((scale, scale))
    return PartSolid(solid.extrude(depth).translate((0, 0, -depth / 2)).rotate((90, 0, 0)))


def _line(line: str) -> Any:
    outlines, pen = [], 0.0
    for letter in line:
        shapes, advance = _glyph(" " if letter.isspace() else letter)
        outlines += [shape + np.array([pen, 0]) for shape in shapes]
        pen += advance
    return CrossSection(outlines).translate((-pen / 2, 0))


@lru_cache(maxsize=512)
def _glyph(letter: str) -> tuple[list[Any], float]:
    """Its outlines, traced from a large picture of it, and its width."""
    for font in _fonts():
        bitmap = _bitmap(font, letter)
        if letter == " " or not np.array_equal(bitmap, _bitmap(font, _NO_LETTER)):
            break
    else:
        raise PartError(f"the font has no {preview(letter)}. Use Latin letters, digits and signs")
    rows, columns = np.nonzero(np.diff(bitmap, axis=1, prepend=False, append=False))
    runs = zip(1.5 * _EM - rows[::2], columns[::2], columns[1::2], strict=True)
    strips = [np.array([[a, y - 1], [b, y - 1], [b, y], [a, y]]) for y, a, b in runs]
    traced = CrossSection(strips).translate((-_EM / 2, 0)).simplify(1.6)
    return traced.to_polygons(), font.getlength(letter) + 2 * _STROKE_WIDTH


def _bitmap(font: Any, letter: str) -> Any:
    image = Image.new("L", (2 * _EM, 2 * _EM))
    ImageDraw.Draw(image).text(
        (_EM / 2, 1.5 * _EM), letter, 255, font, "ls", stroke_width=_STROKE_WIDTH
    )
    return np.asarray(image) > 127


@cache
def _fonts() -> list[Any]:
    """Pillow's own, which is the same everywhere, then a wider one if the system has it."""
    own = ImageFont.load_default(_EM)
    try:
        return [own, ImageFont.truetype("DejaVuSans.ttf", round(_EM * 0.94))]
    except OSError:
        return [own]
