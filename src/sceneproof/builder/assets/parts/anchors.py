"""Earlier parts by name, and the points on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.assets.parts.fields import shown, vector
from sceneproof.builder.assets.parts.limits import Mistake
from sceneproof.builder.assets.parts.pieces import BuiltPart, box_around
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.boxes import transform

SIDES = {
    "left": (0, 0),
    "right": (0, 1),
    "front": (1, 0),
    "back": (1, 1),
    "bottom": (2, 0),
    "top": (2, 1),
}
_ENDS = {"from": 0, "start": 0, "to": -1, "end": -1}


@dataclass(frozen=True)
class Built:
    pieces: list[BuiltPart]
    first: list[BuiltPart]
    """As it was before it was repeated or mirrored."""
    path: Floats | None

    def moved(self, matrix: Floats) -> Built:
        return Built(
            [piece.moved(matrix) for piece in self.pieces],
            [piece.moved(matrix) for piece in self.first],
            None if self.path is None else transform(self.path, matrix),
        )


class Names:
    """Those of one list of parts, in its coordinates."""

    def __init__(self, outer: Names | None = None, moved: bool = False) -> None:
        self.own: dict[str, Built] = {}
        self._outer, self._moved = outer, moved

    def find(self, name: object) -> Built:
        names: Names | None = self
        known: list[str] = []
        out_of_reach = False
        while names is not None:
            if isinstance(name, str) and name in names.own:
                if out_of_reach:
                    raise Mistake(
                        f"{shown(name)} is outside this group, which has coordinates of its own. "
                        "Use the name on the group itself"
                    )
                return names.own[name]
            known += names.own
            out_of_reach, names = out_of_reach or names._moved, names._outer
        hint = wording.suggestion(name[:60] if isinstance(name, str) else "", known).rstrip(".")
        hint = hint or 'Give that part a "name", and list it first'
        raise Mistake(f"no earlier part is named {shown(name)}. {hint}")

    def point(self, value: object, what: str) -> Floats:
        """[x, y, z], or an anchor like `seat.top.front`."""
        if not isinstance(value, str):
            return vector(value, what)
        name, _, sides = value.partition(".")
        built = self.find(name)
        if sides not in _ENDS:
            return point_on(box_around(built.first), sides or "center")
        if built.path is None:
            raise Mistake(f'{shown(name)} has no path, "from" or "to". Name a side, like .top')
        return np.array(built.path[_ENDS[sides]])


def point_on(box: Floats, sides: object) -> Floats:
    point: Floats = box.mean(axis=0)
    words = sides[:60].lower().replace("_", ".").split(".") if isinstance(sides, str) else [""]
    for word in words:
        if word in SIDES:
            axis, end = SIDES[word]
            point[axis] = box[end, axis]
        elif word not in ("center", "centre"):
            valid = ", ".join(SIDES)
            raise Mistake(f"{shown(sides)} is no side. Use center, {valid}, or some like top.front")
    return point
