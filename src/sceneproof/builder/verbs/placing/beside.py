"""Beside."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from sceneproof.basics import wording
from sceneproof.builder.verbs.base import Move, Number, Workspace
from sceneproof.builder.verbs.placing import aims
from sceneproof.builder.verbs.placing.context import PlacementContext, metres, placement
from sceneproof.builder.verbs.placing.ground import subjects_and_target
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.sides import SideName, TargetSide, runs_into, unmounted
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import START_CLEARANCE

_TURNS = {"target": 180, "toward": 180, "towards": 180, "in": 180, "away": 0, "out": 0}
_TUCKED = 1e-4
"""Metres by which two outlines overlap before one is said to be under the other."""


class Beside(Move):
    """Stands it next to an object, on what that stands on; or with its back to a wall. Several
    line up along the side.
    """

    computed = True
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
    facing: aims.Aim | None = None
    """As Face's target, or "target", "away" or "same" (as the target: a new object's default)."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *aims.named_in(self.facing, *_TURNS, "same")]

    def run(self, work: Workspace) -> None:
        with placement(work) as context:
            names, target = subjects_and_target(context, self.name, self.target)
            side = TargetSide(context, target, self.side)
            aim = self._aim(context, side)
            gap = (0.01 if side.room else 0.05) if self.gap is None else self.gap
            height = _footing(context, side)
            loads = [
                self._turned(unmounted(load), side, aim, gap).standing((0, 0), height)
                for load in context.pick_all(names, target)
            ]
            spare = side.length - sum(load.lead.width(side.run) for load in loads)
            spacing = 0.01 if side.room else max(spare / len(loads), 0.02)
            done = side.line_up(loads, self.along, spacing, lambda it: _stand(side, it, gap))
            apart = done[0].lead.span(side.out)[0] - side.solid.span(side.out)[1]
            how = f", {metres(abs(apart))} {'under it' if apart < -_TUCKED else 'from it'}"
            fell = height - done[0].bottom > 0.05
            context.note(
                f"{wording.listing(names)}: at {side.where(done)}{'' if side.room else how}, "
                f"facing {aims.compass(done[0].lead.yaw)}"
                f"{f', but down at height {metres(done[0].bottom)}' if fell else ''}."
            )

    def _aim(self, context: PlacementContext, side: TargetSide) -> Floats | float | None:
        if self.facing is None:
            return float(side.yaw) if side.room else None
        if isinstance(self.facing, str):
            word = "target" if self.facing == self.target else aims.word(self.facing)
            if word in _TURNS:
                return float(side.yaw + _TURNS[word])
            if word == "same":
                return side.solid.yaw
        return aims.resolved(context, self.facing)

    def _turned(self, load: Load, side: TargetSide, aim: Floats | float | None, gap: float) -> Load:
        if aim is None:
            return load if load.lead.entry.placed else load.facing(side.solid.yaw)
        # Where it will stand depends a little on how it is turned.
        for _ in range(1 if isinstance(aim, float) else 3):
            out = side.solid.span(side.out)[1] + gap + load.lead.width(side.out) / 2
            yaw = aims.yaw_to(aim, side.out * out + side.run * (side.middle + (self.along or 0)))
            load = load if yaw is None else load.facing(yaw)
        return load


def _footing(context: PlacementContext, side: TargetSide) -> float:
    """The height of what the target stands on. Beside something that hangs, that is the floor."""
    bottom = side.solid.bottom
    return 0.0 if side.solid.entry.holder or bottom < START_CLEARANCE else bottom + START_CLEARANCE


def _stand(side: TargetSide, load: Load, gap: float) -> Load | str:
    context = side.context
    if side.room:
        load = (side.approach(load) or load).moved(side.out * max(gap, 0))
    elif gap < 0:
        load = side.approach(load, -gap) or load
    else:
        load = load.moved(side.out * gap)
    found = context.rest(load)
    if found == side.name:
        # A rug has raised it into what it was tucked under.
        backs = (context.rest(load.moved(side.out * by)) for by in np.arange(1, 21) * 0.02)
        found = next((each for each in backs if each != side.name), found)
    if isinstance(found, str):
        return runs_into(context, found)
    return found.load if context.steady(found) else f"would tip off the edge of {found.on}"
