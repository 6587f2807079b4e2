"""The tube shape: a round section swept along a path."""

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.context import PartContext
from sceneproof.builder.assets.parts.fields import number, read_list
from sceneproof.builder.assets.parts.limits import SHORTEST, PartError
from sceneproof.builder.assets.parts.solids import CURVED_CREASE, PartSolid, manifold_of
from sceneproof.geometry.arrays import Floats, Ints

_STEPS_PER_RADIUS = 3


def tube(context: PartContext) -> PartSolid:
    fields, detail = context.fields, context.budget.detail
    label = fields.quoted("points")
    written = read_list(fields.take("points"), label, 2)
    given = np.array([context.scope.point(each, f"a point of {label}") for each in written])
    closed = fields.flag("closed", curves.is_loop(given))
    if len(curves.distinct(given, closed)) < 2 + closed:
        raise PartError(f"{label} needs {2 + closed} points that differ")
    radii = _radii(context)
    if fields.flag("smooth", "round" not in fields):
        fields.require_exclusive("smooth", "round")
        path = curves.smoothed(given, closed, detail)
    else:
        bend = max(fields.length("round", 0, least=0), 1.2 * radii.max())
        path = curves.filleted(curves.distinct(given, closed), bend, closed, detail)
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
    return PartSolid(manifold_of(points, _triangles(len(path), sides, closed)), CURVED_CREASE)


def _radii(context: PartContext) -> Floats:
    fields = context.fields
    fields.alias("radius", "tube_radius")
    fields.alias("diameter", "thickness")
    fields.require_exclusive("top_radius", "taper")
    if isinstance(fields.peek("radius"), list | tuple):
        written = read_list(fields.take("radius"), '"radius"')
        radii = np.array([number(each, 'each of "radius"', 0) for each in written])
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


def _triangles(rings: int, sides: int, closed: bool) -> Ints:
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
