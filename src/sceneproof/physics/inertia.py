"""The volume, centre and inertia of shapes, at a density of 1."""

from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold

from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.topology import area_vectors
from sceneproof.physics.components import triangles_of
from sceneproof.physics.world import Inertia
from sceneproof.scene.shapes import Form, Primitive

_SHEET_THICKNESS = 1e-3
"""Metres: the thickness that gives an open mesh its mass."""


def combined(pieces: Sequence[Inertia]) -> Inertia:
    mass = sum(each.mass for each in pieces)
    centre = np.sum([each.mass * each.centre for each in pieces], axis=0) / mass
    tensor = np.zeros((3, 3))
    for each in pieces:
        arm = each.centre - centre
        tensor += each.tensor + each.mass * _tensor(np.outer(arm, arm))
    return Inertia(mass, centre, tensor)


def form_inertia(form: Form, matrix: Floats) -> Inertia | None:
    """Of the true shape, never of its convex pieces. None if it has no area."""
    if isinstance(form, Primitive) and (exact := _revolved(form, matrix)):
        return exact
    mesh, points = triangles_of(form)
    points = transform(points, matrix)
    origin = points.mean(axis=0)
    vertices, sides = (points - origin)[mesh.triangles], mesh.shells.sides
    volumes = np.linalg.det(vertices) / 6 * sides
    volumes *= np.sign(volumes.sum())  # A mirror turns every face over.
    sheets = np.linalg.norm(area_vectors(vertices), axis=1) * _SHEET_THICKNESS * (sides == 0)
    return _summed(vertices, origin, volumes, sheets)


def hull_inertia(points: Floats) -> Inertia | None:
    """Of the convex hull. None if that is flat."""
    origin = points.mean(axis=0)
    hull = Manifold.hull_points(points - origin).to_mesh64()
    vertices = np.array(hull.vert_properties)[:, :3][np.array(hull.tri_verts, dtype=np.int64)]
    return _pyramids(vertices + origin, origin) if len(vertices) else None


def legacy_inertia(vertices: Floats) -> Inertia | None:
    """MuJoCo's usual way with triangles (n, 3, 3), which is exact only for a convex mesh."""
    areas = np.linalg.norm(area_vectors(vertices), axis=1)
    first = (
        _pyramids(vertices, areas @ vertices.mean(axis=1) / areas.sum()) if areas.any() else None
    )
    second = first and _pyramids(vertices, first.centre)
    if first is None or second is None:
        return None
    arm = second.centre - first.centre
    return Inertia(
        second.mass, first.centre, second.tensor + second.mass * _tensor(np.outer(arm, arm))
    )


def _pyramids(vertices: Floats, apex: Floats) -> Inertia | None:
    volumes = np.abs(np.linalg.det(vertices - apex)) / 6
    return _summed(vertices - apex, apex, volumes, np.zeros(len(volumes)))


def _summed(vertices: Floats, origin: Floats, volumes: Floats, sheets: Floats) -> Inertia | None:
    """Each triangle weighs as a pyramid from the origin, and as a sheet."""
    mass = float(volumes.sum() + sheets.sum())
    if not mass > 0:
        return None
    sums = vertices.sum(axis=1)
    centre = (volumes / 4 + sheets / 3) @ sums / mass
    weights = volumes / 20 + sheets / 12
    second = np.einsum("t,tki,tkj->ij", weights, vertices, vertices) + (sums.T * weights) @ sums
    return Inertia(mass, origin + centre, _tensor(second - mass * np.outer(centre, centre)))


def _revolved(form: Primitive, matrix: Floats) -> Inertia | None:
    """Three Gauss points are exact where the square of the radius is quadratic along the axis."""
    shape, linear = form.implicit, matrix[:3, :3]
    (bottom, top), half = shape.radii, shape.height / 2
    if not shape.curved or (shape.kind == "capsule" and bottom != top):
        return None
    nodes, weights = np.polynomial.legendre.leggauss(3)
    shares = (nodes + 1) / 2
    heights, squares = half * nodes, (bottom + (top - bottom) * shares) ** 2
    widths = half * weights
    if shape.kind == "capsule":
        heights = np.concatenate((heights, half + top * shares, -half - top * shares))
        squares = np.concatenate((squares, np.tile(top**2 * (1 - shares**2), 2)))
        widths = np.concatenate((widths, np.tile(top * weights / 2, 2)))
    discs, scale = np.pi * squares * widths, abs(float(np.linalg.det(linear)))
    if not (volume := float(discs.sum())) * scale > 0:
        return None
    middle, second = discs @ heights / volume, np.full(3, discs @ squares / 4)
    second[shape.axis] = discs @ (heights - middle) ** 2
    centre = transform((form.centre + np.eye(3)[shape.axis] * middle)[None], matrix)[0]
    return Inertia(volume * scale, centre, _tensor(linear.T * second @ linear * scale))


def _tensor(second_moment: Floats) -> Floats:
    return np.asarray(np.trace(second_moment) * np.eye(3) - second_moment)
