"""Whether a body is borne: its centre of mass, and the contacts that must surround it in plan."""

import math
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.body import Body, Piece, near_pieces
from sceneproof.geometry.distance import near_leaves
from sceneproof.geometry.mesh import TriMesh
from sceneproof.geometry.sweep import Ends, Sweep
from sceneproof.geometry.tolerances import COPLANAR, SLACK, TINY, UPRIGHT_SINE
from sceneproof.geometry.topology import area_vectors

_SHEET_THICKNESS = 1e-3
"""Metres: what gives an open mesh its weight beside solids."""
_FIRST_PAIRS, _MORE_PAIRS = 96, 32
"""So many pairs of triangles are tried first, then so many times more each round."""
_FIRST_ROOM = 4096
_SOLIDS: WeakKeyDictionary[TriMesh, tuple[float, Floats, Floats] | None] = WeakKeyDictionary()
"""Of a closed mesh: its volume, its points about its centre, and what fits a pose to them."""
_BEARINGS = np.linspace(0, math.tau, 720, endpoint=False)


class Deviation(NamedTuple):
    """Bounds on how far a body's points depart from their chords."""

    sideways: float = 0.0
    upright: float = 0.0
    apart: float = 0.0
    """Sideways, of one point against another."""


class Contacts(NamedTuple):
    """Points that stay in contact throughout a sweep. Their hull holds all the others."""

    places: Floats
    """(n, 2, 2): in plan, at the start and at the end."""
    errors: Floats
    """How far each may depart from its chord, against the upper body's own points."""


def centre_of_mass(body: Body) -> Floats:
    """At an even density."""
    masses, centres = zip(*map(_mass_of, body.pieces), strict=True)
    return np.asarray(np.average(centres, 0, masses) if sum(masses) > 0 else body.box.mean(axis=0))


def _mass_of(piece: Piece) -> tuple[float, Floats]:
    """A solid that is only placed, and not deformed, takes them from its mesh."""
    mesh = piece.mesh
    if mesh not in _SOLIDS:
        unposed = Piece(mesh)
        mass, centre = _weighed(unposed)
        points = np.column_stack((mesh.points - centre, np.ones(len(mesh.points))))
        inverse = np.asarray(np.linalg.pinv(points), np.float64)
        _SOLIDS[mesh] = (mass, points, inverse) if unposed.sides.all() else None
    if solid := _SOLIDS[mesh]:
        mass, points, inverse = solid
        matrix = inverse @ piece.points
        if np.abs(points @ matrix - piece.points).max() <= COPLANAR:
            return mass * abs(float(np.linalg.det(matrix[:3]))), matrix[3]
    return _weighed(piece)


def _weighed(piece: Piece) -> tuple[float, Floats]:
    origin = piece.box.mean(axis=0)
    corners = (piece.points - origin)[piece.mesh.leaves]
    areas, sums = area_vectors(corners), corners[:, 0] + corners[:, 1] + corners[:, 2]
    cones = np.einsum("ij,ij->i", areas, corners[:, 0]) * piece.sides / 6
    sheets = lengths(areas) * (piece.sides == 0) * _SHEET_THICKNESS / 2
    mass = float(cones.sum() + sheets.sum())
    return (mass, origin + (cones / 4 + sheets / 3) @ sums / mass) if mass > 0 else (0.0, origin)


def in_plan(points: Floats, up: int) -> Floats:
    return points[..., [(up + 1) % 3, (up + 2) % 3]]


