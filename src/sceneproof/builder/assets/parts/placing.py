"""Where a part goes: its size, direction, position and what it snaps to."""

import numpy as np

from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.anchors import Names, point_on
from sceneproof.builder.assets.parts.draft import PartContext
from sceneproof.builder.assets.parts.fields import Fields, listed
from sceneproof.builder.assets.parts.limits import MOST_COPIES, SHORTEST, Budget, Mistake
from sceneproof.builder.assets.parts.pieces import (
    BuiltPart,
    about,
    box_around,
    shifting,
    turn_about,
)
from sceneproof.geometry import body
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.kernels.deviation import nearest_points
from sceneproof.geometry.mesh import TriMesh

MOVING_KEYS = "at from size axis rotate scale anchor on offset snap embed".split()  # noqa: SIM905
AXES = {
    sign + name: np.eye(3)[axis] * int(f"{sign}1")
    for sign in ("", "-")
    for axis, name in enumerate("xyz")
}


class Placement:
    """Read before the shape is made, since `from` and `to` set its length."""

    def __init__(self, draft: PartContext, names: Names, shape: str) -> None:
        self._fields, self._names, self._budget = draft.fields, names, draft.budget
        self.ends: Floats | None = None
        self._frame = np.eye(3)
        self._spots: list[Floats] = []
        fields = draft.fields
        if "from" in fields or "to" in fields:
            self._between(draft, shape)
            return
        if "at" in fields:
            self._spots = [names.point(each, fields.said("at")) for each in _spots(fields)]
        if shape == "text" and not isinstance(fields.peek("size"), list | tuple | dict):
            fields.alias("height", "size")
        self._frame = curves.frame_along(AXES[fields.choice("axis", AXES, "z")])
        if "size" in fields:
            size = fields.sizes("size")
            # [0.6, 0.6, 0.1] for a wheel on its side can only be meant before it is turned.
            is_own = shape != "box" and size[0] == size[1]
            draft.size = size if is_own else abs(self._frame) @ size

    def _between(self, draft: PartContext, shape: str) -> None:
        fields = self._fields
        if not ("from" in fields and "to" in fields):
            raise Mistake('it needs both "from" and "to"')
        if shape in ("group", "hull", "text", "torus") or (shape == "tube" and "points" in fields):
            raise Mistake(f'this {shape} takes no "from" and "to". Use "at", "axis" or "rotate"')
        fields.apart("from", "at", "axis", "on", "anchor")
        ends = np.array([draft.point(fields.take(key), fields.said(key)) for key in ("from", "to")])
        self._spots, self.ends = [ends.mean(axis=0)], ends
        if shape == "box" and "size" not in fields and "width" not in fields:
            draft.size = np.ptp(ends, axis=0)
            if draft.size.min() < SHORTEST:
                raise Mistake('a beam between two points needs "size": [width, thickness]')
            return
        draft.span = float(np.linalg.norm(ends[1] - ends[0]))
        if draft.span < SHORTEST:
            raise Mistake('"from" and "to" are the same point. Move them apart')
        self._frame = curves.frame_along(ends[1] - ends[0])
        if "size" in fields:
            draft.size = np.append(fields.sizes("size", 2), draft.span)

    def matrices(self, pieces: list[BuiltPart], drawn: bool) -> Floats:
        """One for each position. A part that is `drawn` in place turns about its own middle."""
        fields = self._fields
        linear = self._frame
        if "scale" in fields:
            linear = linear @ np.diag(fields.sizes("scale", least=1e-3))
        for axis, degrees in enumerate(_angles(fields)):
            linear = linear @ turn_about(axis, degrees)
        stays = drawn and not self._spots
        turned = about(box_around(pieces).mean(axis=0) if stays else np.zeros(3), linear)
        spots: list[Floats | None] = [*self._spots] or [None]
        return np.array([self._placed(pieces, turned, spot) for spot in spots])

    def _placed(self, pieces: list[BuiltPart], turned: Floats, spot: Floats | None) -> Floats:
        fields = self._fields
        self._budget.spend("copies", len(pieces))
        shift = np.zeros(3) if spot is None else spot.copy()
        fields.apart("on", "anchor")
        if "on" in fields:
            box = box_around([piece.moved(turned) for piece in pieces])
            target = point_on(box_around(self._names.find(fields.take("on")).pieces), "top")
            rest = target - point_on(box, "bottom")
            shift = rest if spot is None else np.append(spot[:2], rest[2])
        elif "anchor" in fields:
            box = box_around([piece.moved(turned) for piece in pieces])
            shift -= point_on(box, fields.take("anchor"))
        matrix = turned @ shifting(shift + fields.vector("offset"))
        fields.apart("snap", "embed")
        for key, move in (("snap", _to_touch), ("embed", _to_surface)):
            if key in fields:
                own = [piece.moved(matrix) for piece in pieces]
                others = self._names.find(fields.take(key)).pieces
                matrix = matrix @ shifting(move(own, others, self._budget))
        return matrix


def surface_of(pieces: list[BuiltPart]) -> body.Piece:
    points, triangles, count = [], [], 0
    for piece in pieces:
        own, faces = piece.form.arrays
        for place in piece.places:
            points.append(transform(own, place))
            triangles.append(faces[:, :: 1 if np.linalg.det(place) > 0 else -1] + count)
            count += len(own)
    mesh = TriMesh(np.vstack(points), np.vstack(triangles))
    return body.Piece(mesh, mesh.points)


def feet_on(surface: body.Piece, points: Floats) -> Floats:
    """For each point: the nearest one on the surface, the normal there and the distance."""
    feet = np.empty((len(points), 7))
    nearest_points(np.ascontiguousarray(points), surface.surface, np.inf, feet)
    return feet


def _to_touch(own: list[BuiltPart], others: list[BuiltPart], budget: Budget) -> Floats:
    budget.spend("snap", sum(piece.triangle_count for piece in own + others))
    gap = nearest(body.Body([surface_of(own)]), body.Body([surface_of(others)]))
    return np.zeros(3) if gap is None else gap.on_b - gap.on_a


def _to_surface(own: list[BuiltPart], others: list[BuiltPart], budget: Budget) -> Floats:
    budget.spend("snap", sum(piece.triangle_count for piece in others))
    middle = box_around(own).mean(axis=0)
    return np.asarray(feet_on(surface_of(others), middle[None])[0, :3] - middle)


def _spots(fields: Fields) -> list[object]:
    at = fields.take("at")
    several = isinstance(at, list | tuple) and at and all(_is_point(each) for each in at)
    return listed(at, fields.said("at"), 1, MOST_COPIES // 10) if several else [at]


def _is_point(value: object) -> bool:
    return isinstance(value, list | tuple | dict) or (
        isinstance(value, str) and value[:1].isalpha()
    )


def _angles(fields: Fields) -> Floats:
    if isinstance(fields.peek("rotate"), int | float):
        return np.array([0, 0, fields.number("rotate", None, -3600, 3600)])
    return fields.vector("rotate")
