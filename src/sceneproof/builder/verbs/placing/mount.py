"""Mount."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import CEILING, FLOOR
from sceneproof.builder.verbs.base import Move, Number, Workspace
from sceneproof.builder.verbs.placing import aims
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, placement, xy_text
from sceneproof.builder.verbs.placing.ground import subjects_and_target
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.sides import TargetSide, Upright, runs_into, side_word
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.tolerances import CONTACT_DEPTH, START_CLEARANCE

_EYE_LEVEL = 1.5


class Mount(Move):
    """Fixes it with its back to a wall or to an object's side, or hangs it by its top from the
    ceiling or under an object. It then counts as held up. Several line up.
    """

    computed = True
    examples = (
        {"name": "picture", "target": "wall_north", "height": 1.6, "along": 0.8},
        {"name": "pendant", "target": "ceiling", "offset": [0, 0.5]},
    )

    target: str
    """A wall, "ceiling", or an object."""
    height: Number | None = None
    """Of its centre above the floor. Default: 1.5 on a wall, or an object's middle."""
    along: Number | None = None
    """As in Beside."""
    side: Annotated[Literal[Upright, "under"], BeforeValidator(side_word)] = "front"
    """Of an object, as in Beside."""
    offset: aims.PlanPoint | None = None
    """Only for hanging: [x, y] from the target's centre."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target]

    def run(self, work: Workspace) -> None:
        with placement(work) as context:
            names, target = subjects_and_target(context, self.name, self.target)
            if target == CEILING or (
                self.side == "under" and target not in (FLOOR, *context.walls)
            ):
                return self._hang(context, context.pick_all(names, target, whole=True), target)
            if self.offset is not None:
                raise ActionError(
                    "offset is for hanging from above. On a wall or a side, send height and along."
                )
            side = TargetSide(context, target, self.side)
            loads = [
                self._raised(load.facing(side.yaw), side)
                for load in context.pick_all(names, target, whole=True)
            ]
            spacing = min(0.15, 0.4 * min(load.lead.width(side.run) for load in loads))
            done = side.line_up(loads, self.along, spacing, lambda load: _fix(side, load))
            height = metres(done[0].lead.center[2])
            return context.note(f"{wording.listing(names)}: on {side.where(done)}, {height} up.")

    def _raised(self, load: Load, side: TargetSide) -> Load:
        middle = float(load.lead.center[2])
        least = middle - load.bottom
        most = side.room.size[2] - (load.box[1, 2] - middle) if side.room else np.inf
        if self.height is None:
            height = max(min(_EYE_LEVEL if side.room else side.solid.center[2], most), least)
        elif least - CONTACT_DEPTH <= self.height <= most + CONTACT_DEPTH:
            height = self.height
        else:
            limit = (
                f"from {metres(least)} to {metres(most)}"
                if side.room
                else f"of {metres(least)} or more"
            )
            raise ActionError(
                f"at height {metres(self.height)}, {load.name} would go through the "
                f"{'floor' if self.height < least else 'ceiling'}. The height is that of its "
                f"centre: send one {limit}."
            )
        return load.moved(UP * (height - middle))

    def _hang(self, context: PlacementContext, loads: list[Load], target: str) -> None:
        above = context.solids[target]
        axis = np.eye(2)[above.size[:2].argmax()]
        pitch = above.size[:2].max() / len(loads)
        for number, load in enumerate(loads):
            shift = axis * pitch * (number - (len(loads) - 1) / 2)
            place = above.center[:2] + (self.offset or 0) + shift
            load = load.standing(place, above.bottom - load.height - START_CLEARANCE)
            if (stop := load.lead.travel(UP, {target: above})) is None:
                raise ActionError(
                    f"{target} is not above {xy_text(place)}: it covers {xy_text(above.box[0])} to "
                    f"{xy_text(above.box[1])}. The offset counts from its centre."
                )
            load = load.moved(UP * stop.distance)
            other = context.blocker(load)
            if other or load.bottom < -CONTACT_DEPTH or context.above_rugs(load) is not load:
                trouble = runs_into(context, other) if other else "is in the floor"
                raise ActionError(
                    f"hanging from {target} at {xy_text(place)}, {load.name} reaches down to "
                    f"{metres(load.bottom)} and {trouble}. Send another offset, or Scale it."
                )
            context.put(load, Mounting(holder=target, direction=point(UP)))
            unused = "" if self.height is None else " Only a longer cord would bring it lower."
            context.note(
                f"{load.name} hangs from {target} at {xy_text(place)}, down to "
                f"{metres(load.bottom)}.{unused}"
            )


def _fix(side: TargetSide, load: Load) -> Load | str:
    if (fixed := side.approach(load)) is None:
        low, high = metres(side.solid.bottom), metres(side.solid.top)
        return f"meets nothing at that height (it spans {low} to {high})"
    if (raised := side.context.above_rugs(fixed)) is not fixed:
        return _fix(side, load.moved(UP * (raised.bottom - fixed.bottom)))
    if other := side.context.blocker(fixed):
        return runs_into(side.context, other)
    held = fixed.lead.mounted(Mounting(holder=side.name, direction=point(-side.out)))
    return Load(fixed.members | {fixed.name: held})
