"""Face."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.names import ActionError
from sceneproof.builder.space.contact import TOUCHING, collides
from sceneproof.builder.space.loads import Load
from sceneproof.builder.space.solids import DOWN
from sceneproof.builder.verbs.base import Move
from sceneproof.builder.verbs.placing import aims, ground
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, plan, working
from sceneproof.builder.working_state import WorkingState
from sceneproof.geometry.arrays import Floats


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

    def run(self, bench: WorkingState) -> None:
        with working(bench) as yard:
            names, aim = bench.named(self.name), aims.resolved(yard, self.target)
            if len(names) > 1:
                names = [name for name in names if name != self.target]
            # What is carried turns last, or its carrier would turn it away again.
            names.sort(key=lambda name: round(bench.solid(name).bottom, 3))
            for name in names:
                self._turn(yard, yard.pick(name), aim)
            ways = [f"{name} {aims.compass(yard.solids[name].yaw)}" for name in names]
            yard.note(f"Now facing: {wording.listing(ways, most=4)}.")

    def _turn(self, yard: PlacementContext, load: Load, aim: Floats | float) -> None:
        item = load.lead.item
        if not item.placed:
            load = ground.on_floor(yard, load).load
        turned = self._aimed(load, aim)
        if item.holder in yard.solids and item.hold:
            return yard.put(_rehung(yard, turned, item.holder), item.holder, item.hold)
        stuck = [name for name, other in yard.solids.items() if collides(load.lead, other)]
        stop = load.travel(DOWN, yard.solids)
        if stop and stop.distance > TOUCHING and yard.blocker(turned, stuck) is None:
            return yard.put(turned)  # It was in the air before, and that is not for Face to change.
        cause, reach, moved = yard.blocker(turned, stuck), float(load.lead.size[:2].max()), turned
        for _ in range(4):
            found = ground.nudged(yard, moved, reach, turned.lead.yaw + 180, stuck)
            if isinstance(found, str):
                break
            moved = self._aimed(found.load, aim)
            if abs(moved.lead.yaw - found.load.lead.yaw) < 0.01:
                ground.told_of_shift(yard, turned, found.load, cause)
                return yard.put(found.load)
        raise ActionError(
            f"turned that way, {load.name} runs into {cause or 'its neighbours'}, and there is no "
            f"room within {metres(reach)}. Move it first, with PutOn or Beside."
        )

    def _aimed(self, load: Load, aim: Floats | float) -> Load:
        if (yaw := aims.yaw_to(aim, load.lead.center)) is None:
            raise ActionError(
                f"{load.name} and what it should face are both at {plan(load.lead.center)}, so "
                "there is no direction. Move one first, or name a compass direction."
            )
        return load.facing(yaw + 180 * self.away)


def _rehung(yard: PlacementContext, load: Load, holder: str) -> Load:
    hold = np.array(load.lead.item.hold)
    load = load.moved(-hold * float(np.linalg.norm(load.lead.size)) / 2)
    stop = load.travel(hold, {holder: yard.solids[holder]})
    load = load.moved(hold * stop.distance) if stop else load
    if (other := yard.blocker(load)) or stop is None:
        trouble = f"runs into {other}" if other else f"comes off {holder}"
        raise ActionError(f"turned that way, {load.name} {trouble}. Mount it somewhere else.")
    return load
