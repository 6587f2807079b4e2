"""Where a load comes to rest on a target, which may be the floor."""

from __future__ import annotations

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.names import ActionError
from sceneproof.builder.space.contact import HAIR, over
from sceneproof.builder.space.loads import Load
from sceneproof.builder.state import FLOOR
from sceneproof.builder.verbs.placing import ground
from sceneproof.builder.verbs.placing.context import Landing, PlacementContext, is_rug, metres, plan
from sceneproof.builder.verbs.placing.tops import Top, stacked
from sceneproof.geometry.arrays import Floats


class Spots:
    def __init__(
        self,
        yard: PlacementContext,
        target: str,
        offset: tuple[float, float] | None,
        shelf: int | None,
    ) -> None:
        self.yard = yard
        self.top = None if target == FLOOR else Top(yard, target, shelf)
        self.origin: Floats = self.top.solid.center[:2] if self.top else np.zeros(2)
        self.place: Floats | None = None if offset is None else self.origin + offset
        if self.top and offset is not None and not over(self.origin + offset, self.top.solid):
            x, y = (metres(each / 2) for each in self.top.solid.size[:2])
            raise ActionError(
                f"the offset {plan(offset)} is off {target}, which reaches {x} in x and {y} in y "
                "from its centre. The offset counts from that centre; leave it out for a free spot."
            )

    def find(self, load: Load, turns: bool, packed: bool = False) -> Landing | None:
        """With `turns`, it may be given a quarter turn to fit. None if the target is full."""
        if self.top is None:
            if self.place is None:
                return ground.on_floor(self.yard, load)
            return self._on_floor(load, self.place)
        if self.place is not None:
            return self._on_top(self.top, load, self.place)
        return (
            self.top.free(load, packed=packed)
            or (self.top.free(load.spun(90), packed=packed) if turns else None)
            or self.top.heaped(load)
            or self.top.at(load, self.origin)
        )

    def piled(self, load: Load) -> Landing | None:
        """On something that the target holds already, the lowest first."""
        if self.top is None or not self.top.levels:
            return None
        height = self.top.levels[0].height
        held = [
            (solid.top, name)
            for name, solid in self.yard.solids.items()
            if abs(solid.bottom - height) < 0.02
            and solid.item.kind == load.lead.item.kind
            and over(solid.center, self.top.solid)
        ]
        for _, name in sorted(held):
            above = load.standing(self.yard.solids[name].center, height)
            if found := stacked(self.yard, above, name):
                return found
        return None

    def _on_floor(self, load: Load, place: Floats) -> Landing:
        load = load.moved(np.append(place - load.middle, -load.bottom))
        if isinstance(first := self.yard.rest(load), Landing):
            return first
        if found := stacked(self.yard, load, first, alike=True):
            return found
        sizes = load.box[1] - load.box[0]
        near = ground.nudged(self.yard, load, max(0.3, 1.1 * sizes[:2].min()))
        if isinstance(near, str):
            low, high = self.yard.solids[first].box
            raise ActionError(
                f"{load.name} needs {ground.bulk(load)}, and at {plan(place)} it runs into "
                f"{first}, which covers {plan(low)} to {plan(high)}. Give another offset, or none "
                "for a free spot."
            )
        ground.told_of_shift(self.yard, load, near.load, first)
        return near

    def _on_top(self, top: Top, load: Load, place: Floats) -> Landing | None:
        if found := top.at(load, place):
            return found
        height = top.levels[0].height if top.levels else top.solid.top
        load = load.moved(np.append(place - load.middle, height + HAIR - load.bottom))
        other = self.yard.blocker(load, but=[top.name])
        if other and (found := stacked(self.yard, load, other, alike=is_rug(top.solid))):
            return found
        if found := top.free(load, near=place):
            ground.told_of_shift(self.yard, load, found.load, other or f"a part of {top.name}")
        return found


def told(yard: PlacementContext, landings: list[Landing]) -> None:
    """One line for all that landed on the same thing."""
    for on in dict.fromkeys(each.on for each in landings):
        loads = [each.load for each in landings if each.on == on]
        names = wording.listing([load.name for load in loads])
        where = f" at {plan(loads[0].lead.center)}" if len(loads) == 1 else ""
        ends = (metres(end(load.bottom for load in loads)) for end in (min, max))
        height = "" if on == FLOOR else f", {' to '.join(dict.fromkeys(ends))} up"
        yard.note(f"{names} {'rests' if len(loads) == 1 else 'rest'} on {on}{where}{height}.")
