"""Where a load comes to rest on a target, which may be the floor."""

from __future__ import annotations

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.placing import ground
from sceneproof.builder.verbs.placing.context import (
    Landing,
    PlacementContext,
    is_rug,
    metres,
    xy_text,
)
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.tops import TargetSurfaces, stacked
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import START_CLEARANCE


class SpotFinder:
    def __init__(
        self,
        context: PlacementContext,
        target: str,
        offset: tuple[float, float] | None,
        shelf: int | None,
    ) -> None:
        self.context = context
        self.top = None if target == FLOOR else TargetSurfaces(context, target, shelf)
        self.origin: Floats = self.top.solid.center[:2] if self.top else np.zeros(2)
        self.place: Floats | None = None if offset is None else self.origin + offset
        if self.top and offset is not None and not self.top.solid.covers(self.origin + offset):
            x, y = (metres(each / 2) for each in self.top.solid.size[:2])
            raise ActionError(
                f"the offset {xy_text(offset)} is off {target}, which reaches {x} in x and {y} "
                "in y from its centre. The offset counts from that centre; leave it out for a free "
                "spot."
            )

    def find(self, load: Load, turns: bool, packed: bool = False) -> Landing | None:
        """With `turns`, it may be given a quarter turn to fit. None if the target is full."""
        if self.top is None:
            if self.place is None:
                return ground.on_floor(self.context, load)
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
            for name, solid in self.context.solids.items()
            if abs(solid.bottom - height) < 0.02
            and solid.entry.kind == load.lead.entry.kind
            and self.top.solid.covers(solid.center)
        ]
        for _, name in sorted(held):
            above = load.standing(self.context.solids[name].center, height)
            if found := stacked(self.context, above, name):
                return found
        return None

    def _on_floor(self, load: Load, place: Floats) -> Landing:
        load = load.moved(np.append(place - load.middle, -load.bottom))
        if isinstance(first := self.context.rest(load), Landing):
            return first
        if found := stacked(self.context, load, first, alike=True):
            return found
        sizes = load.box[1] - load.box[0]
        near = ground.nudged(self.context, load, max(0.3, 1.1 * sizes[:2].min()))
        if isinstance(near, str):
            low, high = self.context.solids[first].box
            raise ActionError(
                f"{load.name} needs {ground.size_text(load)}, and at {xy_text(place)} it runs into "
                f"{first}, which covers {xy_text(low)} to {xy_text(high)}. Give another "
                "offset, or none for a free spot."
            )
        ground.note_shift(self.context, load, near.load, first)
        return near

    def _on_top(self, top: TargetSurfaces, load: Load, place: Floats) -> Landing | None:
        if found := top.at(load, place):
            return found
        height = top.levels[0].height if top.levels else top.solid.top
        load = load.moved(np.append(place - load.middle, height + START_CLEARANCE - load.bottom))
        other = self.context.blocker(load, but=[top.name])
        if other and (found := stacked(self.context, load, other, alike=is_rug(top.solid))):
            return found
        if found := top.free(load, near=place):
            ground.note_shift(self.context, load, found.load, other or f"a part of {top.name}")
        return found


def note_landings(context: PlacementContext, landings: list[Landing]) -> None:
    """One line for all that landed on the same thing."""
    for on in dict.fromkeys(each.on for each in landings):
        loads = [each.load for each in landings if each.on == on]
        names = wording.listing([load.name for load in loads])
        where = f" at {xy_text(loads[0].lead.center)}" if len(loads) == 1 else ""
        ends = (metres(end(load.bottom for load in loads)) for end in (min, max))
        height = "" if on == FLOOR else f", {' to '.join(dict.fromkeys(ends))} up"
        context.note(f"{names} {'rests' if len(loads) == 1 else 'rest'} on {on}{where}{height}.")
