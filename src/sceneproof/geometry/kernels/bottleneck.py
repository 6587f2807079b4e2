"""The widest disc that can travel between two points in a plane, among segments.

A disc is stopped exactly when segments, joined across gaps narrower than it, form a cycle with one
of the two points inside and the other outside. So no grid is needed: join the segments by their
minimum spanning tree (Borůvka), and find the shortest further link that closes such a cycle.

In the kernels the route runs along the x axis from 0 to `length`. Segments are grouped by a
union-find with parity: a segment's label is twice its group, plus 1 if the path to it from the
group's root crosses the route an odd number of times. An odd cycle separates the route's two ends.
"""

import math
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, least_lengths, packed
from sceneproof.geometry.kernels.jit import Column, IndexColumn, IndexTable, Table, compiled, inner
from sceneproof.geometry.kernels.trees import leaf_order, tree_over
from sceneproof.geometry.kernels.triangles import closest_on_segments
from sceneproof.geometry.kernels.vectors import Vector, distance, row


@dataclass(frozen=True)
class Bottleneck:
    """The disc's width, its centre at the narrowest place, and the segments that limit it."""

    width: float
    centre: Floats
    segments: tuple[int, ...]
    across: Floats | None = None
    """The two sides of the gap, unless the narrowest place is an end of the route."""


def find_bottleneck(segments: Floats, start: Floats, end: Floats) -> Bottleneck:
    """The narrowest place on the widest route among at least one segment (n, 2, 2)."""
    at_ends = min(
        (_clearance_at(segments, point) for point in (start, end)), key=lambda at: at.width
    )
    length = float(np.linalg.norm(end - start))
    if length == 0 or at_ends.width == 0:
        return at_ends
    x, y = (end - start) / length
    axes = np.array([[x, -y, 0], [y, x, 0]])
    turned = (segments - start).reshape(-1, 2) @ axes
    order = leaf_order(packed(turned[::2] + turned[1::2]))
    count = len(order)
    ends = packed(turned.reshape(-1, 2, 3)[order].reshape(-1, 3))
    tree = tree_over(ends, np.arange(2 * count, dtype=np.int32).reshape(-1, 2))
    labels = np.arange(-2 * count, 2 * count, 2, dtype=np.int32)
    sizes = np.ones(count, dtype=np.int32)

    def search(closing: bool) -> tuple[Floats, Ints]:
        gaps, links = _shortest_links(ends, tree, labels, length, closing, at_ends.width)
        return gaps[gaps < at_ends.width], links[gaps < at_ends.width]

    _join_groups(labels[count:], sizes, _chains(turned, order))
    while len(links := search(closing=False)[1]):  # Borůvka's rounds.
        _join_groups(labels[count:], sizes, links)
    gaps, links = search(closing=True)
    if not len(gaps):
        return at_ends
    i, j, _ = links[gaps.argmin()].tolist()
    width, _, one_side, other_side = _link(ends, i, j, length)
    across = start + np.array([one_side, other_side]) @ axes.T
    return Bottleneck(width, across.mean(axis=0), (int(order[i]), int(order[j])), across)


def nearest_to_route(segments: Floats, start: Floats, end: Floats) -> Floats:
    """Where the straight route first crosses a segment, or else the corner nearest to it."""
    (dx, dy), corners = end - start, segments.reshape(-1, 2)
    sides = (segments - start) @ np.array([-dy, dx])
    astride = (sides[:, 0] > 0) != (sides[:, 1] > 0)
    tails, heads = segments[astride, 0], segments[astride, 1]
    shares = sides[astride, 0] / (sides[astride, 0] - sides[astride, 1])
    crossings = tails + shares[:, None] * (heads - tails)
    along = (crossings - start) @ (end - start)
    met = (along >= 0) & (along <= dx * dx + dy * dy)
    if met.any():
        return np.asarray(crossings[met][along[met].argmin()])
    return np.asarray(corners[least_lengths(start - corners, end - corners)[0].argmin()])


def _clearance_at(segments: Floats, point: Floats) -> Bottleneck:
    distances = least_lengths(segments[:, 0] - point, segments[:, 1] - point)[0]
    return Bottleneck(2 * float(distances.min()), point, (int(distances.argmin()),))


def _chains(ends: Floats, order: Ints) -> Ints:
    """Links from each segment to the next where that carries straight on, which saves a round."""
    tails, heads = ends[::2], ends[1::2]
    one_side = (tails[:-1, 1] > 0) == (heads[:-1, 1] > 0)
    chained = np.flatnonzero((heads[:-1] == tails[1:]).all(axis=1) & one_side)
    leaf_of = np.argsort(order)
    links = np.stack([leaf_of[chained], leaf_of[chained + 1], np.zeros_like(chained)], axis=1)
    return packed(links, np.int32)


@inner
def _crosses(tail: Vector, head: Vector, length: float) -> bool:
    if (tail[1] > 0) == (head[1] > 0):
        return False
    return 0 < tail[0] + (head[0] - tail[0]) * tail[1] / (tail[1] - head[1]) < length


@compiled
def _link(ends: Table, i: int, j: int, length: float) -> tuple[float, bool, Vector, Vector]:
    """The gap between two segments, its parity from start to start, and its two end points."""
    start, other_start = row(ends, 2 * i), row(ends, 2 * j)
    p, q = closest_on_segments(start, row(ends, 2 * i + 1), other_start, row(ends, 2 * j + 1))
    odd = _crosses(start, p, length) ^ _crosses(p, q, length) ^ _crosses(q, other_start, length)
    return distance(p, q), odd, p, q


@compiled
def _shortest_links(
    ends: Table, tree: Table, labels: IndexColumn, length: float, closing: bool, within: float
) -> tuple[Column, IndexTable]:
    """For each group, its least gap or else `within`, and that link (segment, segment, parity).

    The link leads to another group or, with `closing`, closes a cycle of odd parity.
    `labels` has a place for each node of the tree, with those of the leaves filled in.
    """
    count = len(tree) // 2
    gaps, links = np.full(count, within), np.empty((count, 3), np.int32)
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
                above = min(tree[own, 1], tree[node, 1]) > 0
                below = max(tree[own, 4], tree[node, 4]) < 0
                if above or below or not closing:
                    continue
            x = max(tree[own, 0] - tree[node, 3], tree[node, 0] - tree[own, 3], 0.0)
            y = max(tree[own, 1] - tree[node, 4], tree[node, 1] - tree[own, 4], 0.0)
            if x * x + y * y >= gaps[group] ** 2:
                continue
            if node < count:
                stack[top], stack[top + 1] = 2 * node, 2 * node + 1
                top += 2
                continue
            gap, odd, _, _ = _link(ends, i, node - count, length)
            if gap < gaps[group] and (not closing or labels[node] == label ^ odd ^ 1):
                gaps[group] = gap
                links[group, 0], links[group, 1], links[group, 2] = i, node - count, odd
    return gaps, links


@inner
def _root_label(labels: IndexColumn, segment: int) -> int:
    while True:
        parent = labels[segment] >> 1
        if labels[parent] >> 1 == parent:
            return int(labels[segment])
        labels[segment] = labels[parent] ^ (labels[segment] & 1)


@compiled
def _join_groups(labels: IndexColumn, sizes: IndexColumn, links: IndexTable) -> None:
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
