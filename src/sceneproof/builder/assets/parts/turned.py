"""Shapes that are a profile turned about Z."""

from dataclasses import replace
from typing import Any

import numpy as np
from manifold3d import CrossSection, JoinType

from sceneproof.basics import wording
from sceneproof.builder.assets.normals import CREASE
from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.blocks import section_of
from sceneproof.builder.assets.parts.draft import PartContext
from sceneproof.builder.assets.parts.limits import MOST_TRIANGLES, SHORTEST, Mistake, TooFine
from sceneproof.builder.assets.parts.pieces import CURVED, PartSolid
from sceneproof.geometry.arrays import Floats

_FACETED = 10
"""A shape given this many sides or fewer is meant to show them."""


def cylinder(draft: PartContext, taper: float = 1.0) -> PartSolid:
    fields = draft.fields
    if isinstance(fields.peek("radius"), list | tuple) and draft.size is None:
        low, high = fields.sizes("radius", 2, least=0)
    else:
        pointed = fields.peek("radius") == 0 and "top_radius" in fields and draft.size is None
        low = fields.length("radius", least=0) if pointed else draft.radius()
        fields.apart("top_radius", "taper")
        high = fields.length("top_radius", low * fields.number("taper", taper, 0, 100), least=0)
    half = draft.height() / 2
    bore = fields.length("inner_radius", 0, least=0)
    if bore > max(low, high) - SHORTEST / 2:
        raise Mistake('"radius" must be above 0, and above "inner_radius"')
    fields.apart("wall", "inner_radius")
    inner = np.array([low, high]) * bore / max(low, high)
    profile = np.array([[inner[0], -half], [low, -half], [high, half], [inner[1], half]])
    if "wall" in fields:
        return _turned(draft, _hollowed(draft, profile[1:3], fields.length("round", 0, least=0)))
    profile = curves.distinct(profile, closed=True)
    radii = np.where(profile[:, 0] > 0, fields.length("round", 0, least=0), 0.0)
    return _turned(draft, section_of(curves.filleted(profile, radii, True, draft.budget.detail)))


def cone(draft: PartContext) -> PartSolid:
    return cylinder(draft, taper=0.0)


def sphere(draft: PartContext) -> PartSolid:
    return _ball(draft, -90)


def dome(draft: PartContext) -> PartSolid:
    return _ball(draft, 0)


def capsule(draft: PartContext) -> PartSolid:
    radius, height = draft.radius(), draft.height()
    top = draft.fields.length("top_radius", radius)
    # Between two points its balls are centred on them, so that limbs meet at a joint.
    low, high = (0.0, 0.0) if draft.span else (radius, top)
    ends = [_arc(draft, radius, -90, 90), _arc(draft, top, -90, 90)]
    ends[0][:, 1] += min(low - height / 2, 0)
    ends[1][:, 1] += max(height / 2 - high, 0)
    return _turned(draft, CrossSection.hull_points(np.vstack(ends)), CURVED, most=32)


def torus(draft: PartContext) -> PartSolid:
    fields = draft.fields
    fields.apart("thickness", "tube_radius")
    radius = draft.radius()
    usual = radius / 2 if draft.size is None else min(draft.size[2], radius * 0.95)
    tube = fields.length("tube_radius", fields.length("thickness", usual) / 2)
    if "inner_radius" in fields:
        fields.apart("inner_radius", "thickness", "tube_radius")
        tube = (radius - fields.length("inner_radius", least=0)) / 2
    if draft.size is not None or "inner_radius" in fields or "outer" in fields.said("radius"):
        radius -= tube
    if tube <= 0:
        raise Mistake('"radius" must be above "inner_radius"')
    if tube >= radius:
        raise Mistake('its tube closes its hole. Make "thickness" smaller, or "radius" larger')
    angles = np.linspace(0, 2 * np.pi, draft.budget.sides(tube / 4, 8, 20), endpoint=False)
    circle = np.column_stack([radius + tube * np.cos(angles), tube * np.sin(angles)])
    return _turned(draft, section_of(circle), CURVED)


