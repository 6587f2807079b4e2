"""Shapes with flat faces: boxes, wedges and extrusions."""

from typing import Any

import numpy as np
from manifold3d import CrossSection, Manifold

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.limits import SHORTEST, PartError
from sceneproof.builder.assets.parts.solids import PartSolid, about_pivot, transformed
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import corners

_SIGNS = corners(np.array([[-1.0] * 3, [1.0] * 3]))
_OPENINGS = {"top": (0, 0, 1), "bottom": (0, 0, -1), "front": (0, -1, 0), "back": (0, 1, 0)}
_PLANES = {"xy": [0, 1, 2], "xz": [0, 2, 1], "yz": [1, 2, 0]}
_MOST_CORNERS = 3000


def box(context: PartContext, taper: float = 1.0) -> PartSolid:
    fields, half = context.fields, _size(context) / 2
    fields.alias("round", "radius")
    radius = fields.length("round", 0, least=0)
    top = fields.sizes("taper", 2, least=0) if "taper" in fields else np.full(2, taper)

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


def pyramid(context: PartContext) -> PartSolid:
    return box(context, taper=0.0)


def wedge(context: PartContext) -> PartSolid:
    low_at_front = _SIGNS[(_SIGNS[:, 1] > 0) | (_SIGNS[:, 2] < 0)]
    return PartSolid(Manifold.hull_points(low_at_front * _size(context) / 2), crease=1)


def extrude(context: PartContext) -> PartSolid:
    fields = context.fields
    outline = context.softened(context.flat_points("outline", "[x, y]", 3), closed=True)
    plane = "xy" if context.span else fields.choice("plane", _PLANES, "xy")
    fields.alias("height", "depth", "thickness")
    height = context.height()
    top = fields.sizes("taper", 2, least=0) if "taper" in fields else np.ones(2)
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
