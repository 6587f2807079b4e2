"""Traversal of the two-level BVH: the tree of parts, then the trees of their meshes."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from sceneproof.geometry.kernels.jit import Column, IndexColumn, Table, inner
from sceneproof.geometry.kernels.vectors import Vector, along, cross, dot, minus
from sceneproof.render.kernels.jit import Bytes, Singles, SingleTable

WIDTH = 8
"""Children of a node. Its boxes are six runs of this length: low x, y, z, then high x, y, z."""

_INDEX = ir.IntType(32)
Nodes: TypeAlias = tuple[Singles, IndexColumn]
"""Boxes and children."""
Trees: TypeAlias = tuple[Nodes, Nodes, SingleTable, Table, Bytes, Column]
"""The parts' tree, the meshes', triangles (n, 9), placements, roles, and one thread's stack.

A placement is the (4, 3) matrix from the world to the mesh, then:
"""
FIRST_NODE, FIRST_TRIANGLE, BIAS = 12, 13, 14
"""The bias is added to a part's distances, so that of two faces in one plane one always wins."""

OPAQUE, TRANSLUCENT, GHOST = 1, 2, 4
"""Roles. A part with none is left out."""

Hit: TypeAlias = tuple[int, int, float, float, float]
"""Part (-1 for none), triangle, distance with the bias, and the weights of corners 1 and 2."""

_SEAM = 1e-9
"""Triangles overlap by this much, so that no ray slips between two."""
_unsigned = np.uint64
"""An index of this type is not tested for being negative."""


def _slab_test(typing: Any, boxes: Any, at: Any, ray: Any, low: Any, high: Any, out: Any) -> Any:
    """A bit for each box that the ray meets between `low` and `high`; `out` gets where.

    `at` is where the node begins in `boxes`. `ray` is its origin and its direction's reciprocal.
    Numba does not vectorise this by itself. LLVM lowers the vectors to what the processor has.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        doubles = ir.VectorType(ir.DoubleType(), WIDTH)
        singles = ir.VectorType(ir.FloatType(), WIDTH)
        source, start, line, enter, leave, target = arguments
        source = context.make_array(boxes)(context, builder, source).data
        target = context.make_array(out)(context, builder, target).data

        def spread(value: Any) -> Any:
            first = builder.insert_element(doubles(ir.Undefined), value, _INDEX(0))
            return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))

        def distances(run: Any, origin: Any, rate: Any) -> Any:
            address = builder.gep(source, [builder.add(start, run)])
            values = builder.load(builder.bitcast(address, singles.as_pointer()), align=4)
            planes = builder.fpext(values, doubles)
            return builder.fmul(builder.fsub(planes, spread(origin)), spread(rate))

        enter, leave = spread(enter), spread(leave)
        for axis in range(3):
            origin, rate = (builder.extract_value(line, axis + each) for each in (0, 3))
            falling = builder.fcmp_ordered("<", rate, rate.type(0))
            lows, highs = start.type(axis * WIDTH), start.type((axis + 3) * WIDTH)
            near = distances(builder.select(falling, highs, lows), origin, rate)
            far = distances(builder.select(falling, lows, highs), origin, rate)
            enter = builder.select(builder.fcmp_ordered(">", near, enter), near, enter)
            leave = builder.select(builder.fcmp_ordered("<", far, leave), far, leave)
        builder.store(enter, builder.bitcast(target, doubles.as_pointer()), align=8)
        met = builder.bitcast(builder.fcmp_ordered("<=", enter, leave), ir.IntType(WIDTH))
        return builder.zext(met, start.type)

    return types.int64(boxes, types.int64, ray, types.float64, types.float64, out), generate


def _lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.int64(types.int64), generate


slab_test: Any = intrinsic(_slab_test)
lowest_bit: Any = intrinsic(_lowest_bit)


@inner
def to_local(placements: Table, part: int, v: Vector) -> Vector:
    """A direction of the world, in the part's coordinates."""
    m, at = placements, _unsigned(part)
    return (
        v[0] * m[at, 0] + v[1] * m[at, 3] + v[2] * m[at, 6],
        v[0] * m[at, 1] + v[1] * m[at, 4] + v[2] * m[at, 7],
        v[0] * m[at, 2] + v[1] * m[at, 5] + v[2] * m[at, 8],
    )


