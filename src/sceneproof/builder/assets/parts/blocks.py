"""Shapes with flat faces: boxes, wedges, extrusions and letters."""

import unicodedata
from functools import cache, lru_cache
from typing import Any

import numpy as np
from manifold3d import CrossSection, Manifold
from PIL import Image, ImageDraw, ImageFont

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.fields import SHORTEST, PartError, preview
from sceneproof.builder.assets.parts.solids import PartSolid, about_pivot, transformed
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners

_SIGNS = corners(np.array([[-1.0] * 3, [1.0] * 3]))
_OPENINGS = {"top": (0, 0, 1), "bottom": (0, 0, -1), "front": (0, -1, 0), "back": (0, 1, 0)}
_PLANES = {"xy": [0, 1, 2], "xz": [0, 2, 1], "yz": [1, 2, 0]}
_MOST_CORNERS = 3000
_MOST_LETTERS = 200
_EM = 320
_STROKE_WIDTH = 5
_NO_LETTER = "\uffff"


def box(context: PartContext, taper: float = 1.0) -> PartSolid:
    fields, half = context.fields, _size(context) / 2
    fields.alias("round", "radius")
    radius = fields.length("round", 0, least=0)
    top = fields.sizes("taper", 2, least=0, usual=taper)

    def block(points: Floats) -> Any:
        points[:, :2] *= 1 + (top - 1) * (points[:, 2:] / half[2] + 1).clip(0, 2) / 2
        return Manifold.hull_points(points)

    solid = block(_rounded(half, radius, context.budget.detail))
    if "wall" in fields:
        wall = fields.length("wall")
        opening = np.array(_OPENINGS[fields.choice("open", _OPENINGS, "top")])
        if wall > half[opening == 0].min() - SHORTEST or wall > 2 * half @ abs(opening) - SHORTEST:
            raise PartError(f"a wall of {wording.length(wall)} leaves no hollow. Make it thinner")
        inside = _rounded(half - wall, max(radius - wall, 0), context.budget.detail)
        rim = inside + np.outer(half @ abs(opening) - inside @ opening, opening)
        solid -= block(np.vstack([inside, rim, rim + opening * wall]))
    return PartSolid(solid)


def wedge(context: PartContext) -> PartSolid:
    low_at_front = _SIGNS[(_SIGNS[:, 1] > 0) | (_SIGNS[:, 2] < 0)]
    return PartSolid(Manifold.hull_points(low_at_front * _size(context) / 2), crease=1)


def extrude(context: PartContext) -> PartSolid:
    fields = context.fields
    outline = context.softened(context.flat_points("outline", "[x, y]", 3), closed=True)
    plane = "xy" if context.span else fields.choice("plane", _PLANES, "xy")
    fields.alias("height", "depth", "thickness")
    height = context.height()
    top = fields.sizes("taper", 2, least=0)
    middle = (outline.min(axis=0) + outline.max(axis=0)) / 2
    solid = section_of(outline - middle).extrude(height, scale_top=tuple(top))
    solid = solid.translate((*middle, -height / 2))
    return PartSolid(transformed(solid, about_pivot(np.zeros(3), np.eye(3)[_PLANES[plane]])))


def section_of(outline: Floats) -> Any:
    """The area inside, whichever way the outline runs."""
    section = CrossSection.non_zero([np.ascontiguousarray(outline)]).simplify(SHORTEST / 100)
    if section.area() < SHORTEST**2 / 2:
        raise PartError("its points enclose no area. Give points that are not all in one line")
    if section.num_vert() > _MOST_CORNERS or section.num_contour() > 50:
        raise PartError("its outline is too intricate. Give fewer points, in order round the edge")
    return section


def _size(context: PartContext) -> Floats:
    fields = context.fields
    fields.require_exclusive("size", "width", "depth", "height", "length")
    if context.size is not None:
        return context.size
    fields.alias("depth", "length", "thickness")
    fields.alias("height", "thickness")
    fields.alias("width", "length")
    if "width" not in fields:
        raise PartError('it needs "size": [x, y, z]')
    height = context.span or fields.length("height")
    return np.array([fields.length("width"), fields.length("depth"), height])


def _rounded(half: Floats, radius: float, detail: float) -> Floats:
    """Points whose hull is the box. On a thin side the rounding is flattened to fit."""
    if radius < SHORTEST:
        return _SIGNS * half
    steps = 3 if radius < 0.012 or detail < 1 else 5
    shares = [(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)]
    octant = np.sin(np.array(shares) * np.pi / 2 / steps)
    octant /= np.linalg.norm(octant, axis=1, keepdims=True)
    radii = np.minimum(radius, half)
    return np.asarray((_SIGNS[:, None] * (half - radii + octant * radii)).reshape(-1, 3))


def text(context: PartContext) -> PartSolid:
    """Solid letters that stand upright and read from the front."""
    fields = context.fields
    written = fields.take("text")
    if type(written) in (int, float):
        written = preview(written)
    if not isinstance(written, str) or not written.strip() or len(written) > _MOST_LETTERS:
        needed = f'"text" of 1 to {_MOST_LETTERS} characters'
        raise PartError(f"it needs {needed}, not {preview(written)}")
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
    image, origin = Image.new("L", (2 * _EM, 2 * _EM)), (_EM / 2, 1.5 * _EM)
    ImageDraw.Draw(image).text(origin, letter, 255, font, "ls", stroke_width=_STROKE_WIDTH)
    return np.asarray(image) > 127


@cache
def _fonts() -> list[Any]:
    """Pillow's own, which is the same everywhere, then a wider one if the system has it."""
    own = ImageFont.load_default(_EM)
    try:
        return [own, ImageFont.truetype("DejaVuSans.ttf", round(_EM * 0.94))]
    except OSError:
        return [own]
