"""Where a part goes: its size, direction, position and what it snaps to."""

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.context import PartContext, point_on
from sceneproof.builder.assets.parts.fields import PartFields, read_list
from sceneproof.builder.assets.parts.limits import MOST_COPIES, SHORTEST, BuildBudget, PartError
from sceneproof.builder.assets.parts.solids import (
    BuiltPart,
    about_pivot,
    axis_rotation,
    box_around,
)
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.body import Body, Piece
from sceneproof.geometry.distance import closest_points, nearest
from sceneproof.geometry.mesh import concatenate
from sceneproof.geometry.motion.steps import translations

MOVING_KEYS = "at from size axis rotate scale anchor on offset snap embed".split()  # noqa: SIM905
_LEAST_SCALE = 1e-3
_AXES = {
    sign + name: np.eye(3)[axis] * int(f"{sign}1")
    for sign in ("", "-")
    for axis, name in enumerate("xyz")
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
            label = fields.quoted("at")
            self._positions = [self._scope.point(each, label) for each in _positions(fields)]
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
        linear = self._frame
        if "scale" in fields:
            linear = linear @ np.diag(fields.sizes("scale", least=_LEAST_SCALE))
        for axis, degrees in enumerate(_angles(fields)):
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
        for key, move in (("snap", _to_touch), ("embed", _to_surface)):
            if key in fields:
                own = [part.moved(matrix) for part in parts]
                others = self._scope.find(fields.take(key)).parts
                matrix = matrix @ translations(move(own, others, self._budget))
        return matrix


def surface_of(parts: list[BuiltPart]) -> Piece:
    return Piece(concatenate([part.mesh() for part in parts]))


def _to_touch(own: list[BuiltPart], others: list[BuiltPart], budget: BuildBudget) -> Floats:
    budget.spend("snap", sum(part.triangle_count for part in own + others))
    gap = nearest(Body([surface_of(own)]), Body([surface_of(others)]))
    return np.zeros(3) if gap is None else gap.on_b - gap.on_a


def _to_surface(own: list[BuiltPart], others: list[BuiltPart], budget: BuildBudget) -> Floats:
    budget.spend("snap", sum(part.triangle_count for part in others))
    middle = box_around(own).mean(axis=0)
    return np.asarray(closest_points(surface_of(others), middle[None])[0, :3] - middle)


def _positions(fields: PartFields) -> list[object]:
    at = fields.take("at")
    several = isinstance(at, list | tuple) and at and all(_is_point(each) for each in at)
    return read_list(at, fields.quoted("at"), 1, MOST_COPIES // 10) if several else [at]


def _is_point(value: object) -> bool:
    return isinstance(value, list | tuple | dict) or (
        isinstance(value, str) and value[:1].isalpha()
    )


def _angles(fields: PartFields) -> Floats:
    if isinstance(fields.peek("rotate"), int | float):
        return np.array([0, 0, fields.number("rotate", None, -3600, 3600)])
    return fields.vector("rotate")
