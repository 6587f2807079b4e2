"""Lean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.builder.edit.solids import angles_of, turning
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.base import PlacingVerb, split_target
from sceneproof.builder.verbs.placing.context import PlacementContext, metres
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.builder.verbs.placing.sides import SideName, TargetSide
from sceneproof.collision.sweeping import UP, touches
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.tolerances import RESTING_GAP, START_CLEARANCE

_USUAL_LEAN, _GREATEST_LEAN = 15.0, 45.0
_FLAT = 0.25
"""What is lower than this share of its length was modelled lying down."""


class Lean(PlacingVerb):
    """Tilts it back until it rests against a wall or an object, with its foot on the ground.
    Something modelled lying flat is stood on end first.
    """

    examples = ({"name": "ladder", "target": "wall_east", "along": 1},)

    target: str
    """A wall or an object."""
    angle: Annotated[Number, Field(ge=1, le=75)] | None = None
    """Degrees from upright. Default: about 15."""
    side: SideName = "front"
    """Of an object, as in Beside."""
    along: Number | None = None
    """As in Beside."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        side = TargetSide(context, target, self.side)
        tilted = [self._tilted(group, side) for group in context.pick_all(names, target)]
        groups = [group for group, _ in tilted]
        done = side.line_up(groups, self.along, 0.05, lambda group: _prop(side, group))
        angle = wording.degrees(round(tilted[0][1], 1))
        context.note(f"{wording.listing(names)}: leaning {angle} against {side.where(done)}.")

    def _tilted(self, group: ObjectGroup, side: TargetSide) -> tuple[ObjectGroup, float]:
        x, y, z = group.root.posed(rotation=(0, 0, 0)).size
        upright = np.eye(3)
        if z < _FLAT * max(x, y) and z <= min(x, y):
            upright = turning((0, 0, 90 * (x > y))) @ turning((90, 0, 0))
        _, depth, height = np.abs((x, y, z) @ upright)
        # Any less, and it would drop back on its base.
        tipping = math.degrees(math.atan2(depth, height)) + 3
        angle = self.angle or min(max(_USUAL_LEAN, tipping), _GREATEST_LEAN)
        rotation = angles_of(upright @ turning((-angle, 0, side.yaw)))
        group = group.following(group.root.posed(rotation=rotation)).mounted(None)
        return group.standing((0, 0), side.footing + START_CLEARANCE), angle


def _prop(side: TargetSide, group: ObjectGroup) -> ObjectGroup | str:
    context = side.context
    for _ in range(3):
        if (near := side.approach(group)) is None:
            return "meets nothing to rest against"
        held = context.solids.pop(side.name)
        found = context.rest(near)
        context.solids[side.name] = held
        if isinstance(found, str):
            return context.runs_into(found)
        stood = found.group
        if abs(rise := stood.bottom - group.bottom) < 2 * START_CLEARANCE:
            break
        group = group.moved(UP * rise)  # Its foot is on a rug, or past an edge.
    root = stood.root
    if context.blocker(stood) or not touches(root, side.solid):
        return "finds no footing"
    gap = nearest(root.body, side.solid.body, RESTING_GAP)
    if gap and not side.room and gap.on_b[2] < root.bottom + 0.4 * root.size[2]:
        return f"would topple over it: they touch at height {metres(gap.on_b[2])}, below its middle"
    return stood
