"""Face."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.verbs.base import Move, Workspace
from sceneproof.builder.verbs.placing import aims, ground
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, placement, xy_text
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.collision.sweeping import DOWN, collides
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import RESTING_GAP


class Face(Move):
    """Turns it about Z until its front points at the target, stepping aside if it must."""

    computed = True
    examples = ({"name": "chair*", "target": "table"}, {"name": "sofa", "target": "east"})

    target: aims.Aim
    """An object, a wall, a point [x, y], or north (+Y), south, east (+X), west, north-east, …"""
    away: bool = False
    """Turn its back instead."""

    @property
    def targets(self) -> Sequence[str]:
        return aims.named_in(self.target)

    def run(self, work: Workspace) -> None:
        with placement(work) as context:
            names, aim = work.named(self.name), aims.resolved(context, self.target)
            if len(names) > 1:
                names = [name for name in names if name != self.target]
            # What is carried turns last, or its carrier would turn it away again.
            names.sort(key=lambda name: round(context.solid(name).bottom, 3))
            for name in names:
                self._turn(context, context.pick(name), aim)
            ways = [f"{name} {aims.compass(context.solids[name].yaw)}" for name in names]
            context.note(f"Now facing: {wording.listing(ways, most=4)}.")

    def _turn(self, context: PlacementContext, load: Load, aim: Floats | float) -> None:
        entry = load.lead.entry
        if not entry.placed:
            load = ground.on_floor(context, load).load
        turned = self._aimed(load, aim)
        if entry.mount and entry.holder in context.solids:
            return context.put(_rehung(context, turned, entry.mount), entry.mount)
        stuck = [name for name, other in context.solids.items() if collides(load.lead, other)]
        stop = load.travel(DOWN, context.solids)
        if stop and stop.distance > RESTING_GAP and context.blocker(turned, stuck) is None:
            return context.put(
                turned
            )  # It was in the air before, and that is not for Face to change.
        cause, reach, moved = (
            context.blocker(turned, stuck),
            float(load.lead.size[:2].max()),
            turned,
        )
        for _ in range(4):
            found = ground.nudged(context, moved, reach, turned.lead.yaw + 180, stuck)
            if isinstance(found, str):
                break
            moved = self._aimed(found.load, aim)
            if abs(moved.lead.yaw - found.load.lead.yaw) < 0.01:
                ground.note_shift(context, turned, found.load, cause)
                return context.put(found.load)
        raise ActionError(
            f"turned that way, {load.name} runs into {cause or 'its neighbours'}, and there is no "
            f"room within {metres(reach)}. Move it first, with PutOn or Beside."
        )

    def _aimed(self, load: Load, aim: Floats | float) -> Load:
        if (yaw := aims.yaw_to(aim, load.lead.center)) is None:
            raise ActionError(
                f"{load.name} and what it should face are both at {xy_text(load.lead.center)}, so "
                "there is no direction. Move one first, or name a compass direction."
            )
        return load.facing(yaw + 180 * self.away)


def _rehung(context: PlacementContext, load: Load, mount: Mounting) -> Load:
    holder, hold = mount.holder, np.array(mount.direction)
    load = load.moved(-hold * float(np.linalg.norm(load.lead.size)) / 2)
    stop = load.travel(hold, {holder: context.solids[holder]})
    load = load.moved(hold * stop.distance) if stop else load
    if (other := context.blocker(load)) or stop is None:
        trouble = f"runs into {other}" if other else f"comes off {holder}"
        raise ActionError(f"turned that way, {load.name} {trouble}. Mount it somewhere else.")
    return load
