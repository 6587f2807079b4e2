"""Outlines in plan view. Here z is up, and a segment is a row (x, y, x, y, ...)."""

import numpy as np

from sceneproof.geometry.kernels.jit import IndexTable, Table, compiled, inner
from sceneproof.geometry.kernels.trees import STACK, MeshBvh, next_leaves
from sceneproof.geometry.kernels.triangles import normal_of, triangle_at
from sceneproof.geometry.kernels.vectors import (
    ZERO,
    Vector,
    along,
    cross,
    dot,
    minus,
    put,
    row,
    unit,
)
from sceneproof.geometry.tolerances import SEAM, SLACK, TOUCH, UPRIGHT_SINE

_MOST_CORNERS = 12
"""What a triangle can have once a few planes have cut it."""

WALL = 1e9
"""The weight of an edge that nothing cancels. Others weigh +1 or -1, by the side that is filled."""


@inner
def _clip(ring: Table, count: int, planes: Table) -> int:
    """Keep the part of a polygon where x, y, z · plane[:3] >= plane[3]; count its corners."""
    for plane in range(len(planes)):
        normal, offset, kept = row(planes, plane), planes[plane, 3], 0
        for corner in range(count):
            tail, head = row(ring, corner), row(ring, (corner + 1) % count)
            before, after = dot(tail, normal) - offset, dot(head, normal) - offset
            if before >= 0 and kept < _MOST_CORNERS:
                put(ring, _MOST_CORNERS + kept, tail)
                kept += 1
            if before * after < 0 and kept < _MOST_CORNERS:
                if before < 0:  # Both faces of an edge must cut it at the very same point.
                    tail, head, before, after = head, tail, after, before
                cut = along(tail, minus(head, tail), before / (before - after))
                put(ring, _MOST_CORNERS + kept, cut)
                kept += 1
        count = kept
        for corner in range(count):
            put(ring, corner, row(ring, _MOST_CORNERS + corner))
    return count


@inner
def _write(segments: Table, count: int, tail: Vector, head: Vector, weight: float) -> int:
    segments[count, 0], segments[count, 1] = tail[0], tail[1]
    segments[count, 2], segments[count, 3] = head[0], head[1]
    segments[count, 4] = weight
    return count + 1


@inner
def _write_hull(points: Table, count: int, segments: Table, written: int) -> int:
    """The convex hull in plan, by gift wrapping. A line comes out once, and so does a point."""
    first = row(points, 0)
    for index in range(count):
        point = row(points, index)
        if point[0] < first[0] - TOUCH or (point[0] <= first[0] + TOUCH and point[1] < first[1]):
            first = point
    here = first
    for step in range(count):
        ahead, span, length = here, ZERO, 0.0
        for index in range(count):
            offset = points[index, 0] - here[0], points[index, 1] - here[1], 0.0
            reach, left = dot(offset, offset) ** 0.5, cross(span, offset)[2]
            slack = TOUCH * max(length, reach)
            if left < -slack or (left <= slack and reach > length + TOUCH):
                ahead, span, length = row(points, index), offset, reach
        home = abs(ahead[0] - first[0]) + abs(ahead[1] - first[1]) <= 4 * TOUCH
        if not (home and step == 1):
            written = _write(segments, written, here, ahead, WALL)
        if home:
            break
        here = ahead
    return written


