"""Polygonal faces to triangles."""

import manifold3d
import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints
from sceneproof.geometry.tolerances import CROSSING_SHARE, NEGLIGIBLE_SHARE

_MOST_CORNERS = 2000
"""Larger faces are not tested for crossings, since the test compares all pairs of edges."""


def triangulate(points: Floats, counts: Ints, indices: Ints) -> tuple[Ints, Ints]:
    """Triangles (m, 3) that cover the faces and keep their winding, and the face of each.

    A face of n corners gives n - 2 triangles, in the order of the faces.
    """
    counts = np.asarray(counts, dtype=np.int64)
    indices = np.asarray(indices, dtype=np.int32)
    triangles, faces, first_corner, first_triangle = _fans(counts, indices)
    if counts.max(initial=0) <= 3:
        return triangles, faces

    points = np.asarray(points, dtype=np.float64)
    normals, folded = _folded_fans(points, triangles, faces, len(counts))
    # A quad whose fan folds over needs only its other diagonal.
    quads = np.flatnonzero(folded & (counts == 4))
    for row, order in enumerate(([1, 2, 3], [1, 3, 0])):
        triangles[first_triangle[quads] + row] = indices[first_corner[quads, None] + order]
    for face in np.flatnonzero(folded & (counts > 4)):
        ring = indices[first_corner[face] : first_corner[face] + counts[face]]
        ears = manifold3d.triangulate([_flatten(points[ring], normals[face])], allow_convex=False)
        triangles[first_triangle[face] : first_triangle[face] + len(ears)] = ring[ears]
    return triangles, faces


def crossed_faces(points: Floats, counts: Ints, indices: Ints) -> Ints:
    """The faces of five corners or more whose outlines cross themselves."""
    fans, faces, first_corner, _ = _fans(counts, indices)
    _, folded = _folded_fans(points, fans, faces, len(counts))
    # The halves of a figure of eight cancel, and leave it no normal to fold against.
    hubs = points[fans[:, 0]]
    areas = np.cross(points[fans[:, 1]] - hubs, points[fans[:, 2]] - hubs)
    folded[faces[1:][(faces[1:] == faces[:-1]) & ((areas[1:] * areas[:-1]).sum(axis=1) < 0)]] = True
    crossed = []
    for face in np.flatnonzero(folded & (counts > 4) & (counts <= _MOST_CORNERS)).tolist():
        ring = points[indices[first_corner[face] : first_corner[face] + counts[face]]]
        tails = (ring - ring.mean(axis=0)) @ np.linalg.eigh(np.cov(ring.T))[1][:, 1:]
        heads, rounding = np.roll(tails, -1, axis=0), CROSSING_SHARE * np.square(tails).max()
        before, after = (_turn(tails[:, None], heads[:, None], end) for end in (tails, heads))
        straddles = (np.minimum(before, after) < -rounding) & (np.maximum(before, after) > rounding)
        if (straddles & straddles.T).any():
            crossed.append(face)
    return np.array(crossed, np.int64)


def _fans(counts: Ints, indices: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Triangles, the face of each, and where each face's corners and triangles begin."""
    first_corner = np.cumsum(counts) - counts
    triangle_counts = np.maximum(counts - 2, 0)
    first_triangle = np.cumsum(triangle_counts) - triangle_counts
    faces = np.repeat(np.arange(len(counts), dtype=np.int32), triangle_counts)
    hub = first_corner[faces]
    spoke = hub + np.arange(len(faces)) - first_triangle[faces]
    triangles = indices[np.stack([hub, spoke + 1, spoke + 2], axis=1)]
    return triangles, faces, first_corner, first_triangle


def _folded_fans(points: Floats, fans: Ints, faces: Ints, count: int) -> tuple[Floats, Flags]:
    """Each face's normal, and whether a triangle of its fan faces the other way."""
    hubs = points[fans[:, 0]]
    folded = np.zeros(count, dtype=bool)
    with np.errstate(invalid="ignore"):  # Points that are not finite are reported elsewhere.
        areas = np.cross(points[fans[:, 1]] - hubs, points[fans[:, 2]] - hubs)
        normals = np.stack([np.bincount(faces, part, count) for part in areas.T], axis=1)
        rounding = NEGLIGIBLE_SHARE * np.einsum("ij,ij->i", normals, normals)
        folded[faces[np.einsum("ij,ij->i", areas, normals[faces]) < -rounding[faces]]] = True
    return normals.astype(np.float64), folded


def _flatten(ring: Floats, normal: Floats) -> Floats:
    """The ring in two dimensions, running anticlockwise."""
    axis = int(np.abs(normal).argmax())
    kept = [(axis + 1) % 3, (axis + 2) % 3]
    return np.ascontiguousarray((ring - ring[0])[:, kept if normal[axis] > 0 else kept[::-1]])


def _turn(a: Floats, b: Floats, c: Floats) -> Floats:
    """Twice the area of abc, positive when it runs anticlockwise."""
    ab, ac = b - a, c - a
    return ab[..., 0] * ac[..., 1] - ab[..., 1] * ac[..., 0]
