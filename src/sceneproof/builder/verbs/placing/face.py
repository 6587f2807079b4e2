"""Verbs that turn or push things from where they stand."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.verbs.placing.base import (
    Direction,
    LookAt,
    PlacingVerb,
    compass,
    look_at_of,
    named_in,
    yaw_to,
)
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, xy_text
from sceneproof.builder.verbs.placing.ground import nudged, on_floor
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.collision.sweeping import DOWN, collides
from sceneproof.geometry.tolerances import RESTING_GAP


class Face(PlacingVerb):
    """Turns it about Z until its front points at the target, stepping aside if it must."""

    examples = ({"name": "chair*", "target": "table"}, {"name": "sofa", "target": "east"})

    target: Direction
    """An object, a wall, a point [x, y], or north (+Y), south, east (+X), west, north-east, …"""
    away: bool = False
    """Turn its back instead."""

    @property
    def targets(self) -> Sequence[str]:
        return named_in(self.target)

    def place(self, context: PlacementContext, names: list[str]) -> None:
        look_at = look_at_of(context, self.target)
        if len(names) > 1:
            names = [name for name in names if name != self.target]
        # What is carried turns last, or its carrier would turn it away again.
        names.sort(key=lambda name: round(context.solid(name).bottom, 3))
        for name in names:
            self._turn(context, context.pick(name), look_at)
        ways = [f"{name} {compass(context.solids[name].yaw)}" for name in names]
        context.note(f"Now facing: {wording.listing(ways, most=4)}.")

    def _turn(self, context: PlacementContext, group: ObjectGroup, look_at: LookAt) -> None:
        entry = group.root.entry
        if not entry.placed:
            group = on_floor(context, group).group
        turned = self._facing(group, look_at)
        if entry.mount and entry.holder in context.solids:
            return context.put(_remounted(context, turned, entry.mount), entry.mount)
        stuck = [name for name, other in context.solids.items() if collides(group.root, other)]
        stop = group.travel(DOWN, context.solids)
        cause = context.blocker(turned, stuck)
        if stop and stop.distance > RESTING_GAP and cause is None:
            # It was in the air before, and that is not for Face to change.
            return context.put(turned)
        moved, reach = turned, float(group.root.size[:2].max())
        for _ in range(4):
            if (found := nudged(context, moved, reach, turned.root.yaw + 180, stuck)) is None:
                break
            moved = self._facing(found.group, look_at)
            if abs(moved.root.yaw - found.group.root.yaw) < 0.01:
                context.note_shift(turned, found.group, cause)
                return context.put(found.group)
        raise ActionError(
            f"turned that way, {group.name} runs into {cause or 'its neighbours'}, and there is no "
            f"room within {metres(reach)}. Move it first, with PutOn or Beside."
        )

    def _facing(self, group: ObjectGroup, look_at: LookAt) -> ObjectGroup:
        if (yaw := yaw_to(look_at, group.root.center)) is None:
            raise ActionError(
                f"{group.name} and what it should face are both at {xy_text(group.root.center)}, "
                "so there is no direction. Move one first, or name a compass direction."
            )
        return group.facing(yaw + 180 * self.away)


def _remounted(context: PlacementContext, group: ObjectGroup, mount: Mounting) -> ObjectGroup:
    holder, hold = mount.holder, np.array(mount.direction)
    group = group.moved(-hold * float(np.linalg.norm(group.root.size)) / 2)
    stop = group.travel(hold, {holder: context.solids[holder]})
    group = group.moved(hold * stop.distance) if stop else group
    if (other := context.blocker(group)) or stop is None:
        trouble = f"runs into {other}" if other else f"comes off {holder}"
        raise ActionError(f"turned that way, {group.name} {trouble}. Mount it somewhere else.")
    return group
