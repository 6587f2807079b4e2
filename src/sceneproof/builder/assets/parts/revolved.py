"""Solids of revolution about Z: cylinders, cones, spheres, capsules, tori and lathes."""

from dataclasses import replace
from typing import Any

import numpy as np
from manifold3d import CrossSection, JoinType

from sceneproof.basics import wording
from sceneproof.builder.assets.normals import CREASE
from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.blocks import section_of
from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.limits import (
    MOST_TRIANGLES,
    SHORTEST,
    PartError,
    TooDetailedError,
)
from sceneproof.builder.assets.parts.solids import CURVED_CREASE, PartSolid
from sceneproof.geometry.arrays import Floats

_MOST_FACETED_SIDES = 10
"""A shape given this many sides or fewer is meant to show them."""


def cylinder(context: PartContext, taper: float = 1.0) -> PartSolid:
    fields = context.fields
    if isinstance(fields.peek("radius"), list | tuple) and context.size is None:
        low, high = fields.sizes("radius", 2, least=0)
    else:
        pointed = fields.peek("radius") == 0 and "top_radius" in fields and context.size is None
        low = fields.length("radius", least=0) if pointed else context.radius()
        fields.require_exclusive("top_radius", "taper")
        high = fields.length("top_radius", low * fields.number("taper", taper, 0, 100), least=0)
    half = context.height() / 2
    bore = fields.length("inner_radius", 0, least=0)
    if bore > max(low, high) - SHORTEST / 2:
        raise PartError('"radius" must be above 0, and above "inner_radius"')
    fields.require_exclusive("wall", "inner_radius")
    inner = np.array([low, high]) * bore / max(low, high)
    profile = np.array([[inner[0], -half], [low, -half], [high, half], [inner[1], half]])
    rounding = fields.length("round", 0, least=0)
    if "wall" in fields:
        return _revolved(context, _hollowed(context, profile[1:3], rounding))
    profile = curves.distinct(profile, closed=True)
    radii = np.where(profile[:, 0] > 0, rounding, 0.0)
    profile = curves.filleted(profile, radii, True, context.budget.detail)
    return _revolved(context, section_of(profile))


def cone(context: PartContext) -> PartSolid:
    return cylinder(context, taper=0.0)


def sphere(context: PartContext) -> PartSolid:
    return _ellipsoid(context, -90)


def dome(context: PartContext) -> PartSolid:
    return _ellipsoid(context, 0)


def capsule(context: PartContext) -> PartSolid:
    radius, height = context.radius(), context.height()
    top = context.fields.length("top_radius", radius)
    # Between two points its balls are centred on them, so that limbs meet at a joint.
    low, high = (0.0, 0.0) if context.span else (radius, top)
    ends = [_arc(context, radius, -90, 90), _arc(context, top, -90, 90)]
    ends[0][:, 1] += min(low - height / 2, 0)
    ends[1][:, 1] += max(height / 2 - high, 0)
    return _revolved(context, CrossSection.hull_points(np.vstack(ends)), CURVED_CREASE, most=32)


def torus(context: PartContext) -> PartSolid:
    fields = context.fields
    fields.require_exclusive("thickness", "tube_radius")
    radius = context.radius()
    usual = radius / 2 if context.size is None else min(context.size[2], radius * 0.95)
    tube = fields.length("tube_radius", fields.length("thickness", usual) / 2)
    if "inner_radius" in fields:
        fields.require_exclusive("inner_radius", "thickness", "tube_radius")
        tube = (radius - fields.length("inner_radius", least=0)) / 2
    if context.size is not None or "inner_radius" in fields or "outer" in fields.quoted("radius"):
        radius -= tube
    if tube <= 0:
        raise PartError('"radius" must be above "inner_radius"')
    if tube >= radius:
        raise PartError('its tube closes its hole. Make "thickness" smaller, or "radius" larger')
    angles = np.linspace(0, 2 * np.pi, context.budget.sides(tube / 4, 8, 20), endpoint=False)
    circle = np.column_stack([radius + tube * np.cos(angles), tube * np.sin(angles)])
    return _revolved(context, section_of(circle), CURVED_CREASE)


