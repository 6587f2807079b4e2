"""Verbs that turn or push things from where they stand."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from sceneproof.basics import wording
from sceneproof.builder.edit.names import ActionError
from sceneproof.builder.edit.solids import point
from sceneproof.builder.edit.state import Mounting
from sceneproof.builder.observe.inputs import CEILING, FLOOR, INWARDS
from sceneproof.builder.verbs.base import Number
from sceneproof.builder.verbs.placing.base import (
    Direction,
    LookAt,
    PlacingVerb,
    compass,
    look_at_of,
    named_in,
    vector_of,
    yaw_to,
)
from sceneproof.builder.verbs.placing.context import (
    LEVEL_DROP,
    Landing,
    PlacementContext,
    is_rug,
    metres,
    xy_text,
)
from sceneproof.builder.verbs.placing.floor import bring_in, nudged, on_floor
from sceneproof.builder.verbs.placing.groups import ObjectGroup
from sceneproof.collision.sweeping import DOWN, UP, SweepHit, collides, touches
from sceneproof.geometry.arrays import Floats
from sceneproof.geometry.tolerances import RESTING_GAP, ROUNDOFF, SLACK

_GLIDE = 2e-4
"""It travels this far above what it stands on, which then cannot be taken for an obstacle."""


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


_Distance = Annotated[Number, Field(ge=0)]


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
