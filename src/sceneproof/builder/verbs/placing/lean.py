"""Lean."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.builder.edit.solids import angles_of, turning
from sceneproof.builder.verbs.base import Move, Number, Workspace
from sceneproof.builder.verbs.placing.context import metres, placement
from sceneproof.builder.verbs.placing.ground import subjects_and_target
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.sides import SideName, TargetSide, runs_into, unmounted
from sceneproof.collision.sweeping import UP, touches
from sceneproof.geometry.distance import nearest
from sceneproof.geometry.tolerances import RESTING_GAP, START_CLEARANCE

_USUAL, _STEEPEST = 15.0, 45.0
_FLAT = 0.25
"""What is lower than this share of its length was modelled lying down."""


class Lean(Move):
    """Tilts it back until it rests against a wall or an object, with its foot on the ground.
    Something modelled lying flat is stood on end first.
    """

    computed = True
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

    def run(self, work: Workspace) -> None:
        with placement(work) as context:
            names, target = subjects_and_target(context, self.name, self.target)
            side = TargetSide(context, target, self.side)
            tilted = [
                self._tilted(unmounted(load), side) for load in context.pick_all(names, target)
            ]
            loads = [load for load, _ in tilted]
            done = side.line_up(loads, self.along, 0.05, lambda load: _prop(side, load))
            angle = wording.degrees(round(tilted[0][1], 1))
            context.note(f"{wording.listing(names)}: leaning {angle} against {side.where(done)}.")

    def _tilted(self, load: Load, side: TargetSide) -> tuple[Load, float]:
        x, y, z = load.lead.posed(rotation=(0, 0, 0)).size
        upright = np.eye(3)
        if z < _FLAT * max(x, y) and z <= min(x, y):
            upright = turning((0, 0, 90 * (x > y))) @ turning((90, 0, 0))
        _, depth, height = np.abs((x, y, z) @ upright)
        # Any less, and it would drop back on its base.
        tipping = math.degrees(math.atan2(depth, height)) + 3
        angle = self.angle or min(max(_USUAL, tipping), _STEEPEST)
        rotation = angles_of(upright @ turning((-angle, 0, side.yaw)))
        ground = 0 if side.solid.entry.holder else side.solid.bottom
        return load.led(load.lead.posed(rotation=rotation)).standing(
            (0, 0), ground + START_CLEARANCE
        ), angle


def _prop(side: TargetSide, load: Load) -> Load | str:
    context = side.context
    for _ in range(3):
        if (near := side.approach(load)) is None:
            return "meets nothing to rest against"
        held = context.solids.pop(side.name)
        found = context.rest(near)
        context.solids[side.name] = held
        if isinstance(found, str):
            return runs_into(context, found)
        stood = found.load
        if abs(rise := stood.bottom - load.bottom) < 2 * START_CLEARANCE:
            break
        load = load.moved(UP * rise)  # Its foot is on a rug, or past an edge.
    lead = stood.lead
    if context.blocker(stood) or not touches(lead, side.solid):
        return "finds no footing"
    gap = nearest(lead.body, side.solid.body, RESTING_GAP)
    if gap and not side.room and gap.on_b[2] < lead.bottom + 0.4 * lead.size[2]:
        return f"would topple over it: they touch at height {metres(gap.on_b[2])}, below its middle"
    return stood
