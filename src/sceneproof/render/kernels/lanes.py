"""A ray against all the boxes of one node at once, in vector registers.

Numba does not vectorise this by itself. LLVM lowers the vectors to whatever the processor has.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

WIDTH = 8
"""Children of a node. Its boxes are six runs of this length: low x, y, z, then high x, y, z."""

_INDEX = ir.IntType(32)


def _slab_test(typing: Any, boxes: Any, at: Any, ray: Any, low: Any, high: Any, out: Any) -> Any:
    """A bit for each box that the ray meets between `low` and `high`; `out` gets where.

    `at` is where the node begins in `boxes`. `ray` is its origin and its direction's reciprocal.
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

        def planes(run: Any) -> Any:
            address = builder.gep(source, [builder.add(start, run)])
            values = builder.load(builder.bitcast(address, singles.as_pointer()), align=4)
            return builder.fpext(values, doubles)

        enter, leave = spread(enter), spread(leave)
        for axis in range(3):
            origin, rate = (builder.extract_value(line, axis + each) for each in (0, 3))
            falling = builder.fcmp_ordered("<", rate, rate.type(0))
            lows, highs = start.type(axis * WIDTH), start.type((axis + 3) * WIDTH)
            near, far = (
                builder.fmul(builder.fsub(planes(run), spread(origin)), spread(rate))
                for run in (
                    builder.select(falling, highs, lows),
                    builder.select(falling, lows, highs),
                )
            )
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
