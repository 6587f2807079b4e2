"""Where a part goes (its size, direction, position and what it snaps to), and its copies."""

from dataclasses import replace
from itertools import product

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.context import PartContext, PartScope, point_on
from sceneproof.builder.assets.parts.fields import (
    MOST_COPIES,
    SHORTEST,
    BuildBudget,
    PartError,
    PartFields,
    preview,
    read_list,
)
from sceneproof.builder.assets.parts.looks import color_of
from sceneproof.builder.assets.parts.solids import BuiltPart, about_pivot, axis_rotation, box_around
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import closest_points, nearest
from sceneproof.geometry.mesh import concatenate
from sceneproof.geometry.motion.steps import translations

MOVING_KEYS = "at from size axis rotate scale anchor on offset snap embed".split()  # noqa: SIM905
_LEAST_SCALE = 1e-3
_AXES = dict(zip(("x", "y", "z", "-x", "-y", "-z"), [*np.eye(3), *-np.eye(3)], strict=True))
_REPEAT_SYNONYMS = {
    **dict.fromkeys(("n", "times", "copies"), "count"),
    **dict.fromkeys(("offset", "spacing", "by", "delta"), "step"),
    **dict.fromkeys(("centre", "pivot"), "center"),
    **dict.fromkeys(("axis", "radial"), "around"),
    "path": "along",
    "degrees": "arc",
    "colours": "colors",
}


