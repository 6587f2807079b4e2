"""How near two things come to each other around one point. It needs no compiled kernel."""

from collections.abc import Sequence

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.tolerances import TINY

Meshes = Sequence[tuple[Floats, Ints]]

_INSIDE = 0.75
"""A winding number. A sheet gives up to a half, and a solid gives one."""
_STEPS = 3


def gap_near(one: Meshes, other: Meshes, place: Floats) -> tuple[Floats, Floats]:
    """A point of each, found by stepping from one to the other, starting at `place`."""
    pairs = []
    for first, second in ((one, other), (other, one)):
        there = place
        for _ in range(_STEPS):
            here = nearest_point(first, there)
            there = nearest_point(second, here)
        pairs.append((here, there))
    return min(pairs, key=lambda pair: float(lengths(pair[1] - pair[0])))


def nearest_point(meshes: Meshes, point: Floats) -> Floats:
    """The point itself, if it is within one of them."""
    offsets = [np.full((1, 3), np.inf)]
    for points, triangles in meshes:
        corners = (points - point)[triangles]
        following = np.roll(corners, -1, axis=1)
        if abs(_winding(corners, following)) > _INSIDE:
            return point
        edges = following - corners
        shares = -_dot(corners, edges) / np.maximum(_dot(edges, edges), TINY)
        offsets.append((corners + shares.clip(0, 1)[..., None] * edges).reshape(-1, 3))
        normals = np.cross(edges[:, 0], edges[:, 1])
        is_over = (_dot(np.cross(corners, following), normals[:, None]) > 0).all(axis=1)
        normals = normals[is_over] / lengths(normals[is_over])[:, None]
        offsets.append(normals * _dot(normals, corners[is_over, 0])[:, None])
    every = np.vstack(offsets)
    return np.asarray(point + every[lengths(every).argmin()])


def _winding(corners: Floats, following: Floats) -> float:
    """Around the origin, as the sum of the triangles' solid angles."""
    sizes = lengths(corners)
    volumes = _dot(corners[:, 0], np.cross(corners[:, 1], corners[:, 2]))
    spreads = sizes.prod(axis=1) + (_dot(corners, following) * np.roll(sizes, 1, axis=1)).sum(1)
    return float(np.arctan2(volumes, spreads).sum() / (2 * np.pi))


def _dot(one: Floats, other: Floats) -> Floats:
    return np.asarray((one * other).sum(axis=-1))
