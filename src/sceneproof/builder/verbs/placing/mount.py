"""Mount."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import CEILING, FLOOR
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.base import PlacingVerb, PlanPoint, split_target
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, xy_text
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.builder.verbs.placing.sides import TargetSide, Upright, read_side
from sceneproof.collision.sweeping import UP
from sceneproof.geometry.tolerances import CONTACT_DEPTH, START_CLEARANCE

_EYE_LEVEL = 1.5


class Mount(PlacingVerb):
    """Fixes it with its back to a wall or to an object's side, or hangs it by its top from the
    ceiling or under an object. It then counts as held up. Several line up.
    """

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
    side: Annotated[Literal[Upright, "under"], read_side] = "front"
    """Of an object, as in Beside."""
    offset: PlanPoint | None = None
    """Only for hanging: [x, y] from the target's centre."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target]

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names, target = split_target(context, names, self.target)
        is_under = self.side == "under" and target not in (FLOOR, *context.walls)
        if target == CEILING or is_under:
            return self._hang(context, context.pick_all(names, target, whole=True), target)
        if self.offset is not None:
            raise ActionError(
                "offset is for hanging from above. On a wall or a side, send height and along."
            )
        side = TargetSide(context, target, self.side)
        groups = context.pick_all(names, target, whole=True)
        groups = [self._raised(group.facing(side.yaw), side) for group in groups]
        spacing = min(0.15, 0.4 * min(group.root.width(side.run) for group in groups))
        done = side.line_up(groups, self.along, spacing, lambda group: _fix(side, group))
        height = metres(done[0].root.center[2])
        return context.note(f"{wording.listing(names)}: on {side.where(done)}, {height} up.")

    def _raised(self, group: ObjectGroup, side: TargetSide) -> ObjectGroup:
        middle = float(group.root.center[2])
        least = middle - group.bottom
        most = side.room.size[2] - (group.box[1, 2] - middle) if side.room else np.inf
        if self.height is None:
            height = max(min(_EYE_LEVEL if side.room else side.solid.center[2], most), least)
        elif least - CONTACT_DEPTH <= self.height <= most + CONTACT_DEPTH:
            height = self.height
        else:
            limit = f"of {metres(least)} or more"
            if side.room:
                limit = f"from {metres(least)} to {metres(most)}"
            raise ActionError(
                f"at height {metres(self.height)}, {group.name} would go through the "
                f"{'floor' if self.height < least else 'ceiling'}. The height is that of its "
                f"centre: send one {limit}."
            )
        return group.moved(UP * (height - middle))

    def _hang(self, context: PlacementContext, groups: list[ObjectGroup], target: str) -> None:
        above = context.solids[target]
        axis = np.eye(2)[above.size[:2].argmax()]
        pitch = above.size[:2].max() / len(groups)
        for number, group in enumerate(groups):
            shift = axis * pitch * (number - (len(groups) - 1) / 2)
            place = above.center[:2] + (self.offset or 0) + shift
            group = group.standing(place, above.bottom - group.height - START_CLEARANCE)
            if (stop := group.root.travel(UP, {target: above})) is None:
                raise ActionError(
                    f"{target} is not above {xy_text(place)}: it covers {xy_text(above.box[0])} to "
                    f"{xy_text(above.box[1])}. The offset counts from its centre."
                )
            group = group.moved(UP * stop.distance)
            other = context.blocker(group)
            if other or group.bottom < -CONTACT_DEPTH or context.above_rugs(group) is not group:
                trouble = context.runs_into(other) if other else "is in the floor"
                raise ActionError(
                    f"hanging from {target} at {xy_text(place)}, {group.name} reaches down to "
                    f"{metres(group.bottom)} and {trouble}. Send another offset, or Scale it."
                )
            context.put(group, Mounting(holder=target, direction=point(UP)))
            unused = "" if self.height is None else " Only a longer cord would bring it lower."
            context.note(
                f"{group.name} hangs from {target} at {xy_text(place)}, down to "
                f"{metres(group.bottom)}.{unused}"
            )


def _fix(side: TargetSide, group: ObjectGroup) -> ObjectGroup | str:
    if (fixed := side.approach(group)) is None:
        low, high = metres(side.solid.bottom), metres(side.solid.top)
        return f"meets nothing at that height (it spans {low} to {high})"
    if (raised := side.context.above_rugs(fixed)) is not fixed:
        return _fix(side, group.moved(UP * (raised.bottom - fixed.bottom)))
    if other := side.context.blocker(fixed):
        return side.context.runs_into(other)
    return fixed.mounted(Mounting(holder=side.name, direction=point(-side.out)))
