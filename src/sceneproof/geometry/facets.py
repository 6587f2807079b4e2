"""Where a curved surface may lie, given the facets that a CAD kernel made of it."""

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, lengths
from sceneproof.geometry.tolerances import EDGE_ON, TINY
from sceneproof.geometry.topology import area_vectors, edges_of

FACET_ANGLE = 0.35
"""Radians: what the kernel is asked to keep between neighbouring facets of a curved surface."""
_SHARP_COSINE = np.cos(2 * FACET_ANGLE)
_LEAST_COSINE = 0.5


def bulges(points: Floats, triangles: Ints) -> tuple[Floats, Floats]:
    """Moves of the points that lift convex facets by one unit, and that sink concave ones.

    The surface passes through the points, and bulges past the facets between them. Flat faces that
    meet at sharp edges are exact, and their points stay.
    """
    corners = points[triangles]
    areas = area_vectors(corners)
    normals = areas / np.maximum(lengths(areas), TINY)[:, None]
    edges = edges_of(triangles)[0].ravel()
    order = np.argsort(edges, kind="stable")
    shared = np.flatnonzero(np.diff(edges[order]) == 0)
    (one, side), other = np.divmod(order[shared], 3), order[shared + 1] // 3
    tails, heads = triangles[one, side], triangles[one, (side + 1) % 3]
    along = points[heads] - points[tails]
    sines = (np.cross(normals[one], normals[other]) * along).sum(axis=1)
    sines /= np.maximum(lengths(along), TINY)
    is_smooth = (normals[one] * normals[other]).sum(axis=1) > _SHARP_COSINE
    moves = []
    for sign in (1, -1):
        bent = is_smooth & (sign * sines > EDGE_ON)
        # All three points move, since a facet on the rim of a curved face has one bent side.
        facets = np.unique(np.concatenate((one[bent], other[bent])))
        at, pushes = triangles[facets].ravel(), sign * normals[facets].repeat(3, axis=0)
        move, least = np.zeros_like(points), np.ones(len(points))
        np.add.at(move, at, pushes)
        move /= np.maximum(lengths(move), TINY)[:, None]
        np.minimum.at(least, at, (move[at] * pushes).sum(axis=1))
        moves.append(move / np.maximum(least, _LEAST_COSINE)[:, None])
    return moves[0], moves[1]