@inner
def triangle_edges(triangles: SingleTable, triangle: int) -> tuple[Vector, Vector, Vector]:
    """Corner 0, and the edges from it to corners 1 and 2."""
    t, at = triangles, _unsigned(triangle)
    hub = np.float64(t[at, 0]), np.float64(t[at, 1]), np.float64(t[at, 2])
    first = t[at, 3] - hub[0], t[at, 4] - hub[1], t[at, 5] - hub[2]
    second = t[at, 6] - hub[0], t[at, 7] - hub[1], t[at, 8] - hub[2]
    return hub, first, second


@inner
def _line(origin: Vector, direction: Vector) -> tuple[float, float, float, float, float, float]:
    x, y, z = direction
    x, y, z = 1 / x if x else 1e200, 1 / y if y else 1e200, 1 / z if z else 1e200
    return origin[0], origin[1], origin[2], x, y, z


@inner
def trace(
    trees: Trees, origin: Vector, direction: Vector, span: Vector, roles: int, any_hit: bool
) -> Hit:
    """The nearest hit on a part with one of `roles`.

    `span` is the least distance, the least with the bias (that of a hit to pass), and the most.
    """
    of_parts, of_meshes, triangles, placements, role_of, stack = trees
    near, after, far = span
    found = (-1, -1, far, 0.0, 0.0)
    outside = _line(origin, direction)
    line, start, heading = outside, origin, direction
    part, first_node, first_triangle, bias = -1, 0, 0, 0.0
    # The stack holds pairs of child and distance, above the room that `slab_test` writes to.
    child, top, floor = 0, WIDTH, 0
    while True:
        if child >= 0:
            boxes, children = of_parts if part < 0 else of_meshes
            node = (first_node + child) * WIDTH
            bits, base = slab_test(boxes, node * 6, line, near, far, stack), top
            if bits and not bits & (bits - 1):
                child = children[_unsigned(node + lowest_bit(bits))]
                continue
            while bits:
                lane = lowest_bit(bits)
                bits &= bits - 1
                distance, at = stack[_unsigned(lane)], top
                while not any_hit and at > base and stack[_unsigned(at - 1)] < distance:
                    stack[_unsigned(at)] = stack[_unsigned(at - 2)]
                    stack[_unsigned(at + 1)] = stack[_unsigned(at - 1)]
                    at -= 2
                stack[_unsigned(at)] = children[_unsigned(node + lane)]
                stack[_unsigned(at + 1)] = distance
                top += 2
        elif part < 0:
            if role_of[_unsigned(~child >> 2)] & roles:
                part, floor, child = ~child >> 2, top, 0
                row = _unsigned(part)
                shift = placements[row, 9], placements[row, 10], placements[row, 11]
                start = along(to_local(placements, part, origin), shift, 1.0)
                heading = to_local(placements, part, direction)
                line, bias = _line(start, heading), placements[row, BIAS]
                first_node = int(placements[row, FIRST_NODE])
                first_triangle = int(placements[row, FIRST_TRIANGLE])
                continue
        else:
            first = first_triangle + (~child >> 2)
            for triangle in range(first, first + (~child & 3) + 1):
                hub, edge, other = triangle_edges(triangles, triangle)
                across, offset = cross(heading, other), minus(start, hub)
                scale, swept = 1 / dot(edge, across), cross(offset, edge)
                u, v = dot(offset, across) * scale, dot(heading, swept) * scale
                distance = dot(other, swept) * scale
                inside = (u >= -_SEAM) & (v >= -_SEAM) & (u + v <= 1 + _SEAM)
                in_span = (distance >= near) & (distance + bias > after) & (distance + bias < far)
                if inside & in_span:
                    far = distance + bias
                    found = (part, triangle, far, u, v)
                    if any_hit:
                        return found
        while True:
            if top == floor:
                line, part, first_node, floor = outside, -1, 0, 0
            if top == WIDTH:
                return found
            top -= 2
            if stack[_unsigned(top + 1)] <= far:
                break
        child = int(stack[_unsigned(top)])
