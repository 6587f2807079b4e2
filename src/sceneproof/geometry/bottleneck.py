"""The widest disc that can travel between two points in a plane strewn with segments.

A disc is stopped exactly when segments, joined across gaps narrower than it, form a ring with one
of the two points inside and the other outside. So no grid is needed: join the segments by their
minimum spanning tree, and find the shortest further link that closes such a ring.
"""

import math
from dataclasses import dataclass

import numpy as np

from sceneproof.geometry.arrays import Floats, Ints, packed
from sceneproof.geometry.broadphase import leaf_order, tree_over
from sceneproof.geometry.kernels.spanning_tree import join_groups, link, shortest_links


@dataclass(frozen=True)
class Bottleneck:
    """The disc's width, its centre where it is held, and the segments that hold it."""

    width: float
    centre: Floats
    segments: tuple[int, ...]
    across: Floats | None = None
    """The two sides of the gap, unless the disc is held at an end of its journey."""


def find_bottleneck(segments: Floats, start: Floats, end: Floats) -> Bottleneck:
    """The narrowest place on the widest way among segments (n, 2, 2), of which there are some."""
    at_ends = min((_room_at(segments, point) for point in (start, end)), key=lambda at: at.width)
    goal = float(np.linalg.norm(end - start))
    if goal == 0 or at_ends.width == 0:
        return at_ends
    x, y = (end - start) / goal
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
        shortest_links(ends, tree, labels, goal, closing, gaps, links)
        return gaps[gaps < at_ends.width], links[gaps < at_ends.width]

    join_groups(labels[count:], sizes, _chains(turned, order))
    while len(links := search(closing=False)[1]):  # Borůvka's rounds.
        join_groups(labels[count:], sizes, links)
    gaps, links = search(closing=True)
    if not len(gaps):
        return at_ends
    i, j, _ = links[gaps.argmin()].tolist()
    width, _, one_side, other_side = link(ends, i, j, goal)
    across = start + np.array([one_side, other_side]) @ axes.T
    return Bottleneck(width, across.mean(axis=0), (int(order[i]), int(order[j])), across)


def distances_to(segments: Floats, point: Floats) -> Floats:
    """The distance from a point to each of the segments (n, 2, 2)."""
    offsets, spans = point - segments[:, 0], segments[:, 1] - segments[:, 0]
    squares = np.maximum(np.einsum("ij,ij->i", spans, spans), math.ulp(1.0) ** 2)
    shares = np.clip(np.einsum("ij,ij->i", offsets, spans) / squares, 0, 1)
    distances: Floats = np.linalg.norm(offsets - shares[:, None] * spans, axis=1)
    return distances


def nearest_to_journey(segments: Floats, start: Floats, end: Floats) -> Floats:
    """Where the straight journey first crosses a segment, or else the corner nearest to it."""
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
    journeys = np.array([start, end]) - corners[:, None]
    return np.asarray(corners[distances_to(journeys, np.zeros(2)).argmin()])


def _room_at(segments: Floats, point: Floats) -> Bottleneck:
    distances = distances_to(segments, point)
    return Bottleneck(2 * float(distances.min()), point, (int(distances.argmin()),))


def _chains(ends: Floats, order: Ints) -> Ints:
    """Links from each segment to the next where that carries straight on, which saves a round."""
    tails, heads = ends[::2], ends[1::2]
    one_side = (tails[:-1, 1] > 0) == (heads[:-1, 1] > 0)
    chained = np.flatnonzero((heads[:-1] == tails[1:]).all(axis=1) & one_side)
    leaf_of = np.argsort(order)
    links = np.stack([leaf_of[chained], leaf_of[chained + 1], np.zeros_like(chained)], axis=1)
    return packed(links, np.int32)
