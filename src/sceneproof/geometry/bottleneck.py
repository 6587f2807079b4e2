"""The widest disc that can travel between two points in a plane, among segments.

A disc is stopped exactly when segments, joined across gaps narrower than it, form a cycle with one
of the two points inside and the other outside. So no grid is needed: join the segments by their
minimum spanning tree, and find the shortest further link that closes such a cycle.
"""

from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, least_lengths, packed
from sceneproof.geometry.boxes import leaf_order, tree_over
from sceneproof.geometry.kernels.spanning_tree import join_groups, link, shortest_links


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
    order = leaf_order(turned[::2] + turned[1::2])
    count = len(order)
    ends = packed(turned.reshape(-1, 2, 3)[order].reshape(-1, 3))
    tree = tree_over(ends, np.arange(2 * count, dtype=np.int32).reshape(-1, 2))
    labels = np.arange(-2 * count, 2 * count, 2, dtype=np.int32)
    sizes = np.ones(count, dtype=np.int32)

    def search(closing: bool) -> tuple[Floats, Ints]:
        gaps, links = np.full(count, at_ends.width), np.zeros((count, 3), dtype=np.int32)
        shortest_links(ends, tree, labels, length, closing, gaps, links)
        return gaps[gaps < at_ends.width], links[gaps < at_ends.width]

    join_groups(labels[count:], sizes, _chains(turned, order))
    while len(links := search(closing=False)[1]):  # Borůvka's rounds.
        join_groups(labels[count:], sizes, links)
    gaps, links = search(closing=True)
    if not len(gaps):
        return at_ends
    i, j, _ = links[gaps.argmin()].tolist()
    width, _, one_side, other_side = link(ends, i, j, length)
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
