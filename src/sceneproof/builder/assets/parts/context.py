"""What a shape is built from: its keys, the budget, and the earlier parts that it may name."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.assets.parts import curves
from sceneproof.builder.assets.parts.fields import (
    BuildBudget,
    PartError,
    PartFields,
    preview,
    vector,
)
from sceneproof.builder.assets.parts.looks import PartStyle
from sceneproof.builder.assets.parts.solids import BuiltPart, box_around
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform

SIDES = ("left", "right", "front", "back", "bottom", "top")
"""The low side and the high side along X, then Y, then Z."""
_ENDS = {"from": 0, "start": 0, "to": -1, "end": -1}


@dataclass(frozen=True)
class NamedPart:
    """An earlier part, which later ones may be placed by."""

    parts: list[BuiltPart]
    first: list[BuiltPart]
    """The part before it was repeated or mirrored. Anchors are points on its box."""
    path: Floats | None

    def moved(self, matrix: Floats) -> NamedPart:
        return NamedPart(
            [part.moved(matrix) for part in self.parts],
            [part.moved(matrix) for part in self.first],
            None if self.path is None else transform(self.path, matrix),
        )


class PartScope:
    """The named parts of one list, in that list's coordinates."""

    def __init__(self, outer: PartScope | None = None, moved: bool = False) -> None:
        """`moved` says that its group has a transform, which puts outer names out of reach."""
        self.own: dict[str, NamedPart] = {}
        self._known: list[dict[str, NamedPart]] = [self.own, *(outer._known if outer else ())]
        """The names of this list, then of each list that it is in."""
        self._reach: int = 1 + (outer._reach if outer and not moved else 0)
        """How many of those lists have its coordinates."""

    def find(self, name: object) -> NamedPart:
        word = name if isinstance(name, str) else ""
        for named in self._known[: self._reach]:
            if word in named:
                return named[word]
        known = [each for named in self._known for each in named]
        if word in known:
            fact = f"{preview(name)} is outside this group, which has coordinates of its own"
            raise PartError(f"{fact}. Use the name on the group itself")
        hint = wording.suggestion(word[:60], known).rstrip(".")
        hint = hint or 'Give that part a "name", and list it first'
        raise PartError(f"no earlier part is named {preview(name)}. {hint}")

    def point(self, value: object, what: str) -> Floats:
        """[x, y, z], or an anchor like `seat.top.front`."""
        if not isinstance(value, str):
            return vector(value, what)
        name, _, sides = value.partition(".")
        built = self.find(name)
        if sides not in _ENDS:
            return point_on(box_around(built.first), sides or "center")
        if built.path is None:
            raise PartError(f'{preview(name)} has no path, "from" or "to". Name a side, like .top')
        return np.array(built.path[_ENDS[sides]])

    def path(self, fields: PartFields, key: str) -> Floats:
        what = f"a point of {fields.quoted(key)}"
        return np.array([self.point(each, what) for each in fields.items(key, 2)])


def point_on(box: Floats, sides: object) -> Floats:
    """The point of a box that words like `top.front` name."""
    point: Floats = box.mean(axis=0)
    words = sides[:60].lower().replace("_", ".").split(".") if isinstance(sides, str) else [""]
    for word in words:
        if word in SIDES:
            axis, end = divmod(SIDES.index(word), 2)
            point[axis] = box[end, axis]
        elif word not in ("center", "centre"):
            fix = f"Use center, {', '.join(SIDES)}, or some like top.front"
            raise PartError(f"{preview(sides)} is no side. {fix}")
    return point


@dataclass
class PartContext:
    fields: PartFields
    budget: BuildBudget
    scope: PartScope
    style: PartStyle
    location: list[str]
    """How an error names the part being built and those that it is in. All parts share it."""
    size: Floats | None = None
    """The box that the shape will be stretched to."""
    span: float | None = None
    """The distance between `from` and `to`."""
    path: Floats | None = None
    """Set by a tube to its centre line."""

    def radius(self) -> float:
        self.fields.require_exclusive("size", "radius", "diameter")
        self.fields.require_exclusive("radius", "diameter")
        if self.size is not None:
            return float(self.size[:2].max() / 2)
        if "diameter" in self.fields:
            return self.fields.length("diameter") / 2
        if "radius" not in self.fields:
            raise PartError('it needs "radius", or "size": [x, y, z]')
        return self.fields.length("radius")

    def height(self) -> float:
        self.fields.alias("height", "length", "depth", "thickness")
        self.fields.require_exclusive("height", "size", "from")
        if self.size is not None:
            return float(self.size[2])
        if self.span is None and "height" not in self.fields:
            raise PartError('it needs "height", or "from" and "to", or "size": [x, y, z]')
        return self.span or self.fields.length("height")

    def flat_points(self, key: str, example: str, least: int) -> Floats:
        if "points" not in self.fields:
            raise PartError(f'it needs "{key}": [{example}, …]')
        what = f"a point {example} of {self.fields.quoted('points')}"
        return np.array([vector(each, what, 2) for each in self.fields.items("points", least)])

    def softened(self, points: Floats, closed: bool, least_bend: float = 0) -> Floats:
        """The line made a spline by `smooth`, or with its corners filleted by `round`.

        One with a `least_bend` radius can have no sharp corner, so it is smooth by default.
        """
        if self.fields.flag("smooth", least_bend > 0 and "round" not in self.fields):
            self.fields.require_exclusive("smooth", "round")
            return curves.smoothed(points, closed, self.budget.detail)
        radius = max(self.fields.length("round", 0, least=0), least_bend)
        return curves.filleted(curves.distinct(points, closed), radius, closed, self.budget.detail)