def lathe(context: PartContext) -> PartSolid:
    points = context.flat_points("profile", "[radius, z]", 2)
    if points[:, 0].min() < 0:
        raise PartError("a point of its profile is [radius, z], and no radius can be negative")
    closed = context.fields.flag("closed", curves.is_loop(points))
    points = context.softened(points, closed)
    points[:, 0] = points[:, 0].clip(0)
    if context.span and (height := np.ptp(points[:, 1])):
        points[:, 1] = ((points[:, 1] - points[:, 1].min()) / height - 0.5) * context.span
    if closed:
        return _revolved(context, section_of(points))
    if "wall" in context.fields:
        return _revolved(context, _hollowed(context, points))
    return _revolved(context, section_of(_to_axis(points)))


def _ellipsoid(context: PartContext, start: float) -> PartSolid:
    """From the latitude `start`, in degrees, to the top."""
    fields = context.fields
    radii = np.ones(3)
    if isinstance(fields.peek("radius"), list | tuple) and context.size is None:
        radii = fields.sizes("radius")
    elif context.size is not None:
        radii = context.size / (2, 2, 2 if start else 1)
        context.radius()  # It refuses a radius beside the size.
    else:
        radii *= context.radius()
        if context.span or "height" in fields:
            radii[2] = context.height() / (2 if start else 1)
    radius = float(np.median(radii))
    profile = _arc(context, radius, start, 90)
    if start == 0 and "wall" in fields:
        section = _hollowed(context, profile, usual="bottom")
    else:
        section = section_of(_to_axis(profile))
    solid = _revolved(context, section, CURVED_CREASE, most=32)
    manifold = solid.manifold.translate((0, 0, 0 if start else -radius / 2))
    return replace(solid, manifold=manifold.scale(tuple(radii / radius)))


def _arc(context: PartContext, radius: float, start: float, end: float) -> Floats:
    steps = round(context.budget.sides(radius, 8, 32) * (end - start) / 360)
    angles = np.radians(np.linspace(start, end, steps + 1))
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles)]).round(15))


def _to_axis(profile: Floats) -> Floats:
    """The profile, with both ends joined to the axis."""
    return np.vstack([[0, profile[0, 1]], profile, [0, profile[-1, 1]]])


def _hollowed(
    context: PartContext, profile: Floats, rounding: float = 0, usual: str = "top"
) -> Any:
    """A vessel with the profile as its outside."""
    wall = context.fields.length("wall")
    opening = context.fields.choice("open", ("top", "bottom", "both"), usual)
    profile = profile[:: 1 if profile[0, 1] <= profile[-1, 1] else -1]
    outline = curves.distinct(_to_axis(profile))
    is_closed_end = np.where(outline[:, 1] > outline[:, 1].mean(), "bottom", "top") == opening
    outline = curves.filleted(outline, rounding * is_closed_end, False, context.budget.detail)
    # The outline is extended past an open end, so that the inward offset leaves no lid there.
    longer = outline
    if opening != "top":
        longer = np.vstack([profile[0] - (0, 3 * wall), longer[int(profile[0, 0] > 0) :]])
    if opening != "bottom":
        longer = np.vstack([longer[: -1 if profile[-1, 0] else None], profile[-1] + (0, 3 * wall)])
    whole = section_of(np.vstack([longer, longer[::-1] * (-1, 1)]))
    hollow, section = whole.offset(-wall, JoinType.Miter), section_of(outline)
    if (hollow ^ section).is_empty():
        raise PartError(f"a wall of {wording.length(wall)} leaves no hollow. Make it thinner")
    return (section - hollow).simplify(wall / 100)


def _revolved(
    context: PartContext, section: Any, crease: float = CREASE, most: int = 48
) -> PartSolid:
    fields = context.fields
    usual = context.budget.sides(section.bounds()[2], 8 if crease == CURVED_CREASE else 12, most)
    sides = fields.count("sides", usual, 3, 128)
    if "sides" in fields and sides <= _MOST_FACETED_SIDES:
        crease = 25.0
    if section.num_vert() * sides > MOST_TRIANGLES:
        raise TooDetailedError("its profile has too many points. Give fewer")
    arc = fields.number("arc", 360, 1, 360)
    return PartSolid(section.revolve(sides, arc), crease, is_revolved=True)
