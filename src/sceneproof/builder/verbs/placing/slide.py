"""Slide."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sceneproof.builder.names import ActionError
from sceneproof.builder.space.contact import TOUCHING, SweepHit, collides, touches
from sceneproof.builder.space.loads import Load
from sceneproof.builder.space.solids import DOWN, UP, point
from sceneproof.builder.state import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.base import Move, Number
from sceneproof.builder.verbs.placing import aims, ground
from sceneproof.builder.verbs.placing.context import (
    Landing,
    PlacementContext,
    is_rug,
    metres,
    working,
)
from sceneproof.builder.working_state import WorkingState
from sceneproof.geometry.arrays import Floats

Length = Annotated[Number, Field(ge=0)]
_GLIDE = 2e-4
"""It travels this far above what it stands on, which then cannot be taken for an obstacle."""


class Slide(Move):
    """Moves it until it touches something, or comes to the edge of what it stands on."""

    computed = True
    examples = (
        {"name": "chair", "direction": "desk"},
        {"name": "crate*", "direction": "west", "gap": 0.02},
    )

    direction: aims.Aim
    """north, south, east, west, up, down, a vector, or an object or wall to go towards."""
    distance: Length | None = None
    """The farthest it may go."""
    gap: Length = 0
    """Stop this much short."""

    @property
    def targets(self) -> Sequence[str]:
        return aims.named_in(self.direction)

    def run(self, bench: WorkingState) -> None:
        with working(bench) as yard:
            names = bench.named(self.name)
            names = [name for name in names if name != self.direction] or names
            ways = {name: self._way(yard, name) for name in names}
            done: set[str] = set()
            for name in sorted(ways, key=lambda name: _turn_of(bench, name, ways[name])):
                if name not in done:
                    load = yard.pick(name)
                    self._slide(yard, load, ways[name])
                    done |= load.members.keys()

    def _way(self, yard: PlacementContext, name: str) -> Floats:
        if (way := aims.direction_of(yard, self.direction)) is not None:
            return way
        target = ground.bring_in(yard, str(self.direction))
        if target == FLOOR or target in yard.bench.state.walls:
            return (
                DOWN if target == FLOOR else UP if target == CEILING else -np.array(INWARDS[target])
            )
        if name not in yard.solids:
            ground.bring_in(yard, name)
        way = (yard.solids[target].center - yard.solids[name].center) * (1, 1, 0)
        if (length := float(np.linalg.norm(way))) < 1e-6:
            raise ActionError(f"{name} is at the centre of {target}. Give a compass direction.")
        return np.asarray(way / length)

    def _slide(self, yard: PlacementContext, load: Load, way: Floats) -> None:
        item, level = load.lead.item, abs(way[2]) < 1e-9
        others = yard.obstacles(load) if level else yard.solids
        stop = (load.moved(UP * _GLIDE) if level else load).travel(way, others)
        distance, end = np.inf, ""
        if stop:
            distance = max(stop.distance - self.gap, 0)
            end = f", to {metres(self.gap)} from {stop.by}" if self.gap else f", up to {stop.by}"
        if self.distance is not None and self.distance < distance:
            distance, end, stop = self.distance, "", None
        under = load.travel(DOWN, yard.solids) if level and not item.holder else None
        if under and (edge := _edge(yard, load, way, under, distance)) is not None:
            distance, end = edge, f", to the edge of {under.by}"
        if not np.isfinite(distance):
            raise ActionError(
                f"nothing lies that way from {load.name}, so it would never stop. Give a distance, "
                "or name an object as the direction."
            )
        stuck = [name for name, other in others.items() if collides(load.lead, other)]
        moved = load.moved(way * distance)
        if item.holder in yard.solids and touches(moved.lead, yard.solids[item.holder]):
            yard.put(moved, item.holder, item.hold)
        elif yard.bench.state.allows("floating", load.name):
            yard.put(moved)
        elif way[2] > 0 and stop and not self.gap:
            yard.put(moved, stop.by, point(way))
        elif isinstance(found := yard.rest(moved), Landing):
            yard.put(found.load)
            if moved.bottom - found.load.bottom > 0.05:
                end += f", and came down on {found.on}"
        else:
            raise ActionError(
                f"{load.name} {'is still' if found in stuck else 'would be'} in {found} after "
                f"{metres(distance)}. Slide it another way, or send Beside or PutOn."
            )
        yard.note(f"{load.name} slid {metres(distance)}{end}.")


def _turn_of(bench: WorkingState, name: str, way: Floats) -> tuple[float, float]:
    """Carriers go before what they carry, and the foremost make way for the rest."""
    solid = bench.solid(name)
    return round(solid.bottom, 1) * (way[2] <= 0), -solid.span(way)[1]


def _edge(
    yard: PlacementContext, load: Load, way: Floats, under: SweepHit, distance: float
) -> float | None:
    """How far it can go on what it stands on; None if it stays up for the whole distance."""
    if under.by == FLOOR or under.distance > TOUCHING or is_rug(yard.solids[under.by]):
        return None

    def stays(length: float) -> bool:
        found = yard.rest(load.moved(way * length))
        level = isinstance(found, Landing) and found.load.bottom > load.bottom - 0.02
        return isinstance(found, Landing) and level and yard.steady(found)

    if np.isfinite(distance) and stays(distance):
        return None
    edge = min(max(yard.solids[under.by].span(way)[1] - load.lead.span(way)[1], 0), distance)
    return next((edge * step / 8 for step in range(8, 0, -1) if stays(edge * step / 8)), 0.0)
