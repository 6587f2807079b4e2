"""Normals that are smooth over curves, sharp at creases and level across flat faces.

Manifold's and the renderer's normals ignore the size of faces, so they make a table's top look
domed beside its rounded edge.
"""

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints
from sceneproof.geometry.topology import area_vectors, components, edges_of

CREASE = 40.0
_COPLANAR_COSINE = 1 - 1e-8
_MOST_VALENCE = 256
"""A point in more triangles than this is left flat, since the work grows as their square."""


def normalized(vectors: Floats) -> Floats:
    """Vectors of length 1. One of no length points up."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, vectors / np.where(lengths > 0, lengths, 1), (0.0, 0.0, 1.0))


def corner_normals(points: Floats, triangles: Ints, crease: float = CREASE) -> Floats:
    """(m, 3, 3). Faces that meet at more than `crease` degrees keep their edge."""
    corners = points[triangles]
    areas = area_vectors(corners)
    faces = normalized(areas)
    sides = normalized(corners[:, [1, 2, 0]] - corners)
    angles = np.arccos(np.clip(-(sides * sides[:, [2, 0, 1]]).sum(axis=2), -1, 1))
    # Each corner is weighted by its angle, and by the area of the whole flat patch around it.
    weights = (angles * _facet_areas(triangles, faces, areas)[:, None]).ravel()

    # Pair each corner with every corner at the same point.
    order = np.argsort(triangles.ravel(), kind="stable")
    uses = np.bincount(triangles.ravel())
    point = triangles.ravel()[order]
    counts = np.where(uses[point] > _MOST_VALENCE, 0, uses[point])
    own = np.repeat(order, counts)
    starts = (np.cumsum(uses) - uses)[point] - (np.cumsum(counts) - counts)
    other = order[np.repeat(starts, counts) + np.arange(len(own))]
    neighbors = faces[other // 3]
    is_smooth = np.einsum("ij,ij->i", faces[own // 3], neighbors) > np.cos(np.radians(crease))
    contributions = weights[other] * is_smooth
    totals = [np.bincount(own, contributions * each, triangles.size) for each in neighbors.T]
    sums = np.column_stack(totals).astype(np.float64)
    sums = np.where(sums.any(axis=1, keepdims=True), sums, faces.repeat(3, axis=0))
    return normalized(sums).reshape(-1, 3, 3)


def _facet_areas(triangles: Ints, faces: Floats, areas: Floats) -> Floats:
    """For each triangle, the area of the flat patch that it lies in."""
    edges = edges_of(triangles)[0].ravel()
    order = np.argsort(edges, kind="stable")
    shared = np.flatnonzero(edges[order][1:] == edges[order][:-1])
    first, second = order[shared] // 3, order[shared + 1] // 3
    flat = np.einsum("ij,ij->i", faces[first], faces[second]) > _COPLANAR_COSINE
    facets = components(len(triangles), first[flat], second[flat])
    return np.asarray(np.bincount(facets, np.linalg.norm(areas, axis=1))[facets], np.float64)
