"""Arrange."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import heading
from sceneproof.builder.observe.inputs import FLOOR
from sceneproof.builder.verbs.base import Move, Number, Workspace
from sceneproof.builder.verbs.placing import aims, layouts
from sceneproof.builder.verbs.placing.context import (
    Landing,
    PlacementContext,
    metres,
    placement,
    xy_text,
)
from sceneproof.builder.verbs.placing.ground import size_text, subjects_and_target
from sceneproof.builder.verbs.placing.loads import Load
from sceneproof.builder.verbs.placing.put_on import Shelf
from sceneproof.builder.verbs.placing.rings import RingLayout
from sceneproof.builder.verbs.placing.spots import SpotFinder
from sceneproof.checks.parameters import lowered
from sceneproof.collision.sweeping import UP, collides
from sceneproof.geometry.tolerances import START_CLEARANCE

_SAME = {"line": "row", "circle": "ring", "pile": "stack", "tower": "stack"}
_TURNS = {"in": 180, "inward": 180, "inwards": 180, "target": 180, "center": 180, "centre": 180}
_TURNS |= {"out": 0, "outward": 0, "outwards": 0, "away": 0}


def _layout(value: Any) -> Any:
    return _SAME.get(lowered(value), lowered(value)) if isinstance(value, str) else value


class Arrange(Move):
    """Sets several objects out in a pattern, in the order named. 15 make a pyramid of 5-4-3-2-1."""

    computed = True
    examples = (
        {"name": "chair*", "layout": "ring", "target": "table"},
        {"name": "can*", "layout": "pyramid", "target": "counter"},
        {"name": "desk*", "layout": "grid", "columns": 3, "gap": 0.8, "facing": "north"},
    )

    layout: Annotated[Literal["row", "grid", "ring", "stack", "pyramid"], BeforeValidator(_layout)]
    target: str = FLOOR
    """What they stand on. A ring stands around it instead, unless on_top."""
    offset: aims.PlanPoint | None = None
    """The pattern's middle, as in PutOn."""
    gap: Number | None = None
    """Between neighbours; in a ring, from the target's edge (below 0 tucks them under)."""
    facing: aims.Aim | None = None
    """As Face's target. For a ring also "in" (its default) or "out"."""
    columns: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Of a grid."""
    axis: Annotated[Literal["x", "y"], BeforeValidator(lowered)] | None = None
    """Along which rows run. Default: shoulder to shoulder."""
    radius: Annotated[Number, Field(gt=0)] | None = None
    """Of a ring, to their centres. Default: worked out."""
    on_top: bool = False
    """A ring stands on the target, like plates on a table. Facing "out" they face the diners."""
    shelf: Shelf | None = None
    """As in PutOn."""

    @property
    def targets(self) -> Sequence[str]:
        return [self.target, *aims.named_in(self.facing, *_TURNS)]

    def run(self, work: Workspace) -> None:
        with placement(work) as context:
            names, target = subjects_and_target(context, self.name, self.target)
            if target in context.walls:
                raise ActionError(
                    f"nothing can be arranged on {target}. Beside lines several objects up along a "
                    "wall, and Mount hangs them in a row."
                )
            (self._ring if self.layout == "ring" else self._block)(context, names, target)

    def _ring(self, context: PlacementContext, names: list[str], target: str) -> None:
        word = aims.word(self.facing) if isinstance(self.facing, str) else None
        inwards = self.facing in (None, self.target)
        turn = 180 if inwards else _TURNS.get(word or "")
        aim = aims.resolved(context, self.facing) if turn is None and self.facing else 0.0
        solid = context.solids.get(target)
        middle = (solid.center[:2] if solid else np.zeros(2)) + (self.offset or 0)
        bearings = [(solid.yaw if solid else 0) + 360 * n / len(names) for n in range(len(names))]
        loads = [
            load.facing(bearing + turn if turn is not None else aims.yaw_to(aim, middle) or 0)
            for load, bearing in zip(context.pick_all(names, target), bearings, strict=True)
        ]
        size = max(float(load.lead.size[:2].min()) for load in loads)
        gap = min(0.05, size / 5) if self.gap is None else self.gap
        top = (
            SpotFinder(context, target, None, self.shelf).top if self.on_top or self.shelf else None
        )
        if top and top.levels:
            ring = RingLayout(
                context, loads, bearings, middle, float(np.nanmax(top.levels[0].heights))
            )
            radius = ring.within(top.surfaces.extent(top.levels[0]), gap)
        else:
            height = solid.bottom if solid and not solid.entry.holder else 0
            ring = RingLayout(context, loads, bearings, middle, height)
            radius = ring.around(solid, gap) if solid else ring.tightest(max(gap, 0))
        radius = ring.put(self.radius or radius, exact=self.radius is not None)
        context.note(
            f"{len(names)} in a ring of radius {metres(radius)} "
            f"{'on' if top else 'around'} {target if solid else xy_text(middle)}"
            f"{'' if turn is None else ', facing in' if turn else ', facing out'}."
        )

    def _block(self, context: PlacementContext, names: list[str], target: str) -> None:
        if aims.word(str(self.facing)) in _TURNS.keys() - {"center", "centre"}:
            raise ActionError(f'only a ring can face "{self.facing}". Name a direction.')
        aim = None if self.facing is None else aims.resolved(context, self.facing)
        loads = context.pick_all(names, target)
        spots = SpotFinder(context, target, self.offset, self.shelf)
        yaw = spots.top.solid.yaw if spots.top else loads[0].lead.yaw
        if aim is not None:
            yaw = aims.yaw_to(aim, spots.origin if spots.place is None else spots.place) or 0
        loads = self._set_out([load.facing(yaw) for load in loads], yaw)
        _require_apart(loads, self.layout)
        whole = layouts.joined(loads)
        # Pieces of a pattern cannot overhang or heap up as a single object may.
        found = spots.find(whole, turns=aim is None and self.axis is None)
        what = f"a {self.layout} of {len(names)}"
        if found is None or not self._put(context, loads, found):
            if spots.top is None:
                raise ActionError(
                    f"{what} needs {size_text(whole)} of level floor. Give another offset."
                )
            raise spots.top.full(whole, what)
        rows = "-".join(map(str, layouts.tiers(len(names))))
        context.note(
            f"{what.capitalize()}{f' ({rows})' if self.layout == 'pyramid' else ''} stands on "
            f"{found.on} at {xy_text(found.load.middle)} and takes {size_text(found.load)}."
        )

    def _set_out(self, loads: list[Load], yaw: float) -> list[Load]:
        run = np.eye(3)["xy".index(self.axis)] if self.axis else np.cross(UP, heading(yaw))
        width = min(load.lead.width(run) for load in loads)
        if self.layout == "stack":
            return layouts.stack(loads)
        if self.layout == "pyramid":
            if self.gap is not None and self.gap > width / 2:
                raise ActionError(
                    f"with a gap of {metres(self.gap)}, things {metres(width)} wide cannot rest on "
                    f"two below. Leave gap out, or send up to {metres(width / 2)}."
                )
            return layouts.pyramid(loads, run, width / 50 if self.gap is None else self.gap)
        columns = len(loads)
        if self.layout == "grid":
            columns = min(self.columns or math.ceil(math.sqrt(columns)), columns)
        gap = min(width / 6, 0.2) if self.gap is None else self.gap
        return layouts.grid(loads, run, columns, gap)

    def _put(self, context: PlacementContext, loads: list[Load], whole: Landing) -> bool:
        """One by one from the bottom, each coming to rest on what is really under it."""
        for each in loads:
            load = Load({name: whole.load.members[name] for name in each.members})
            found = context.rest(
                load.moved(UP * START_CLEARANCE) if load.bottom > START_CLEARANCE else load
            )
            if isinstance(found, str) or load.bottom - found.load.bottom > 0.05:
                return False
            if not context.steady(found):
                return False
            context.put(found.load)
        return True


def _require_apart(loads: list[Load], layout: str) -> None:
    for number, load in enumerate(loads[1:], 1):
        before = layouts.joined(loads[:number]).members
        for (name, solid), other in itertools.product(load.members.items(), before):
            if collides(solid, before[other]):
                pair = wording.listing([other, name])
                raise ActionError(f"in that {layout}, {pair} overlap. Send a larger gap.")
