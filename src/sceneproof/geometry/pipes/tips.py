"""The ends of a slender mesh that has no end face there: a capsule, a subdivided tube.

A tip is as far as can be from the rest, along the surface. Behind it, the contours of that distance
stay narrow, and their middles give the axis.
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, gather, lengths
from sceneproof.geometry.boxes import box_of, diagonal
from sceneproof.geometry.curves.tubes import units
from sceneproof.geometry.pipes.ends import PipeEnd, end_around
from sceneproof.geometry.tolerances import SLACK, TINY
from sceneproof.geometry.topology import area_vectors, edges_of

_NARROW = 2.5
"""A contour is a pipe's section if it is so many of its radii from the tip. A ball reaches 1.6."""
_BRANCH = 6
"""A branch is so many radii long, which is more than the way round the pipe."""
_MOST_TIPS, _CELLS_AROUND = 8, 24
_LEVELS = np.geomspace(0.0005, 0.45, 36)
"""Shares of the whole length."""
_FURTHER = 1.5


def tips(points: Floats, triangles: Ints) -> Iterator[PipeEnd]:
    """The triangles must be welded and connected, and use all the points."""
    # A fine mesh is searched in cells of a fraction of the radius that its area suggests.
    girth = lengths(area_vectors(gather(points, triangles))).sum() / max(
        diagonal(box_of(points)), TINY
    )
    cells = np.floor((points - points[0]) * _CELLS_AROUND / max(girth, SLACK))
    _, kept, cell_of = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    coarse, corners = points[kept], cell_of.ravel()[triangles]
    sides = corners[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    edges = sides[np.unique(edges_of(corners)[0], return_index=True)[1]]
    links: list[list[tuple[int, float]]] = [[] for _ in coarse]
    steps = lengths(coarse[edges[:, 0]] - coarse[edges[:, 1]])
    for (one, other), step in zip(edges.tolist(), steps.tolist(), strict=True):
        links[one].append((other, step))
        links[other].append((one, step))
    tip = int(_distances(links, [0])[0].argmax())
    spine, radius = {tip}, 0.0
    for _ in range(_MOST_TIPS):
        distances = _distances(links, [tip])[0]
        if end := _end_at(coarse, edges, distances):
            near = points[distances[cell_of.ravel()] <= _NARROW * end.reach]
            ahead = ((near - end.centre) @ end.axis).max()
            radius = max(radius, end.reach)
            yield replace(end, centre=end.centre + ahead * end.axis, rim=end.rim[:0])
        distances, before = _distances(links, spine)
        tip = step_back = int(distances.argmax())
        if not distances[tip] or (len(spine) > 1 and not 0 < _BRANCH * radius < distances[tip]):
            return
        while step_back not in spine:
            spine.add(step_back)
            step_back = before[step_back]


def _distances(
    links: list[list[tuple[int, float]]], sources: Iterable[int]
) -> tuple[Floats, list[int]]:
    """Dijkstra's search: each point's distance along the edges, and the point before it."""
    found, before = [math.inf] * len(links), [0] * len(links)
    heap = [(0.0, source, source) for source in sorted(sources)]
    while heap:
        distance, point, last = heapq.heappop(heap)
        if distance < found[point]:
            found[point], before[point] = distance, last
            for other, step in links[point]:
                if found[other] == math.inf:
                    heapq.heappush(heap, (distance + step, other, point))
    return np.nan_to_num(found, posinf=0.0), before


def _end_at(points: Floats, edges: Ints, distances: Floats) -> PipeEnd | None:
    """The first section behind the tip from which the distances are measured."""
    ends = distances[edges]

    def contour(level: float) -> tuple[Floats, Floats]:
        crossed = (ends[:, 0] < level) != (ends[:, 1] < level)
        (near, far), (tails, heads) = ends[crossed].T, points[edges[crossed].T]
        found = tails + (heads - tails) * ((level - near) / (far - near))[:, None]
        return found, (found.min(axis=0) + found.max(axis=0)) / 2

    for level in _LEVELS * distances.max() if distances.any() else ():
        (ring, middle), (further, behind) = contour(level), contour(_FURTHER * level)
        if level > _NARROW * max(lengths(ring - middle).max(), lengths(further - behind).max()):
            offsets = ring - middle
            across = offsets[lengths(offsets).argmax()]
            return end_around(ring, units(middle - behind), across, True)
    return None
