"""Mesh topology: welding, connected components and edges."""

import numpy as np

from sceneproof.geometry.arrays import Flags, Floats, Ints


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


def odd_edges(triangles: Ints) -> int:
    """How many edges are used an odd number of times."""
    return int((np.bincount(edges_of(triangles)[0].ravel()) % 2).sum())


def area_vectors(vertices: Floats) -> Floats:
    """The normals of triangles (m, 3, 3), each as long as its triangle's area."""
    u, v = vertices[:, 1] - vertices[:, 0], vertices[:, 2] - vertices[:, 0]
    return (u[:, [1, 2, 0]] * v[:, [2, 0, 1]] - u[:, [2, 0, 1]] * v[:, [1, 2, 0]]) / 2