@compiled
def outline(points: Table, triangles: IndexTable, convex: bool, up: int, planes: Table) -> Table:
    """Weighted edges that bound the plan of what the planes leave of a mesh.

    The mesh's axes are rolled so that its axis `up` becomes z.
    """
    ring = np.empty((2 * _MOST_CORNERS, 3))
    segments = np.empty((_MOST_CORNERS * len(triangles), 5))
    gathered = np.empty((_MOST_CORNERS * len(triangles) if convex else 0, 3))
    written = kept = 0
    for index in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                ring[corner, axis] = points[triangles[index, corner], (up + 1 + axis) % 3]
        facing = normal_of((row(ring, 0), row(ring, 1), row(ring, 2)))[2]
        count = _clip(ring, 3, planes)
        if convex:
            for corner in range(count):
                put(gathered, kept + corner, row(ring, corner))
            kept += count
        elif abs(facing) > UPRIGHT_SINE:
            for corner in range(count):
                tail, head = row(ring, corner), row(ring, (corner + 1) % count)
                weight = 1.0 if facing > 0 else -1.0
                if tail[0] > head[0] or (tail[0] == head[0] and tail[1] > head[1]):
                    tail, head, weight = head, tail, -weight
                written = _write(segments, written, tail, head, weight)
        elif count:
            written = _write_hull(ring, count, segments, written)
    return segments[: _write_hull(gathered, kept, segments, 0) if kept else written]


@inner
def _clip_interval(
    first: float, last: float, at_start: float, at_end: float
) -> tuple[float, float]:
    """The part of an interval of shares in which a linear function is not negative."""
    if at_start < 0 and at_end < 0:
        return 1.0, 0.0
    share = at_start / (at_start - at_end)
    return max(first, share) if at_start < 0 else first, min(last, share) if at_end < 0 else last


@compiled
def uncovered(edges: Table, floor: MeshBvh, rise: float, ceiling: float, parts: Table) -> int:
    """Count the parts of edges (xyz, xyz) with no floor between `rise` above and the ceiling.

    Rows of (edge, first share, last share) are written as far as they fit.
    """
    points, triangles, tree = floor
    stack, query, covers = np.empty(STACK), np.empty((2, 6)), np.empty((len(triangles), 2))
    trees = (query, query, tree, tree)
    count = 0
    for index in range(len(edges)):
        tail = edges[index, 0], edges[index, 1], edges[index, 2] + rise
        head = edges[index, 3], edges[index, 4], edges[index, 5] + rise
        for axis in range(3):
            query[1, axis] = min(tail[axis], head[axis])
            query[1, axis + 3] = max(tail[axis], head[axis])
        query[1, 5] = ceiling
        top, found = -1, 0
        while True:
            top, _, leaf = next_leaves(stack, top, trees, ZERO, ZERO, SLACK)
            if leaf < 0:
                break
            face = triangle_at(points, triangles, leaf, ZERO)  # Wound anticlockwise from above.
            first, last = 0.0, 1.0
            for side in range(3):
                inwards = unit(cross((0.0, 0.0, 1.0), minus(face[(side + 1) % 3], face[side])))
                ends = dot(minus(tail, face[side]), inwards), dot(minus(head, face[side]), inwards)
                first, last = _clip_interval(first, last, ends[0] + SLACK, ends[1] + SLACK)
            normal = normal_of(face)
            above = dot(minus(face[0], tail), normal), dot(minus(face[0], head), normal)
            first, last = _clip_interval(first, last, above[0], above[1])
            room = (ceiling - tail[2]) * normal[2], (ceiling - head[2]) * normal[2]
            first, last = _clip_interval(first, last, room[0] - above[0], room[1] - above[1])
            if first < last:
                slot = found
                while slot > 0 and covers[slot - 1, 0] > first:
                    covers[slot, 0], covers[slot, 1] = covers[slot - 1, 0], covers[slot - 1, 1]
                    slot -= 1
                covers[slot, 0], covers[slot, 1] = first, last
                found += 1
        length = ((head[0] - tail[0]) ** 2 + (head[1] - tail[1]) ** 2) ** 0.5
        reached = 0.0
        for slot in range(found + 1):
            resumes = covers[slot, 0] if slot < found else 1.0
            # Between covers, a part no longer than a seam is only a seam.
            if found == 0 or (resumes - reached) * length > 1.5 * SEAM:
                if count < len(parts):
                    put(parts, count, (float(index), reached, resumes))
                count += 1
            if slot < found:
                reached = max(reached, covers[slot, 1])
    return count
