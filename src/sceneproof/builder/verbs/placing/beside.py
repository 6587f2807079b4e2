"""Verbs that put things against a wall or against an object's side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.base import (
    Direction,
    LookAt,
    PlacingVerb,
    compass,
    keyword,
    look_at_of,
    named_in,
    split_target,
    yaw_to,
)
from sceneproof.builder.verbs.placing.context import LEVEL_DROP, PlacementContext, metres
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.builder.verbs.placing.sides import SideName, TargetSide
from sceneproof.geometry.tolerances import START_CLEARANCE

_TURNS = {"target": 180, "toward": 180, "towards": 180, "in": 180, "away": 0, "out": 0}
_TUCKED = 1e-4
"""Metres by which two outlines overlap before one is said to be under the other."""


class Beside(PlacingVerb):
    """Stands it next to an object, on what that stands on; or with its back to a wall. Several
    line up along the side.
    """

    examples = (
        {"name": "chair", "target": "desk", "side": "front", "gap": -0.15, "facing": "target"},
        {"name": "bookcase", "target": "wall_north", "along": -1.2},
    )

    target: str
    """An object or a wall."""
    side: SideName = "right"
    """front and back are the target's own; left and right are as you see them when looking at its
    front; the compass is the world's. Ignored for a wall."""
    gap: Number | None = None
    """Between their outlines; default 0.05, or 0.01 from a wall. Below 0 tucks it under, as far as
    it will go."""
    along: Number | None = None
    """From the side's middle, towards +X or +Y. Default: the nearest free place."""
    facing: Direction | None = None
    """As Face's target, or "target", "away" or "same" (as the target: a new object's default)."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *named_in(self.facing, *_TURNS, "same")]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        side = TargetSide(context, target, self.side)
        look_at = self._look_at(side)
        gap = (0.01 if side.room else 0.05) if self.gap is None else self.gap
        height = side.footing + START_CLEARANCE if side.footing >= START_CLEARANCE else 0.0
        groups = [
            self._turned(group.mounted(None), side, look_at, gap).standing((0, 0), height)
            for group in context.pick_all(names, target)
        ]
        spare = side.length - sum(group.root.width(side.run) for group in groups)
        spacing = 0.01 if side.room else max(spare / len(groups), 0.02)
        done = side.line_up(groups, self.along, spacing, lambda it: _stand(side, it, gap))
        apart = done[0].root.span(side.out)[0] - side.solid.span(side.out)[1]
        how = f", {metres(abs(apart))} {'under it' if apart < -_TUCKED else 'from it'}"
        fell = height - done[0].bottom > LEVEL_DROP
        context.note(
            f"{wording.listing(names)}: at {side.where(done)}{'' if side.room else how}, "
            f"facing {compass(done[0].root.yaw)}"
            f"{f', but down at height {metres(done[0].bottom)}' if fell else ''}."
        )

    def _look_at(self, side: TargetSide) -> LookAt | None:
        if self.facing is None:
            return float(side.yaw) if side.room else None
        if isinstance(self.facing, str):
            word = "target" if self.facing == self.target else keyword(self.facing)
            if word in _TURNS:
                return float(side.yaw + _TURNS[word])
            if word == "same":
                return side.solid.yaw
        return look_at_of(side.context, self.facing)

    def _turned(
        self, group: ObjectGroup, side: TargetSide, look_at: LookAt | None, gap: float
    ) -> ObjectGroup:
        if look_at is None:
            return group if group.root.entry.placed else group.facing(side.solid.yaw)
        # Where it will stand depends a little on how it is turned.
        for _ in range(1 if isinstance(look_at, float) else 3):
            out = side.solid.span(side.out)[1] + gap + group.root.width(side.out) / 2
            yaw = yaw_to(look_at, side.out * out + side.run * (side.middle + (self.along or 0)))
            group = group if yaw is None else group.facing(yaw)
        return group


def _stand(side: TargetSide, group: ObjectGroup, gap: float) -> ObjectGroup | str:
    context = side.context
    if side.room:
        group = (side.approach(group) or group).moved(side.out * max(gap, 0))
    elif gap < 0:
        group = side.approach(group, -gap) or group
    else:
        group = group.moved(side.out * gap)
    found = context.rest(group)
    if found == side.name:
        # A rug has raised it into what it was tucked under.
        backs = (context.rest(group.moved(side.out * by)) for by in np.arange(1, 21) * 0.02)
        found = next((each for each in backs if each != side.name), found)
    if isinstance(found, str):
        return context.runs_into(found)
    return found.group if context.steady(found) else f"would tip off the edge of {found.on}"
