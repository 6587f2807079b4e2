"""Shapes swept about Z (cylinders, spheres, capsules, tori and lathes) or along a path."""

from dataclasses import replace
from typing import Any

import numpy as np
from manifold3d import CrossSection, JoinType

from sceneproof.basics import wording
from sceneproof.builder.assets.normals import CREASE
from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.blocks import section_of
from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.fields import (
    MOST_TRIANGLES,
    SHORTEST,
    PartError,
    TooDetailedError,
    number,
)
from sceneproof.builder.assets.parts.solids import PartSolid
from sceneproof.geometry.arrays import Floats, Ints

_MOST_FACETED_SIDES = 10
"""A shape given this many sides or fewer is meant to show them."""
_STEPS_PER_RADIUS = 3
_CURVED_CREASE = 65.0
"""The crease angle, in degrees, of shapes that are round all over."""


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
        return _revolved(context, _vessel(context, profile[1:3], rounding))
    profile = curves.distinct(profile, closed=True)
    radii = np.where(profile[:, 0] > 0, rounding, 0.0)
    profile = curves.filleted(profile, radii, True, context.budget.detail)
    return _revolved(context, section_of(profile))


def sphere(context: PartContext, start: float = -90) -> PartSolid:
    """An ellipsoid, from the latitude `start`, in degrees, to the top."""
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
        section = _vessel(context, profile, usual="bottom")
    else:
        section = section_of(_to_axis(profile))
    solid = _revolved(context, section, _CURVED_CREASE, most=32)
    manifold = solid.manifold.translate((0, 0, 0 if start else -radius / 2))
    return replace(solid, manifold=manifold.scale(tuple(radii / radius)))


def capsule(context: PartContext) -> PartSolid:
    radius, height = context.radius(), context.height()
    top = context.fields.length("top_radius", radius)
    # Between two points its balls are centred on them, so that limbs meet at a joint.
    low, high = (0.0, 0.0) if context.span else (radius, top)
    ends = [_arc(context, radius, -90, 90), _arc(context, top, -90, 90)]
    ends[0][:, 1] += min(low - height / 2, 0)
    ends[1][:, 1] += max(height / 2 - high, 0)
    return _revolved(context, CrossSection.hull_points(np.vstack(ends)), _CURVED_CREASE, most=32)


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
    return _revolved(context, section_of(circle), _CURVED_CREASE)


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
        return _revolved(context, _vessel(context, points))
    return _revolved(context, section_of(_to_axis(points)))


def _arc(context: PartContext, radius: float, start: float, end: float) -> Floats:
    steps = round(context.budget.sides(radius, 8, 32) * (end - start) / 360)
    angles = np.radians(np.linspace(start, end, steps + 1))
    return np.asarray(radius * np.column_stack([np.cos(angles), np.sin(angles)]).round(15))


def _to_axis(profile: Floats) -> Floats:
    """The profile, with both ends joined to the axis."""
    return np.vstack([[0, profile[0, 1]], profile, [0, profile[-1, 1]]])


def _vessel(context: PartContext, profile: Floats, rounding: float = 0, usual: str = "top") -> Any:
    """The section of a hollow shape with the profile as its outside."""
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
    usual = context.budget.sides(section.bounds()[2], 8 if crease == _CURVED_CREASE else 12, most)
    sides = fields.count("sides", usual, 3, 128)
    if "sides" in fields and sides <= _MOST_FACETED_SIDES:
        crease = 25.0
    if section.num_vert() * sides > MOST_TRIANGLES:
        raise TooDetailedError("its profile has too many points. Give fewer")
    arc = fields.number("arc", 360, 1, 360)
    return PartSolid(section.revolve(sides, arc), crease, is_revolved=True)


