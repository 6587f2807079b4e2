"""Slide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.base import Direction, PlacingVerb, named_in, vector_of
from sceneproof.builder.verbs.placing.context import (
    LEVEL_DROP,
    Landing,
    PlacementContext,
    is_rug,
    metres,
)
from sceneproof.builder.verbs.placing.ground import bring_in
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.collision.sweeping import DOWN, UP, SweepHit, collides, touches
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import RESTING_GAP, ROUNDOFF, SLACK

_Distance = Annotated[Number, Field(ge=0)]
_GLIDE = 2e-4
"""It travels this far above what it stands on, which then cannot be taken for an obstacle."""


class Slide(PlacingVerb):
    """Moves it until it touches something, or comes to the edge of what it stands on."""

    examples = (
        {"name": "chair", "direction": "desk"},
        {"name": "crate*", "direction": "west", "gap": 0.02},
    )

    direction: Direction
    """north, south, east, west, up, down, a vector, or an object or wall to go towards."""
    distance: _Distance | None = None
    """The farthest it may go."""
    gap: _Distance = 0
    """Stop this much short."""

    @property
    def targets(self) -> Sequence[str]:
        return named_in(self.direction)

    def place(self, context: PlacementContext, names: list[str]) -> None:
        names = [name for name in names if name != self.direction] or names
        ways = {name: self._way(context, name) for name in names}
        done: set[str] = set()
        for name in sorted(ways, key=lambda name: _order_of(context, name, ways[name])):
            if name not in done:
                group = context.pick(name)
                self._slide(context, group, ways[name])
                done |= group.members.keys()

    def _way(self, context: PlacementContext, name: str) -> Floats:
        if (way := vector_of(context, self.direction)) is not None:
            return way
        target = bring_in(context, str(self.direction))
        if target == FLOOR:
            return DOWN
        if target in context.walls:
            return UP if target == CEILING else -np.array(INWARDS[target])
        if name not in context.solids:
            bring_in(context, name)
        way = (context.solids[target].center - context.solids[name].center) * (1, 1, 0)
        if (length := float(np.linalg.norm(way))) < SLACK:
            raise ActionError(f"{name} is at the centre of {target}. Give a compass direction.")
        return np.asarray(way / length)

    def _slide(self, context: PlacementContext, group: ObjectGroup, way: Floats) -> None:
        entry, level = group.root.entry, abs(way[2]) < ROUNDOFF
        others = context.obstacles(group) if level else context.solids
        stop = (group.moved(UP * _GLIDE) if level else group).travel(way, others)
        distance, end = np.inf, ""
        if stop:
            distance = max(stop.distance - self.gap, 0)
            end = f", to {metres(self.gap)} from {stop.by}" if self.gap else f", up to {stop.by}"
        if self.distance is not None and self.distance < distance:
            distance, end, stop = self.distance, "", None
        under = group.travel(DOWN, context.solids) if level and not entry.mount else None
        if under and (edge := _edge(context, group, way, under, distance)) is not None:
            distance, end = edge, f", to the edge of {under.by}"
        if not np.isfinite(distance):
            raise ActionError(
                f"nothing lies that way from {group.name}, so it would never stop. Give a "
                "distance, or name an object as the direction."
            )
        stuck = [name for name, other in others.items() if collides(group.root, other)]
        moved = group.moved(way * distance)
        holder = context.solids.get(entry.holder or "")
        if holder and touches(moved.root, holder):
            context.put(moved, entry.mount)
        elif context.editor.session.allows("floating", group.name):
            context.put(moved)
        elif way[2] > 0 and stop and not self.gap:
            context.put(moved, Mounting(holder=stop.by, direction=point(way)))
        elif isinstance(found := context.rest(moved), Landing):
            context.put(found.group)
            if moved.bottom - found.group.bottom > LEVEL_DROP:
                end += f", and came down on {found.on}"
        else:
            raise ActionError(
                f"{group.name} {'is still' if found in stuck else 'would be'} in {found} after "
                f"{metres(distance)}. Slide it another way, or send Beside or PutOn."
            )
        context.note(f"{group.name} slid {metres(distance)}{end}.")


def _order_of(context: PlacementContext, name: str, way: Floats) -> tuple[float, float]:
    """Carriers go before what they carry, and the foremost make way for the rest."""
    solid = context.solid(name)
    return round(solid.bottom, 1) * (way[2] <= 0), -solid.span(way)[1]


def _edge(
    context: PlacementContext, group: ObjectGroup, way: Floats, under: SweepHit, distance: float
) -> float | None:
    """How far it can go on what it stands on; None if it stays up for the whole distance."""
    if under.by == FLOOR or under.distance > RESTING_GAP or is_rug(context.solids[under.by]):
        return None

    def stays(length: float) -> bool:
        return context.rest_steady(group.moved(way * length), 0.02) is not None

    if np.isfinite(distance) and stays(distance):
        return None
    edge = min(max(context.solids[under.by].span(way)[1] - group.root.span(way)[1], 0), distance)
    return next((edge * step / 8 for step in range(8, 0, -1) if stays(edge * step / 8)), 0.0)
