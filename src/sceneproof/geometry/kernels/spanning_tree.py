"""Borůvka's minimum spanning tree over 2D segments, for `geometry.bottleneck`.

The route runs along the x axis from 0 to `length`. Segments are grouped by a union-find with
parity: a segment's label is twice its group, plus 1 if the path to it from the group's root
crosses the route an odd number of times. A cycle of odd parity separates the route's two ends.
"""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import Column, IndexColumn, IndexTable, Table, compiled, inner
from sceneproof.geometry.kernels.triangles import closest_on_segments
from sceneproof.geometry.kernels.vectors import Vector, distance, row


@inner
def _crosses(tail: Vector, head: Vector, length: float) -> bool:
    if (tail[1] > 0) == (head[1] > 0):
        return False
    return 0 < tail[0] + (head[0] - tail[0]) * tail[1] / (tail[1] - head[1]) < length


@compiled
def link(ends: Table, i: int, j: int, length: float) -> tuple[float, bool, Vector, Vector]:
    """The gap between two segments, its parity from start to start, and its two end points."""
    start, other_start = row(ends, 2 * i), row(ends, 2 * j)
    p, q = closest_on_segments(start, row(ends, 2 * i + 1), other_start, row(ends, 2 * j + 1))
    odd = _crosses(start, p, length) ^ _crosses(p, q, length) ^ _crosses(q, other_start, length)
    return distance(p, q), odd, p, q


@compiled
def shortest_links(
    ends: Table,
    tree: Table,
    labels: IndexColumn,
    length: float,
    closing: bool,
    gaps: Column,
    links: IndexTable,
) -> None:
    """For each group, lower its gap to that of its shortest link (segment, segment, parity).

    The link leads to another group or, with `closing`, closes a cycle of odd parity.
    `labels` has a place for each node of the tree, with those of the leaves filled in.
    """
    count = len(tree) // 2
    ignored_bits = 0 if closing else 1
    for node in range(count - 1, 0, -1):
        alike = labels[2 * node] >> ignored_bits == labels[2 * node + 1] >> ignored_bits
        labels[node] = labels[2 * node] if alike else -2
    stack = np.empty(128, dtype=np.int64)
    for i in range(count):
        own, label = count + i, labels[count + i]
        group = label >> 1
        # The siblings of its ancestors cover all else, and the nearest come off the stack first.
        top = 0
        for level in range(math.frexp(own)[1] - 2, -1, -1):
            stack[top] = (own >> level) ^ 1
            top += 1
        while top > 0 and gaps[group] > 0:
            top -= 1
            node = stack[top]
            if labels[node] >> ignored_bits == label >> ignored_bits:
                one_side = (
                    min(tree[own, 1], tree[node, 1]) > 0 or max(tree[own, 4], tree[node, 4]) < 0
                )
                if one_side or not closing:
                    continue
            x = max(tree[own, 0] - tree[node, 3], tree[node, 0] - tree[own, 3], 0.0)
            y = max(tree[own, 1] - tree[node, 4], tree[node, 1] - tree[own, 4], 0.0)
            if x * x + y * y >= gaps[group] ** 2:
                continue
            if node < count:
                stack[top], stack[top + 1] = 2 * node, 2 * node + 1
                top += 2
                continue
            gap, odd, _, _ = link(ends, i, node - count, length)
            if gap < gaps[group] and (not closing or labels[node] == label ^ odd ^ 1):
                gaps[group] = gap
                links[group, 0], links[group, 1], links[group, 2] = i, node - count, odd


@inner
def _root_label(labels: IndexColumn, segment: int) -> int:
    while True:
        parent = labels[segment] >> 1
        if labels[parent] >> 1 == parent:
            return int(labels[segment])
        labels[segment] = labels[parent] ^ (labels[segment] & 1)


@compiled
def join_groups(labels: IndexColumn, sizes: IndexColumn, links: IndexTable) -> None:
    """Merge groups along links (segment, segment, parity), passing over any that close a cycle."""
    for index in range(len(links)):
        one, other = _root_label(labels, links[index, 0]), _root_label(labels, links[index, 1])
        if sizes[one >> 1] > sizes[other >> 1]:
            one, other = other, one
        if one >> 1 != other >> 1:
            labels[one >> 1] = other ^ (one & 1) ^ links[index, 2]
            sizes[other >> 1] += sizes[one >> 1]
    for segment in range(len(labels)):
        _root_label(labels, segment)