def contacts_of(
    upper: Sweep,
    lower: Sweep,
    up: int,
    gaps: tuple[float, float],
    deviations: tuple[Deviation, Deviation] = (Deviation(), Deviation()),
) -> Iterator[Contacts]:
    """Ever more of the places at which one is over the other, by a height between the two `gaps`.

    A few are usually enough, so a caller may stop early.
    """
    reach, axes = max(map(abs, gaps)), [(up + 1) % 3, (up + 2) % 3, up]
    near = []
    for i, j, _ in near_pieces(upper.start, lower.start, reach):
        one, other = upper.ends(i), lower.ends(j)
        room = _FIRST_ROOM
        while len(rows := near_leaves(one[0], other[0], reach, room)) == room:
            room *= _MORE_PAIRS // 4
        near.append((one, other, rows))
    count, wanted = sum(len(rows) for _, _, rows in near), _FIRST_PAIRS
    while count:
        # An odd stride does not fall into step with the two triangles of a quad.
        stride = count // wanted | 1
        found = [
            (*_faces(one, rows[::stride, 0], axes), *_faces(other, rows[::stride, 1], axes))
            for one, other, rows in near
        ]
        uppers, upper_sides, lowers, lower_sides = map(np.concatenate, zip(*found, strict=True))
        yield _contacts(uppers, upper_sides, lowers, lower_sides, gaps, deviations)
        if stride == 1:
            return
        wanted *= _MORE_PAIRS


def surrounds(contacts: Contacts, centres: Floats, slack: float) -> bool:
    """Whether the contacts' hull, grown by `slack`, always holds a point that goes (2, 2) in plan.

    It does if, whichever way one looks, some contact lies that way at both ends. Each contact
    serves for an arc of bearings, and the arcs must cover the circle.
    """
    offsets = contacts.places - centres
    reaches = (contacts.errors - slack)[:, None] / np.maximum(lengths(offsets), SLACK / 2)
    if (reaches <= -1).all(axis=1).any():
        return True
    offsets, reaches = offsets[(reaches < 1).all(axis=1)], reaches[(reaches < 1).all(axis=1)]
    bearings, halves = np.arctan2(offsets[..., 1], offsets[..., 0]), np.arccos(reaches.clip(-1, 1))
    bearings[:, 1] += np.rint((bearings[:, 0] - bearings[:, 1]) / math.tau) * math.tau
    firsts, lasts = (bearings - halves).max(axis=1), (bearings + halves).min(axis=1)
    starts, widths = firsts[firsts < lasts] % math.tau, (lasts - firsts)[firsts < lasts]
    if not len(starts):
        return False
    order = np.argsort(starts)
    ends = np.maximum.accumulate((starts + widths)[order])
    covered = np.maximum(np.append(-math.inf, ends[:-1]), ends[-1] - math.tau)
    return bool((starts[order] <= covered).all())


def way_inside(places: Floats, centre: Floats) -> Floats:
    """The shortest move in plan that takes a point into the hull of the (n, 2) places."""
    directions = np.column_stack((np.cos(_BEARINGS), np.sin(_BEARINGS)))
    places = np.unique(places.round(5), axis=0) - centre
    beyond = np.array([-(places @ direction).max() for direction in directions])
    return np.asarray(-directions[beyond.argmax()] * max(beyond.max(), 0.0))


def _faces(ends: Ends, leaves: Ints, axes: list[int]) -> tuple[Floats, Ints]:
    """(n, 2, 3, 3) corners at both ends with z up, and their sides."""
    triangles = ends[0].mesh.leaves[leaves]
    corners = np.stack([piece.points[triangles] for piece in ends], axis=1)
    return corners[..., axes], ends[0].sides[leaves]


def _contacts(
    uppers: Floats,
    upper_sides: Ints,
    lowers: Floats,
    lower_sides: Ints,
    gaps: tuple[float, float],
    deviations: tuple[Deviation, Deviation],
) -> Contacts:
    """Points of either body that stay against one face of the other."""
    rises = [_unit_normals(each[:, 0])[:, 2] for each in (uppers, lowers)]
    bears = (upper_sides == 0) | (upper_sides * rises[0] < -UPRIGHT_SINE)
    bears &= (lower_sides == 0) | (lower_sides * rises[1] > UPRIGHT_SINE)
    walls = [np.abs(each) <= UPRIGHT_SINE for each in rises]
    sideways, upright, _ = np.sum(deviations, axis=0)
    over = bears & ~walls[1]
    places = _held(uppers[over], lowers[over], walls[0][over], gaps, sideways, upright)
    # At one moment the two give the same points, but for those of an upright sheet beneath.
    is_moment = all((each[:, 0] == each[:, 1]).all() for each in (uppers, lowers))
    under = bears & ~walls[0] & (walls[1] | (not is_moment))
    depths = -gaps[1], -gaps[0]
    others = _held(lowers[under], uppers[under], walls[1][under], depths, sideways, upright)
    errors = np.repeat((deviations[0].apart, sideways), (len(places), len(others)))
    return Contacts(np.concatenate((places, others)), errors)