class PartPlacement:
    """Read before the shape is made, since `from` and `to` set its length."""

    def __init__(self, context: PartContext, shape: str) -> None:
        self._fields, self._scope, self._budget = context.fields, context.scope, context.budget
        self.ends: Floats | None = None
        self._frame = np.eye(3)
        self._positions: list[Floats] = []
        fields = context.fields
        if "from" in fields or "to" in fields:
            self._between(context, shape)
            return
        if "at" in fields:
            at = fields.take("at")
            several = isinstance(at, list | tuple) and at and all(map(_is_point, at))
            written = fields.items("at", 1, MOST_COPIES // 10) if several else [at]
            self._positions = [self._scope.point(each, fields.quoted("at")) for each in written]
        if shape == "text" and not isinstance(fields.peek("size"), list | tuple | dict):
            fields.alias("height", "size")
        self._frame = curves.frame_along(_AXES[fields.choice("axis", _AXES, "z")])
        if "size" in fields:
            size = fields.sizes("size")
            # A size like [0.6, 0.6, 0.1] for a wheel on its side must be in the part's own frame.
            is_own = shape != "box" and size[0] == size[1]
            context.size = size if is_own else abs(self._frame) @ size

    def _between(self, context: PartContext, shape: str) -> None:
        fields = self._fields
        if not ("from" in fields and "to" in fields):
            raise PartError('it needs both "from" and "to"')
        if shape in ("group", "hull", "text", "torus") or (shape == "tube" and "points" in fields):
            raise PartError(f'this {shape} takes no "from" and "to". Use "at", "axis" or "rotate"')
        fields.require_exclusive("from", "at", "axis", "on", "anchor")
        points = [self._scope.point(fields.take(key), fields.quoted(key)) for key in ("from", "to")]
        ends = np.array(points)
        self._positions, self.ends = [ends.mean(axis=0)], ends
        if shape == "box" and "size" not in fields and "width" not in fields:
            context.size = np.ptp(ends, axis=0)
            if context.size.min() < SHORTEST:
                raise PartError('a beam between two points needs "size": [width, thickness]')
            return
        context.span = float(np.linalg.norm(ends[1] - ends[0]))
        if context.span < SHORTEST:
            raise PartError('"from" and "to" are the same point. Move them apart')
        self._frame = curves.frame_along(ends[1] - ends[0])
        if "size" in fields:
            context.size = np.append(fields.sizes("size", 2), context.span)

    def matrices(self, parts: list[BuiltPart], has_own_coordinates: bool) -> Floats:
        """One for each position. A part with its own coordinates turns about its middle."""
        fields = self._fields
        linear = self._frame @ np.diag(fields.sizes("scale", least=_LEAST_SCALE))
        if isinstance(fields.peek("rotate"), int | float):
            linear = linear @ axis_rotation(2, fields.number("rotate", None, -3600, 3600))
        else:
            for axis, degrees in enumerate(fields.vector("rotate")):
                linear = linear @ axis_rotation(axis, degrees)
        stays = has_own_coordinates and not self._positions
        rotation = about_pivot(box_around(parts).mean(axis=0) if stays else np.zeros(3), linear)
        positions: list[Floats | None] = [*self._positions] or [None]
        return np.array([self._placed(parts, rotation, position) for position in positions])

    def _placed(self, parts: list[BuiltPart], rotation: Floats, position: Floats | None) -> Floats:
        fields = self._fields
        self._budget.spend("copies", len(parts))
        shift = np.zeros(3) if position is None else position.copy()
        fields.require_exclusive("on", "anchor")
        if "on" in fields:
            box = box_around([part.moved(rotation) for part in parts])
            target = point_on(box_around(self._scope.find(fields.take("on")).parts), "top")
            rest = target - point_on(box, "bottom")
            shift = rest if position is None else np.append(position[:2], rest[2])
        elif "anchor" in fields:
            box = box_around([part.moved(rotation) for part in parts])
            shift -= point_on(box, fields.take("anchor"))
        matrix = rotation @ translations(shift + fields.vector("offset"))
        fields.require_exclusive("snap", "embed")
        own = [part.moved(matrix) for part in parts]
        if "snap" in fields:
            others = self._scope.find(fields.take("snap")).parts
            self._budget.spend("snap", sum(part.triangle_count for part in own + others))
            gap = nearest(Body([_surface_of(own)]), Body([_surface_of(others)]))
            matrix[3, :3] += 0 if gap is None else gap.on_b - gap.on_a
        if "embed" in fields:
            others = self._scope.find(fields.take("embed")).parts
            self._budget.spend("snap", sum(part.triangle_count for part in others))
            middle = box_around(own).mean(axis=0)
            matrix[3, :3] += closest_points(_surface_of(others), middle[None])[0, :3] - middle
        return matrix


def _surface_of(parts: list[BuiltPart]) -> Piece:
    return Piece(concatenate([part.mesh() for part in parts]))


def _is_point(value: object) -> bool:
    return value[:1].isalpha() if isinstance(value, str) else isinstance(value, list | tuple | dict)


def copied(parts: list[BuiltPart], matrices: Floats, budget: BuildBudget) -> list[BuiltPart]:
    copies = len(matrices) * sum(len(part.matrices) for part in parts)
    if copies > MOST_COPIES:
        raise PartError(f"it makes {copies:,} copies, and the most is {MOST_COPIES:,}. Make fewer")
    budget.spend("copies", copies)
    budget.require_triangles(len(matrices) * sum(part.triangle_count for part in parts))
    return [part.moved(matrices) for part in parts]


def repeated(parts: list[BuiltPart], written: object, context: PartContext) -> list[BuiltPart]:
    for each in read_list(written, '"repeat"', 0, 4) if isinstance(written, list) else [written]:
        fields = PartFields(each, '"repeat"', _REPEAT_SYNONYMS)
        matrices = _repeat_matrices(fields, box_around(parts).mean(axis=0), context.scope)
        copies = copied(parts, matrices, context.budget)
        if "colors" in fields:
            colors, copies = fields.items("colors", 1, 12)[: len(matrices)], []
            for (index, color), part in product(enumerate(colors), parts):
                style = replace(part.style, color=color_of(color, 'one of "colors"'))
                copies.append(replace(part.moved(matrices[index :: len(colors)]), style=style))
        fields.require_all_read("this repeat")
        parts = copies
    return parts


def mirrored(parts: list[BuiltPart], written: object, budget: BuildBudget) -> list[BuiltPart]:
    axes = {True: "x", False: ""}[written] if isinstance(written, bool) else written
    axes = list(axes.replace(",", "").replace(" ", "")) if isinstance(axes, str) else axes
    if not isinstance(axes, list) or any(each not in list("xyzXYZ") for each in axes):
        valid = '"x", "y", "z" or several, like "xy"'
        raise PartError(f'"mirror" must be {valid}, not {preview(written)}')
    for axis in sorted({"xyz".index(each.lower()) for each in axes}):
        flip = np.diag(1 - 2 * np.eye(4)[axis])
        parts = copied(parts, np.array([np.eye(4), flip]), budget)
    return parts


def _repeat_matrices(fields: PartFields, middle: Floats, scope: PartScope) -> Floats:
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
        matrices @= [about_pivot(center, axis_rotation(axis, angle * n)) for n in range(count)]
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
        path = scope.path(fields, "along")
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
    pivot = path[0] if np.linalg.norm(middle - path[0]) < np.linalg.norm(middle) else np.zeros(3)
    matrices = []
    for index, point in enumerate(curves.resampled(path, along, stations)):
        frame = left[index] @ right[index] if turns else frames[0]
        linear = scales[index] * frames[0].T @ axis_rotation(2, twist * index) @ frame
        matrices.append(about_pivot(pivot, linear) @ translations(point - pivot))
    return np.array(matrices)