def tube(context: PartContext) -> PartSolid:
    fields = context.fields
    label, given = fields.quoted("points"), context.scope.path(fields, "points")
    closed = fields.flag("closed", curves.is_loop(given))
    if len(curves.distinct(given, closed)) < 2 + closed:
        raise PartError(f"{label} needs {2 + closed} points that differ")
    radii = _tube_radii(context)
    path = context.softened(given, closed, least_bend=1.2 * radii.max())
    if len(path) < 2 + closed:
        raise PartError(f"{label} is too short. Move its points apart")
    context.path = np.vstack([path, path[:1]]) if closed else path
    path, widths = _with_radii(path, radii, given)
    flat = fields.number("flat", 1, 0.01, 100)
    usual = 6 if flat < 0.3 else context.budget.sides(radii.max() / 3, 8, 24)
    sides = fields.count("sides", usual, 3, 64)
    angles = (np.arange(sides) + (0.5 if sides == 4 else 0)) * 2 * np.pi / sides
    section = np.column_stack([np.cos(angles), flat * np.sin(angles)])
    section *= 2**0.5 if sides == 4 else 1
    frames = curves.frames_along(path, closed)
    if not closed and fields.choice("ends", ("flat", "round"), "flat") == "round":
        path, widths, frames = _with_round_ends(path, widths, frames)
    rings = path[:, None] + widths[:, None, None] * (section @ frames[:, :2])
    points = np.vstack([rings.reshape(-1, 3), *([] if closed else [path[[0, -1]]])])
    return PartSolid.from_mesh(points, _tube_triangles(len(path), sides, closed), _CURVED_CREASE)


def _tube_radii(context: PartContext) -> Floats:
    fields = context.fields
    fields.alias("radius", "tube_radius")
    fields.alias("diameter", "thickness")
    fields.require_exclusive("top_radius", "taper")
    if isinstance(fields.peek("radius"), list | tuple):
        radii = np.array([number(each, 'each of "radius"', 0) for each in fields.items("radius")])
    else:
        radius = fields.length("diameter") / 2 if "diameter" in fields else fields.length("radius")
        end = fields.length("top_radius", radius * fields.number("taper", 1, 0, 100), least=0)
        radii = np.array([radius, end])
    if radii.max() < SHORTEST / 2:
        raise PartError('"radius" must be above 0 somewhere')
    return np.asarray(np.maximum(radii, radii.max() / 50))


def _with_radii(path: Floats, radii: Floats, given: Floats) -> tuple[Floats, Floats]:
    """The path with enough points to show the radii, and the radius at each."""
    along = curves.arc_lengths(path)
    along /= along[-1]
    if len(radii) < 3:
        return path, np.interp(along, [0, 1], radii[[0, -1]])
    stations = curves.arc_lengths(given) if len(radii) == len(given) else np.arange(len(radii))
    stations = stations / stations[-1]
    more = np.linspace(0, 1, _STEPS_PER_RADIUS * (len(radii) - 1) + 1)
    added = more[abs(more[:, None] - along).min(axis=1) > more[1] / 2]
    wanted = np.sort(np.r_[along, added])
    graph = curves.smoothed(np.column_stack([stations, radii / radii.max() / 4]), False, 2)
    widths = np.interp(wanted, np.maximum.accumulate(graph[:, 0]), graph[:, 1]) * 4 * radii.max()
    return curves.resampled(path, along, wanted), widths.clip(radii.min(), radii.max())


def _with_round_ends(path: Floats, widths: Floats, frames: Floats) -> tuple[Floats, Floats, Floats]:
    angles = np.radians([25, 50, 75])
    rows = np.pad(np.arange(len(path)), len(angles), "edge")
    tilt = np.r_[-angles[::-1], np.zeros(len(path)), angles]
    beyond = frames[rows, 2] * (widths[rows] * np.sin(tilt))[:, None]
    return path[rows] + beyond, widths[rows] * np.cos(tilt), frames[rows]


def _tube_triangles(rings: int, sides: int, closed: bool) -> Ints:
    """The triangles over rings of points. If it is open, the last two points centre its caps."""
    here = np.arange(rings * sides).reshape(rings, sides)
    beside = np.roll(here, -1, axis=1)
    ahead, across = np.roll(here, -1, axis=0), np.roll(beside, -1, axis=0)
    quads = np.stack([here, beside, across, here, across, ahead], axis=-1)
    if closed:
        return quads.reshape(-1, 3)
    start = np.column_stack([np.full(sides, here.size), beside[0], here[0]])
    end = np.column_stack([np.full(sides, here.size + 1), here[-1], beside[-1]])
    return np.vstack([quads[:-1].reshape(-1, 3), start, end])