def lathe(draft: PartContext) -> PartSolid:
    points = draft.flat_points("profile", "[radius, z]", 2)
    if points[:, 0].min() < 0:
        raise Mistake("a point of its profile is [radius, z], and no radius can be negative")
    closed = draft.fields.flag("closed", curves.is_loop(points))
    points = draft.softened(points, closed)
    points[:, 0] = points[:, 0].clip(0)
    if draft.span and (height := np.ptp(points[:, 1])):
        points[:, 1] = ((points[:, 1] - points[:, 1].min()) / height - 0.5) * draft.span
    if closed:
        return _turned(draft, section_of(points))
    if "wall" in draft.fields:
        return _turned(draft, _hollowed(draft, points))
    return _turned(draft, section_of(_to_axis(points)))


def _ball(draft: PartContext, start: float) -> PartSolid:
    fields = draft.fields
    radii = np.ones(3)
    if isinstance(fields.peek("radius"), list | tuple) and draft.size is None:
        radii = fields.sizes("radius")
    elif draft.size is not None:
        radii = draft.size / (2, 2, 2 if start else 1)
        draft.radius()
    else:
        radii *= draft.radius()
        if draft.span or "height" in fields:
            radii[2] = draft.height() / (2 if start else 1)
    radius = float(np.median(radii))
    profile = _arc(draft, radius, start, 90)
    hollow = start == 0 and "wall" in fields
    section = _hollowed(draft, profile, usual="bottom") if hollow else section_of(_to_axis(profile))
    form = _turned(draft, section, CURVED, most=32)
    solid = form.solid.translate((0, 0, 0 if start else -radius / 2))
    return replace(form, solid=solid.scale(tuple(radii / radius)))


def _arc(draft: PartContext, radius: float, start: float, end: float) -> Floats:
    steps = round(draft.budget.sides(radius, 8, 32) * (end - start) / 360)
    angles = np.radians(np.linspace(start, end, steps + 1))
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles)]).round(15))


def _to_axis(profile: Floats) -> Floats:
    return np.vstack([[0, profile[0, 1]], profile, [0, profile[-1, 1]]])


def _hollowed(draft: PartContext, profile: Floats, rounding: float = 0, usual: str = "top") -> Any:
    """A vessel with the profile as its outside."""
    wall = draft.fields.length("wall")
    opening = draft.fields.choice("open", ("top", "bottom", "both"), usual)
    profile = profile[:: 1 if profile[0, 1] <= profile[-1, 1] else -1]
    outline = curves.distinct(_to_axis(profile))
    is_shut = np.where(outline[:, 1] > outline[:, 1].mean(), "bottom", "top") == opening
    outline = curves.filleted(outline, rounding * is_shut, False, draft.budget.detail)
    # Drawn on past an open end, so that shrinking it leaves no lid there.
    longer = outline
    if opening != "top":
        longer = np.vstack([profile[0] - (0, 3 * wall), longer[int(profile[0, 0] > 0) :]])
    if opening != "bottom":
        longer = np.vstack([longer[: -1 if profile[-1, 0] else None], profile[-1] + (0, 3 * wall)])
    whole = section_of(np.vstack([longer, longer[::-1] * (-1, 1)]))
    hollow, section = whole.offset(-wall, JoinType.Miter), section_of(outline)
    if (hollow ^ section).is_empty():
        raise Mistake(f"a wall of {wording.length(wall)} leaves no hollow. Make it thinner")
    return (section - hollow).simplify(wall / 100)


def _turned(draft: PartContext, section: Any, crease: float = CREASE, most: int = 48) -> PartSolid:
    fields = draft.fields
    usual = draft.budget.sides(section.bounds()[2], 8 if crease == CURVED else 12, most)
    sides = fields.count("sides", usual, 3, 128)
    if "sides" in fields and sides <= _FACETED:
        crease = 25.0
    if section.num_vert() * sides > MOST_TRIANGLES:
        raise TooFine("its profile has too many points. Give fewer")
    arc = fields.number("arc", 360, 1, 360)
    return PartSolid(section.revolve(sides, arc), crease, turned=True)
