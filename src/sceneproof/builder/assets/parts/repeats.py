"""Copies of a part: in rows, around an axis, along a path and in a mirror."""

from dataclasses import replace

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.context import PartScope
from sceneproof.builder.assets.parts.fields import PartFields, preview, read_list
from sceneproof.builder.assets.parts.limits import (
    MOST_COPIES,
    MOST_TRIANGLES,
    BuildBudget,
    PartError,
    TooDetailedError,
)
from sceneproof.builder.assets.parts.looks import color_of
from sceneproof.builder.assets.parts.solids import (
    BuiltPart,
    about_pivot,
    axis_rotation,
    box_around,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.motion.steps import translations

_SYNONYMS = {
    **dict.fromkeys(("n", "times", "copies"), "count"),
    **dict.fromkeys(("offset", "spacing", "by", "delta"), "step"),
    **dict.fromkeys(("centre", "pivot"), "center"),
    **dict.fromkeys(("axis", "radial"), "around"),
    "path": "along",
    "degrees": "arc",
    "colours": "colors",
}
_ORIGIN = np.zeros(3)


def copied(parts: list[BuiltPart], matrices: Floats, budget: BuildBudget) -> list[BuiltPart]:
    copies = len(matrices) * sum(len(part.matrices) for part in parts)
    if copies > MOST_COPIES:
        raise PartError(f"it makes {copies:,} copies, and the most is {MOST_COPIES:,}. Make fewer")
    budget.spend("copies", copies)
    check_triangles(parts, len(matrices))
    return [part.moved(matrices) for part in parts]


def check_triangles(parts: list[BuiltPart], times: int = 1) -> None:
    if (count := times * sum(part.triangle_count for part in parts)) > MOST_TRIANGLES:
        raise TooDetailedError(
            f"with it there are {count:,} triangles, and the budget is {MOST_TRIANGLES:,}. "
            "Make fewer copies, or use plain boxes for small things"
        )


def repeated(
    parts: list[BuiltPart], written: object, scope: PartScope, budget: BuildBudget
) -> list[BuiltPart]:
    for each in read_list(written, '"repeat"', 0, 4) if isinstance(written, list) else [written]:
        fields = PartFields(each, '"repeat"', _SYNONYMS)
        matrices = _matrices(fields, box_around(parts).mean(axis=0), scope)
        copies = copied(parts, matrices, budget)
        if "colors" in fields:
            colors = read_list(fields.take("colors"), '"colors"', 1, 12)[: len(matrices)]
            copies = [
                replace(
                    part.moved(matrices[index :: len(colors)]),
                    style=replace(part.style, color=color_of(color, 'one of "colors"')),
                )
                for index, color in enumerate(colors)
                for part in parts
            ]
        fields.require_all_read("this repeat")
        parts = copies
    return parts


def mirrored(parts: list[BuiltPart], written: object, budget: BuildBudget) -> list[BuiltPart]:
    axes = {True: "x", False: ""}[written] if isinstance(written, bool) else written
    axes = list(axes.replace(",", "").replace(" ", "")) if isinstance(axes, str) else axes
    if not isinstance(axes, list) or any(each not in list("xyzXYZ") for each in axes):
        raise PartError(
            f'"mirror" must be "x", "y", "z" or several, like "xy", not {preview(written)}'
        )
    for axis in sorted({"xyz".index(each.lower()) for each in axes}):
        flip = np.diag(1 - 2 * np.eye(4)[axis])
        parts = copied(parts, np.array([np.eye(4), flip]), budget)
    return parts


def _matrices(fields: PartFields, middle: Floats, scope: PartScope) -> Floats:
    if isinstance(fields.peek("count"), list):
        return _grid(fields)
    count = fields.count("count", None, 1, MOST_COPIES)
    scales = np.linspace(1, fields.number("taper", 1, 0.01, 100), count)
    if "along" in fields:
        return _along(fields, scales, middle, scope)
    if "step" not in fields and "around" not in fields:
        raise PartError('"repeat" needs "step": [x, y, z], "around": "z" or "along": a path')
    step = fields.vector("step")
    matrices = np.array([about_pivot(middle, np.eye(3) * scale) for scale in scales])
    if "around" in fields:
        fields.require_exclusive("arc", "angle")
        is_flag = fields.peek("around") is True and fields.flag("around")
        axis = 2 if is_flag else "xyz".index(fields.choice("around", tuple("xyz"), "z"))
        center = scope.point(fields.take("center", [0, 0, 0]), '"center"')
        arc = fields.number("arc", 360, -7200, 7200)
        angle = arc / (count if abs(arc) == 360 else max(count - 1, 1))
        angle = fields.number("angle", angle, -360, 360)
        if abs(angle) == 360:
            angle /= count
        matrices = matrices @ [
            about_pivot(center, axis_rotation(axis, angle * n)) for n in range(count)
        ]
    elif count > 1 and not step.any():
        raise PartError('"step" is zero, so the copies would lie in each other. Give their spacing')
    matrices[:, 3, :3] += np.arange(count)[:, None] * step
    return matrices


def _grid(fields: PartFields) -> Floats:
    counts = fields.sizes("count", least=1)
    if (counts % 1).any() or counts.prod() > MOST_COPIES:
        raise PartError(f'"count" must be whole numbers that make at most {MOST_COPIES:,} copies')
    step = fields.vector("step")
    if ((counts > 1) & (step == 0)).any():
        raise PartError('a grid needs "step": [x, y, z], the spacing along each axis')
    return np.array([translations(step * cell) for cell in np.ndindex(*counts.astype(int))])


def _along(fields: PartFields, scales: Floats, middle: Floats, scope: PartScope) -> Floats:
    written = fields.take("along")
    if isinstance(written, str):
        path = scope.find(written).path
        if path is None:
            raise PartError(f'{preview(written)} has no path. Name a tube, or give "along" points')
    else:
        points = read_list(written, '"along"', 2)
        path = np.array([scope.point(each, 'a point of "along"') for each in points])
        if fields.flag("smooth", True):
            loop = curves.is_loop(path)
            path = curves.smoothed(path, loop, 1)
            path = np.vstack([path, path[:1]]) if loop else path
    path = curves.distinct(path)
    if len(path) < 2:
        raise PartError('"along" needs two points that differ')
    along = curves.arc_lengths(path)
    first, last = fields.vector("range", 2) if "range" in fields else (0, 1)
    if not 0 <= first < last <= 1:
        raise PartError('"range" must be two rising shares of the path, like [0.2, 1]')
    whole_loop = curves.is_loop(path) and last - first == 1
    stations = np.linspace(first, last, len(scales), endpoint=not whole_loop) * along[-1]
    frames = curves.frames_along(path)
    blends = curves.resampled(frames.reshape(-1, 9), along, stations).reshape(-1, 3, 3)
    left, _, right = np.linalg.svd(blends)
    twist = fields.number("twist", 0, -360, 360)
    turns = fields.flag("turn", True)
    # The part was modelled at the path's start or at the origin: whichever is nearer to it.
    pivot = path[0] if np.linalg.norm(middle - path[0]) < np.linalg.norm(middle) else _ORIGIN
    matrices = []
    for index, point in enumerate(curves.resampled(path, along, stations)):
        frame = left[index] @ right[index] if turns else frames[0]
        linear = scales[index] * frames[0].T @ axis_rotation(2, twist * index) @ frame
        matrices.append(about_pivot(pivot, linear) @ translations(point - pivot))
    return np.array(matrices)
