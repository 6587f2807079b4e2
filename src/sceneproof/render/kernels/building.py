"""Building a wide BVH over boxes, by the surface area heuristic.

A child that is 0 or more is a node. A negative one is a leaf: `~(first item * 4 + count - 1)`.
"""

import math

import numpy as np

from sceneproof.geometry.kernels.jit import IndexColumn, Table, compiled, inner
from sceneproof.render.kernels.jit import Array, Singles, SingleTable
from sceneproof.render.kernels.tracing import WIDTH

_BINS = 12
_OUTWARDS = np.array([-1, -1, -1, 1, 1, 1], np.float32)
_DEEPEST = 24
"""From here on ranges are halved, which bounds the stack that a ray needs."""
STACK = 2 * WIDTH * 2 * (_DEEPEST + 32)
"""The size of a stack that lets a ray descend both levels of the BVH."""

_FIRST, _LAST, _AREA, _AXIS, _LOW, _SPREAD = range(6, 12)
"""Columns of a range of items, after its box."""


def build_tree(boxes: Array, leaf_size: int) -> tuple[Array, Array, Array]:
    """The nodes' boxes and children, and the order of the items, for (n, 6) boxes."""
    count = len(boxes)
    # Boxes grow a little, so that rounding to single precision never shrinks one.
    slack = np.abs(boxes).max(axis=1, keepdims=True, initial=1e-30) * 3e-7
    items = np.ascontiguousarray(boxes + slack * _OUTWARDS, np.float32)
    order = np.arange(count, dtype=np.int32)
    nodes = np.empty((count + 1) * 6 * WIDTH, np.float32)
    children = np.empty((count + 1) * WIDTH, np.int32)
    used = _build(items, order, leaf_size, nodes, children)
    return nodes[: used * 6 * WIDTH].copy(), children[: used * WIDTH].copy(), order


@inner
def _area(x: float, y: float, z: float) -> float:
    return x * y + y * z + z * x


@inner
def _measure(items: SingleTable, first: int, last: int, ranges: Table, slot: int) -> None:
    longest = -1.0
    for axis in range(3):
        low, high, least, most = math.inf, -math.inf, math.inf, -math.inf
        for item in range(first, last):
            below, above = float(items[item, axis]), float(items[item, axis + 3])
            low, high = below if below < low else low, above if above > high else high
            middle = below + above
            least, most = middle if middle < least else least, middle if middle > most else most
        ranges[slot, axis], ranges[slot, axis + 3] = low, high
        if most - least > longest:
            longest = most - least
            ranges[slot, _AXIS], ranges[slot, _LOW], ranges[slot, _SPREAD] = axis, least, longest
    ranges[slot, _FIRST], ranges[slot, _LAST] = first, last
    ranges[slot, _AREA] = _area(
        ranges[slot, 3] - ranges[slot, 0],
        ranges[slot, 4] - ranges[slot, 1],
        ranges[slot, 5] - ranges[slot, 2],
    )


@inner
def _cheapest_cut(bins: Table) -> int:
    """The first bin of the upper side. A bin holds a box, a count and room for a cost."""
    cut, cheapest = 0, math.inf
    for rising in range(2):
        x0 = y0 = z0 = math.inf
        x1 = y1 = z1 = -math.inf
        count = 0.0
        for step in range(_BINS - 1):
            at = step if rising else _BINS - 1 - step
            x0, y0, z0 = min(x0, bins[at, 0]), min(y0, bins[at, 1]), min(z0, bins[at, 2])
            x1, y1, z1 = max(x1, bins[at, 3]), max(y1, bins[at, 4]), max(z1, bins[at, 5])
            count += bins[at, 6]
            cost = count * _area(x1 - x0, y1 - y0, z1 - z0) if count else math.inf
            if not rising:
                bins[at, 7] = cost
            elif cost + bins[at + 1, 7] < cheapest:
                cut, cheapest = at + 1, cost + bins[at + 1, 7]
    return cut


@inner
def _split(items: SingleTable, order: IndexColumn, ranges: Table, slot: int, bins: Table) -> int:
    """Reorder a range into two, and give the first item of the second."""
    first, last = int(ranges[slot, _FIRST]), int(ranges[slot, _LAST])
    axis, low = int(ranges[slot, _AXIS]), ranges[slot, _LOW]
    if not 0 < ranges[slot, _SPREAD] < math.inf:
        return first
    scale = _BINS * 0.9999 / ranges[slot, _SPREAD]
    for at in range(_BINS):
        bins[at, 6] = 0
        for side in range(3):
            bins[at, side], bins[at, side + 3] = math.inf, -math.inf
    for item in range(first, last):
        at = int((float(items[item, axis]) + float(items[item, axis + 3]) - low) * scale)
        at = min(max(at, 0), _BINS - 1)
        bins[at, 6] += 1
        for side in range(3):
            bins[at, side] = min(bins[at, side], items[item, side])
            bins[at, side + 3] = max(bins[at, side + 3], items[item, side + 3])
    cut, middle = _cheapest_cut(bins), first
    for item in range(first, last):
        if (float(items[item, axis]) + float(items[item, axis + 3]) - low) * scale < cut:
            order[item], order[middle] = order[middle], order[item]
            for side in range(6):
                items[item, side], items[middle, side] = items[middle, side], items[item, side]
            middle += 1
    return middle


@compiled
def _build(
    items: SingleTable, order: IndexColumn, leaf_size: int, nodes: Singles, children: IndexColumn
) -> int:
    ranges, bins = np.empty((WIDTH, 12)), np.empty((_BINS, 8))
    waiting = np.empty((STACK, 4), np.int32)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = 0, 0, len(items), 0
    top, used = 1, 1
    while top:
        top -= 1
        node, depth = waiting[top, 0], waiting[top, 3]
        _measure(items, waiting[top, 1], waiting[top, 2], ranges, 0)
        filled = min(1, len(items))
        while filled < WIDTH:
            widest, area = -1, -1.0
            for slot in range(filled):
                count = ranges[slot, _LAST] - ranges[slot, _FIRST]
                size = ranges[slot, _AREA] if depth < _DEEPEST else count
                if count > leaf_size and (size > area or widest < 0):
                    widest, area = slot, size
            if widest < 0:
                break
            first, last = int(ranges[widest, _FIRST]), int(ranges[widest, _LAST])
            middle = _split(items, order, ranges, widest, bins) if depth < _DEEPEST else first
            if middle in (first, last):
                middle = (first + last) // 2
            _measure(items, first, middle, ranges, widest)
            _measure(items, middle, last, ranges, filled)
            filled += 1
        for slot in range(WIDTH):
            for side in range(6):
                empty = math.inf if side < 3 else -math.inf
                value = ranges[slot, side] if slot < filled else empty
                nodes[(node * 6 + side) * WIDTH + slot] = value
            child = -1
            if slot < filled:
                first, last = int(ranges[slot, _FIRST]), int(ranges[slot, _LAST])
                child = ~(first * 4 + last - first - 1)
                if last - first > leaf_size:
                    waiting[top, 0], waiting[top, 1] = used, first
                    waiting[top, 2], waiting[top, 3] = last, depth + 1
                    child, used, top = used, used + 1, top + 1
            children[node * WIDTH + slot] = child
    return used
