"""A subject and a target as solids at the moment that a finding is about."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneproof.collision.snapshot import Snapshot
from sceneproof.geometry.body import Body
from sceneproof.geometry.boxes import box_gaps, union
from sceneproof.scene.layout import Part
from sceneproof.scene.placement import boxes_of


class Witness:
    def __init__(
        self, mine: Sequence[Part], theirs: Sequence[Part], time: float, error: float, reach: float
    ) -> None:
        """Of a large target it takes the parts that a move of the subject's size could reach."""
        self.mine = [part for part in mine if part.shown.at(time)]
        self.theirs = [part for part in theirs if part.shown.at(time)]
        self._is_group = len(self.theirs) > 1
        if self.mine and self._is_group:
            box = union(boxes_of(self.mine, time))
            gaps = box_gaps(boxes_of(self.theirs, time), box)
            near = gaps <= gaps.min() + 2 * reach + np.linalg.norm(box[1] - box[0])
            self.theirs = [part for part, kept in zip(self.theirs, near, strict=True) if kept]
        snapshot = Snapshot([self.mine, self.theirs], time, error)
        self.one: Body = snapshot.body(snapshot.members(0))
        self.other: Body = snapshot.body(snapshot.members(1))

    @property
    def has_both(self) -> bool:
        return bool(self.mine and self.theirs)

    def parts_note(self, piece_a: int, piece_b: int, subject: str, target: str) -> str:
        """` (its Leg against Top)`, where either has several parts."""
        mine = _within(self.mine[piece_a], subject) if len(self.mine) > 1 else ""
        theirs = _within(self.theirs[piece_b], target) if self._is_group else ""
        words = ([f"its {mine}"] if mine else []) + ([f"against {theirs}"] if theirs else [])
        return f" ({' '.join(words)})" if words else ""


def _within(part: Part, owner: str) -> str:
    if part.name == owner:
        return part.path.rpartition("/")[2] if part.instance else ""
    return part.name.removeprefix(f"{owner}/")