def _unit_normals(triangles: Floats) -> Floats:
    normals = area_vectors(triangles)
    return np.asarray(normals / np.maximum(lengths(normals), TINY)[:, None])


def _held(
    faces: Floats,
    bases: Floats,
    is_wall: Floats,
    heights: tuple[float, float],
    sideways: float,
    upright: float,
) -> Floats:
    """(n, 2, 2): the corners of the part of each face that keeps to those heights over its base.

    The base is taken to translate, and any other motion of it is allowed for as an error. The
    region over it is then convex, so a point that is in it at both ends never leaves it.
    """
    if not len(faces):
        return np.empty((0, 2, 2))
    base, moves = bases[:, 0], bases[:, 1] - bases[:, 0]
    shifts = moves.mean(axis=1, keepdims=True)
    across = sideways + lengths((moves - shifts)[..., :2]).max(axis=1)
    normals = area_vectors(base)
    slopes = normals / normals[:, 2:]
    error = upright + np.abs(moves - shifts)[..., 2].max(axis=1) + across * lengths(slopes[:, :2])
    edges = (base[:, [1, 2, 0]] - base)[..., :2] * np.sign(normals[:, 2, None, None])
    inwards = edges[..., ::-1] * [-1, 1] / np.maximum(lengths(edges), TINY)[..., None]
    # Faces that are only flush in plan bear nothing, but a sheet may stand on a seam.
    inset = (across + np.where(is_wall, -SLACK, 2 * SLACK))[:, None, None]
    columns = [faces[:, 0, :, :2], faces[:, 1, :, :2]]
    for points in (faces[:, 0], faces[:, 1] - shifts):
        height = np.einsum("nij,nj->ni", points - base[:, :1], slopes)[..., None]
        inside = np.einsum("nikj,nkj->nik", points[:, :, None, :2] - base[:, None, :, :2], inwards)
        spare = error[:, None, None]
        columns += [height - heights[0] - spare, heights[1] - spare - height, inside - inset]
    polygons = np.concatenate(columns, axis=2)
    polygons = polygons[(polygons[..., 4:].max(axis=1) >= 0).all(axis=1)]
    for column in range(4, polygons.shape[2]):
        if (polygons[..., column] < 0).any():
            polygons = _clipped(polygons, column)
    return polygons[..., :4].reshape(-1, 2, 2)


def _clipped(polygons: Floats, column: int) -> Floats:
    """The part of each (k, d) polygon where a column is not negative. Last corners repeat."""
    polygons = polygons[(polygons[..., column] >= 0).any(axis=1)]
    if not len(polygons):
        return polygons
    following = np.roll(polygons, -1, axis=1)
    here, there = polygons[..., column], following[..., column]
    crosses = (here >= 0) != (there >= 0)
    shares = (here / np.where(crosses, here - there, 1))[..., None]
    corners = np.stack((polygons, polygons + shares * (following - polygons)), axis=2)
    kept = np.stack((here >= 0, crosses), axis=2).reshape(len(polygons), -1)
    counts, rows = kept.sum(axis=1, keepdims=True), np.arange(len(polygons))[:, None]
    order = np.argsort(~kept, axis=1, kind="stable")
    picked = order[rows, np.minimum(np.arange(counts.max()), counts - 1)]
    return np.asarray(corners.reshape(*kept.shape, -1)[rows, picked])
