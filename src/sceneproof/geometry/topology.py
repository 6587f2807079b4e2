"""Mesh topology: welding, connected components, edges, and the triangulation of faces."""

from collections.abc import Iterable, Iterator

import manifold3d
import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints, gather
from sceneproof.geometry.tolerances import (
    CROSSING_SHARE,
    NEGLIGIBLE_SHARE,
)

_MOST_CORNERS = 2000
"""Larger faces are not tested for crossings, since the test compares all pairs of edges."""


def weld(points: Floats, reach: float) -> Ints:
    """For each point, the index of one that stands for all within `reach` of it on every axis."""
    # Groups are cut only at gaps wider than the reach, so no grid line splits a cluster.
    groups = np.zeros(len(points), dtype=np.int64)
    before = -1
    while len(points) and before != groups.max():
        before = groups.max()
        for values in points.T:
            order = np.lexsort((values, groups))
            cuts = (np.diff(values[order]) > reach) | (np.diff(groups[order]) != 0)
            groups[order] = np.concatenate([[0], np.cumsum(cuts)])
    return np.unique(groups, return_index=True)[1][groups]


def components(count: int, first: Ints, second: Ints) -> Ints:
    """For each of `count` nodes, the lowest node that the links first-second join it to."""
    roots = np.arange(count)
    while (apart := roots[first] != roots[second]).any():
        first, second = first[apart], second[apart]
        ends = roots[first], roots[second]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while ((above := roots[roots]) != roots).any():
            roots = above
    return roots


def island_labels(count: int, triangles: Ints) -> Ints:
    """For each triangle over `count` points, the label of its connected component."""
    hubs = triangles[:, 0]
    return components(count, hubs.repeat(2), triangles[:, 1:].ravel())[hubs]


def island_rows(count: int, triangles: Ints) -> list[Ints]:
    """The triangles of each connected component, by number."""
    labels = island_labels(count, triangles)
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def has_three_corners(triangles: Ints) -> Flags:
    """Which triangles name three different points."""
    distinct: Flags = (triangles != triangles[:, [1, 2, 0]]).all(axis=1)
    return distinct


def edges_of(triangles: Ints) -> tuple[Ints, Ints]:
    """A number (m, 3) for the edge along each side, and +1 or -1 for the way the side runs."""
    tails = triangles.astype(np.int64)
    heads = tails[:, [1, 2, 0]]
    keys = (np.minimum(tails, heads) << 32) | np.maximum(tails, heads)
    edges = np.unique(keys.ravel(), return_inverse=True)[1].reshape(-1, 3)
    return edges, np.where(tails < heads, 1, -1)


def area_vectors(vertices: Floats) -> Floats:
    """The normals of triangles (m, 3, 3), each as long as its triangle's area."""
    # Two sides as rows of x, y, z, x and y, so that each product runs along contiguous memory.
    corners, sides = vertices.transpose(1, 2, 0), np.empty((2, 5, len(vertices)), vertices.dtype)
    np.subtract(corners[1:3], corners[0], out=sides[:, :3])
    sides[:, 3:] = sides[:, :2]
    u, v = sides
    return np.asarray((u[1:4] * v[2:] - u[2:] * v[1:4]).T / 2)


def scan_runs(triangles: Floats, levels: Iterable[float]) -> Iterator[Floats]:
    """For each y, the runs (least x, greatest x) in which it crosses plane triangles (m, 3, 2)."""
    lowest, highest = triangles[..., 1].min(axis=1), triangles[..., 1].max(axis=1)
    for y in levels:
        tails = triangles[(lowest <= y) & (y < highest)]
        heads = tails[:, [1, 2, 0]]
        crossing = (tails[..., 1] <= y) != (heads[..., 1] <= y)
        (x0, y0), (x1, y1) = tails[crossing].T, heads[crossing].T
        yield np.sort((x0 + (y - y0) / (y1 - y0) * (x1 - x0)).reshape(-1, 2), axis=1)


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
    areas = area_vectors(gather(points, fans))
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
    folded = np.zeros(count, dtype=bool)
    with np.errstate(invalid="ignore"):  # Points that are not finite are reported elsewhere.
        areas = area_vectors(gather(points, fans))
        normals = np.stack([np.bincount(faces, part, count) for part in areas.T], axis=1)
        rounding = NEGLIGIBLE_SHARE * np.einsum("ij,ij->i", normals, normals)
        folded[faces[np.einsum("ij,ij->i", areas, gather(normals, faces)) < -rounding[faces]]] = (
            True
        )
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
